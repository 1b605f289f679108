//! Starts all that runs beside kube-apiserver, and turns the death of any of it into an error.

use std::sync::Arc;

use futures::future::{BoxFuture, Shared, select_all};
use futures::{FutureExt, StreamExt, TryStreamExt};
use serde_json::Value;
use tokio::task::AbortHandle;

use super::informers::Informers;
use super::kubelet::{self, NodeKeeper, PodRunner};
use super::load_balancer::LoadBalancer;
use super::namespace_sweeper::NamespaceSweeper;
use super::new_kinds::{Collector, NewKinds};
use super::node_adder::NodeAdder;
use super::provisioner::{self, Provisioner};
use super::stand_in::{self, StandIn};
use super::{controller_manager, scheduler};
use crate::manifest::text;
use crate::model::Nodes;
use crate::model::nodes::{MAX_PODS, TooLarge};
use crate::testenv::binaries::{self, ControllerBinaries, KubernetesVersion, Program};
use crate::testenv::client::{ApiError, Readiness};
use crate::testenv::error::ControlPlaneError;
use crate::testenv::process::Process;
use crate::testenv::servers::{ServerOptions, Servers};

/// kube-controller-manager, kube-scheduler and the stand-ins. Dropping this stops them; drop it before the servers.
pub(crate) struct Controllers {
    manager: Process,
    scheduler: scheduler::Scheduler,
    stand_ins: Vec<Task>,
    collector: Arc<Collector>,
    /// What the stand-ins see of the cluster.
    pub informers: Informers,
}

impl Drop for Controllers {
    /// Kills all before waiting for any.
    fn drop(&mut self) {
        self.manager.kill();
        self.scheduler.kill();
        self.collector.stop();
    }
}

impl Controllers {
    /// Verifies the binaries that go with the servers of `version`, and fetches them first if need be.
    pub async fn provide_binaries(
        options: &ServerOptions,
        version: KubernetesVersion,
    ) -> Result<ControllerBinaries, ControlPlaneError> {
        let providing =
            binaries::provide_controllers(&options.binaries, version, options.timeout, &options.progress);
        Ok(options.progress.timed("controller binaries", providing).await?)
    }

    /// Registers `nodes`, and returns once everything is ready. The servers must have `AdmissionProfile::All`.
    ///
    /// If the server holds no StorageClass by now, it gets a default one.
    pub async fn start(
        servers: &Servers,
        binaries: &ControllerBinaries,
        options: &ServerOptions,
        nodes: &Nodes,
    ) -> Result<Self, ControlPlaneError> {
        options
            .progress
            .timed("controllers start", Box::pin(Self::launch(servers, binaries, options, nodes)))
            .await
    }

    async fn launch(
        servers: &Servers,
        binaries: &ControllerBinaries,
        options: &ServerOptions,
        nodes: &Nodes,
    ) -> Result<Self, ControlPlaneError> {
        let (client, workdir) = (&servers.client, &servers.workdir);
        servers.supervise(client.wait_until(Readiness::Validating)).await?;
        // The scheduler must not see some of the Nodes before the others.
        register(servers, nodes.objects()).await?;
        let informers = servers.supervise(Informers::start(client)).await?;
        servers.supervise(provisioner::ensure_a_class(client, &informers.storage_classes)).await?;
        // kube-controller-manager would sleep for a second if it found the server not yet healthy.
        servers.supervise(client.wait_until(Readiness::Seeded)).await?;

        let kubeconfig = servers.write_named_kubeconfig("controllers.kubeconfig", "default")?;
        let shared = options.apiserver_flags.iter().filter(|flag| flag.is_for_every_component());
        let shared: Vec<_> = shared.map(ToString::to_string).collect();
        let controllers = controller_manager::CONTROLLERS;
        let mut manager_flags =
            Vec::from_iter(servers.supervise(controller_manager::without_storage_plugins(client)).await?);
        manager_flags.extend_from_slice(&shared);
        let (name, path) = (Program::KubeControllerManager.name(), &binaries.kube_controller_manager);
        let mut started = Self {
            manager: controller_manager::spawn(
                name,
                path,
                controllers,
                &kubeconfig,
                &manager_flags,
                workdir,
            )?,
            scheduler: scheduler::spawn(&binaries.kube_scheduler, &kubeconfig, &shared, workdir)?,
            stand_ins: vec![
                Task::spawn(NodeKeeper { client: client.clone(), nodes: informers.nodes.clone() }),
                Task::spawn(PodRunner::new(client.clone(), informers.clone())),
                Task::spawn(Provisioner { client: client.clone(), informers: informers.clone() }),
                Task::spawn(LoadBalancer::new(client.clone(), informers.services.clone())),
                Task::spawn(NamespaceSweeper { client: client.clone(), informers: informers.clone() }),
            ],
            collector: Arc::new(Collector::new(path, kubeconfig, shared, workdir)),
            informers,
        };
        if let Nodes::OnDemand(_) = nodes {
            let adder = NodeAdder { client: client.clone(), informers: started.informers.clone() };
            started.stand_ins.push(Task::spawn(adder));
        }
        started.supervise(servers, scheduler::wait_until_ready(&started.scheduler, client)).await?;
        started.supervise(servers, controller_manager::wait_until_ready(client)).await?;
        Ok(started)
    }

