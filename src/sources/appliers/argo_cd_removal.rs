//! Whether Argo CD deletes an object that no source has any more. A sync prunes by the option `Prune`. The deletion of
//! a whole Application goes by its finalizer and the option `Delete`, and ignores `Prune`:
//! <https://github.com/argoproj/argo-cd/blob/v3.5.1/controller/appcontroller.go> (`shouldBeDeleted`).

use std::collections::HashMap;

use serde_json::Value;

use super::annotations::Annotations;
use crate::manifest::{Object, items, text};
use crate::model::{DeployUnit, Document, DocumentSet, Inputs, Inventory, OnRemoval, UnitId, objects_of};

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// Sets `on_removal` for the objects of Applications and ApplicationSets. It depends on which of these the apply
/// removes, so no model of one object can tell.
pub(super) fn attach(inputs: &mut Inputs) {
    let removals = Removals::new(&inputs.desired, inputs.base.as_ref());
    let base = inputs.base.iter_mut().flat_map(|base| &mut base.documents);
    for document in inputs.desired.documents.iter_mut().chain(base).filter(|document| is_tracked(document)) {
        if let Some((object, unit)) = document.object().zip(document.unit()) {
            let is_kept = removals.keeps(unit, object);
            document.apply.on_removal = if is_kept { OnRemoval::Keep } else { OnRemoval::Delete };
        }
    }
}

fn is_tracked(document: &Document) -> bool {
    document.apply.inventory == Inventory::Tracked && document.apply.on_removal != OnRemoval::MayBeGone
}

struct Removals {
    /// The desired units, and whether each deletes what it no longer has.
    prunes: HashMap<UnitId, bool>,
    /// Each Application and ApplicationSet as the apply leaves it, or else as the base has it.
    definitions: HashMap<UnitId, Definition>,
}

struct Definition {
    object: Object,
    has_finalizer: bool,
    sync_options: Value,
}

impl Removals {
    fn new(desired: &DocumentSet, base: Option<&DocumentSet>) -> Self {
        let objects = base.into_iter().chain([desired]).flat_map(|set| objects_of(&set.documents));
        let definitions = objects.filter_map(|object| {
            Some((UnitId::of(object).filter(UnitId::is_argo_cd)?, Definition::new(object)))
        });
        let prunes = desired.units.iter().map(|loaded| (loaded.unit.id.clone(), loaded.unit.prunes));
        Self { prunes: prunes.collect(), definitions: definitions.collect() }
    }

    /// An Application of the entry may name no namespace, and is then known only by the copy that it applies itself.
    fn definition_of(&self, unit: &UnitId) -> Option<&Definition> {
        self.definitions.get(unit).or_else(|| {
            let UnitId::Application { name, .. } = unit else { return None };
            let namesakes = self.definitions.values().filter(|own| own.object.name.as_ref() == Some(name));
            namesakes.filter(|own| own.object.kind == "Application").min_by_key(|own| &own.object.namespace)
        })
    }

    /// Whether `object` stays on the cluster when `unit` prunes it, or when the apply removes `unit`.
    fn keeps(&self, unit: &DeployUnit, object: &Object) -> bool {
        let (annotations, definition) = (Annotations::of(object), self.definition_of(&unit.id));
        // The object's own option wins over that of its Application.
        // `confirm` waits for a person, so it keeps the object too.
        let forbids = |name: &str| {
            let defaults = definition.into_iter().flat_map(|own| items(&own.sync_options)).map(text);
            let mut options = annotations.sync_options().chain(defaults);
            matches!(
                options.find_map(|option| option.strip_prefix(name)?.strip_prefix('=')),
                Some("false" | "confirm")
            )
        };
        let is_set = matches!(unit.id, UnitId::ApplicationSet { .. });
        if self.prunes.contains_key(&unit.id) {
            return !is_set && forbids("Prune");
        }
        let Some(own) = definition.filter(|own| self.deletes(unit, &own.object)) else { return true };
        match is_set {
            // The garbage collector deletes the Applications, unless the finalizer lets the controller release them.
            true => own.has_finalizer && !unit.prunes,
            false => {
                !own.has_finalizer || object.is_crd() || annotations.is_kept_by_helm() || forbids("Delete")
            }
        }
    }

    /// Whether the apply deletes `definition`, the Application or ApplicationSet of a `unit` that only the base has.
    fn deletes(&self, unit: &DeployUnit, definition: &Object) -> bool {
        let Some(parent) = &unit.parent else { return true };
        match self.prunes.get(&parent.id) {
            // An entry that is gone is a file that was deleted or renamed.
            None if !parent.id.is_argo_cd() => true,
            Some(false) => false,
            _ => !self.keeps(parent, definition),
        }
    }
}

impl Definition {
    fn new(object: &Object) -> Self {
        let value = object.value();
        Self {
            object: object.clone(),
            has_finalizer: items(&value["metadata"]["finalizers"])
                .iter()
                .any(|name| text(name).starts_with(FINALIZER)),
            sync_options: value["spec"]["syncPolicy"]["syncOptions"].clone(),
        }
    }
}
