//! Flags, environment and dryrun.toml, resolved into checks.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use dryrun::{
    ArgoCdEntry, Base, Check, FluxCluster, HelmChart, Input, Listing, Overlay, Selector, ServerOptions,
    WaiverEntry,
};

use super::args::{Args, BinaryArgs};
use super::charts;
use super::config_file::{self, ConfigFile};
use super::console::Console;
use super::output::Output;
use super::settings::Settings;
use super::value_parsers::Source;

const DEFAULT_FOLDERS: [&str; 2] = ["crds", "manifests"];

pub const NO_INPUT: &str =
    "no input was named, and there is no ./crds or ./manifests; try `dryrun PATH` or `dryrun --help`";

/// What one invocation checks, and where its report goes.
pub struct RunConfig {
    /// One for each target, and for each run of `--chart-dirs`. Empty only if `--changed` leaves no chart.
    pub checks: Vec<Check>,
    pub output: Output,
    /// The folders of `--chart-dirs`.
    pub chart_dirs: Vec<PathBuf>,
    config_file: Option<PathBuf>,
}

impl RunConfig {
    pub fn resolve(args: &Args, console: &Console) -> anyhow::Result<Self> {
        let config = args.config.as_deref().map_or_else(ConfigFile::find, ConfigFile::read)?;
        let values = charts::split_values_files(&args.settings.values);
        let flags = Settings { values, ..args.settings.clone() };
        let shared = flags.clone().over(config.settings.clone());
        let mut targets = Vec::new();
        // Inputs on the command line are a check of their own.
        if args.target.is_empty()
            && !args.settings.has_inputs()
            && !matches!(args.command, Some(super::args::Command::Exec { .. }))
        {
            targets.extend(&config.targets);
        }
        for name in &args.target {
            let found = config.targets.iter().find(|target| target.name == *name);
            targets.push(found.with_context(|| format!("--target {name}: dryrun.toml has no such target"))?);
        }
        let mut all: Vec<_> = targets
            .iter()
            .map(|target| {
                (
                    Some(target.name.clone()),
                    flags.clone().over(target.settings.clone()).over(config.settings.clone()),
                )
            })
            .collect();
        if all.is_empty() {
            all.push((None, shared.clone()));
        }

        refuse_unused_flags(&args.settings, all.iter().map(|(_, settings)| settings))?;
        for (_, settings) in &all {
            if let Some(both) = settings.deny.iter().find(|denied| settings.allow.contains(denied)) {
                bail!("{both} is both allowed and denied; remove it from one of the two");
            }
        }
        let mut server = server(&args.binaries, console);
        server.binaries.offline = args.binaries.offline.unwrap_or(config.offline);
        let (mut checks, mut defaulted) = (Vec::new(), Vec::new());
        for (name, settings) in &all {
            let mut check = check(name.clone(), settings.clone(), server.clone());
            check.waivers = waivers(args, &config, name.as_ref());
            check.only.clone_from(&args.only);
            check.webhooks.clone_from(&args.webhook);
            check.settings_files = config.path.iter().chain(&args.binaries.pins).cloned().collect();
            check.keep_rendered = args.rendered.is_some() || args.list == Some(Listing::Images);
            (check.cache, check.refresh) = (args.no_cache != Some(true), args.refresh);
            match args.command {
                None => checks.extend(charts::with_chart_dirs(check, settings)),
                Some(_) => checks.push(check),
            }
            defaulted.resize(checks.len(), settings.defaulted.clone());
        }
        let chart_dirs = all.into_iter().flat_map(|(_, settings)| settings.chart_dirs).collect();
        let output = Output::new(shared, defaulted, args)?;
        Ok(Self { checks, output, chart_dirs, config_file: config.path })
    }

