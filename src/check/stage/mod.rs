//! Takes a plan through the server, in the order in which verdicts depend on each other.

mod caches;
mod claims;
mod conclude;
mod crds;
mod define;
mod pods;
#[cfg(test)]
mod pods_against_controllers;
mod priors;
mod pruning;
mod quota;
mod stored_crd;
mod tally;
mod write;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

pub(super) use self::conclude::Outcome;

use self::caches::Canaries;
use self::quota::Meters;
use super::cluster::Installation;
use super::judge::{Judge, Ruling, Scope};
use super::plan::{Cached, Extent, Fate, Task, Treatment, Wave};
use super::{cluster, fingerprint};
use crate::progress::Event;
use crate::testenv::{ApiError, Effect, Readiness};

/// What is known of a server that a plan has been through. It holds for any plan with the same fingerprint.
#[derive(Default)]
pub(super) struct Memory {
    meters: Option<Meters>,
    /// By the fingerprint of the task.
    outcomes: HashMap<u128, Outcome>,
}

type Outcomes = Vec<(usize, Outcome)>;

/// Returns an outcome for each judged document, by its index.
pub(super) async fn run(scope: Scope<'_>, known: &mut Memory) -> Result<HashMap<usize, Outcome>, ApiError> {
    let keys: HashMap<_, _> = scope.plan.tasks().map(|(index, task)| (index, fingerprint(task))).collect();
    let open: Vec<_> = scope
        .plan
        .tasks()
        .map(|(index, _)| index)
        .filter(|index| !known.outcomes.contains_key(&keys[index]))
        .collect();
    let stages = Stages { scope, open, done: AtomicUsize::new(0) };

    let in_order = async {
        let mut outcomes = Vec::new();
        let meters = match known.meters.take() {
            Some(meters) => meters,
            None => scope.check.server.progress.timed("definitions", stages.set_scene(&mut outcomes)).await?,
        };
        outcomes
            .extend(scope.check.server.progress.timed("documents", stages.judge_the_rest(&meters)).await?);
        Ok((meters, outcomes))
    };
    let no_meters = Meters::default();
    let at_once = stages.dry_run(|treatment| treatment == Treatment::DryRunAtOnce, &no_meters);
    let ((meters, in_order), at_once) = futures::try_join!(in_order, at_once)?;

    known
        .outcomes
        .extend(in_order.into_iter().chain(at_once).map(|(index, outcome)| (keys[&index], outcome)));
    let mut outcomes: HashMap<_, _> =
        keys.iter().map(|(index, key)| (*index, known.outcomes[key].clone())).collect();
    known.outcomes = keys.values().filter_map(|key| known.outcomes.remove_entry(key)).collect();
    meters.tally(scope.plan, &mut outcomes);
    known.meters = Some(meters);
    Ok(outcomes)
}

struct Stages<'a> {
    scope: Scope<'a>,
    /// The documents that have no outcome yet.
    open: Vec<usize>,
    done: AtomicUsize,
}

impl<'a> Stages<'a> {
    /// Stores all that other verdicts depend on, and judges the release's part of it.
    async fn set_scene(&self, outcomes: &mut Outcomes) -> Result<Meters, ApiError> {
        let Scope { plan, cluster, .. } = self.scope;
        let scene = &plan.scene;
        let mut rulings = Vec::new();
        let mut canaries = Canaries::new(cluster);
        if scene.readiness == Readiness::Seeded {
            cluster.client.wait_until(Readiness::Seeded).await?;
        }
        let (frame, ()) =
            futures::try_join!(self.wave(Wave::Frame, &mut canaries), self.stand_in_namespaces())?;
        rulings.extend(frame);
        cluster.client.wait_until(Readiness::Judging).await?;
        priors::preview_unstored(self.scope).await?;
        for namespace in &scene.accounts {
            cluster.try_set_up(&cluster::service_accounts(), namespace, "default", json!({})).await?;
        }
        rulings.extend(self.wave(Wave::Classes, &mut canaries).await?);
        if !scene.prior_policies.is_empty() {
            crds::await_discovery(self.scope).await?;
            canaries.await_policies(&scene.prior_policies).await?;
        }
        for wave in [Wave::Contents, Wave::FrameChanges, Wave::Parameters, Wave::Limits] {
            rulings.extend(self.wave(wave, &mut canaries).await?);
        }
        let mut meters = Meters::set_up(self.scope, &mut canaries).await?;
        canaries.await_caches(&scene.cached).await?;
        if !scene.policies.is_empty() || scene.extent == Extent::Whole {
            crds::await_discovery(self.scope).await?;
        }
        meters.measure_setting(self.scope).await?;

        rulings.extend(self.wave(Wave::Bindings, &mut canaries).await?);
        canaries.await_policies(&scene.policies).await?;
        let seen_by_policies = self.wave(Wave::UnderPolicies, &mut canaries).await?;
        if !seen_by_policies.is_empty() {
            canaries.await_caches(&[Cached::Namespaces].into()).await?;
        }
        rulings.extend(seen_by_policies);

        let indices = rulings.iter().map(|(index, _)| *index).collect();
        let rulings = std::sync::Mutex::new(rulings.into_iter().collect::<HashMap<_, _>>());
        let take = |index| rulings.lock().ok().and_then(|mut rulings| rulings.remove(&index)).flatten();
        outcomes.extend(
            cluster.each(indices, |index| self.conclude_definition(index, take(index), &meters)).await?,
        );
        Ok(meters)
    }

