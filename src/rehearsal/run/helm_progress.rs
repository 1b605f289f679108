//! Follows the real helm through the batches of its chart.

use std::collections::HashSet;

use super::state::{Helm, Run};
use crate::model::Phase;
use crate::rehearsal::helm::{self, Revision};
use crate::rehearsal::progress::{Rollout, is_idle_job};
use crate::rehearsal::snapshot::Snapshot;

impl Run<'_> {
    /// Starts Helm if it has not run yet. Says whether it has applied the next batch of its sequence.
    pub(super) fn helm_has_reached(
        &mut self,
        sequence: usize,
        snapshot: &Snapshot,
        rollouts: &[Rollout],
    ) -> bool {
        self.helm = match std::mem::replace(&mut self.helm, Helm::Unused) {
            Helm::Ready(chart) => match chart.start(&self.cluster.servers, Revision::Release) {
                Ok(child) => Helm::Running(chart, child),
                Err(_) => {
                    self.give_up_helm("helm could not be started");
                    Helm::Unused
                }
            },
            started => started,
        };
        self.writer.follows_helm = true;
        let sequence = &self.history.apply_order.sequences[sequence];
        let phase = sequence.batches[sequence.done].end.phase;
        let batches = sequence.batches[sequence.done..].iter().take_while(|batch| batch.end.phase == phase);
        let hooks: HashSet<_> = batches.flat_map(|batch| &batch.awaited).collect();
        let is_running_hooks =
            phase == Phase::PreHooks || (phase == Phase::PostHooks && helm::has_applied(snapshot));
        matches!(self.helm, Helm::Succeeded(_))
            || (is_running_hooks
                && rollouts
                    .iter()
                    .any(|own| !own.waits().is_empty() && hooks.contains(&self.history.identify(own.object))))
    }

    /// Whether the rehearsal is done with something that Helm's own test of readiness never passes.
    pub(super) fn helm_would_wait_forever(
        &self,
        sequence: usize,
        snapshot: &Snapshot,
        rollouts: &[Rollout],
    ) -> bool {
        let sequence = &self.history.apply_order.sequences[sequence];
        let is_waiting =
            helm::has_applied(snapshot) && sequence.batches[sequence.done].end.phase > Phase::Main;
        let never_ready = |rollout: &Rollout| {
            let (spec, id) = (&rollout.object["spec"], self.history.identify(rollout.object));
            let is_idle =
                spec["paused"] == true || rollout.current.len() < rollout.pods.len() || is_idle_job(spec);
            sequence.awaited().contains(&id)
                && (is_idle || (!rollout.waits().is_empty() && self.history.uncertain.contains_key(&id)))
        };
        // The schema of a CRD in `templates/` may give its resources a status that only their operator would change.
        let ordinary = || {
            sequence
                .batches
                .iter()
                .filter(|batch| batch.end.phase == Phase::Main)
                .flat_map(|batch| &batch.applied)
        };
        let has_own_resources = ordinary()
            .filter_map(|entry| entry.object.crd.as_ref())
            .any(|crd| ordinary().any(|entry| entry.id.group_kind == crd.group_kind));
        matches!(self.helm, Helm::Running(..))
            && (rollouts.iter().any(never_ready) || (is_waiting && has_own_resources))
    }

    /// If Helm has failed, dryrun's own applier goes through the chart from its start.
    pub(super) fn poll_helm(&mut self) {
        let Helm::Running(_, child) = &mut self.helm else { return };
        let Some(has_succeeded) =
            child.try_wait().map_or(Some(false), |status| status.map(|status| status.success()))
        else {
            return;
        };
        let Helm::Running(chart, _) = std::mem::replace(&mut self.helm, Helm::Unused) else { return };
        if has_succeeded {
            self.helm = Helm::Succeeded(chart);
        } else {
            self.give_up_helm("helm failed");
            self.history.apply_order.sequences[chart.sequence].done = 0;
        }
    }
}
