//! A line of `dryrun fetch --list`.

use super::origin::Origin;
use super::version::KubernetesVersion;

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
