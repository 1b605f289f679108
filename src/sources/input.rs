//! The kinds of input that a check can be given.

use std::path::{Path, PathBuf};

use super::local_repository::LocalRepository;
use super::local_source::LocalSource;
use super::set_file::SetFile;
use super::variable::Variable;

/// A Helm chart, and the values to render it with. Its namespace is that of the check.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct HelmChart {
    /// Its folder or archive.
    pub path: PathBuf,
    /// Values files; a later one wins.
    pub values: Vec<PathBuf>,
    /// Values as Helm's `--set` takes them.
    pub set: Vec<String>,
    /// Values as Helm's `--set-string` takes them. They win over `set`.
    pub set_string: Vec<String>,
    /// Values that are read from files. They win over all others.
    pub set_file: Vec<SetFile>,
    /// Values as Helm's `--set-json` takes them. They win only over values files.
    pub set_json: Vec<String>,
    /// The name of the release.
    pub release_name: String,
    /// Also check the hooks that `helm test` runs.
    pub tests: bool,
    /// Folders of charts by name, which are used instead of downloads for its dependencies.
    pub charts: Vec<PathBuf>,
    /// Folders of charts that are used instead of the Helm repositories with these URLs.
    pub repositories: Vec<LocalRepository>,
    pub(crate) listing: ChartListing,
}

/// How a chart came to be an input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ChartListing {
    /// The user named it.
    Named,
    /// `--chart-dirs` found it in `folder`. `ci_values` is its weakest values file, as a path within the chart.
    InFolder { folder: PathBuf, ci_values: Option<PathBuf> },
    /// It is no chart, but a folder in which `--chart-dirs` found none.
    NoneFound,
}

impl HelmChart {
    /// The files of `--values` and `--set-file`.
    pub(crate) fn values_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.values.iter().chain(self.set_file.iter().map(|file| &file.path))
    }

    /// The chart with its own values, under the release name that `helm template` uses.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            values: Vec::new(),
            set: Vec::new(),
            set_string: Vec::new(),
            set_file: Vec::new(),
            set_json: Vec::new(),
            release_name: "release-name".to_owned(),
            tests: false,
            charts: Vec::new(),
            repositories: Vec::new(),
            listing: ChartListing::Named,
        }
    }

    /// The folder of `--chart-dirs` that it was found in.
    pub(super) fn listed_in(&self) -> Option<&Path> {
        if let ChartListing::InFolder { folder, .. } = &self.listing { Some(folder) } else { None }
    }

    pub(super) fn ci_values(&self) -> Option<&Path> {
        if let ChartListing::InFolder { ci_values, .. } = &self.listing { ci_values.as_deref() } else { None }
    }

    /// Such as `charts/shop with ci/tls-values.yaml`.
    pub(crate) fn label(&self) -> String {
        let values = self.ci_values().map(|file| format!(" with {}", file.display()));
        format!("{}{}", self.path.display(), values.unwrap_or_default())
    }
}

/// A folder that kustomize builds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlay {
    /// The folder with the kustomization file.
    pub path: PathBuf,
    /// The overlay may read no file outside this folder. The default is the git work tree, if there is one.
    pub root: Option<PathBuf>,
    /// Folders of charts by name, which `helmCharts` takes instead of downloads.
    pub charts: Vec<PathBuf>,
    /// Folders that are used instead of remote bases, remote files and Helm repositories.
    pub repositories: Vec<LocalRepository>,
}

impl Overlay {
    /// The overlay in this folder.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), root: None, charts: Vec::new(), repositories: Vec::new() }
    }
}

/// All that Flux applies to one cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FluxCluster {
    /// The cluster's entry folder.
    pub path: PathBuf,
    /// The repository's root; otherwise the git work tree.
    pub root: Option<PathBuf>,
    /// Folders of charts by name, which are used instead of downloads.
    pub charts: Vec<PathBuf>,
    /// Folders that are used instead of Flux sources.
    pub sources: Vec<LocalSource>,
    /// Folders that are used instead of the sources and remote bases with these URLs.
    pub repositories: Vec<LocalRepository>,
    /// Variables that are not in Git.
    pub variables: Vec<Variable>,
    /// Also check the test hooks of each HelmRelease that has `test.enable`.
    pub helm_tests: bool,
}

