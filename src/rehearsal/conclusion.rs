//! The findings at the end of a rehearsal. Nothing here does I/O.

use std::collections::BTreeMap;

use super::checked_inputs::CheckedInputs;
use super::demands::{Demands, leaves_its_volume};
use super::entry::Entry;
use super::history::History;
use super::notes::{assumptions, without_pods};
use super::placement::{Change, Demand, Moment, impossible, risks};
use super::progress::Rollout;
use super::snapshot::Snapshot;
use super::wording::{self, as_warning, note};
use crate::manifest::{FieldPath, ObjectId};
use crate::model::{Diagnostic, KindClass, StateIndex};

pub(super) type Findings = Vec<(StateIndex, Diagnostic)>;

/// `failures` are the findings on what is blocked for good.
pub(super) fn conclude(
    (checked, history): (&CheckedInputs, &History),
    snapshot: &Snapshot,
    rollouts: &[Rollout],
    mut failures: BTreeMap<ObjectId, Diagnostic>,
) -> Findings {
    let mut demands = Demands::of(history, snapshot, rollouts);
    let is_fine = |id: &ObjectId| !failures.contains_key(id);
    (demands.ids, demands.all) =
        demands.ids.into_iter().zip(demands.all).filter(|(id, _)| is_fine(id)).unzip();
    let mut warnings = placement_warnings((checked, history), snapshot, demands);
    // A Pod that stays blocked leaves the others more room on one run than on another.
    if failures.is_empty() {
        for (id, warning) in &history.placement_dependent {
            warnings.extend(
                warning.clone().filter(|_| !warnings.contains_key(id)).map(|warning| (id.clone(), warning)),
            );
        }
    }
    warnings.extend(history.uncertain.iter().filter_map(|(id, found)| Some((id.clone(), found.clone()?))));
    warnings.append(&mut failures);
    let mut findings: Findings = warnings
        .into_iter()
        .filter_map(|(id, found)| Some((history.applied.get(&id)?.index, found)))
        .collect();

    let entries: Vec<_> = history.apply_order.live.iter().chain(history.apply_order.desired()).collect();
    for quota in &history.exceeded_quotas {
        let entry = entries.iter().rfind(|entry| entry.id == *quota);
        findings.extend(entry.map(|entry| (entry.index, wording::exceeds_shared_quota(&quota.name))));
    }
    let by_id: BTreeMap<_, _> =
        rollouts.iter().map(|rollout| (history.identify(rollout.object), rollout)).collect();
    for entry in history.applied.values().filter(|entry| entry.document().is_some()) {
        let has_finding = findings.iter().any(|(index, _)| *index == entry.index);
        let idle = without_pods(entry, by_id.get(&entry.id).copied()).filter(|_| !has_finding);
        let notes = assumptions(checked, entry, &entries).into_iter().chain(idle);
        findings.extend(notes.map(|note| (entry.index, note)).collect::<Vec<_>>());
    }
    let is_applied =
        |entry: &Entry| history.applied.get(&entry.id).is_some_and(|own| own.index == entry.index);
    for (_, entry) in
        history.apply_order.remaining().filter(|(_, entry)| entry.is_followed() && !is_applied(entry))
    {
        let unreached = note(
            "unreached",
            "not rehearsed, because its tool applies it only after a rollout or hook that cannot finish",
            FieldPath::default(),
        );
        findings.extend(
            (!findings.contains(&(entry.index, unreached.clone()))).then_some((entry.index, unreached)),
        );
    }
    for (index, _, object, _) in
        checked.view.desired_objects().filter(|(index, ..)| checked.rejected.contains(index))
    {
        let left_out = note("rejected", "not rehearsed, because it has an error", FieldPath::default());
        findings.extend(
            KindClass::of(&object.group_kind()).runs_pods().then_some((StateIndex::Desired(index), left_out)),
        );
    }
    findings
}

/// These follow from the Pods and the Nodes alone, so they are the same wherever this run has put the Pods.
fn placement_warnings(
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
    if checked.has_made_nodes && !history.is_crowded {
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
                Change::Added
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
