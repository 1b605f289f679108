//! The flow of one check on one Kubernetes version. `docs/architecture.md` follows a document through it.

mod answers;
mod changed;
mod clusters;
mod discovery;
mod identity;
mod known_answers;
mod loader;
mod mutation;
mod only;
mod outside;
mod policies;
mod policy_server;
mod pool;
mod rehearsal;
mod render_server;
mod rights;
mod send;
mod server;
mod server_facts;
mod server_logs;
mod session;
mod view;
mod warm_up;
mod webhooks;

pub(crate) use self::loader::Loader;
pub(crate) use self::outside::Outside;
pub(crate) use self::pool::Pool;
pub(crate) use self::server_logs::without_secrets;
pub(crate) use self::session::Session;

use std::sync::Arc;

use self::clusters::ClusterInputs;
use self::server::Server;
use self::view::view_of;
use crate::cache::Store;
use crate::check::Check;
use crate::error::RunError;
use crate::execute::{self, Answer};
use crate::model::{ClusterView, Focus, Inputs, Severity};
use crate::plan::{InstallMode, PlanOptions, Work, required_rights};
use crate::policies::{Engines, with_constraint_crds};
use crate::report::{Report, ReportInputs, Run, UnitSecrets, waive_known_findings};
use crate::rules::Predictions;
use crate::sources::with_schema_crds;
use crate::testenv::KubernetesVersion;
use crate::{report, rules};

pub(crate) struct Pipeline<'a> {
    check: &'a Check,
    server: Server<'a>,
    options: PlanOptions,
    engines: Engines<'a>,
    /// The answers that the report is made from. Holding them keeps them in memory for the next run.
    answers: Vec<Arc<Answer>>,
    outside: &'a Outside<'a>,
    /// Gathered over all destination clusters, for `--cluster-state`.
    predictions: Option<Predictions>,
}

/// What a report is about.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Desired,
    /// The base as a desired state of its own, for `--only-new`.
    Base,
}

impl<'a> Pipeline<'a> {
    pub fn new(
        check: &'a Check,
        version: KubernetesVersion,
        pool: &'a Pool,
        store: &'a Store,
        outside: &'a Outside<'a>,
    ) -> Self {
        let options = check.plan_options(InstallMode::Minimal, pool.reuse);
        let (server, predictions) = (Server::new(check, version, pool, store), outside.empty_predictions());
        let engines = Engines::new(&check.server, store);
        Self { check, server, options, engines, answers: Vec::new(), outside, predictions }
    }

    pub async fn run(mut self, loader: &Loader<'_>) -> Result<(Report, Vec<Arc<Answer>>), RunError> {
        let (inputs, ()) = futures::try_join!(loader.load(&self.server), warm_up::warm_up(&self.server))?;
        if self.check.target.is_none() {
            only::require_known(&inputs, &self.check.only)?;
        }
        let unnamed_webhooks = webhooks::unnamed(&inputs, self.check)?;
        // An Application and the Secrets that it renders may be on different clusters.
        let (mut report, unit_secrets) = (Report::default(), UnitSecrets::of(&inputs));
        for ClusterInputs { cluster, inputs } in clusters::split(&inputs, &self.check.clusters)? {
            let mut part = Box::pin(self.run_cluster(&inputs, &unit_secrets)).await?;
            part.runs.iter_mut().for_each(|run| run.cluster.clone_from(&cluster));
            report.append(part);
        }
        if let Some(predictions) = &self.predictions {
            self.outside.compare_with_cluster(&inputs, predictions, &mut report);
        }
        report.tools = loader.tools();
        report.tools.extend(self.engines.used().await);
        report.unknown_units = only::unknown(&inputs, &self.check.only);
        report.unnamed_webhooks = unnamed_webhooks;
        Ok((report, self.answers))
    }

