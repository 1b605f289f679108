//! The programs that `ci/tools` installs for the tests.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::controller_manager;
use super::controllers::Controllers;
use crate::model::{DisabledApis, Nodes};
use crate::testenv::apiserver::AdmissionProfile;
use crate::testenv::binaries::KubernetesVersion;
use crate::testenv::client::Readiness;
use crate::testenv::servers::{ServerOptions, Servers};

pub(crate) fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools")
}

pub(crate) fn program(name: &str) -> PathBuf {
    folder().join("conda/bin").join(name)
}

pub(crate) fn server_options() -> ServerOptions {
    let mut options = ServerOptions { timeout: Duration::from_secs(180), ..ServerOptions::default() };
    options.binaries.bin_dir = Some(folder().join("conda/bin"));
    options
}

/// Servers with every API and every admission plugin of a real cluster.
pub(crate) async fn start_servers() -> Servers {
    let options = server_options();
    let binaries = Servers::provide_binaries(&options, KubernetesVersion::default()).await;
    let binaries = binaries.expect("run the tests with ci/test");
    let servers =
        Servers::start(&binaries, &options, AdmissionProfile::All, DisabledApis::default()).await.unwrap();
    servers.supervise(servers.client.wait_until(Readiness::Seeded)).await.unwrap();
    servers
}

pub(crate) async fn start_controllers(servers: &Servers) -> Controllers {
    let options = server_options();
    let binaries = Controllers::provide_binaries(&options, KubernetesVersion::default()).await.unwrap();
    Controllers::start(servers, &binaries, &options, &Nodes::on_demand()).await.unwrap()
}

pub(crate) async fn register_nodes(servers: &Servers, nodes: &Nodes) {
    super::controllers::register(servers, nodes.objects()).await.unwrap();
}

/// With no scheduler and no kubelet, so that Pods stay as `controllers` create them.
pub(crate) fn start_controller_manager(servers: &Servers, controllers: &[&str]) -> impl Sized + use<> {
    let kubeconfig = servers.write_kubeconfig("default").unwrap();
    let path = program("kube-controller-manager");
    controller_manager::spawn(
        "kube-controller-manager",
        &path,
        controllers,
        &kubeconfig,
        &[],
        &servers.workdir,
    )
    .unwrap()
}
