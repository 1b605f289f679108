//! Leads controller-runtime's envtest to our server, or to our binaries.
//!
//! envtest ignores KUBECONFIG unless USE_EXISTING_CLUSTER is `true`, and otherwise starts a server of its own:
//! <https://github.com/kubernetes-sigs/controller-runtime/blob/main/pkg/envtest/server.go>
//! <https://github.com/kubernetes-sigs/controller-runtime/blob/main/pkg/internal/testing/process/bin_path_finder.go>

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use super::binaries::Binaries;

const ASSETS: &str = "envtest-assets";

/// Links the binaries into a folder below `private`, under the names that envtest wants.
pub(crate) fn link_assets(private: &Path, binaries: &Binaries) -> io::Result<()> {
    let folder = private.join(ASSETS);
    std::fs::create_dir(&folder)?;
    // Only a test that runs kubectl through envtest needs it.
    let kubectl = which::which("kubectl").ok();
    let programs = [
        ("kube-apiserver", Some(&binaries.kube_apiserver)),
        ("etcd", Some(&binaries.etcd)),
        ("kubectl", kubectl.as_ref()),
    ];
    for (name, path) in programs {
        path.map_or(Ok(()), |path| symlink(std::path::absolute(path)?, folder.join(name)))?;
    }
    Ok(())
}

/// What the user has set stays: neither variable can lead to a real cluster, since KUBECONFIG is ours.
pub(crate) fn set_variables(command: &mut Command, private: &Path) {
    let assets = private.join(ASSETS);
    for (name, value) in
        [("USE_EXISTING_CLUSTER", "true".as_ref()), ("KUBEBUILDER_ASSETS", assets.as_os_str())]
    {
        if std::env::var_os(name).is_none_or(|own| own.is_empty()) {
            command.env(name, value);
        }
    }
}