    async fn run_cluster(
        &mut self,
        inputs: &Inputs,
        unit_secrets: &UnitSecrets<'_>,
    ) -> Result<Report, RunError> {
        let check = self.check;
        // For comparison, the base is taken as a desired state of its own.
        let base = inputs.base.as_ref().filter(|_| check.changed || check.only_new);
        let base =
            base.map(|base| Inputs { desired: base.clone(), existing: inputs.existing.clone(), base: None });
        let base = base.as_ref().map(|base| with_constraint_crds(base, check.complete));
        let base = base.as_deref().map(|base| with_schema_crds(base, &check.schemas));
        let inputs = with_constraint_crds(inputs, check.complete);
        let inputs = &*with_schema_crds(&inputs, &check.schemas);

        let (plan, kubernetes) = discovery::plan(&self.server, inputs, &self.options).await?;
        let work = Work::of(&plan);
        let mut focus = None;
        if let Some(base) = base.as_deref().filter(|_| check.changed) {
            let (base_plan, _) = discovery::plan(&self.server, base, &self.options).await?;
            focus = Some(changed::focus(inputs, &work, (base, &base_plan), check));
        }
        let selected = (!check.only.is_empty()).then(|| only::selected(inputs, &check.only));
        if let Some(units) = &selected {
            focus = Some(only::focus(&inputs.desired, &plan, units.clone(), focus));
        }
        let mut report =
            self.report(Side::Desired, inputs, &work, focus.as_ref(), unit_secrets, &kubernetes).await?;
        selected.iter().for_each(|units| report.keep_removals_of(units, inputs));
        if let Some(base) = base.as_deref().filter(|_| check.changed) {
            report.findings.retain(|finding| !changed::is_on_unchanged_file(finding, base));
        }
        check.failure_policy().raise(&mut report.findings);

        let may_fail = report.findings.iter().any(|finding| finding.severity > Severity::Note);
        if let Some(base) = base.as_deref().filter(|_| check.only_new && may_fail) {
            let focus = focus.map(|focus| focus.in_base(&inputs.desired, &base.desired));
            let (plan, _) = discovery::plan(&self.server, base, &self.options).await?;
            let mut known = self
                .report(Side::Base, base, &Work::of(&plan), focus.as_ref(), unit_secrets, &kubernetes)
                .await?;
            check.failure_policy().raise(&mut known.findings);
            waive_known_findings(&mut report, &known);
        }
        Ok(report)
    }

    /// Without a `focus`, all documents are checked.
    async fn report(
        &mut self,
        side: Side,
        inputs: &Inputs,
        work: &Work<'_>,
        focus: Option<&Focus>,
        unit_secrets: &UnitSecrets<'_>,
        kubernetes: &str,
    ) -> Result<Report, RunError> {
        let (written, server) = (inputs, &self.server);
        let mutating = mutation::mutate(server, &self.engines, &self.options, (written, work.plan), focus);
        let mut mutated = Box::pin(mutating).await?;
        self.answers.append(&mut mutated.answers);
        let changed = mutated.changed.as_ref().map(|(inputs, plan)| (inputs, Work::of(plan)));
        let (inputs, work) = changed.as_ref().map_or((written, work), |(inputs, work)| (inputs, work));

        let (plan, wanted) = (work.plan, answers::wanted(work, inputs, focus));
        let facts = Box::pin(server_facts::gather(server, inputs, &plan.state, focus)).await?;
        let rights = required_rights(plan, inputs, focus);
        let reviewing = Box::pin(rights::review(server, inputs, &rights));
        let starting = Box::pin(rehearsal::start(server, (inputs, plan), focus));
        let (answers, access, cluster) =
            futures::try_join!(answers::answers(server, inputs, work, &wanted), reviewing, starting)?;
        let mut execution = execute::assemble(plan, inputs, &answers);
        execution.results.iter_mut().zip(facts).for_each(|(result, facts)| result.facts = facts);
        self.answers.extend(answers.into_values());

        let view = view_of(self.check, inputs, plan, &execution.results);
        let judged = policies::evaluate(plan, view, focus, &self.engines, server, mutated.state).await?;
        let on_policies = judged.record(&mut execution.results);
        let view = view_of(self.check, inputs, plan, &execution.results);
        let (mut rule_findings, unstored) = (rules::run(view), &execution.unstored);
        access.iter().for_each(|access| rules::report_forbidden(view, &rights, access, &mut rule_findings));
        rule_findings.append(on_policies);
        Box::pin(rehearsal::run((server, cluster), (view, plan), focus, &mut rule_findings)).await?;
        if side == Side::Desired {
            self.outside.look_up_images(view, focus, &mut rule_findings).await;
            self.predictions
                .iter_mut()
                .for_each(|predictions| predictions.record(view, &rule_findings, focus));
        }

        let run = Run {
            target: self.check.target.clone(),
            cluster: None,
            kubernetes: kubernetes.to_owned(),
            origin: server.identity().await?.origin,
            left_out: Default::default(),
        };
        let mut report = report::build(
            ReportInputs {
                view,
                plan,
                rule_findings,
                unstored,
                focus,
                unit_secrets,
                wants_diff: self.check.diff,
                diff_ignore: &self.check.diff_ignore,
            },
            run,
        );
        if let Some(focus) = focus {
            report.narrow_to(focus, &inputs.desired);
        }
        let view = ClusterView { inputs: written, ..view };
        report.add_contents(view, focus, self.check.keep_rendered.then_some(unit_secrets));
        Ok(report)
    }
}
