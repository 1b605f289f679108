//! Takes a plan through the server, in the order in which verdicts depend on each other.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::answers::{Answer, AnswerKind};
use super::cluster::CrdInstall;
use super::context::Context;
use super::informers::InformerSync;
use super::quota_probes::QuotaProbes;
use super::result::StepResult;
use super::validate::{Validation, Validator, check_under_policies, validate};
use super::{crds, live_objects, prerequisites, resources, result, webhooks, write};
use crate::manifest::FieldPath;
use crate::model::{Checked, Diagnostic, ObjectRef, ObjectResult, Rule, SkipReason};
use crate::plan::{ApplyStep, Informer, InstallMode, Selection, Stage, Strategy, WorkItem};
use crate::progress::Event;
use crate::testenv::{ApiError, Readiness};

type Results = Vec<(usize, StepResult)>;

/// Sends the `pending` steps. If `probes` is `None`, it first stores all that the plan lists, and the steps among
/// that must be pending. Returns an answer for each step, live object and namespace with quotas.
pub(crate) async fn run(
    context: Context<'_>,
    pending: &Selection,
    probes: &mut Option<QuotaProbes>,
) -> Result<Vec<(WorkItem, Answer)>, ApiError> {
    let pending = context.plan.steps().filter(|(index, _)| pending.contains(&WorkItem::Step(*index)));
    let stages = Stages { context, pending: pending.collect(), done: AtomicUsize::new(0) };
    let in_order = async {
        let (probes, mut results) = match probes.take() {
            Some(probes) => (probes, Vec::new()),
            None => context.progress.timed("definitions", stages.store_prerequisites()).await?,
        };
        results.extend(context.progress.timed("documents", stages.check_the_rest(&probes)).await?);
        Ok((probes, results))
    };
    let no_probes = QuotaProbes::default();
    let early = stages.dry_run(|strategy| strategy == Strategy::EarlyDryRun, &no_probes);
    let ((set_up, in_order), early) = futures::try_join!(in_order, early)?;

    let steps = in_order.into_iter().chain(early);
    let steps = steps.map(|(index, result)| (WorkItem::Step(index), AnswerKind::Step(result)));
    let live = (0..context.plan.live.len())
        .map(|index| (WorkItem::Live(index), AnswerKind::Live(context.cluster.seed_result(index).failure)));
    let quotas = probes.insert(set_up).0.clone().into_iter();
    let quotas = quotas.map(|(namespace, quotas)| (WorkItem::Quotas(namespace), AnswerKind::Quotas(quotas)));
    Ok(steps.chain(live).chain(quotas).map(|(item, kind)| (item, Answer(kind))).collect())
}

struct Stages<'a> {
    context: Context<'a>,
    /// The steps that have no result yet, with the indices of their documents.
    pending: Vec<(usize, &'a ApplyStep)>,
    done: AtomicUsize,
}

