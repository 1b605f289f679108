//! What the summary of a walk says of a ResourceSet: what it waits for, and what was not checked.

use serde_json::Value;

use super::inputs::Providers;
use crate::manifest::{FieldPath, GroupKind, Object, items, text};
use crate::model::{
    AwaitedObject, Diagnostic, Document, LoadedUnit, SkipReason, UnitId, is_flux_group, objects_of,
};
use crate::sources::flux_annotations::OperatorAnnotation;
use crate::sources::gitops::flux::unit::FluxUnit;
use crate::sources::gitops::flux::walk::Walk;

/// Adds what the rules about order need to know of a ResourceSet.
pub(crate) fn describe_order(loaded: &mut LoadedUnit, unit: &FluxUnit, walk: &Walk<'_>) {
    loaded.sources =
        unit.providers.iter().map(|provider| (provider.clone(), FieldPath::of("spec.inputsFrom"))).collect();
    for (place, entry) in items(&unit.spec["dependsOn"]).iter().enumerate() {
        loaded.awaited_objects.extend(applier_of(entry, walk).map(|applied_by| AwaitedObject {
            applied_by,
            is_crd_or_namespace: ["CustomResourceDefinition", "Namespace"].contains(&text(&entry["kind"])),
            place,
        }));
    }
}

/// The unit that applies the object which `entry` names, unless several do or the cluster has it from the start.
fn applier_of(entry: &Value, walk: &Walk<'_>) -> Option<UnitId> {
    let group_kind = GroupKind::of(text(&entry["apiVersion"]), text(&entry["kind"]));
    let is_named = |object: &Object| {
        object.name.as_deref() == entry["name"].as_str()
            && object.group_kind() == group_kind
            && entry["namespace"]
                .as_str()
                .is_none_or(|namespace| object.namespace.as_deref() == Some(namespace))
            && !object.defined_group().is_some_and(is_flux_group)
    };
    let is_applied =
        |document: &&Document| document.cluster().is_none() && document.object().is_some_and(is_named);
    let mut appliers = walk.documents.iter().filter(is_applied).filter_map(Document::unit_id);
    let first = appliers.next()?;
    (appliers.all(|other| other == first) && !objects_of(walk.context.existing).any(is_named))
        .then(|| first.clone())
}

/// What was not checked of a ResourceSet that has been rendered.
pub(crate) fn notes_on(unit: &FluxUnit, walk: &Walk<'_>) -> Vec<Diagnostic> {
    let object = unit.document.and_then(|index| walk.documents[index].object());
    let suspension =
        object.filter(|set| set.has_operator_annotation(OperatorAnnotation::NotReconciled)).map(|_| {
            let message = "an annotation suspends it, but the objects were checked as if it were resumed";
            Diagnostic::not_checked(SkipReason::UnsupportedField, message)
                .on(FieldPath::of("metadata.annotations"))
        });
    suspension.into_iter().chain(late_provider_note(unit, walk)).collect()
}

/// The note for a provider that a selector matches, and that was found only after the ResourceSet was rendered.
fn late_provider_note(unit: &FluxUnit, walk: &Walk<'_>) -> Option<Diagnostic> {
    let providers = Providers::find(&unit.spec, &unit.reference.namespace, &walk.object_index).ok()?;
    let late = providers.found.into_iter().find(|provider| !unit.providers.contains(provider))?;
    let message =
        format!("{late} was found only after this ResourceSet was rendered, so its inputs were not checked");
    let note = Diagnostic::not_checked(SkipReason::NotRendered, unit.secrets.redact(&message));
    Some(note.on(FieldPath::of("spec.inputsFrom")).with_help(["--with can supply it from the start"]))
}