    fn config_folder(&self) -> &Path {
        self.config_file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    /// dryrun.toml and the default folders. When one appears, goes or changes, the options must be resolved again.
    pub fn paths_that_change_options(&self) -> Vec<PathBuf> {
        let has_defaults = self.checks.iter().any(|check| check.inputs.is_empty());
        let names = DEFAULT_FOLDERS.into_iter().filter(|_| has_defaults).chain([config_file::FILE_NAME]);
        names
            .flat_map(|name| [name.into(), self.config_folder().join(name)])
            .chain(self.config_file.clone())
            .collect()
    }

    /// The checks, with the default folders for those that name no input.
    pub fn checks_with_inputs(&self) -> anyhow::Result<Vec<Check>> {
        let folder = self.config_folder();
        let existing = |folder: &Path| {
            DEFAULT_FOLDERS
                .iter()
                .map(|name| folder.join(name))
                .filter(|path| path.is_dir())
                .map(Input::Path)
                .collect::<Vec<_>>()
        };
        let mut checks = self.checks.clone();
        for check in checks.iter_mut().filter(|check| check.inputs.is_empty()) {
            check.inputs = [Path::new(""), folder]
                .into_iter()
                .map(existing)
                .find(|inputs| !inputs.is_empty())
                .unwrap_or_default();
        }
        if !checks.is_empty() && checks.iter().all(|check| check.inputs.is_empty()) {
            bail!(NO_INPUT);
        }
        let inputs = checks.iter().flat_map(|check| check.inputs.iter().chain(&check.with));
        let paths = inputs.filter_map(|input| match input {
            Input::Path(path) => Some(path),
            _ => None,
        });
        let states = checks.iter().flat_map(|check| &check.cluster_state);
        self.output.refuse_to_overwrite(paths.chain(states).map(PathBuf::as_path))?;
        if checks.iter().filter(|check| reads_stdin(check)).count() > 1 {
            bail!("standard input can be read only once, so it cannot serve several targets");
        }
        Ok(checks)
    }
}

/// A waiver is not called unused if the command line leaves out inputs that the file names.
fn waivers(args: &Args, config: &ConfigFile, target: Option<&String>) -> Vec<WaiverEntry> {
    let flags = &args.settings;
    let has_other_inputs = flags.has_inputs() && (config.settings.has_inputs() || !config.targets.is_empty());
    let is_narrowed = has_other_inputs || !flags.exclude.is_empty() || !flags.skip.is_empty();
    let omits_target =
        !args.target.is_empty() && config.targets.iter().any(|other| !args.target.contains(&other.name));
    let own = config.targets.iter().filter(|other| Some(&other.name) == target).flat_map(|own| &own.waivers);
    let shared = config.waivers.iter().map(|waiver| (waiver, is_narrowed || omits_target));
    let all = shared.chain(own.map(|waiver| (waiver, is_narrowed))).map(|(waiver, may_be_unused)| {
        let mut waiver = waiver.clone();
        waiver.may_be_unused = may_be_unused;
        waiver
    });
    all.collect()
}

/// A flag that no check would use is a mistake.
fn refuse_unused_flags<'a>(
    flags: &Settings,
    checks: impl Iterator<Item = &'a Settings> + Clone,
) -> anyhow::Result<()> {
    let none = |has: fn(&Settings) -> bool| !checks.clone().any(has);
    let sets = flags.set.len() + flags.set_string.len() + flags.set_file.len() + flags.set_json.len();
    if none(Settings::takes_values) && (flags.values.len() + sets > 0 || flags.release_name.is_some()) {
        bail!(
            "--values, --release-name, --set and its variants need --helm, --chart-dirs, or a chart as the entry of --argocd"
        );
    }
    if none(|check| check.has_charts() || check.flux.is_some()) && flags.helm_tests == Some(true) {
        bail!("--helm-tests needs --helm, --chart-dirs or --flux");
    }
    if !none(|check| check.user.is_none() && !check.as_group.is_empty()) {
        bail!("--as-group needs --as");
    }
    if none(|check| check.flux.is_some()) && flags.bootstrap_budget.is_some() {
        bail!("--bootstrap-budget needs --flux");
    }
    let named_sources = flags.source.iter().filter_map(Source::named).count();
    if none(|check| check.flux.is_some()) && named_sources + flags.var.len() > 0 {
        bail!("--source KIND/NAMESPACE/NAME=DIR and --var need --flux");
    }
    if none(|check| check.has_gitops() || !check.kustomize.is_empty() || check.has_charts())
        && flags.source.len() + flags.charts.len() > 0
    {
        bail!("--charts and --source need --helm, --chart-dirs, -k, --flux or --argocd");
    }
    if none(|check| check.has_gitops() || !check.kustomize.is_empty()) && flags.root.is_some() {
        bail!("--root needs --flux, --argocd or -k");
    }
    if none(|check| !check.images.is_empty()) && !flags.platform.is_empty() {
        bail!("--platform needs --images");
    }
    if none(Settings::has_gitops) && !flags.cluster_state.is_empty() {
        bail!("--cluster-state needs --flux or --argocd");
    }
    Ok(())
}

