//! How kube-scheduler is started.

use std::path::Path;

use serde_json::json;

use crate::testenv::binaries::Program;
use crate::testenv::client::{ApiError, Client};
use crate::testenv::error::ControlPlaneError;
use crate::testenv::process::{Invocation, Process, Tuning};
use crate::testenv::workdir::Workdir;

const CONFIGURATION_FILE: &str = "scheduler.json";

pub(super) fn spawn(
    path: &Path,
    kubeconfig: &Path,
    shared_flags: &[String],
    workdir: &Workdir,
) -> Result<Process, ControlPlaneError> {
    let configuration = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig.to_string_lossy(), "qps": 2000, "burst": 2000},
        "leaderElection": {"leaderElect": false},
        // The least that it takes. By default a Pod that has failed often waits 10 s for its next try.
        "podInitialBackoffSeconds": 1,
        "podMaxBackoffSeconds": 1,
    });
    workdir.write(CONFIGURATION_FILE, &configuration.to_string())?;
    let mut flags = vec![format!("--config={CONFIGURATION_FILE}"), "--secure-port=0".into()];
    flags.extend_from_slice(shared_flags);
    Process::spawn(Program::KubeScheduler.name(), path, Invocation::of_component(flags), Tuning::Off, workdir)
}

/// It serves no health endpoint here, and writes nothing before there is a Pod. It logs this once it has accepted its
/// configuration, and then takes up every Pod that it finds.
pub(super) async fn wait_until_ready(scheduler: &Process, client: &Client) -> Result<(), ApiError> {
    let has_started = || async { Ok(scheduler.has_logged("Starting Kubernetes Scheduler").then_some(())) };
    client.poll("kube-scheduler to be ready", has_started).await
}