/// A prerequisite that is stored, and whose other checks wait for the policies and quotas.
enum Stored<'a> {
    Validated(Box<(Validator<'a>, Validation)>),
    WithoutCrd(Box<StepResult>),
}

impl<'a> Stages<'a> {
    /// Stores all that other verdicts depend on, and checks the desired documents among it.
    async fn store_prerequisites(&self) -> Result<(QuotaProbes, Results), ApiError> {
        let (context, cluster, setup) = (self.context, self.context.cluster, &self.context.plan.setup);
        let mut informers = InformerSync::new(cluster);
        if setup.needs_default_objects {
            cluster.client.wait_until(Readiness::Seeded).await?;
        }
        let (mut stored, ()) = futures::try_join!(
            self.stage(Stage::CrdsAndNamespaces, &mut informers),
            self.store_stand_in_namespaces()
        )?;
        cluster.client.wait_until(Readiness::Validating).await?;
        let earlier_webhooks = Box::pin(webhooks::start(context)).await?;
        live_objects::dry_run_unstored(context).await?;
        for namespace in &setup.default_service_accounts {
            cluster.try_set_up(&resources::service_accounts(), namespace, "default", json!({})).await?;
        }
        stored.extend(self.stage(Stage::ClassesAndServiceAccounts, &mut informers).await?);
        if !setup.earlier_policies.is_empty() {
            crds::await_discovery(context).await?;
            informers.await_policies(&setup.earlier_policies).await?;
        }
        stored.extend(self.stage(Stage::LiveObjects, &mut informers).await?);
        Box::pin(self.put_webhooks_in_force(&earlier_webhooks, &mut stored)).await?;
        for stage in [Stage::CrdAndNamespaceUpdates, Stage::OtherPrerequisites, Stage::LimitRangesAndPolicies]
        {
            stored.extend(self.stage(stage, &mut informers).await?);
        }
        Box::pin(webhooks::store_for_other_programs(context)).await?;
        let mut probes = QuotaProbes::set_up(context, &mut informers).await?;
        informers.await_informers(&setup.informers).await?;
        if !setup.policies.is_empty() || setup.install == InstallMode::Full {
            crds::await_discovery(context).await?;
        }
        probes.measure_retained(context).await?;
        stored.extend(self.stage(Stage::PolicyBindings, &mut informers).await?);
        informers.await_policies(&setup.policies).await?;
        let seen_by_policies = self.stage(Stage::AfterPolicies, &mut informers).await?;
        if !seen_by_policies.is_empty() {
            informers.await_informers(&[Informer::Namespaces].into()).await?;
        }
        stored.extend(seen_by_policies);
        let finishing: Vec<_> = stored
            .into_iter()
            .map(|(index, stored)| self.finish_prerequisite(index, stored, &probes))
            .collect();
        let results = stream::iter(finishing).buffered(cluster.client.concurrency()).try_collect().await?;
        Ok((probes, results))
    }

    /// `stored` are the desired objects that were created without the webhooks, which now see them.
    async fn put_webhooks_in_force(
        &self,
        earlier: &[ObjectRef],
        stored: &mut [(usize, Stored<'a>)],
    ) -> Result<(), ApiError> {
        let is_checked =
            |object: &Arc<_>| self.pending.iter().any(|(_, step)| Arc::ptr_eq(&step.object, object));
        webhooks::put_in_force(self.context, earlier, is_checked).await?;
        for (_, stored) in stored.iter_mut().filter(|_| self.context.plan.setup.webhooks.admits()) {
            if let Stored::Validated(validated) = stored
                && !validated.1.has_failed()
            {
                let (validator, validation) = &mut **validated;
                check_under_policies(validator, validation).await?;
                webhooks::mutate_stored(validator, validation).await?;
            }
        }
        Ok(())
    }

    async fn stage(
        &self,
        stage: Stage,
        informers: &mut InformerSync<'_>,
    ) -> Result<Vec<(usize, Stored<'a>)>, ApiError> {
        live_objects::store_stage(self.context, stage).await?;
        let may_clash = |position: &usize| {
            let object = &self.pending[*position].1.object;
            object.is_default_priority_class() || self.context.plan.setup.may_clash(object)
        };
        let (one_by_one, together): (Vec<_>, _) =
            self.select(|strategy| strategy.stage() == Some(stage)).into_iter().partition(may_clash);
        let mut stored = self.context.cluster.each(together, |position| self.store(position)).await?;
        for position in one_by_one {
            if self.pending[position].1.object.is_default_priority_class() {
                informers.await_informers(&[Informer::PriorityClasses].into()).await?;
            }
            stored.push((position, self.store(position).await?));
        }
        Ok(stored.into_iter().map(|(position, stored)| (self.pending[position].0, stored)).collect())
    }

    async fn store(&self, position: usize) -> Result<Stored<'a>, ApiError> {
        let (index, step) = self.pending[position];
        if let Some(result) = self.without_crd(index, step) {
            return Ok(Stored::WithoutCrd(result.into()));
        }
        let validator = self.validator(step).await?;
        let validation = prerequisites::check_and_store(&validator).await?;
        Ok(Stored::Validated(Box::new((validator, validation))))
    }

    async fn store_stand_in_namespaces(&self) -> Result<(), ApiError> {
        let names: Vec<_> = self.context.plan.setup.stand_in_namespaces.iter().collect();
        let namespaces = resources::namespaces();
        // The server refuses an illegal name here, and again for each object that uses it.
        let store = |index: usize| self.context.cluster.try_set_up(&namespaces, "", names[index], json!({}));
        self.context.cluster.each((0..names.len()).collect(), store).await.map(drop)
    }

    async fn finish_prerequisite(
        &self,
        index: usize,
        stored: Stored<'_>,
        probes: &QuotaProbes,
    ) -> Result<(usize, StepResult), ApiError> {
        let (validator, mut validation) = match stored {
            Stored::Validated(validated) => *validated,
            Stored::WithoutCrd(result) => return Ok((index, *result)),
        };
        let missed_policies = !self.context.plan.setup.policies.is_empty()
            && validator.step.strategy.stage() != Some(Stage::AfterPolicies);
        if missed_policies && !validation.has_failed() {
            check_under_policies(&validator, &mut validation).await?;
        }
        if validator.step.hides_update_from_policies {
            validation.update = validation.update.and(Checked::NotChecked(SkipReason::StoredBeforePolicies));
        }
        Ok((index, self.finish(&validator, validation, probes).await?))
    }

    async fn check_the_rest(&self, probes: &QuotaProbes) -> Result<Results, ApiError> {
        let mut results = self
            .dry_run(|strategy| matches!(strategy, Strategy::DryRun | Strategy::CreateOnly), probes)
            .await?;
        // These go in input order, so that of two Services that want one port the later is always blamed.
        for position in self.select(|strategy| matches!(strategy, Strategy::DryRunThenWrite(_))) {
            results.push(self.check(position, probes).await?);
        }
        Ok(results)
    }

    async fn dry_run(&self, wanted: fn(Strategy) -> bool, probes: &QuotaProbes) -> Result<Results, ApiError> {
        let results =
            self.context.cluster.each(self.select(wanted), |position| self.check(position, probes)).await?;
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    async fn check(&self, position: usize, probes: &QuotaProbes) -> Result<(usize, StepResult), ApiError> {
        let (index, step) = self.pending[position];
        if let Some(result) = self.without_crd(index, step) {
            return Ok((index, result));
        }
        let validator = self.validator(step).await?;
        let mut validation = validate(&validator).await?;
        if matches!(step.strategy, Strategy::DryRunThenWrite(_)) && !validation.has_failed() {
            write::for_real(&validator, &mut validation).await?;
        } else {
            write::if_defaults_make_it_large(&validator, &mut validation).await?;
        }
        Ok((index, self.finish(&validator, validation, probes).await?))
    }

    async fn validator(&self, step: &'a ApplyStep) -> Result<Validator<'a>, ApiError> {
        step.strategy
            .store_reason()
            .into_iter()
            .for_each(|reason| self.context.log_store(&step.object, reason));
        Validator::new(self.context, step).await
    }

    async fn finish(
        &self,
        validator: &Validator<'_>,
        validation: Validation,
        probes: &QuotaProbes,
    ) -> Result<StepResult, ApiError> {
        let result = result::finish(validator, validation, probes).await?;
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.context.progress.send(Event::Checking { done, total: self.pending.len() });
        Ok(result)
    }

    /// The result of a custom resource whose CRD could not be installed.
    fn without_crd(&self, index: usize, step: &ApplyStep) -> Option<StepResult> {
        let reference = &step.object.reference;
        let (create, diagnostic) = match self.context.cluster.crd_install(&reference.resource.group_kind())? {
            CrdInstall::Served { .. } => return None,
            CrdInstall::Rejected => (
                Checked::NotChecked(SkipReason::EarlierError),
                Diagnostic::not_checked(
                    SkipReason::EarlierError,
                    "not checked, because its CRD was rejected",
                ),
            ),
            CrdInstall::SchemaRefused(why) => (
                Checked::NotChecked(SkipReason::MissingCrd),
                Diagnostic::not_checked(SkipReason::MissingCrd, format!("not checked, because {why}")),
            ),
            CrdInstall::Failed(why) => (
                Checked::Failed,
                Diagnostic::new(Rule::UnknownKind, format!("its CRD could not be installed: {why}"))
                    .on(FieldPath::of("kind")),
            ),
        };
        let unsent = ObjectResult::unsent(
            self.context.plan.documents[index].applicable.unsent(create),
            reference.namespace.clone(),
        );
        Some(StepResult {
            rollout: None,
            result: ObjectResult { diagnostics: vec![diagnostic], ..unsent },
            usage: Vec::new(),
        })
    }

    /// The positions in `pending` of the steps with a `wanted` strategy.
    fn select(&self, wanted: impl Fn(Strategy) -> bool) -> Vec<usize> {
        (0..self.pending.len()).filter(|&position| wanted(self.pending[position].1.strategy)).collect()
    }
}
