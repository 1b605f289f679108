//! How kube-scheduler is started.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use tokio::sync::watch;

use crate::testenv::binaries::Program;
use crate::testenv::client::{ApiError, Client};
use crate::testenv::error::ControlPlaneError;
use crate::testenv::process::{Invocation, Process, Tuning};
use crate::testenv::workdir::Workdir;

const CONFIGURATION_FILE: &str = "scheduler.json";

/// The process, which a rehearsal may replace.
pub(super) struct Scheduler {
    path: PathBuf,
    flags: Vec<String>,
    /// `None` while it is being replaced. The error says why that has failed.
    process: watch::Sender<Option<Result<Arc<Process>, String>>>,
}

pub(super) fn spawn(
    path: &Path,
    kubeconfig: &Path,
    shared_flags: &[String],
    workdir: &Workdir,
) -> Result<Scheduler, ControlPlaneError> {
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
    let scheduler = Scheduler { path: path.to_owned(), flags, process: watch::Sender::new(None) };
    scheduler.process.send_replace(Some(Ok(scheduler.launch(workdir)?)));
    Ok(scheduler)
}

impl Scheduler {
    fn launch(&self, workdir: &Workdir) -> Result<Arc<Process>, ControlPlaneError> {
        let invocation = Invocation::of_component(self.flags.clone());
        Process::spawn(Program::KubeScheduler.name(), &self.path, invocation, Tuning::Off, workdir)
            .map(Arc::new)
    }

    fn current(&self) -> Option<Arc<Process>> {
        self.process.borrow().clone()?.ok()
    }

    /// Runs `meanwhile` while no scheduler does.
    pub async fn restart<T>(&self, workdir: &Workdir, meanwhile: impl Future<Output = T>) -> T {
        if let Some(Ok(old)) = self.process.send_replace(None) {
            old.kill();
            old.exit_message().await;
            workdir.forget(old.program);
        }
        let outcome = meanwhile.await;
        self.process.send_replace(Some(self.launch(workdir).map_err(|error| error.to_string())));
        outcome
    }

    pub fn kill(&self) {
        self.current().iter().for_each(|process| process.kill());
    }

    /// Waits for it to end, other than by a restart.
    pub async fn exit_message(&self) -> String {
        let mut changes = self.process.subscribe();
        loop {
            let current = changes.borrow_and_update().clone();
            let exit = async {
                match current {
                    Some(Ok(process)) => process.exit_message().await,
                    Some(Err(message)) => message,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                message = exit => return message,
            }
        }
    }

    pub fn log_tail(&self) -> String {
        self.current().map(|process| process.log_tail()).unwrap_or_default()
    }
}

/// It serves no health endpoint here, and writes nothing before there is a Pod. It logs this once it has accepted its
/// configuration, and then takes up every Pod that it finds.
pub(super) async fn wait_until_ready(scheduler: &Scheduler, client: &Client) -> Result<(), ApiError> {
    let has_started = || async {
        Ok(scheduler
            .current()
            .filter(|process| process.has_logged("Starting Kubernetes Scheduler"))
            .map(drop))
    };
    client.poll("kube-scheduler to be ready", has_started).await
}