    /// A ruling is `None` where the document's CRD is not installed.
    async fn wave(
        &self,
        wave: Wave,
        canaries: &mut Canaries<'_>,
    ) -> Result<Vec<(usize, Option<Ruling>)>, ApiError> {
        let Scope { plan, cluster, .. } = self.scope;
        priors::store(self.scope, wave).await?;
        let may_clash = |index: &usize| {
            let subject = &self.task(*index).subject;
            subject.is_default_priority() || plan.scene.may_clash(subject)
        };
        let (one_by_one, together): (Vec<_>, _) =
            self.select(|treatment| treatment == Treatment::Define(wave)).into_iter().partition(may_clash);
        let define = |index| async move {
            match self.without_crd(index) {
                Some(_) => Ok(None),
                None => define::judge_and_store(&Judge::new(self.scope, self.task(index))).await.map(Some),
            }
        };
        let mut rulings = cluster.each(together, define).await?;
        for index in one_by_one {
            if self.task(index).subject.is_default_priority() {
                canaries.await_caches(&[Cached::PriorityClasses].into()).await?;
            }
            rulings.push((index, define(index).await?));
        }
        Ok(rulings)
    }

    async fn stand_in_namespaces(&self) -> Result<(), ApiError> {
        let names: Vec<_> = self.scope.plan.scene.stand_ins.iter().collect();
        let namespaces = cluster::namespaces();
        // One with an illegal name is refused, and so are its objects, for that reason.
        let store = |index: usize| self.scope.cluster.try_set_up(&namespaces, "", names[index], json!({}));
        self.scope.cluster.each((0..names.len()).collect(), store).await.map(drop)
    }

    async fn conclude_definition(
        &self,
        index: usize,
        ruling: Option<Ruling>,
        meters: &Meters,
    ) -> Result<Outcome, ApiError> {
        let Some(mut ruling) = ruling else { return Ok(self.without_crd(index).unwrap_or_default()) };
        let judge = Judge::new(self.scope, self.task(index));
        let missed_policies = !self.scope.plan.scene.policies.is_empty()
            && judge.task.treatment != Treatment::Define(Wave::UnderPolicies);
        if missed_policies && ruling.is_accepted() {
            judge.review(&mut ruling).await?;
        }
        self.conclude(&judge, ruling, meters).await
    }

    async fn judge_the_rest(&self, meters: &Meters) -> Result<Outcomes, ApiError> {
        let mut outcomes = self
            .dry_run(|treatment| matches!(treatment, Treatment::DryRun | Treatment::CreateOnly), meters)
            .await?;
        // In input order, so that of two Services that want one port the later is always blamed.
        for index in self.select(|treatment| treatment == Treatment::DryRunThenWrite) {
            outcomes.push((index, self.judge(index, meters).await?));
        }
        Ok(outcomes)
    }

    async fn dry_run(&self, wanted: fn(Treatment) -> bool, meters: &Meters) -> Result<Outcomes, ApiError> {
        self.scope.cluster.each(self.select(wanted), |index| self.judge(index, meters)).await
    }

    async fn judge(&self, index: usize, meters: &Meters) -> Result<Outcome, ApiError> {
        if let Some(outcome) = self.without_crd(index) {
            return Ok(outcome);
        }
        let judge = Judge::new(self.scope, self.task(index));
        let mut ruling = judge.rule(Effect::DryRun).await?;
        if judge.task.treatment == Treatment::DryRunThenWrite && ruling.is_accepted() {
            write::for_real(&judge, &mut ruling).await?;
        } else {
            write::if_grown_large(&judge, &mut ruling).await?;
        }
        self.conclude(&judge, ruling, meters).await
    }

    async fn conclude(
        &self,
        judge: &Judge<'_>,
        ruling: Ruling,
        meters: &Meters,
    ) -> Result<Outcome, ApiError> {
        let outcome = conclude::outcome(judge, ruling, meters).await?;
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.scope.check.server.progress.send(Event::Checking { done, total: self.open.len() });
        Ok(outcome)
    }

    fn without_crd(&self, index: usize) -> Option<Outcome> {
        match self.scope.cluster.installation(&self.task(index).subject.address.resource.group_kind())? {
            Installation::Served { .. } => None,
            Installation::Rejected => Some(Outcome::crd_rejected()),
            Installation::Failed(why) => Some(Outcome::crd_failed(&why)),
        }
    }

    fn select(&self, wanted: impl Fn(Treatment) -> bool) -> Vec<usize> {
        self.open.iter().copied().filter(|&index| wanted(self.task(index).treatment)).collect()
    }

    fn task(&self, index: usize) -> &'a Task {
        match &self.scope.plan.items[index].fate {
            Fate::Judged(task) => task,
            Fate::Rejected | Fate::Skipped => unreachable!("only the indices of tasks are open"),
        }
    }
}
