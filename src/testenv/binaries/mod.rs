//! From a Kubernetes version to a verified kube-apiserver and etcd on disk, and likewise for the tools that render.

mod bin_dir;
mod cache;
mod conda;
mod controllers;
mod digest;
mod download;
mod error;
mod fetch;
mod options;
mod origin;
mod pinned_version;
mod pins;
mod program;
mod tools;
mod unpack;
mod version;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use self::cache::folder as cache_folder;
pub use self::controllers::ControllerBinaries;
pub(crate) use self::controllers::{list_controllers, provide_controllers};
pub(crate) use self::error::BinariesError;
pub use self::fetch::Binaries;
pub use self::options::BinaryOptions;
pub use self::origin::Origin;
pub use self::pinned_version::PinnedVersion;
pub(crate) use self::program::Program;
pub use self::program::RenderTool;
pub use self::tools::PinnedTool;
pub(crate) use self::tools::{list_tools, provide_tool};
pub use self::version::KubernetesVersion;

use self::cache::Cache;
use self::fetch::Fetcher;
use self::pins::{Pinned, Pins};
use crate::progress::Progress;

pub(crate) async fn provide(
    options: &BinaryOptions,
    version: KubernetesVersion,
    timeout: Duration,
    progress: &Progress,
) -> Result<Binaries, BinariesError> {
    if let Some(folder) = &options.bin_dir {
        return from_bin_dir(folder);
    }
    let mut pins = Pins::load(options.pins.as_deref())?.select(version, options.origin)?;
    let fetcher = Fetcher { options, cache: Cache::new(options)?, timeout, progress };
    Ok(Binaries::of(fetcher.provide(&mut pins).await?, &fetcher.cache))
}

/// The files that [`provide`] would verify. They need not exist.
pub(crate) fn unverified(
    options: &BinaryOptions,
    version: KubernetesVersion,
) -> Result<Option<Binaries>, BinariesError> {
    if let Some(folder) = &options.bin_dir {
        return from_bin_dir(folder).map(Some);
    }
    let mut pins = Pins::load(options.pins.as_deref())?.select(version, options.origin)?;
    let cache = Cache::new(options)?;
    cache.prefer_cached(&mut pins);
    Ok(pins.first().map(|pin| Binaries::of(pin, &cache)))
}

/// The folders of the cached binaries that neither the built-in pins nor those of `options` name.
pub(crate) fn unpinned_folders(options: &BinaryOptions) -> Result<Vec<PathBuf>, BinariesError> {
    let (built_in, own) = (Pins::load(None)?, Pins::load(options.pins.as_deref())?);
    Ok(Cache::new(options)?.folders_of_others(built_in.artifacts().chain(own.artifacts())))
}

pub(crate) fn sha256_of(file: &Path) -> Option<String> {
    Some(digest::Digest::of_file(digest::Algorithm::Sha256, file).ok()?.hex)
}

pub(crate) async fn list(options: &BinaryOptions) -> Result<Vec<PinnedVersion>, BinariesError> {
    let cache = Cache::new(options)?;
    let mut listed = Vec::new();
    for pin in Pins::load(options.pins.as_deref())?.for_this_platform() {
        let cached = cache.has(pin).await;
        listed.push(PinnedVersion { kubernetes: pin.kubernetes, origin: pin.origin(), cached });
    }
    listed.sort_by_key(|pin| (pin.kubernetes, pin.origin));
    Ok(listed)
}

fn from_bin_dir(folder: &Path) -> Result<Binaries, BinariesError> {
    Ok(Binaries {
        kube_apiserver: bin_dir::find(folder, Program::KubeApiserver)?,
        etcd: bin_dir::find(folder, Program::Etcd)?,
        origin: Origin::Unpinned,
    })
}
