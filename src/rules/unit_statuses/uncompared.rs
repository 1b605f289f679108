//! The one note on the units that could not be compared with the cluster.

use std::collections::HashSet;

use super::compared::{ComparedUnits, Incomparable};
use crate::model::{Diagnostic, Finding, SkipReason, UnitId, UnitStatus};

/// How many units of each list the note names.
const MAX_NAMED: usize = 10;

pub(super) fn check(units: &ComparedUnits) -> Option<Finding> {
    let in_state = |state: Result<&UnitStatus, Incomparable>| -> Vec<_> {
        units
            .all
            .iter()
            .filter(|compared| compared.state == state)
            .map(|compared| &compared.loaded.unit.id)
            .collect()
    };
    let inputs = units.inputs;
    // A unit that only the base has is one that this change removes.
    let loaded = inputs.desired.units.iter().chain(inputs.base.iter().flat_map(|base| &base.units));
    let known: HashSet<_> = loaded.map(|loaded| &loaded.unit.id).collect();
    let unknown = units.states.keys().filter(|id| !units.predictions.is_narrowed && !known.contains(id));
    let lists = [
        ("only in the inputs", in_state(Err(Incomparable::NotOnCluster))),
        ("only on the cluster", unknown.collect()),
        ("changed since the base", in_state(Err(Incomparable::DiffersFromBase))),
        ("without a verdict on the cluster", in_state(Ok(&UnitStatus::Undecided))),
    ];
    let lists = lists.iter().filter(|(_, ids)| !ids.is_empty());
    let lines: Vec<_> = lists.map(|(label, ids)| format!("{label}: {}", named(ids))).collect();
    (!lines.is_empty()).then(|| {
        let message = format!("some deploy units were not compared with the cluster; {}", lines.join("; "));
        units.without_secrets(Diagnostic::not_checked(SkipReason::UnknownState, message)).into_finding(None)
    })
}

fn named(ids: &[&UnitId]) -> String {
    let names: Vec<_> = ids.iter().take(MAX_NAMED).map(ToString::to_string).collect();
    let rest = (ids.len() > MAX_NAMED).then(|| format!(" and {} more", ids.len() - MAX_NAMED));
    names.join(", ") + &rest.unwrap_or_default()
}
