//! What the tests share.

mod findings;
mod host;
mod launchers;
pub mod objects;
mod outcome;
mod own_network;
mod project;
mod registry;
mod running;

use std::path::{Path, PathBuf};

pub use findings::assert_findings;
pub use host::{Host, Reply};
pub use launchers::use_launchers;
pub use outcome::Outcome;
pub use own_network::ran_in_own_network;
pub use project::Project;
pub use registry::{Images, MediaTypes, Registry};
pub use running::{Running, eventually, servers_in};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A path below the folder that `ci/tools` fills. Its absence fails the test.
fn installed(path: &str) -> PathBuf {
    let path = repository().join("target/tools").join(path);
    assert!(path.exists(), "{} is missing; run the tests with ci/test", path.display());
    path
}

/// The folder with the real kubectl, helm, kustomize, flux, actionlint and Kubernetes servers.
pub fn tools() -> PathBuf {
    installed("conda/bin")
}

/// etcd 3.5. The one in [`tools`] is 3.4.
pub fn newer_etcd() -> PathBuf {
    installed("etcd-3.5/etcd")
}

/// Helm 3. The one in [`tools`] is Helm 4.
pub fn helm3() -> PathBuf {
    installed("helm3/bin/helm")
}

/// A dryrun cache with Kubernetes 1.30 to 1.34. Tests keep no results in it.
pub fn cache() -> PathBuf {
    installed("cache")
}

/// The files in `folder` and its subfolders, relative to it.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let files = entries.filter(|entry| entry.path().is_file());
    files.map(|entry| entry.path().strip_prefix(folder).unwrap().to_owned()).collect()
}
