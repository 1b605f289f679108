//! What to check, and against what kind of cluster.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::{ApplyMode, Platform, Rule, SkipReason, User};
use crate::plan::{InstallMode, PlanOptions, ServerReuse};
use crate::progress::Event;
use crate::report::{FailurePolicy, Selector, WaiverEntry};
use crate::sources::{Base, HelmChart, Input, InputSpec, changed_charts, charts_in, first_differing};
use crate::testenv::{ApiserverFlag, KubernetesVersion, ServerOptions, WebhookProgram};

/// What to check, and against what kind of cluster. Start from [`Check::new`] and set fields.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Check {
    /// A name for this check in the report, where there are several.
    pub target: Option<String>,
    /// The manifests to check. All inputs make up one cluster, in any order.
    pub inputs: Vec<Input>,
    /// What the cluster already holds: stored, not checked.
    pub with: Vec<Input>,
    /// Folders of JSON Schemas as `GROUP/KIND_VERSION.json`, for the kinds that no CRD defines. The first wins.
    pub schemas: Vec<PathBuf>,
    /// What was applied last, over which each document is also checked as an update.
    pub base: Vec<Base>,
    /// Globs of paths to leave out.
    pub exclude: Vec<String>,
    /// Kinds not to check: `Kind`, `Kind.group` or `apiVersion/Kind`.
    pub skip: Vec<String>,
    /// The namespace of objects that name none.
    pub namespace: String,
    /// The tool whose way of applying is imitated.
    pub apply: ApplyMode,
    /// Who applies the objects for which Flux impersonates no ServiceAccount. None means an administrator.
    pub user: Option<User>,
    /// The inputs and `with` are the whole cluster, so that a missing reference is an error.
    pub complete: bool,
    /// Skip custom resources whose CRD was not supplied.
    pub ignore_missing_crds: bool,
    /// The destination clusters to check, of those that Argo CD or Flux applies to. None means all.
    pub clusters: Vec<String>,
    /// Check and report only these deploy units and those that they apply; see [`UnitName::is_named`](crate::UnitName::is_named).
    /// None means all. A name that no unit has is an error, unless the check has a `target`: another may have the unit.
    pub only: Vec<String>,
    /// Globs of the images to look up in their registries, which uses the network. None means no image.
    pub images: Vec<String>,
    /// The platforms that each of those images must be built for.
    pub platforms: Vec<Platform>,
    /// Files of Kustomizations, HelmReleases or Applications as a cluster has them, to compare the findings with.
    pub cluster_state: Vec<PathBuf>,
    /// After the check, apply the inputs for real to a cluster with controllers and a scheduler, but no containers.
    pub rehearse: bool,
    /// The versions to check on. None means the default.
    pub kubernetes: Vec<KubernetesVersion>,
    /// How the servers are started.
    pub server: ServerOptions,
    /// The programs that serve webhooks. A Service that nothing names is an error, unless the check has a `target`.
    pub webhooks: Vec<WebhookProgram>,
    /// Fill in [`Report::diff`].
    pub diff: bool,
    /// More fields for the diff to hide, each a path in which `*` matches anything, or one key.
    pub diff_ignore: Vec<String>,
    /// Keep the accepted objects, for [`Report::defaulted_yaml`] and [`Report::defaulted_json`].
    pub keep_defaulted: bool,
    /// Keep the objects as they were rendered, for [`Report::rendered`] and [`Report::images`].
    pub keep_rendered: bool,
    /// Check and report only the deploy units that differ from the base, and those that they affect.
    pub changed: bool,
    /// The files that these settings were read from. If one differs from a git base, `changed` leaves nothing out.
    pub settings_files: Vec<PathBuf>,
    /// Use and keep results and renderings in the cache folder.
    pub cache: bool,
    /// Fetch branches and ranges of versions and look up images now, however recent the cached copies are.
    pub refresh: bool,
    /// The longest that Flux may take to fill a new cluster, by the timeouts of its deploy units.
    pub bootstrap_budget: Option<Duration>,
    /// Waive the findings that the base already had.
    pub only_new: bool,
    /// Waive the findings of these rules.
    pub allow: Vec<Rule>,
    /// Waive the `not-checked` findings that have these reasons.
    pub allow_reasons: Vec<SkipReason>,
    /// Raise these findings to errors. A reason here wins over its whole rule in `allow`.
    pub deny: Vec<Selector>,
    /// Deny every reason for which [`SkipReason::is_lost_coverage`] holds, unless it is allowed.
    pub strict: bool,
    /// Known findings that do not fail the run.
    pub waivers: Vec<WaiverEntry>,
}

