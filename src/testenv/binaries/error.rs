//! Why there are no binaries to run.

use std::io;
use std::path::{Path, PathBuf};

use super::digest::Digest;
use super::program::{Program, RenderTool};
use super::version::KubernetesVersion;

#[derive(Debug, thiserror::Error)]
pub(crate) enum BinariesError {
    #[error("cannot use the pins file {name}: {problem}")]
    Pins { name: String, problem: String },
    #[error(
        "Kubernetes {wanted} is not pinned for {scope}; pinned versions: {known}\n\
         Add it with --pins FILE, or use your own binaries with --bin-dir DIR"
    )]
    NotPinned { wanted: KubernetesVersion, scope: String, known: String },
    #[error("--bin-dir {}: the folder has no {program}", folder.display())]
    NotInBinDir { program: Program, folder: PathBuf },
    #[error("there is no home folder for the cache; name one with --cache-dir")]
    NoHome,
    #[error("cannot write to the cache at {}: {cause}; choose another with --cache-dir", path.display())]
    Cache { path: PathBuf, cause: io::Error },
    #[error("{label} is not in the cache, and --offline forbids a download; run `{command}` first")]
    NotCached { label: String, command: &'static str },
    #[error(
        "kube-controller-manager and kube-scheduler {version} are not pinned for {scope}\n\
         `dryrun fetch --list --controllers` shows those that are. Choose one with --kubernetes and --origin, \
         add a pin with --pins FILE, or use your own binaries with --bin-dir DIR"
    )]
    ControllersNotPinned { version: KubernetesVersion, scope: String },
    #[error("{tool} is not pinned for {scope}; add it with --pins FILE")]
    ToolNotPinned { tool: RenderTool, scope: String },
    #[error(
        "the cached {} is damaged, and --offline forbids fetching it again\n  expected {expected}\n  actual   {actual}",
        path.display()
    )]
    Damaged { path: PathBuf, expected: String, actual: String },
    #[error(
        "{name} does not match its pinned digest, so it was not run\n  expected {expected}\n  actual   {actual}"
    )]
    Mismatch { name: String, expected: Digest, actual: Digest },
    #[error("--mirror is not an http or https URL")]
    Mirror,
    #[error(
        "cannot reach {url}: {cause}\n\
         Use --mirror URL or --bin-dir DIR, or put micromamba on PATH to install from conda-forge"
    )]
    Unreachable { url: String, cause: String },
    #[error("cannot download {url}: {cause}")]
    Download { url: String, cause: String },
    #[error("cannot unpack {member}: {cause}")]
    Unpack { member: String, cause: io::Error },
    #[error("installing from conda-forge needs micromamba, mamba or conda on PATH")]
    NoCondaClient,
    #[error("cannot install from conda-forge: {0}")]
    Conda(String),
}

impl BinariesError {
    /// Whether a file is not the one that was pinned, which must never pass as a mere lack of network.
    pub(crate) fn is_wrong_digest(&self) -> bool {
        matches!(self, Self::Mismatch { .. } | Self::Damaged { .. })
    }

    pub(crate) fn cache(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Cache { path: path.to_owned(), cause }
    }
}
