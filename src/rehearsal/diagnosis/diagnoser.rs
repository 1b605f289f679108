//! What a diagnosis is, and what it is made from.

use std::collections::BTreeMap;

use super::room::without_room;
use crate::manifest::ObjectId;
use crate::model::Diagnostic;
use crate::rehearsal::blockers::Blocker;
use crate::rehearsal::checked_inputs::CheckedInputs;
use crate::rehearsal::entry::Entry;
use crate::rehearsal::history::History;
use crate::rehearsal::placement::Cause;
use crate::rehearsal::progress::Rollout;
use crate::rehearsal::snapshot::Snapshot;

pub(in crate::rehearsal) enum Diagnosis {
    /// It stays blocked. The finding is a note if the fault is another object's.
    Fails(Diagnostic),
    /// Which of the workloads of a namespace is refused differs from run to run, so the ResourceQuota gets the finding.
    ExceedsSharedQuota(ObjectId),
    /// The real cluster may differ, so it counts as ready from now on.
    Uncertain(Option<Diagnostic>),
    /// Another placement may have room. The warning is for the volumes of single Pods, which are not simulated.
    DependsOnPlacement(Option<Diagnostic>),
    /// Its Pods lack an object that the real cluster may have, or a kubelet. They go on without it.
    Proceeds,
}

pub(in crate::rehearsal) struct Diagnoser<'j, 's> {
    pub(super) checked: &'j CheckedInputs<'j>,
    pub(super) history: &'j History<'j>,
    pub(super) snapshot: &'s Snapshot,
    pub(super) rollouts: &'j [Rollout<'s>],
    pub(super) blockers: &'j [Vec<Blocker<'s>>],
    /// The workloads for which no placement has room.
    pub(super) without_room: BTreeMap<ObjectId, (Cause, Diagnostic)>,
}

impl<'j, 's> Diagnoser<'j, 's> {
    pub fn new(
        (checked, history): (&'j CheckedInputs<'j>, &'j History<'j>),
        snapshot: &'s Snapshot,
        rollouts: &'j [Rollout<'s>],
        blockers: &'j [Vec<Blocker<'s>>],
    ) -> Self {
        let without_room = without_room(history, snapshot, rollouts);
        Self { checked, history, snapshot, rollouts, blockers, without_room }
    }

    pub(super) fn blocked(
        &self,
    ) -> impl Iterator<Item = (&'j Entry<'j>, &'j Rollout<'s>, &'j [Blocker<'s>])> {
        let all = self.rollouts.iter().zip(self.blockers).filter(|(_, blockers)| !blockers.is_empty());
        let all = all.filter_map(|(rollout, blockers)| {
            Some((self.history.entry_of(rollout.object)?, rollout, &blockers[..]))
        });
        all.filter(|(entry, ..)| !self.history.uncertain.contains_key(&entry.id))
    }
}
