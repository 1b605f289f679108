//! The options that describe a check. Each is a flag and a key of dryrun.toml.

use std::path::PathBuf;

use dryrun::{ApiserverFlag, ApplyMode, Format, KubernetesVersion, Platform, Selector, Severity, Variable};

use super::value_parsers::{Color, ReportFile, SetFiles, Source, SubjectName, Timeout, many, one};

#[derive(Clone, Default, clap::Args, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Files, folders, or - for standard input [default: ./crds and ./manifests]
    #[arg(value_name = "PATH")]
    #[serde(deserialize_with = "many")]
    pub paths: Vec<PathBuf>,

    /// Leave out the files and folders that match
    #[arg(long, value_name = "GLOB", global = true, help_heading = "Inputs")]
    #[serde(deserialize_with = "many")]
    pub exclude: Vec<String>,

    /// Do not check this kind: Kind, Kind.group or apiVersion/Kind
    #[arg(long, value_name = "KIND", value_delimiter = ',', help_heading = "Inputs")]
    #[serde(deserialize_with = "many")]
    pub skip: Vec<String>,

    /// The namespace of objects that name none [default: default]
    #[arg(short, long, env = "DRYRUN_NAMESPACE", global = true, help_heading = "Inputs")]
    pub namespace: Option<String>,

    /// Render this chart, a folder or an archive, with helm
    #[arg(long, value_name = "CHART", help_heading = "Charts, overlays and GitOps")]
    pub helm: Option<PathBuf>,

    /// Check each chart in this folder with each of its ci/*-values.yaml
    #[arg(long, value_name = "DIR", value_delimiter = ',', help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub chart_dirs: Vec<PathBuf>,

    /// A values file for --helm, or for the chart of --argocd
    #[arg(short = 'f', long, value_name = "FILE", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub values: Vec<PathBuf>,

    /// Values for --helm, as Helm's --set takes them
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub set: Vec<String>,

    /// Values for --helm that stay strings
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub set_string: Vec<String>,

    /// Values for --helm that are read from files
    #[arg(long, value_name = "KEY=FILE", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub set_file: Vec<SetFiles>,

    /// Values for --helm that are written in JSON
    #[arg(long, value_name = "KEY=JSON", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub set_json: Vec<String>,

    /// Also check the hooks that helm test runs
    #[arg(long, help_heading = "Charts, overlays and GitOps", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub helm_tests: Option<bool>,

    /// The name of the release of --helm [default: release-name]
    #[arg(long, value_name = "NAME", help_heading = "Charts, overlays and GitOps")]
    pub release_name: Option<String>,

    /// Build this overlay with kustomize
    #[arg(short, long, value_name = "DIR", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub kustomize: Vec<PathBuf>,

    /// Follow all that Flux applies from this cluster's entry folder
    #[arg(long, value_name = "DIR", help_heading = "Charts, overlays and GitOps")]
    pub flux: Option<PathBuf>,

    /// Follow all that Argo CD applies from this file, folder or chart
    #[arg(long, value_name = "PATH", help_heading = "Charts, overlays and GitOps")]
    pub argocd: Option<PathBuf>,

    /// The root for --flux, --argocd and -k [default: the git work tree]
    #[arg(long, value_name = "DIR", help_heading = "Charts, overlays and GitOps")]
    pub root: Option<PathBuf>,

    /// A folder of charts by name, to use instead of downloads
    #[arg(long, value_name = "DIR", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub charts: Vec<PathBuf>,

    /// A folder in place of a repository, or of Flux's KIND/NAMESPACE/NAME
    #[arg(long, value_name = "URL=DIR", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub source: Vec<Source>,

    /// A Flux variable that is not in Git
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Charts, overlays and GitOps")]
    #[serde(deserialize_with = "many")]
    pub var: Vec<Variable>,

    /// What the cluster already holds: CRDs, policies, Nodes
    #[arg(long, value_name = "PATH", global = true, help_heading = "The cluster")]
    #[serde(deserialize_with = "many")]
    pub with: Vec<PathBuf>,

    /// A catalogue of JSON Schemas, for kinds that no CRD defines
    #[arg(long, value_name = "DIR", help_heading = "The cluster")]
    #[serde(deserialize_with = "many")]
    pub schemas: Vec<PathBuf>,

    /// Check only this destination of Argo CD or Flux, or in-cluster
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "The cluster")]
    #[serde(deserialize_with = "many")]
    pub cluster: Vec<String>,

    /// What is deployed now; the update from it is checked too
    #[arg(long, value_name = "PATH_OR_GIT_REF", env = "DRYRUN_BASE", help_heading = "The cluster")]
    #[serde(deserialize_with = "many")]
    pub base: Vec<PathBuf>,

    /// server, client, argocd or helm3 [default: server]
    #[arg(long, value_name = "MODE", env = "DRYRUN_APPLY", help_heading = "The cluster")]
    #[serde(deserialize_with = "one")]
    pub apply: Option<ApplyMode>,

    /// Apply as this user, with the supplied roles and bindings
    #[arg(long = "as", value_name = "USER", global = true, help_heading = "The cluster")]
    #[serde(rename = "as", deserialize_with = "one")]
    pub user: Option<SubjectName>,

    /// A group of that user
    #[arg(long, value_name = "GROUP", global = true, help_heading = "The cluster")]
    #[serde(deserialize_with = "many")]
    pub as_group: Vec<SubjectName>,

    /// Nothing else exists, so a missing reference is an error
    #[arg(long, global = true, help_heading = "The cluster", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub complete: Option<bool>,

    /// Skip custom resources whose CRD was not supplied
    #[arg(long, help_heading = "The cluster", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub ignore_missing_crds: Option<bool>,

    /// Roll out with the real controllers and scheduler
    #[arg(long, help_heading = "Further checks", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub rehearse: Option<bool>,

    /// Ask the registries whether these images exist, such as '*'
    #[arg(long, value_name = "GLOB", help_heading = "Further checks")]
    #[serde(deserialize_with = "many")]
    pub images: Vec<String>,

    /// A platform that those images need, such as linux/arm64
    #[arg(long, value_name = "OS/ARCH", value_delimiter = ',', help_heading = "Further checks")]
    #[serde(deserialize_with = "many")]
    pub platform: Vec<Platform>,

    /// Compare with an export of Flux's or Argo CD's statuses
    #[arg(long, value_name = "FILE", help_heading = "Further checks")]
    #[serde(deserialize_with = "many")]
    pub cluster_state: Vec<PathBuf>,

    /// The versions to check on, such as 1.33 or 1.30,1.34.3 [default: 1.34]
    #[arg(
        long,
        value_name = "VERSION",
        value_delimiter = ',',
        env = "DRYRUN_KUBERNETES",
        global = true,
        help_heading = "The server"
    )]
    #[serde(deserialize_with = "many")]
    pub kubernetes: Vec<KubernetesVersion>,

    /// A flag of the cluster's server, such as feature-gates=Name=true
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true, global = true, help_heading = "The server")]
    #[serde(deserialize_with = "many")]
    pub apiserver_flag: Vec<ApiserverFlag>,

    /// The longest wait for a start or a response [default: 60s]
    #[arg(long, value_name = "DURATION", env = "DRYRUN_TIMEOUT", global = true, help_heading = "The server")]
    #[serde(deserialize_with = "one")]
    pub timeout: Option<Timeout>,

    /// text, json, github, sarif, github-sarif, junit, gitlab, markdown, html or diff [default: text]
    #[arg(long, env = "DRYRUN_FORMAT", help_heading = "Output")]
    #[serde(deserialize_with = "one")]
    pub format: Option<Format>,

    /// Also write the report to a file, such as sarif=dryrun.sarif
    #[arg(long, value_name = "FORMAT=FILE", help_heading = "Output")]
    #[serde(deserialize_with = "many")]
    pub report: Vec<ReportFile>,

    /// Write the accepted objects as the server returned them
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub defaulted: Option<PathBuf>,

    /// Show what changes in each object since --base
    #[arg(long, help_heading = "Output", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub diff: Option<bool>,

    /// Hide a field in the diff, such as spec.replicas
    #[arg(long, value_name = "FIELD", help_heading = "Output")]
    #[serde(deserialize_with = "many")]
    pub diff_ignore: Vec<String>,

    /// Fail from error, warning or note up [default: error]
    #[arg(long, value_name = "SEVERITY", env = "DRYRUN_FAIL_ON", help_heading = "What fails the run")]
    #[serde(deserialize_with = "one")]
    pub fail_on: Option<Severity>,

    /// Fail when a missing CRD, chart or program loses coverage
    #[arg(long, help_heading = "What fails the run", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub strict: Option<bool>,

    /// Make errors of these findings, such as no-effect
    #[arg(long, value_name = "RULE[:REASON]", value_delimiter = ',', help_heading = "What fails the run")]
    #[serde(deserialize_with = "many")]
    pub deny: Vec<Selector>,

    /// Show these findings without failing on them
    #[arg(long, value_name = "RULE[:REASON]", value_delimiter = ',', help_heading = "What fails the run")]
    #[serde(deserialize_with = "many")]
    pub allow: Vec<Selector>,

    /// Fail if Flux's timeouts let a new cluster take longer to fill
    #[arg(long, value_name = "DURATION", help_heading = "What fails the run")]
    #[serde(deserialize_with = "one")]
    pub bootstrap_budget: Option<Timeout>,

    /// Fail only on findings that --base does not already have
    #[arg(long, help_heading = "What fails the run", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub only_new: Option<bool>,

    /// Check only what differs from --base, and what that affects
    #[arg(long, help_heading = "Less work", num_args = 0..=1, require_equals = true,
          default_missing_value = "true", value_name = "BOOL", hide_possible_values = true)]
    pub changed: Option<bool>,

    /// auto, always or never; auto respects NO_COLOR [default: auto]
    #[arg(
        long,
        value_name = "WHEN",
        env = "DRYRUN_COLOR",
        hide_possible_values = true,
        help_heading = "Output"
    )]
    pub color: Option<Color>,
}