pub fn reads_stdin(check: &Check) -> bool {
    check.inputs.contains(&Input::Stdin)
        || check.with.contains(&Input::Stdin)
        || check.base.contains(&Base::Input(Input::Stdin))
}

fn server(args: &BinaryArgs, console: &Console) -> ServerOptions {
    let mut server = ServerOptions::default();
    server.progress = console.progress();
    server.binaries.cache_dir.clone_from(&args.cache_dir);
    server.binaries.mirror = args.mirror.clone().filter(|url| !url.is_empty());
    server.binaries.origin = args.origin;
    server.binaries.pins.clone_from(&args.pins);
    server.binaries.bin_dir.clone_from(&args.bin_dir);
    server
}

fn check(target: Option<String>, settings: Settings, server: ServerOptions) -> Check {
    let wants_diff = settings.wants_diff();
    let mut check = Check::new(&settings.paths);
    if let Some(mut chart) = settings.helm.as_ref().map(HelmChart::new) {
        charts::configure(&mut chart, &settings);
        check.inputs.push(Input::Helm(chart));
    }
    let repositories: Vec<_> = settings.source.iter().filter_map(Source::url).collect();
    if let Some(mut entry) = settings.argocd.as_ref().map(ArgoCdEntry::new) {
        charts::configure(&mut entry.chart, &settings);
        entry.root.clone_from(&settings.root);
        (entry.charts, entry.repositories) = (settings.charts.clone(), repositories.clone());
        check.inputs.push(Input::ArgoCd(entry));
    }
    for mut overlay in settings.kustomize.into_iter().map(Overlay::new) {
        overlay.root.clone_from(&settings.root);
        overlay.charts.clone_from(&settings.charts);
        overlay.repositories.clone_from(&repositories);
        check.inputs.push(Input::Kustomize(overlay));
    }
    if let Some(mut cluster) = settings.flux.map(FluxCluster::new) {
        (cluster.root, cluster.charts) = (settings.root, settings.charts);
        cluster.sources = settings.source.iter().filter_map(Source::named).collect();
        (cluster.repositories, cluster.variables) = (repositories, settings.var);
        cluster.helm_tests = settings.helm_tests.unwrap_or_default();
        check.inputs.push(Input::Flux(cluster));
    }
    check.target = target;
    check.with = settings.with.into_iter().map(Input::from).collect();
    check.base = settings.base.into_iter().map(Base::guess).collect();
    check.clusters = settings.cluster;
    check.exclude = settings.exclude;
    check.schemas = settings.schemas;
    check.skip = settings.skip;
    check.namespace = settings.namespace.unwrap_or(check.namespace);
    check.apply = settings.apply.unwrap_or_default();
    check.user = settings.user.map(|name| {
        let mut user = dryrun::User::new(name.0);
        user.groups = settings.as_group.into_iter().map(|group| group.0).collect();
        user
    });
    check.complete = settings.complete.unwrap_or_default();
    check.ignore_missing_crds = settings.ignore_missing_crds.unwrap_or_default();
    (check.images, check.platforms) = (settings.images, settings.platform);
    check.cluster_state = settings.cluster_state;
    check.rehearse = settings.rehearse.unwrap_or_default();
    check.kubernetes = settings.kubernetes;
    check.server = server;
    check.server.apiserver_flags = settings.apiserver_flag;
    check.server.timeout = settings.timeout.map_or(check.server.timeout, |timeout| timeout.0);
    check.diff = wants_diff;
    check.diff_ignore = settings.diff_ignore;
    check.keep_defaulted = settings.defaulted.is_some();
    check.changed = settings.changed.unwrap_or_default();
    check.bootstrap_budget = settings.bootstrap_budget.map(|budget| budget.0);
    check.only_new = settings.only_new.unwrap_or_default();
    for selector in settings.allow {
        match selector {
            Selector::Rule(rule) => check.allow.push(rule),
            Selector::Reason(reason) => check.allow_reasons.push(reason),
        }
    }
    check.deny = settings.deny;
    check.strict = settings.strict.unwrap_or_default();
    check
}
