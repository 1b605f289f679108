//! Warnings on workloads that have had room in this run, and may lack it on the real cluster.

use std::collections::BTreeMap;

use super::checked_inputs::CheckedInputs;
use super::demands::{Demands, leaves_its_volume};
use super::history::History;
use super::placement::{Change, Demand, Moment, impossible, risks};
use super::progress::must_stay_available;
use super::snapshot::Snapshot;
use super::wording::{self, as_warning};
use crate::manifest::ObjectId;
use crate::model::Diagnostic;

/// These follow from the Pods and the Nodes alone, so they are the same wherever this run has put the Pods.
pub(super) fn placement_warnings(
    (checked, history): (&CheckedInputs, &History),
    snapshot: &Snapshot,
    mut demands: Demands,
) -> BTreeMap<ObjectId, Diagnostic> {
    let (topology, mut warnings) = (&history.topology, BTreeMap::new());
    let entry_of = |id: &ObjectId| Some(&history.applied[id]).filter(|entry| entry.document().is_some());
    for (id, demand) in demands.ids.iter().zip(&demands.all) {
        if let Some((entry, (cause, _))) = entry_of(id).zip(leaves_its_volume(topology, snapshot, demand)) {
            let found = wording::may_lack_room(entry, topology, Moment::AtEnd, &cause);
            warnings.insert(id.clone(), found);
        }
    }
    // Made Nodes have room, unless the scheduler has shown otherwise.
    let has_exclusive_claim = demands.all.iter().any(|demand| demand.group.has_exclusive_claim());
    if checked.has_made_nodes && !history.is_crowded && !has_exclusive_claim {
        return warnings;
    }
    for (index, (moment, cause)) in risks(topology, &demands.all) {
        let id = &demands.ids[index];
        warnings.extend(
            entry_of(id).map(|entry| (id.clone(), wording::may_lack_room(entry, topology, moment, &cause))),
        );
    }
    // No autoscaler runs here. Its Pods come after the rollout, so they are the last to be given room.
    let autoscaler_of = |id: &ObjectId| checked.facts_of(entry_of(id)?).autoscaler.as_ref();
    let mut scaled = Vec::new();
    for (index, Demand { group, change }) in demands.all.iter_mut().enumerate() {
        *change = match autoscaler_of(&demands.ids[index]).filter(|(_, least)| *least > group.count()) {
            Some((autoscaler, least)) => {
                scaled.push((index, format!("{autoscaler} keeps at least {least} replicas")));
                *group = group.times(*least);
                let id = &demands.ids[index];
                let stored =
                    snapshot.get(&id.group_kind.kind, &id.namespace.clone().into(), &id.name.as_str().into());
                match (&*change, stored) {
                    (Change::Updated { old, .. }, Some(stored)) if !history.applied[id].is_recreated => {
                        Change::Updated {
                            old: old.times(*least),
                            available: must_stay_available(stored, *least),
                        }
                    }
                    _ => Change::Added,
                }
            }
            None if matches!(change, Change::RunsOnce { .. }) => continue,
            None => Change::Kept,
        };
    }
    for unplaceable in if scaled.is_empty() { Vec::new() } else { impossible(topology, &demands.all) } {
        if let Some((_, why)) = scaled.iter().find(|(index, _)| *index == unplaceable.demand) {
            let entry = &history.applied[&demands.ids[unplaceable.demand]];
            let found = wording::lacks_room(entry, topology, unplaceable.moment, &unplaceable.shortage.cause);
            warnings.insert(entry.id.clone(), as_warning(found, why.clone()));
        }
    }
    warnings
}
