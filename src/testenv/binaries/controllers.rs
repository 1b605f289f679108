//! Pinned kube-controller-manager and kube-scheduler, for the runs that start them.

use std::path::PathBuf;
use std::time::Duration;

use super::bin_dir;
use super::cache::Cache;
use super::error::BinariesError;
use super::fetch::Fetcher;
use super::options::BinaryOptions;
use super::origin::Origin;
use super::pinned_version::PinnedVersion;
use super::pins::{Pinned, Pins};
use super::program::Program;
use super::version::KubernetesVersion;
use crate::progress::Progress;

/// A kube-controller-manager and a kube-scheduler that are ready to run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ControllerBinaries {
    /// The path of kube-controller-manager.
    pub kube_controller_manager: PathBuf,
    /// The path of kube-scheduler.
    pub kube_scheduler: PathBuf,
    /// Who built them.
    pub origin: Origin,
}

pub(crate) async fn provide_controllers(
    options: &BinaryOptions,
    version: KubernetesVersion,
    timeout: Duration,
    progress: &Progress,
) -> Result<ControllerBinaries, BinariesError> {
    if let Some(folder) = &options.bin_dir {
        return Ok(ControllerBinaries {
            kube_controller_manager: bin_dir::find(folder, Program::KubeControllerManager)?,
            kube_scheduler: bin_dir::find(folder, Program::KubeScheduler)?,
            origin: Origin::Unpinned,
        });
    }
    let mut pins = Pins::load(options.pins.as_deref())?.select_controllers(version, options.origin)?;
    let fetcher = Fetcher { options, cache: Cache::new(options)?, timeout, progress };
    let (pin, cache) = (fetcher.provide(&mut pins).await?, &fetcher.cache);
    Ok(ControllerBinaries {
        kube_controller_manager: cache.path(Program::KubeControllerManager, &pin.kube_controller_manager),
        kube_scheduler: cache.path(Program::KubeScheduler, &pin.kube_scheduler),
        origin: pin.origin(),
    })
}

pub(crate) async fn list_controllers(options: &BinaryOptions) -> Result<Vec<PinnedVersion>, BinariesError> {
    let (cache, mut listed) = (Cache::new(options)?, Vec::new());
    for pin in &Pins::load(options.pins.as_deref())?.controllers {
        listed.push(PinnedVersion {
            kubernetes: pin.kubernetes,
            origin: pin.origin(),
            cached: cache.has(pin).await,
        });
    }
    Ok(listed)
}
