//! The findings at the end of a rehearsal. Nothing here does I/O.

use std::collections::BTreeMap;

use super::checked_inputs::CheckedInputs;
use super::demands::Demands;
use super::endless_hook::endless_hook;
use super::entry::Entry;
use super::history::History;
use super::notes::{assumptions, on_unready_node, without_pods};
use super::pending_ordinal::pending_ordinal;
use super::placement_warnings::placement_warnings;
use super::progress::Rollout;
use super::snapshot::Snapshot;
use super::wording::{self, note};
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
    for entry in history.applied.values().filter(|entry| entry.document().is_some()) {
        let found = endless_hook(checked.view, entry).or_else(|| pending_ordinal(history, entry));
        warnings.extend(found.map(|found| (entry.id.clone(), found)));
    }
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
        let unready =
            by_id.get(&entry.id).and_then(|rollout| on_unready_node(entry, rollout, &history.topology));
        let notes = assumptions(checked, entry, &entries)
            .into_iter()
            .chain(idle)
            .chain(unready.filter(|_| !has_finding));
        findings.extend(notes.map(|note| (entry.index, note)).collect::<Vec<_>>());
    }
    let is_applied =
        |entry: &Entry| history.applied.get(&entry.id).is_some_and(|own| own.index == entry.index);
    for (_, entry) in
        history.apply_order.remaining().filter(|(_, entry)| entry.is_followed() && !is_applied(entry))
    {
        let unreached = note(
            "unreached",
            "not rehearsed, because it is applied only after a rollout or hook that cannot finish",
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