impl FluxCluster {
    /// The cluster with this entry folder.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            root: None,
            charts: Vec::new(),
            sources: Vec::new(),
            repositories: Vec::new(),
            variables: Vec::new(),
            helm_tests: false,
        }
    }
}

/// All that Argo CD applies from one entry, to any cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArgoCdEntry {
    /// The file, folder, kustomization or chart that holds the first Applications.
    pub path: PathBuf,
    /// The repository's root; otherwise the git work tree.
    pub root: Option<PathBuf>,
    /// The values and the release name, if the entry is a chart. Its other paths are not read.
    pub chart: HelmChart,
    /// Folders of charts by name, which are used instead of downloads.
    pub charts: Vec<PathBuf>,
    /// Folders that are used instead of the repositories with these URLs.
    pub repositories: Vec<LocalRepository>,
}

impl ArgoCdEntry {
    /// The entry at this path.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { chart: HelmChart::new(&path), path, root: None, charts: Vec::new(), repositories: Vec::new() }
    }
}

/// A source of documents.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// A file, or a folder to walk.
    Path(PathBuf),
    /// The standard input of this process.
    Stdin,
    /// A chart, rendered by `helm`.
    Helm(HelmChart),
    /// An overlay, built by `kustomize`.
    Kustomize(Overlay),
    /// All that Flux applies to one cluster.
    Flux(FluxCluster),
    /// All that Argo CD applies from one entry.
    ArgoCd(ArgoCdEntry),
}

impl Input {
    /// Whether folders stand in for Flux's sources or charts.
    pub(super) fn has_local_sources(&self) -> bool {
        matches!(self, Self::Flux(cluster) if cluster.charts.len() + cluster.sources.len() + cluster.repositories.len() > 0)
    }

    pub(super) fn is_rendered(&self) -> bool {
        !matches!(self, Self::Path(_) | Self::Stdin)
    }

    /// The chart, if `--chart-dirs` found it.
    pub(super) fn listed_chart(&self) -> Option<&HelmChart> {
        if let Self::Helm(chart) = self { chart.listed_in().map(|_| chart) } else { None }
    }

    pub(crate) fn paths(&self) -> Vec<&PathBuf> {
        let own = match self {
            Self::Path(path) => vec![path],
            Self::Stdin => Vec::new(),
            Self::Kustomize(overlay) => vec![&overlay.path],
            Self::Helm(chart) => [&chart.path].into_iter().chain(chart.values_files()).collect(),
            Self::ArgoCd(entry) => {
                [&entry.path].into_iter().chain(&entry.root).chain(entry.chart.values_files()).collect()
            }
            Self::Flux(cluster) => [&cluster.path].into_iter().chain(&cluster.root).collect(),
        };
        [own, self.stand_ins()].concat()
    }

    /// The folders that stand in for remote charts and repositories.
    pub(crate) fn stand_ins(&self) -> Vec<&PathBuf> {
        let (charts, repositories, sources): (&[_], &[_], &[_]) = match self {
            Self::Path(_) | Self::Stdin => (&[], &[], &[]),
            Self::Kustomize(overlay) => (&overlay.charts, &overlay.repositories, &[]),
            Self::Helm(chart) => (&chart.charts, &chart.repositories, &[]),
            Self::ArgoCd(entry) => (&entry.charts, &entry.repositories, &[]),
            Self::Flux(cluster) => (&cluster.charts, &cluster.repositories, &cluster.sources),
        };
        let repositories = repositories.iter().map(|repository| &repository.path);
        charts.iter().chain(repositories).chain(sources.iter().map(|source| &source.path)).collect()
    }
}

/// `-` is standard input.
impl<P: Into<PathBuf>> From<P> for Input {
    fn from(path: P) -> Self {
        let path = path.into();
        if path == Path::new("-") { Self::Stdin } else { Self::Path(path) }
    }
}

/// What was applied last. The inputs are checked as an update of it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "the variants are public, and a check has few bases")]
pub enum Base {
    /// The documents of this input.
    Input(Input),
    /// The inputs of the check as they were at this commit.
    GitRef(String),
}

impl Base {
    /// Reads the value of `--base`: a path if it exists, and otherwise a git ref.
    pub fn guess(word: impl Into<PathBuf>) -> Self {
        match Input::from(word) {
            Input::Path(path) if !path.exists() => Self::GitRef(path.to_string_lossy().into_owned()),
            input => Self::Input(input),
        }
    }
}
