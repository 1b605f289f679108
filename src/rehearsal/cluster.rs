//! The cluster of one rehearsal.

use serde_json::json;

use super::assumed_objects;
use super::objects::resource;
use super::snapshot::OWN_NAMESPACE;
use crate::execute::Cluster;
use crate::model::nodes::{TooLarge, check_pod_count, pod_count};
use crate::model::{ApplyEffect, DisabledApis, KindClass, Nodes};
use crate::plan::{Plan, ResolvedObject};
use crate::testenv::components::Controllers;
use crate::testenv::{
    AdmissionProfile, ApiError, Binaries, ControlPlaneError, Effect, KubernetesVersion, Readiness,
    SCRATCH_LABEL, ServerOptions, Servers,
};

pub(crate) struct RehearsalCluster {
    // Fields drop in this order, and the controllers run in the servers' folder.
    pub(super) controllers: Controllers,
    pub(super) servers: Servers,
    /// The same server, as `execute` needs it.
    pub(super) for_execute: Cluster,
    pub(super) nodes: Nodes,
}

fn live(plan: &Plan) -> impl Iterator<Item = &ResolvedObject> + Clone {
    plan.live.iter().map(|live| &*live.object)
}

fn desired(plan: &Plan) -> impl Iterator<Item = &ResolvedObject> {
    plan.steps().filter(|(_, step)| step.effect != ApplyEffect::Ignored).map(|(_, step)| &*step.object)
}

/// `None` if the release has nothing to rehearse.
pub(crate) fn nodes_for(plan: &Plan) -> Result<Option<Nodes>, TooLarge> {
    if !desired(plan).any(|object| object.class.runs_pods() || object.class == KindClass::Pvc) {
        return Ok(None);
    }
    let after = || plan.on_cluster.iter().map(|object| &object.written);
    let before = || live(plan).map(|object| &object.written);
    let nodes = match Nodes::supplied(before())? {
        Some(nodes) => nodes,
        None => Nodes::made_for(before().chain(desired(plan).map(|object| &object.written)))?,
    };
    check_pod_count(pod_count(before(), nodes.objects().len()))?;
    check_pod_count(pod_count(after(), nodes.objects().len()))?;
    Ok(Some(nodes))
}

impl RehearsalCluster {
    /// It holds the Nodes, and nothing else of `plan` yet.
    pub async fn start(
        (binaries, version): (&Binaries, KubernetesVersion),
        options: &ServerOptions,
        plan: &Plan,
        nodes: Nodes,
    ) -> Result<Self, ControlPlaneError> {
        let starting = Servers::start(binaries, options, AdmissionProfile::All, DisabledApis::default());
        let (servers, controllers) =
            futures::try_join!(starting, Controllers::provide_binaries(options, version))?;
        let client = &servers.client;
        let classes =
            live(plan).chain(desired(plan)).filter(|object| object.class == KindClass::StorageClass);
        let class = assumed_objects::default_class(&classes.collect::<Vec<_>>(), plan.setup.is_complete);
        let namespace = json!({"metadata": {"name": OWN_NAMESPACE, "labels": {SCRATCH_LABEL: "true"}}});
        let preparing = async {
            client.wait_until(Readiness::Validating).await?;
            for (resource, object) in [
                (resource("storage.k8s.io/v1", "StorageClass"), class),
                (resource("v1", "Namespace"), namespace),
            ] {
                client.post(&resource.object("", None), &object, Effect::Store).await?.expect_success()?;
            }
            Ok::<_, ApiError>(())
        };
        servers.supervise(preparing).await?;
        let controllers = Controllers::start(&servers, &controllers, options, &nodes).await?;
        Ok(Self { controllers, for_execute: Cluster::new(servers.client.clone()), servers, nodes })
    }
}
