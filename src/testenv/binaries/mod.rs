//! From a Kubernetes version to a verified kube-apiserver and etcd on disk.

mod cache;
mod conda;
mod digest;
mod download;
mod error;
mod fetch;
mod options;
mod origin;
mod pins;
mod program;
mod unpack;
mod version;

use std::path::Path;
use std::time::Duration;

pub(crate) use self::cache::folder as cache_folder;
pub(crate) use self::error::BinariesError;
pub use self::fetch::Binaries;
pub use self::options::BinaryOptions;
pub use self::origin::Origin;
pub(crate) use self::program::Program;
pub use self::version::KubernetesVersion;

use self::cache::{Cache, State};
use self::fetch::Fetcher;
use self::pins::Pins;
use crate::progress::Progress;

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

pub(crate) async fn provide(
    options: &BinaryOptions,
    version: KubernetesVersion,
    timeout: Duration,
    progress: &Progress,
) -> Result<Binaries, BinariesError> {
    if let Some(folder) = &options.bin_dir {
        return from_bin_dir(folder);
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

fn from_bin_dir(folder: &Path) -> Result<Binaries, BinariesError> {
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
