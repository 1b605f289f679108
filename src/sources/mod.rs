//! Where documents come from.

mod appliers;
mod file_cache;
mod files;
mod flux;
mod flux_annotations;
mod git;
mod helm;
mod inputs;
mod kustomize;
mod remote;
mod render;
mod unused_crds;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use self::file_cache::FileCache;
pub(crate) use self::files::SKIPPED_KUSTOMIZATION;
pub use self::inputs::{FluxCluster, HelmChart, LocalSource, Overlay, Variable};
pub(crate) use self::render::{CacheKey, Connection, LookupObjects, RenderCache, RenderServer, Renderer};

use self::files::{Exclusions, FileReader};
use self::unused_crds::{UsedGroups, takes_parameters};
use crate::model::{ApplyMode, Document, DocumentSet, Inputs};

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
}

impl Input {
    fn is_rendered(&self) -> bool {
        !matches!(self, Self::Path(_) | Self::Stdin)
    }

    fn paths(&self) -> Vec<&PathBuf> {
        match self {
            Self::Path(path) | Self::Kustomize(Overlay { path, .. }) => vec![path],
            Self::Stdin => Vec::new(),
            Self::Helm(chart) => [&chart.path].into_iter().chain(&chart.values).collect(),
            Self::Flux(cluster) => [&cluster.path]
                .into_iter()
                .chain(&cluster.root)
                .chain(&cluster.charts)
                .chain(cluster.sources.iter().map(|source| &source.path))
                .collect(),
        }
    }
}

/// `-` is standard input.
impl<P: Into<PathBuf>> From<P> for Input {
    fn from(path: P) -> Self {
        let path = path.into();
        if path == Path::new("-") { Self::Stdin } else { Self::Path(path) }
    }
}

/// The previous release.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Base {
    /// Its documents.
    Input(Input),
    /// The inputs of the check as they were at this commit.
    GitRef(String),
}

impl Base {
    /// Reads a word of the command line: an existing path wins over a ref.
    pub fn guess(word: impl Into<PathBuf>) -> Self {
        match Input::from(word) {
            Input::Path(path) if !path.exists() => Self::GitRef(path.to_string_lossy().into_owned()),
            input => Self::Input(input),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SourceError {
    #[error("cannot read {}: {cause}", path.display())]
    Path { path: PathBuf, cause: io::Error },
    #[error("standard input can be read only once")]
    StdinTwice,
    #[error("--exclude: {0}")]
    Exclude(#[from] globset::Error),
    #[error("--base {reference}: {problem}")]
    Git { reference: String, problem: String },
    #[error("{0}")]
    Render(String),
}

/// What one check reads.
#[derive(Clone)]
pub(crate) struct InputSpec {
    pub inputs: Vec<Input>,
    pub with: Vec<Input>,
    pub base: Vec<Base>,
    pub exclude: Vec<String>,
    pub apply: ApplyMode,
}

impl InputSpec {
    /// Finds the mistakes that need no reading, so that they cost no download and no server.
    pub fn check_paths(&self) -> Result<(), SourceError> {
        if self.all_inputs().filter(|input| **input == Input::Stdin).count() > 1 {
            return Err(SourceError::StdinTwice);
        }
        if self.with.iter().any(Input::is_rendered) {
            return Err(SourceError::Render("what the cluster already holds must be plain manifests".into()));
        }
        Exclusions::new(&self.exclude)?;
        self.paths().try_for_each(|path| {
            path.metadata().map(drop).map_err(|cause| SourceError::Path { path: path.to_owned(), cause })
        })
    }

    pub fn all_inputs(&self) -> impl Iterator<Item = &Input> {
        let base = self.base.iter().filter_map(|base| match base {
            Base::Input(input) => Some(input),
            Base::GitRef(_) => None,
        });
        self.inputs.iter().chain(&self.with).chain(base)
    }

    /// The files and folders whose change can change the documents.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.all_inputs().flat_map(Input::paths).map(PathBuf::as_path)
    }

    /// Whether reading may lead to `path`, which is at `below` of a folder that is read.
    pub fn may_read(&self, path: &Path, below: &Path) -> bool {
        let mut names = below.iter().map(|name| name.to_string_lossy());
        match self.need_rendering() {
            // A renderer may read any file but an editor's or git's own, or a log, which may be ours.
            true => !names.any(|name| {
                name == ".git"
                    || name.ends_with('~')
                    || name.ends_with(".log")
                    || (name.starts_with('.') && name.contains(".sw"))
            }),
            // What is gone may have been a folder.
            false => {
                !names.any(|name| name.starts_with('.')) && (files::has_extension(path) || !path.is_file())
            }
        }
    }

    pub fn need_rendering(&self) -> bool {
        self.all_inputs().any(Input::is_rendered)
    }

    /// Adds the charts, overlays and Flux clusters to what [`InputSpec::load`] has read.
    pub async fn render(&self, renderer: &Renderer<'_>, read: Inputs) -> Result<Inputs, SourceError> {
        render::render(renderer, self, read).await
    }

    pub async fn load(&self, cache: &FileCache) -> Result<Inputs, SourceError> {
        let (sources, cache) = (self.clone(), cache.clone());
        crate::blocking::run(move || sources.read(&cache)).await
    }

    fn read(&self, cache: &FileCache) -> Result<Inputs, SourceError> {
        let exclusions = Exclusions::new(&self.exclude)?;
        let reader = || FileReader::new(&exclusions, cache);
        let release = reader().read(&self.inputs)?;
        let mut base = (!self.base.is_empty()).then(DocumentSet::default);
        for part in &self.base {
            let reading = match part {
                Base::Input(Input::Path(path)) if render::is_copy(path, &self.inputs) => {
                    DocumentSet::default()
                }
                Base::GitRef(_) if self.inputs.iter().all(Input::is_rendered) => DocumentSet::default(),
                Base::Input(input) => reader().read(std::slice::from_ref(input))?,
                Base::GitRef(reference) => {
                    let export = git::Export::of(reference, &self.inputs)?;
                    let files: BTreeSet<_> =
                        release.documents.iter().map(|document| Path::new(document.file())).collect();
                    git::require_past(reference, files.into_iter())?;
                    reader().read_copies(&export.copies)?
                }
            };
            base.get_or_insert_default().append(reading);
        }
        // Helm and `exec` need every CRD, and standard input cannot be read again.
        let may_leave_out =
            !self.need_rendering() && !self.inputs.is_empty() && !self.with.contains(&Input::Stdin);
        let judged = release.documents.iter().chain(base.iter().flat_map(|base| &base.documents));
        let used = UsedGroups::of(judged).filter(|_| may_leave_out);
        let mut existing = reader().only_for(used.clone()).read(&self.with)?;
        if used.is_some() && existing.documents.iter().filter_map(Document::object).any(takes_parameters) {
            existing = reader().read(&self.with)?;
        }
        let mut inputs = Inputs { desired: release, existing, base };
        appliers::attach_options(&mut inputs, self.apply);
        Ok(inputs)
    }
}
