//! Starts components, and turns the death of one into an error.

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, select_all};
use tokio::task::AbortHandle;

use super::component::{Component, Launch, ServerAccess};
use crate::testenv::client::ApiError;
use crate::testenv::error::ControlPlaneError;
use crate::testenv::process::{Invocation, Process, Tuning};
use crate::testenv::servers::Servers;

/// The running components of one control plane. Dropping this stops them.
pub(crate) struct Components<'a> {
    servers: &'a Servers,
    running: Vec<Running>,
}

enum Running {
    Process(Process),
    Task { abort: AbortHandle, exit_message: Shared<BoxFuture<'static, String>> },
}

impl<'a> Components<'a> {
    /// Returns once every component is ready.
    pub async fn start(
        servers: &'a Servers,
        components: &[&dyn Component],
    ) -> Result<Self, ControlPlaneError> {
        let (kubeconfig, kube) = (servers.write_kubeconfig("default")?, servers.kube_client()?);
        let access = ServerAccess { kubeconfig: &kubeconfig, client: &servers.client, kube: &kube };
        let running = components.iter().map(|component| Running::start(*component, &access, servers));
        let started = Self { servers, running: running.collect::<Result<_, _>>()? };
        for component in components {
            started.supervise(component.ready(&servers.client)).await?;
        }
        Ok(started)
    }

    /// Runs `work`, unless a server or a component dies first.
    pub async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ControlPlaneError> {
        let deaths = self.running.iter().map(|running| running.death().boxed_local());
        let first_death = select_all(deaths.chain([std::future::pending().boxed_local()]));
        // The servers are the outer guard, because a component also fails when they die.
        let guarded = self.servers.supervise(async {
            tokio::select! {
                biased;
                (error, ..) = first_death => Ok(Err(error)),
                outcome = work => outcome.map(Ok),
            }
        });
        guarded.await?
    }
}

impl Running {
    fn start(
        component: &dyn Component,
        access: &ServerAccess,
        servers: &Servers,
    ) -> Result<Self, ControlPlaneError> {
        let name = component.name();
        Ok(match component.launch(access) {
            Launch::Command { path, flags } => {
                let invocation = Invocation { flags, tuning: Vec::new(), environment: Vec::new() };
                Self::Process(Process::spawn(name, &path, invocation, Tuning::Off, &servers.workdir)?)
            }
            Launch::Task(work) => {
                let task = tokio::spawn(work);
                let abort = task.abort_handle();
                let exit_message = task.map(move |outcome| match outcome {
                    Ok(Err(error)) => format!("{name} failed: {error}"),
                    Err(error) => format!("{name} failed: {error}"),
                });
                Self::Task { abort, exit_message: exit_message.boxed().shared() }
            }
        })
    }

    async fn death(&self) -> ControlPlaneError {
        let (problem, logs) = match self {
            Self::Process(process) => (process.exit_message().await, process.log_tail()),
            Self::Task { exit_message, .. } => (exit_message.clone().await, String::new()),
        };
        ControlPlaneError::Server { problem, logs }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Self::Task { abort, .. } = self {
            abort.abort();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::controller_manager::ControllerManager;
    use super::super::kubelet::KubeletStandIn;
    use super::super::test_tools;
    use super::Components;
    use crate::model::Resource;
    use crate::testenv::Effect;

    #[tokio::test]
    async fn pods_wait_for_their_secret_and_a_dead_component_is_an_error() {
        let servers = test_tools::start_servers().await;
        let client = &servers.client;
        let manager = |controllers| ControllerManager {
            path: test_tools::program("kube-controller-manager"),
            controllers,
        };
        let error = Components::start(&servers, &[&manager(&["no-such"])]).await.err().unwrap().to_string();
        assert!(error.contains("kube-controller-manager died") && error.contains("no-such"), "{error}");

        let components = Components::start(&servers, &[&manager(&[]), &KubeletStandIn]).await.unwrap();
        let pod = |name| Resource::namespaced("v1", "Pod", "pods").object("default", Some(name));
        let phase = async |name| client.read(&pod(name)).await.unwrap().json()["status"]["phase"].clone();
        let reaches = async |name, wanted: serde_json::Value| {
            let probe = || async { Ok((phase(name).await == wanted).then_some(())) };
            components.supervise(client.poll(name, probe)).await.unwrap();
        };
        for (name, restart, optional) in [("waits", "Never", false), ("serves", "Always", true)] {
            let container = json!({"name": "main", "image": "shop", "envFrom": [{"secretRef": {"name": "key", "optional": optional}}]});
            let object = json!({"metadata": {"name": name}, "spec": {"nodeName": "node", "restartPolicy": restart, "containers": [container]}});
            client.post(&pod(name), &object, Effect::Store).await.unwrap().expect_success().unwrap();
        }
        reaches("serves", json!("Running")).await;
        client.delete(&pod("serves")).await.unwrap();
        reaches("serves", json!(null)).await;
        assert_eq!(phase("waits").await, "Pending");

        let secret = Resource::namespaced("v1", "Secret", "secrets").object("default", None);
        client.post(&secret, &json!({"metadata": {"name": "key"}}), Effect::Store).await.unwrap();
        reaches("waits", json!("Succeeded")).await;
    }
}
