//! One running server.

use std::sync::Arc;

use super::view::view_of;
use crate::check::Check;
use crate::execute::{self, Answer, Answers, Cluster, Context, QuotaProbes};
use crate::manifest::Object;
use crate::model::{
    DisabledApis, Discovery, Expression, ExpressionVerdict, Finding, Inputs, RuleFindings, SchemaEffect,
    SchemaUpdate, rendered_secrets,
};
use crate::plan::{self, InstallMode, Plan, Selection, ServerReuse, WorkItem, api_versions_to_discover};
use crate::report::{self, ReportInputs, Run, UnitSecrets};
use crate::testenv::{
    AdmissionProfile, ApiError, Authorization, Binaries, ControlPlaneError, Readiness, Servers,
    WebhookProgram, Webhooks,
};

pub(crate) struct Session {
    pub servers: Servers,
    pub(super) disabled: DisabledApis,
    pub(super) cluster: Cluster,
    /// `None` until the objects that a plan lists are stored.
    probes: Option<QuotaProbes>,
}

impl Session {
    pub async fn start(
        check: &Check,
        binaries: &Binaries,
        disabled: DisabledApis,
    ) -> Result<Self, ControlPlaneError> {
        let admission = if check.complete { AdmissionProfile::All } else { AdmissionProfile::Namespaces };
        let servers = Servers::start(binaries, &check.server, admission, disabled.clone()).await?;
        Ok(Self { cluster: Cluster::new(servers.client.clone()), servers, disabled, probes: None })
    }

    /// A server that calls webhooks. The programs start once a plan has stored its CRDs.
    pub async fn start_with_webhooks(
        check: &Check,
        binaries: &Binaries,
        programs: &[WebhookProgram],
    ) -> Result<Self, ControlPlaneError> {
        let mut check = check.clone();
        check.server.calls_webhooks = true;
        let mut session = Self::start(&check, binaries, DisabledApis::default()).await?;
        session.cluster.webhooks = Some(Arc::new(Webhooks::new(&session.servers, programs, &check.server)?));
        Ok(session)
    }

    pub fn webhooks(&self) -> Option<&Arc<Webhooks>> {
        self.cluster.webhooks.as_ref()
    }

    /// Runs `work`. Its result counts only if the servers and the webhook programs still run afterwards.
    pub async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ControlPlaneError> {
        match self.webhooks() {
            Some(webhooks) => webhooks.supervise(&self.servers, work).await,
            None => self.servers.supervise(work).await,
        }
    }

    /// Leaves the server to controllers.
    pub async fn remove_probes(&self) -> Result<(), ControlPlaneError> {
        self.servers.supervise(execute::remove_probes(&self.cluster)).await
    }

    /// The built-in API versions that `inputs` use. The server can say this early in its start.
    pub(super) async fn discover(&self, inputs: &Inputs) -> Result<Discovery, ControlPlaneError> {
        let client = &self.servers.client;
        let asking = async {
            let mut discovery = Discovery::of_version(&client.version().await?);
            for api_version in api_versions_to_discover(inputs) {
                discovery.by_version.insert(api_version.to_owned(), client.resources(api_version).await?);
            }
            Ok(discovery)
        };
        self.servers.supervise(asking).await
    }

    fn context<'a>(&'a self, check: &'a Check, plan: &'a Plan) -> Context<'a> {
        let (cluster, progress) = (&self.cluster, &check.server.progress);
        Context { plan, cluster, progress, wants_diff: check.diff, wants_defaulted: check.keep_defaulted }
    }

    /// The first call also stores what `plan` lists. Later plans must list the same, unless it was cleaned up.
    pub(super) async fn execute(
        &mut self,
        check: &Check,
        inputs: &Inputs,
        plan: &Plan,
        pending: &Selection,
    ) -> Result<Vec<(WorkItem, Answer)>, ControlPlaneError> {
        if tracing::enabled!(tracing::Level::DEBUG) {
            self.servers.client.hide_in_log(rendered_secrets(inputs.parts().into_iter().flatten()));
        }
        let mut probes = self.probes.take();
        let answers =
            self.supervise(Box::pin(execute::run(self.context(check, plan), pending, &mut probes))).await;
        self.probes = probes;
        answers
    }

    pub(super) async fn judge_expressions(
        &self,
        expressions: &[&Expression],
    ) -> Result<Vec<ExpressionVerdict>, ControlPlaneError> {
        self.servers.supervise(Box::pin(execute::judge_expressions(&self.cluster, expressions))).await
    }

    /// Leaves two CRDs on the server.
    pub(super) async fn try_schema(
        &self,
        update: &SchemaUpdate,
        stored: &[&Object],
    ) -> Result<Vec<Vec<SchemaEffect>>, ControlPlaneError> {
        self.servers.supervise(Box::pin(execute::try_schema(&self.cluster, update, stored))).await
    }

    /// Deletes what `plan` stored, but for CRDs and Namespaces. Returns whether another plan can follow.
    pub(super) async fn clean_up(&mut self, check: &Check, plan: &Plan) -> bool {
        self.probes = None;
        self.servers.supervise(execute::clean_up(self.context(check, plan))).await.unwrap_or(false)
    }

    /// Stores all of `inputs.existing` for another program. Returns the server's version, and a note for each
    /// object that could not be stored.
    pub async fn install_all(
        &mut self,
        check: &Check,
        inputs: &Inputs,
    ) -> Result<(String, Vec<Finding>), ControlPlaneError> {
        let options = check.plan_options(InstallMode::Full, ServerReuse::Kept);
        let mut discovery = self.discover(inputs).await?;
        let plan = match plan::build(inputs, &discovery, &options) {
            Ok(plan) => plan,
            Err(_) => {
                let snapshot = self.servers.supervise(self.servers.client.discovery_snapshot()).await?;
                discovery.all = snapshot.discovery().all;
                plan::build(inputs, &discovery, &options).expect("all resources are known")
            }
        };
        let answers = self.execute(check, inputs, &plan, &Selection::new()).await?;
        let answers: Answers = answers.into_iter().map(|(item, answer)| (item, answer.into())).collect();
        self.servers.supervise(self.servers.client.wait_until(Readiness::Validating)).await?;
        if check.server.authorization == Authorization::Rbac {
            self.servers.supervise(Box::pin(execute::await_authorizer(&self.cluster))).await?;
        }
        let view = view_of(check, inputs, &plan, &[]);
        let report = report::build(
            ReportInputs {
                focus: None,
                unit_secrets: &UnitSecrets::default(),
                view,
                plan: &plan,
                rule_findings: RuleFindings::default(),
                unstored: &execute::assemble(&plan, inputs, &answers).unstored,
                wants_diff: false,
                diff_ignore: &[],
            },
            Run {
                target: None,
                cluster: None,
                kubernetes: discovery.version.clone(),
                origin: self.servers.origin,
                left_out: Default::default(),
            },
        );
        Ok((discovery.version, report.findings))
    }
}
