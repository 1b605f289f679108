//! Applies the batches of each deploy unit as they become due.

use std::collections::HashSet;

use super::state::{Helm, Run};
use crate::manifest::ObjectId;
use crate::model::Phase;
use crate::rehearsal::apply_order::Batch;
use crate::rehearsal::helm;
use crate::rehearsal::progress::Rollout;
use crate::rehearsal::snapshot::Snapshot;
use crate::rehearsal::stored_form::{bears_on_helm, bears_on_pods};
use crate::testenv::ApiError;

impl<'a> Run<'a> {
    /// Applies every batch that is due. Returns whether something has happened, or is about to.
    pub(super) async fn advance(
        &mut self,
        snapshot: &Snapshot,
        rollouts: &[Rollout<'_>],
        unready: Vec<ObjectId>,
    ) -> Result<bool, ApiError> {
        let (mut unready, mut has_advanced): (HashSet<_>, _) = (unready.into_iter().collect(), false);
        for index in 0..self.history.apply_order.sequences.len() {
            loop {
                let sequence = &self.history.apply_order.sequences[index];
                let Some(batch) = sequence.batches.get(sequence.done).cloned() else { break };
                let is_helms = self.helm.sequence() == Some(index)
                    && (Phase::PreHooks..=Phase::PostHooks).contains(&batch.end.phase);
                let is_behind_helm =
                    is_helms && batch.end.phase <= Phase::Main && helm::has_applied(snapshot);
                if !is_behind_helm && !self.history.apply_order.is_due(index, |id| !unready.contains(id)) {
                    break;
                }
                has_advanced = true;
                if is_helms && self.helm_would_wait_forever(index, snapshot, rollouts) {
                    self.helm = Helm::Unused;
                    continue;
                } else if is_helms && !is_behind_helm && !self.helm_has_reached(index, snapshot, rollouts) {
                    break;
                } else if !is_helms {
                    self.write(index, &batch).await?;
                }
                batch.applied.iter().for_each(|entry| self.history.record(entry));
                unready.extend(batch.applied.into_iter().map(|entry| entry.id));
                self.history.apply_order.sequences[index].done += 1;
                self.observer.note_progress();
            }
        }
        Ok(has_advanced)
    }

    async fn write(&mut self, sequence: usize, batch: &Batch<'a>) -> Result<(), ApiError> {
        // Helm has nothing left to do but notice that all is ready.
        if self.helm.sequence() == Some(sequence) && batch.end.phase > Phase::PostHooks {
            self.helm = Helm::Unused;
        }
        for (reference, class) in &batch.deleted_first {
            self.writer.delete(reference, *class).await?;
        }
        let uses_helm = self.helm.sequence().is_some();
        let entries =
            batch.applied.iter().filter(|entry| bears_on_pods(entry) || (uses_helm && bears_on_helm(entry)));
        self.apply(&entries.collect::<Vec<_>>()).await?;
        for (reference, class) in &batch.pruned {
            self.writer.delete(reference, *class).await?;
        }
        Ok(())
    }
}