impl Check {
    /// A check of `inputs` with the defaults of the command line.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<Input>>) -> Self {
        Self {
            target: None,
            inputs: inputs.into_iter().map(Into::into).collect(),
            with: Vec::new(),
            schemas: Vec::new(),
            base: Vec::new(),
            exclude: Vec::new(),
            skip: Vec::new(),
            namespace: "default".to_owned(),
            apply: ApplyMode::default(),
            user: None,
            complete: false,
            ignore_missing_crds: false,
            clusters: Vec::new(),
            only: Vec::new(),
            images: Vec::new(),
            platforms: Vec::new(),
            cluster_state: Vec::new(),
            rehearse: false,
            kubernetes: Vec::new(),
            server: ServerOptions::default(),
            webhooks: Vec::new(),
            diff: false,
            diff_ignore: Vec::new(),
            keep_defaulted: false,
            keep_rendered: false,
            changed: false,
            settings_files: Vec::new(),
            cache: true,
            refresh: false,
            bootstrap_budget: None,
            only_new: false,
            allow: Vec::new(),
            allow_reasons: Vec::new(),
            deny: Vec::new(),
            strict: false,
            waivers: Vec::new(),
        }
    }

    /// A check like this one for each chart in `folder` and each of its `ci/*-values.yaml`, as chart-testing finds them.
    ///
    /// Each has its chart as its only input, and is named for it. `configure` can give each chart more values.
    /// Library charts and what `exclude` matches are left out. If that leaves nothing, the result is one check that
    /// fails with the reason. With `changed`, only the charts that differ from the base and those that depend on them
    /// are left, which may be none, and each is checked whole.
    pub fn for_each_chart_in(
        &self,
        folder: impl AsRef<Path>,
        configure: impl Fn(&mut HelmChart),
    ) -> Vec<Self> {
        let mut charts = charts_in(folder.as_ref(), &self.exclude);
        charts.iter_mut().for_each(configure);
        let selects_changed = self.changed && !self.base.is_empty();
        let first = charts.first().cloned().map(Input::Helm);
        if selects_changed && !(Self { inputs: Vec::from_iter(first), ..self.clone() }).must_check_all() {
            let values = charts.iter().flat_map(HelmChart::values_files);
            let shared: BTreeSet<_> =
                values.chain(self.with.iter().flat_map(Input::paths)).cloned().collect();
            charts = changed_charts(charts, &self.base, &shared);
        }
        let prefix = self.target.as_ref().map(|target| format!("{target}: ")).unwrap_or_default();
        let checks = charts.into_iter().map(|chart| Self {
            target: Some(format!("{prefix}{}", chart.label())),
            inputs: vec![Input::Helm(chart)],
            changed: self.changed && !selects_changed,
            ..self.clone()
        });
        checks.collect()
    }

    /// Whether `changed` could hide a new fault, and if so tells the user. The base is read with today's settings,
    /// `with`, schemas and stand-ins, so comparing it with the inputs cannot show what a change of those does.
    pub(crate) fn must_check_all(&self) -> bool {
        let stand_ins = self.inputs.iter().flat_map(Input::stand_ins);
        let shared = self.with.iter().flat_map(Input::paths).chain(stand_ins).chain(&self.schemas);
        let shared: Vec<_> = shared.chain(&self.settings_files).map(PathBuf::as_path).collect();
        let inside =
            self.inputs.iter().flat_map(Input::paths).next().map_or(Path::new("."), PathBuf::as_path);
        let notice = self.base.iter().find_map(|base| {
            let Base::GitRef(reference) = base else { return None };
            let path = first_differing(reference, inside, &shared)?.display();
            Some(format!("{path} differs from {reference}, so --changed leaves nothing out"))
        });
        notice.inspect(|notice| self.server.progress.send(Event::Notice(notice))).is_some()
    }

    pub(crate) fn input_spec(&self) -> InputSpec {
        InputSpec {
            inputs: self.inputs.clone(),
            with: self.with.clone(),
            base: self.base.clone(),
            exclude: self.exclude.clone(),
            apply: self.apply,
            user: self.user.clone(),
            // The Pods of every deploy unit take room on the Nodes.
            only_changed: self.changed && !self.rehearse,
            is_complete: self.complete,
        }
    }

    /// Whether an option leaves out a part of the inputs, which a waiver may be for.
    pub(crate) fn is_narrowed(&self) -> bool {
        self.changed || !self.clusters.is_empty() || !self.only.is_empty()
    }

    pub(crate) fn failure_policy(&self) -> FailurePolicy {
        FailurePolicy::new(&self.allow, &self.allow_reasons, &self.deny, self.strict)
    }

    pub(crate) fn plan_options(&self, install: InstallMode, reuse: ServerReuse) -> PlanOptions {
        PlanOptions {
            namespace: self.namespace.clone(),
            skipped_kinds: self.skip.clone(),
            is_complete: self.complete,
            ignores_missing_crds: self.ignore_missing_crds,
            has_cluster_service_range: self
                .server
                .apiserver_flags
                .iter()
                .any(ApiserverFlag::sets_service_range),
            webhook_services: self.webhooks.iter().map(|program| program.service.clone()).collect(),
            install,
            reuse,
        }
    }
}
