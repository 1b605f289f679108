//! Moves a Pod past an obstacle that is no fault of the release, or past a wait that proves nothing.

use serde_json::{Value, json};

use super::cluster::RehearsalCluster;
use super::objects::{condition, reference_to, resource};
use super::progress::Rollout;
use crate::manifest::items;
use crate::testenv::{ApiError, Effect};

/// No Node has this name, so a Pod that is bound to it takes no room from the others.
const NOWHERE: &str = "dryrun-nowhere";
const LONG_AGO: &str = "2000-01-01T00:00:00Z";

/// Starts the Pod, wherever it is and whatever it lacks.
pub(super) async fn start_anyway(cluster: &RehearsalCluster, pod: &Value) -> Result<(), ApiError> {
    let (client, reference) = (&cluster.servers.client.for_setup(), reference_to(pod));
    if pod["spec"]["nodeName"].is_null() {
        if pod["spec"]["schedulingGates"].is_array() {
            client.patch_as_controller(&reference, &json!({"spec": {"schedulingGates": null}})).await?;
        }
        // A DaemonSet would replace a Pod that is on another Node than its own.
        let terms =
            &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let own = terms["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str();
        let is_daemon =
            items(&pod["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == "DaemonSet");
        let metadata = json!({"name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
        let binding =
            json!({"metadata": metadata, "target": {"name": own.filter(|_| is_daemon).unwrap_or(NOWHERE)}});
        let bindings =
            resource("v1", "Binding").object(reference.namespace.as_deref().unwrap_or_default(), None);
        client.post(&bindings, &binding, Effect::Store).await?;
    }
    let now = client.read(&reference).await?.json();
    match now["metadata"]["uid"] == pod["metadata"]["uid"] && now["status"]["phase"] == "Pending" {
        true => cluster.controllers.start_pod(&cluster.servers, &now).await,
        false => Ok(()),
    }
}

pub(super) fn is_nowhere(pod: &Value) -> bool {
    pod["spec"]["nodeName"] == NOWHERE
}

/// Spares the rollouts their `minReadySeconds`, and the finalizers of operators. Returns whether it changed a Pod.
pub(super) async fn skip_waits(
    cluster: &RehearsalCluster,
    rollouts: &[Rollout<'_>],
) -> Result<bool, ApiError> {
    let mut patches = Vec::new();
    for Rollout { object, pods, .. } in rollouts {
        for &pod in pods {
            let (ready, mut metadata) =
                (condition(pod, "Ready"), json!({"resourceVersion": pod["metadata"]["resourceVersion"]}));
            let is_held = items(&pod["metadata"]["finalizers"])
                .iter()
                .any(|own| own != "batch.kubernetes.io/job-tracking");
            if is_held && pod["metadata"]["deletionTimestamp"].is_string() {
                metadata["finalizers"] = Value::Null;
                patches.push((reference_to(pod), json!({"metadata": metadata})));
            } else if object["spec"]["minReadySeconds"].as_u64() > Some(0)
                && ready["status"] == "True"
                && ready["lastTransitionTime"] != LONG_AGO
            {
                let mut conditions = items(&pod["status"]["conditions"]).to_vec();
                conditions.iter_mut().for_each(|condition| condition["lastTransitionTime"] = LONG_AGO.into());
                patches.push((
                    reference_to(pod),
                    json!({"metadata": metadata, "status": {"conditions": conditions}}),
                ));
            }
        }
    }
    for (reference, patch) in &patches {
        cluster.servers.client.patch_as_controller(reference, patch).await?;
    }
    Ok(!patches.is_empty())
}
