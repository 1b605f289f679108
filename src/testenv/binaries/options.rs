//! The options that choose the binaries.

use std::path::PathBuf;

use super::origin::Origin;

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
    /// A pins file whose versions take precedence over the built-in ones.
    pub pins: Option<PathBuf>,
    /// A folder with `kube-apiserver` and `etcd`, which are run unverified.
    pub bin_dir: Option<PathBuf>,
}