impl Settings {
    /// These settings, with those that are not set taken from `weaker`. A list replaces a list.
    pub fn over(self, mut weaker: Self) -> Self {
        fn list<T>(stronger: Vec<T>, weaker: Vec<T>) -> Vec<T> {
            if stronger.is_empty() { weaker } else { stronger }
        }
        // `--allow X` undoes a `deny = "X"` of the file, and the other way round.
        weaker.deny.retain(|denied| !self.allow.contains(denied));
        weaker.allow.retain(|allowed| !self.deny.contains(allowed));
        // Inputs of any kind replace all the weaker inputs.
        let inputs = if self.has_inputs() { &self } else { &weaker };
        Self {
            paths: inputs.paths.clone(),
            helm: inputs.helm.clone(),
            chart_dirs: inputs.chart_dirs.clone(),
            kustomize: inputs.kustomize.clone(),
            flux: inputs.flux.clone(),
            argocd: inputs.argocd.clone(),
            values: list(self.values, weaker.values),
            set: list(self.set, weaker.set),
            set_string: list(self.set_string, weaker.set_string),
            set_file: list(self.set_file, weaker.set_file),
            set_json: list(self.set_json, weaker.set_json),
            helm_tests: self.helm_tests.or(weaker.helm_tests),
            release_name: self.release_name.or(weaker.release_name),
            root: self.root.or(weaker.root),
            charts: list(self.charts, weaker.charts),
            source: list(self.source, weaker.source),
            var: list(self.var, weaker.var),
            exclude: list(self.exclude, weaker.exclude),
            skip: list(self.skip, weaker.skip),
            namespace: self.namespace.or(weaker.namespace),
            with: list(self.with, weaker.with),
            schemas: list(self.schemas, weaker.schemas),
            cluster: list(self.cluster, weaker.cluster),
            base: list(self.base, weaker.base),
            apply: self.apply.or(weaker.apply),
            user: self.user.or(weaker.user),
            as_group: list(self.as_group, weaker.as_group),
            complete: self.complete.or(weaker.complete),
            ignore_missing_crds: self.ignore_missing_crds.or(weaker.ignore_missing_crds),
            rehearse: self.rehearse.or(weaker.rehearse),
            images: list(self.images, weaker.images),
            platform: list(self.platform, weaker.platform),
            cluster_state: list(self.cluster_state, weaker.cluster_state),
            kubernetes: list(self.kubernetes, weaker.kubernetes),
            apiserver_flag: list(self.apiserver_flag, weaker.apiserver_flag),
            timeout: self.timeout.or(weaker.timeout),
            format: self.format.or(weaker.format),
            report: list(self.report, weaker.report),
            defaulted: self.defaulted.or(weaker.defaulted),
            diff: self.diff.or(weaker.diff),
            diff_ignore: list(self.diff_ignore, weaker.diff_ignore),
            fail_on: self.fail_on.or(weaker.fail_on),
            strict: self.strict.or(weaker.strict),
            deny: list(self.deny, weaker.deny),
            allow: list(self.allow, weaker.allow),
            bootstrap_budget: self.bootstrap_budget.or(weaker.bootstrap_budget),
            only_new: self.only_new.or(weaker.only_new),
            changed: self.changed.or(weaker.changed),
            color: self.color.or(weaker.color),
        }
    }

