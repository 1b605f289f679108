//! The loop: observe the cluster, apply what is due, and diagnose only once nothing else can happen.

use std::collections::{BTreeMap, HashSet};

use super::state::{Helm, Run};
use crate::manifest::ObjectId;
use crate::model::{CacheKey, Diagnostic, Rule};
use crate::rehearsal::blockers::{self, Blocker};
use crate::rehearsal::controller_messages::ReasonKind;
use crate::rehearsal::diagnosis::{Diagnoser, Diagnosis};
use crate::rehearsal::history::History;
use crate::rehearsal::objects::uid_of;
use crate::rehearsal::progress::{Rollout, rollouts};
use crate::rehearsal::snapshot::Snapshot;
use crate::rehearsal::{assumed_objects, delays, overrides, recheck};
use crate::testenv::ApiError;

/// The cluster once nothing more can happen, and the findings on what is blocked.
type Settled = (Snapshot, BTreeMap<ObjectId, Diagnostic>);

impl Run<'_> {
    pub(super) async fn settle(&mut self) -> Result<Settled, ApiError> {
        // The state in which a refusal was first seen, and the state for which it has been asked for again.
        let (mut first_seen, mut rechecked) = (None, None);
        self.observer.restart();
        loop {
            self.poll_helm();
            let snapshot = self.observer.next().await?;
            self.history.topology.set_namespaces(snapshot.all("Namespace"));
            if let Helm::Running(chart, _) | Helm::Succeeded(chart) = &self.helm {
                self.history.match_names(&snapshot, chart.sequence);
            }
            let rollouts = rollouts(&snapshot);
            self.observer.require_progress(&rollouts)?;
            if delays::skip(self.cluster, &rollouts).await? || snapshot.has_garbage() {
                continue;
            }
            let Some(blockers) = blockers::explain(self.cluster, &rollouts).await? else { continue };
            if self.unblock(&rollouts, &blockers, |history, id| history.uncertain.contains_key(id)).await?
                || self.retry_refused().await?
            {
                continue;
            }
            self.history.is_crowded |= blockers.iter().flatten().any(is_crowded_out);
            let unready =
                Diagnoser::new((self.checked, &self.history), &snapshot, &rollouts, &blockers).unready();
            if !self.is_base && self.advance(&snapshot, &rollouts, unready).await? {
                (first_seen, rechecked) = (None, None);
                continue;
            }
            let diagnoser = Diagnoser::new((self.checked, &self.history), &snapshot, &rollouts, &blockers);
            let (rechecks, state) = (diagnoser.rechecks(), Some(digest(&rollouts)));
            if !rechecks.is_empty() && rechecked != state {
                // Most refusals are overtaken within moments, so a recheck waits for a second snapshot of the same state.
                if std::mem::replace(&mut first_seen, state) == state {
                    recheck::retry(self.cluster, &rechecks).await?;
                    rechecked = state;
                }
                continue;
            }
            let diagnoses = diagnoser.diagnoses();
            if let Some(failures) = self.carry_out(diagnoses, &rollouts, &blockers).await? {
                drop((blockers, rollouts));
                return Ok((snapshot, failures));
            }
        }
    }

    /// Sends the refused objects again, since admission may have been behind. Returns whether one was taken.
    async fn retry_refused(&mut self) -> Result<bool, ApiError> {
        let entries: Vec<_> = self.refused.iter().map(|(entry, _)| entry).collect();
        let refused = self.writer.apply_all(&entries).await?;
        Ok(std::mem::replace(&mut self.refused, refused).len() > self.refused.len())
    }

    /// Returns the failures, unless a diagnosis has let something go on.
    async fn carry_out(
        &mut self,
        diagnoses: BTreeMap<ObjectId, Diagnosis>,
        rollouts: &[Rollout<'_>],
        blockers: &[Vec<Blocker<'_>>],
    ) -> Result<Option<BTreeMap<ObjectId, Diagnostic>>, ApiError> {
        let (mut failures, mut going_on) = (BTreeMap::new(), HashSet::new());
        for (id, diagnosis) in diagnoses {
            if let Diagnosis::Fails(found) | Diagnosis::Uncertain(Some(found)) = &diagnosis
                && self.is_base
                && found.rule == Rule::Unschedulable
            {
                self.history.unschedulable_before.insert(id.clone());
            }
            match diagnosis {
                Diagnosis::Fails(found) if !self.is_base => {
                    failures.insert(id, found);
                    continue;
                }
                Diagnosis::Fails(_) => drop(self.history.uncertain.insert(id.clone(), None)),
                Diagnosis::Uncertain(found) => drop(self.history.uncertain.insert(id.clone(), found)),
                Diagnosis::DependsOnPlacement(found) => {
                    self.history.placement_dependent.entry(id.clone()).or_insert(found);
                }
                Diagnosis::ExceedsSharedQuota(quota) => {
                    self.history.exceeded_quotas.insert(quota);
                    self.history.uncertain.insert(id.clone(), None);
                }
                Diagnosis::Proceeds => {}
            }
            going_on.insert(id);
        }
        self.unblock(rollouts, blockers, |_, id| going_on.contains(id)).await?;
        Ok(going_on.is_empty().then_some(failures))
    }

    /// Moves the Pods of the chosen workloads past their obstacles. Returns whether there were any.
    async fn unblock(
        &self,
        rollouts: &[Rollout<'_>],
        blockers: &[Vec<Blocker<'_>>],
        is_chosen: impl Fn(&History, &ObjectId) -> bool,
    ) -> Result<bool, ApiError> {
        let mut has_unblocked = false;
        for (rollout, blockers) in rollouts.iter().zip(blockers) {
            for blocker in blockers
                .iter()
                .filter(|_| is_chosen(&self.history, &self.history.identify(rollout.object)))
                .collect::<Vec<_>>()
            {
                if let Some(pod) = blocker.pod() {
                    overrides::start_anyway(self.cluster, pod).await?;
                    has_unblocked = true;
                } else if let Blocker::Missing { object, .. } = blocker
                    && let Some(assumed) = assumed_objects::assumed_object(object)
                {
                    has_unblocked |= self.writer.create(&assumed).await?;
                }
            }
        }
        Ok(has_unblocked)
    }
}

fn is_crowded_out(blocker: &Blocker) -> bool {
    matches!(blocker, Blocker::Unscheduled { reasons, .. } if reasons.iter().any(|reason| !matches!(reason.kind, ReasonKind::Node | ReasonKind::Claim)))
}

/// It changes with all that could change a verdict, and not with the verdicts themselves.
fn digest(rollouts: &[Rollout]) -> CacheKey {
    let objects = rollouts.iter().flat_map(|rollout| rollout.pods.iter().copied().chain([rollout.object]));
    CacheKey::of(
        &objects
            .map(|object| (uid_of(object), &object["spec"]["nodeName"], &object["status"]["phase"]))
            .collect::<Vec<_>>(),
    )
}