    /// From now on, what the objects of a new CRD own is collected at once, and not up to 30 s late.
    pub async fn follow_new_kinds(&mut self, servers: &Servers) -> Result<(), ControlPlaneError> {
        let new_kinds = servers.supervise(NewKinds::start(&servers.client, &self.collector)).await?;
        self.stand_ins.push(Task::spawn(new_kinds));
        Ok(())
    }

    /// Waits until there are more Pods than the limit, and then stops the controllers from making more.
    pub async fn excess_of_pods(&self) -> Result<TooLarge, ApiError> {
        let mut changes = self.informers.pods.changes();
        while changes.try_next().await?.is_some() && self.informers.pods.count() as u64 <= MAX_PODS {}
        self.manager.kill();
        Ok(TooLarge::StoredPods)
    }

    /// Runs `work`, unless a server or a component dies first.
    pub async fn supervise<T>(
        &self,
        servers: &Servers,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ControlPlaneError> {
        // The servers are the outer guard, because a component also fails when they die.
        let guarded = servers.supervise(async {
            tokio::select! {
                biased;
                error = self.first_death() => Ok(Err(error)),
                outcome = work => outcome.map(Ok),
            }
        });
        guarded.await?
    }

    /// Replaces the scheduler by one that has tried no Pod yet, and runs `meanwhile` in between.
    pub async fn restart_scheduler<T>(&self, servers: &Servers, meanwhile: impl Future<Output = T>) -> T {
        self.scheduler.restart(&servers.workdir, meanwhile).await
    }

    /// Starts a bound Pod even if it lacks an object, or its Node does not exist.
    pub async fn start_pod(&self, servers: &Servers, pod: &Value) -> Result<(), ApiError> {
        kubelet::start_anyway(&servers.client, &self.informers.pods, pod).await
    }

    async fn first_death(&self) -> ControlPlaneError {
        let stand_in = select_all(self.stand_ins.iter().map(|task| task.exit_message.clone()));
        let (problem, logs) = tokio::select! {
            problem = self.manager.exit_message() => (problem, self.manager.log_tail()),
            problem = self.scheduler.exit_message() => (problem, self.scheduler.log_tail()),
            (problem, ..) = stand_in => (problem, String::new()),
        };
        ControlPlaneError::Server { problem, logs }
    }
}

pub(super) async fn register(servers: &Servers, nodes: &[Value]) -> Result<(), ControlPlaneError> {
    let client = &servers.client;
    let requests: Vec<_> = nodes.iter().map(|node| kubelet::register(client, node).boxed()).collect();
    let answers = futures::stream::iter(requests).buffered(client.concurrency()).try_collect().boxed();
    let refusals: Vec<_> = servers.supervise(answers).await?;
    match nodes.iter().zip(refusals).find_map(|(node, refusal)| Some((node, refusal?))) {
        Some((node, cause)) => Err(ControlPlaneError::Node {
            place: None,
            name: text(&node["metadata"]["name"]).to_owned(),
            cause,
        }),
        None => Ok(()),
    }
}

/// A running stand-in.
struct Task {
    abort: AbortHandle,
    exit_message: Shared<BoxFuture<'static, String>>,
}

impl Task {
    fn spawn<S: StandIn>(stand_in: S) -> Self {
        let task = tokio::spawn(stand_in::run(stand_in));
        let abort = task.abort_handle();
        let exit_message = task.map(|outcome| match outcome {
            Ok(Err(error)) => format!("{} failed: {error}", S::NAME),
            Err(error) => format!("{} failed: {error}", S::NAME),
        });
        Self { abort, exit_message: exit_message.boxed().shared() }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.abort.abort();
    }
}
