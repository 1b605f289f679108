//! Pairs each unit of the inputs with its state on the cluster.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use super::predictions::{Prediction, Predictions};
use crate::manifest::{Object, Redactor};
use crate::model::{
    Comparison, Diagnostic, Document, DocumentLocator, Finding, Inputs, LoadedUnit, ObjectName, UnitId,
    UnitState, UnitStatus, UnitStatuses, rendered_secrets,
};

pub(super) struct ComparedUnits<'a> {
    pub inputs: &'a Inputs,
    pub states: &'a UnitStatuses,
    pub predictions: &'a Predictions,
    /// The Kustomizations, HelmReleases and Applications that the report has.
    pub all: Vec<ComparedUnit<'a>>,
    definitions: HashMap<UnitId, &'a Document>,
    secrets_by_unit: HashMap<Option<&'a UnitId>, Vec<&'a Object>>,
    locator: RefCell<DocumentLocator>,
    secrets: OnceCell<Redactor>,
}

pub(super) struct ComparedUnit<'a> {
    pub loaded: &'a LoadedUnit,
    pub prediction: &'a Prediction,
    pub state: Result<&'a UnitStatus, Incomparable>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Incomparable {
    NotOnCluster,
    /// The cluster runs the base. Otherwise the pull request that repairs a unit would fail for it.
    DiffersFromBase,
    NotRendered,
    Suspended,
}

impl<'a> ComparedUnits<'a> {
    pub fn of(inputs: &'a Inputs, predictions: &'a Predictions, states: &'a UnitStatuses) -> Self {
        let documents = inputs.desired.documents.iter();
        let definitions: HashMap<_, _> =
            documents.filter_map(|document| Some((UnitId::of(document.object()?)?, document))).collect();
        let changed = changed_units(inputs);
        let compare = |loaded: &'a LoadedUnit| {
            let id = Some(&loaded.unit.id).filter(|id| UnitStatus::is_kept_for(id))?;
            let written = definitions.get(id).and_then(|document| UnitStatus::of(document.object()?));
            let state = match states.get(id) {
                None => Err(Incomparable::NotOnCluster),
                Some(_) if matches!(written, Some((_, UnitStatus::Suspended))) => {
                    Err(Incomparable::Suspended)
                }
                Some(_) if matches!(loaded.state, UnitState::NotRendered(_)) => {
                    Err(Incomparable::NotRendered)
                }
                Some(_) if changed.contains(id) => Err(Incomparable::DiffersFromBase),
                Some(state) => Ok(state),
            };
            Some(ComparedUnit { loaded, prediction: predictions.of(id)?, state })
        };
        let all = inputs.desired.units.iter().filter_map(compare).collect();
        let mut secrets_by_unit: HashMap<_, Vec<_>> = HashMap::new();
        for document in &inputs.desired.documents {
            let secret = document.object().filter(|object| object.holds_secrets);
            secrets_by_unit.entry(document.unit_id()).or_default().extend(secret);
        }
        let (locator, secrets) = Default::default();
        Self { inputs, states, predictions, all, definitions, secrets_by_unit, locator, secrets }
    }

    /// Points at the object that defines the unit, or else at the one that generates it.
    pub fn finding_on(&self, compared: &ComparedUnit, diagnostic: Diagnostic) -> Finding {
        let unit = &compared.loaded.unit;
        let diagnostic = self.without_secrets(diagnostic.about(&unit.id).for_group());
        let Some(document) = unit.lineage().find_map(|unit| self.definitions.get(&unit.id)) else {
            return diagnostic.into_finding(None);
        };
        let redact = |text: &Option<String>| text.as_ref().map(|text| self.secrets().redact(text));
        let object = document.object().map(|object| ObjectName {
            group: object.group_kind().group,
            kind: object.kind.clone(),
            namespace: redact(&object.namespace),
            name: redact(&object.name),
        });
        Finding { object, ..self.locator.borrow_mut().finding(document, diagnostic) }
    }

    /// The cluster's message can quote any value of the Secrets that `unit` applies.
    pub fn without_quoted_secrets(&self, unit: &UnitId, message: &str) -> String {
        let mut own = Redactor::default();
        own.learn_secrets_in(self.secrets_by_unit.get(&Some(unit)).into_iter().flatten().copied());
        own.redact(message)
    }

    /// Substitution can put a Secret's value into any name or message.
    pub fn without_secrets(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.rewrite(|text| self.secrets().redact(text));
        diagnostic.help.iter_mut().for_each(|help| *help = self.secrets().redact(help));
        diagnostic
    }

    fn secrets(&self) -> &Redactor {
        self.secrets.get_or_init(|| rendered_secrets(self.inputs.parts().into_iter().flatten()))
    }
}

/// The units whose definition or objects differ from those of the base. None without a base.
fn changed_units(inputs: &Inputs) -> HashSet<UnitId> {
    let Some(base) = &inputs.base else { return HashSet::new() };
    let mut changed = HashSet::new();
    let mut growth: HashMap<_, isize> = HashMap::new();
    for (document, is_changed) in inputs.desired.documents.iter().zip(Comparison::of(inputs).is_changed) {
        *growth.entry(document.unit_id()).or_default() += 1;
        if is_changed {
            changed.extend(
                document.unit_id().cloned().into_iter().chain(document.object().and_then(UnitId::of)),
            );
        }
    }
    base.documents.iter().for_each(|document| *growth.entry(document.unit_id()).or_default() -= 1);
    changed.extend(growth.into_iter().filter(|(_, growth)| *growth != 0).filter_map(|(id, _)| id.cloned()));
    changed
}
