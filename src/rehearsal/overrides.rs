//! Moves a Pod past an obstacle that is no fault of the release.

use serde_json::{Value, json};

use super::cluster::RehearsalCluster;
use super::objects::{reference_to, resource};
use crate::manifest::items;
use crate::testenv::{ApiError, Effect};

/// No Node has this name, so a Pod that is bound to it takes no room from the others.
const NOWHERE: &str = "dryrun-nowhere";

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