    /// The `diff` format is of no use without the diff, and `html` shows it wherever there is a base.
    pub fn wants_diff(&self) -> bool {
        let mut formats = self.format.into_iter().chain(self.report.iter().map(|file| file.format));
        let shows_diff = |format| format == Format::Diff || (format == Format::Html && !self.base.is_empty());
        self.diff.unwrap_or_else(|| formats.any(shows_diff))
    }

    pub fn has_inputs(&self) -> bool {
        !self.paths.is_empty() || !self.kustomize.is_empty() || self.has_charts() || self.has_gitops()
    }

    pub fn has_gitops(&self) -> bool {
        self.flux.is_some() || self.argocd.is_some()
    }

    /// Whether `--values` and `--set` have a chart to go to.
    pub fn takes_values(&self) -> bool {
        let is_chart = |path: &PathBuf| {
            path.join("Chart.yaml").is_file() || path.extension().is_some_and(|end| end == "tgz")
        };
        self.has_charts() || self.argocd.as_ref().is_some_and(|path| is_chart(path) || !path.exists())
    }

    pub fn has_charts(&self) -> bool {
        self.helm.is_some() || !self.chart_dirs.is_empty()
    }

    /// The paths that are read, except `base`, which may be a git ref.
    pub fn read_paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let lists = [
            &mut self.paths,
            &mut self.with,
            &mut self.schemas,
            &mut self.cluster_state,
            &mut self.values,
            &mut self.kustomize,
            &mut self.charts,
            &mut self.chart_dirs,
        ];
        let single = [&mut self.helm, &mut self.flux, &mut self.argocd, &mut self.root];
        lists
            .into_iter()
            .flatten()
            .chain(single.into_iter().flatten())
            .chain(self.source.iter_mut().map(Source::path_mut))
            .chain(self.set_file.iter_mut().flat_map(|files| &mut files.0).map(|file| &mut file.path))
    }

    pub fn written_paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.report.iter_mut().map(|report| &mut report.path).chain(&mut self.defaulted)
    }
}
