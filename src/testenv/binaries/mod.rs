//! From a Kubernetes version to a verified kube-apiserver and etcd on disk.

mod cache;
mod conda;
mod digest;
mod download;
mod error;
mod fetch;
mod pins;
mod unpack;
mod version;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

pub(crate) use self::cache::folder as cache_folder;
pub(crate) use self::error::BinariesError;
pub use self::version::KubernetesVersion;

use self::cache::{Cache, State};
use self::fetch::Fetcher;
use self::pins::Pins;
use crate::progress::Progress;

/// Where kube-apiserver and etcd come from. The default downloads pinned ones into the user's cache.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct BinaryOptions {
    /// The cache folder, instead of the user's.
    pub cache_dir: Option<PathBuf>,
    /// Download nothing.
    pub offline: bool,
    /// A URL to which the path of each official URL is appended.
    pub mirror: Option<String>,
    /// Use only this origin.
    pub origin: Option<Origin>,
    /// A pins file whose versions come before the built-in ones.
    pub pins: Option<PathBuf>,
    /// A folder with `kube-apiserver` and `etcd`, which are run unverified.
    pub bin_dir: Option<PathBuf>,
}

/// Who built the binaries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Origin {
    /// The Kubernetes and etcd projects.
    Official,
    /// conda-forge, installed through micromamba, mamba or conda.
    CondaForge,
    /// The user's own, from [`BinaryOptions::bin_dir`].
    Unpinned,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Official => "official",
            Self::CondaForge => "conda-forge",
            Self::Unpinned => "unpinned",
        })
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut pinned = [Self::Official, Self::CondaForge].into_iter();
        pinned.find(|origin| origin.to_string() == name).ok_or("expected official or conda-forge")
    }
}

/// A kube-apiserver and an etcd that are ready to run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Binaries {
    /// The path of kube-apiserver.
    pub kube_apiserver: PathBuf,
    /// The path of etcd.
    pub etcd: PathBuf,
    /// Who built them.
    pub origin: Origin,
}

/// One pin for this platform.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PinnedVersion {
    /// The full version.
    pub kubernetes: KubernetesVersion,
    /// Who built it.
    pub origin: Origin,
    /// Whether both binaries are in the cache, undamaged.
    pub cached: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Program {
    KubeApiserver,
    Etcd,
}

impl Program {
    const BOTH: [Self; 2] = [Self::KubeApiserver, Self::Etcd];

    pub fn name(self) -> &'static str {
        match self {
            Self::KubeApiserver => "kube-apiserver",
            Self::Etcd => "etcd",
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

pub(crate) async fn provide(
    options: &BinaryOptions,
    version: KubernetesVersion,
    timeout: Duration,
    progress: &Progress,
) -> Result<Binaries, BinariesError> {
    if let Some(folder) = &options.bin_dir {
        return own(folder);
    }
    let pins = Pins::load(options.pins.as_deref())?.select(version, options.origin)?;
    let cache = Cache::new(options)?;
    Fetcher { options, cache, timeout, progress }.provide(pins).await
}

pub(crate) async fn list(options: &BinaryOptions) -> Result<Vec<PinnedVersion>, BinariesError> {
    let cache = Cache::new(options)?;
    let mut listed = Vec::new();
    for pin in Pins::load(options.pins.as_deref())?.for_this_platform() {
        let cached = cache.inspect(pin).await.iter().all(|(_, state)| *state == State::Intact);
        listed.push(PinnedVersion { kubernetes: pin.kubernetes, origin: pin.origin(), cached });
    }
    listed.sort_by_key(|pin| (pin.kubernetes, pin.origin));
    Ok(listed)
}

fn own(folder: &Path) -> Result<Binaries, BinariesError> {
    let find = |program: Program| {
        // Absolute, because the servers run in a folder of their own.
        let path = std::path::absolute(folder.join(program.name())).ok();
        let missing = || BinariesError::NotInBinDir { program, folder: folder.to_owned() };
        path.filter(|path| path.is_file()).ok_or_else(missing)
    };
    Ok(Binaries {
        kube_apiserver: find(Program::KubeApiserver)?,
        etcd: find(Program::Etcd)?,
        origin: Origin::Unpinned,
    })
}
