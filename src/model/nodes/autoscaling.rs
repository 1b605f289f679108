//! Tells whether a cluster would add nodes for Pods that find no room.

use serde_json::Value;

use crate::manifest::{Object, items, text};
use crate::model::workload::Workload;

const CLUSTER_AUTOSCALER: &str = "cluster-autoscaler";

/// The name of what would add them, such as `Karpenter`, if any of the cluster's `objects` shows it.
pub(crate) fn node_autoscaler<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Option<&'static str> {
    objects.into_iter().find_map(|object| match object.group_kind().as_strs() {
        ("karpenter.sh", "NodePool" | "Provisioner" | "NodeClaim") => Some("Karpenter"),
        ("eks.amazonaws.com", "NodeClass") => Some("EKS Auto Mode"),
        ("cloud.google.com", "ComputeClass") => Some("GKE"),
        ("autoscaling.openshift.io", "ClusterAutoscaler" | "MachineAutoscaler") => Some(CLUSTER_AUTOSCALER),
        ("", "ConfigMap") if object.name.as_deref() == Some("cluster-autoscaler-status") => {
            Some(CLUSTER_AUTOSCALER)
        }
        ("", "Node") => of_node(&object.value()),
        _ => runs_cluster_autoscaler(object).then_some(CLUSTER_AUTOSCALER),
    })
}

fn of_node(node: &Value) -> Option<&'static str> {
    let (metadata, labels) = (&node["metadata"], &node["metadata"]["labels"]);
    let has = |key: &str| labels[key].is_string();
    // GKE gives this prefix only to the nodes of Autopilot clusters.
    if text(&metadata["name"]).starts_with("gk3-") || has("cloud.google.com/gke-autopilot") {
        Some("GKE Autopilot")
    } else if labels["eks.amazonaws.com/compute-type"] == "auto" {
        Some("EKS Auto Mode")
    } else if labels["eks.amazonaws.com/compute-type"] == "fargate" {
        Some("Fargate")
    } else if has("karpenter.sh/nodepool") || has("karpenter.sh/provisioner-name") {
        Some("Karpenter")
    } else {
        let keys = [labels, &metadata["annotations"]]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(|map| map.keys());
        let taints = items(&node["spec"]["taints"]).iter().map(|taint| text(&taint["key"]));
        let mut marks = keys.map(String::as_str).chain(taints);
        marks
            .any(|key| key.contains(CLUSTER_AUTOSCALER) || key.ends_with("ClusterAutoscaler"))
            .then_some(CLUSTER_AUTOSCALER)
    }
}

/// Many workloads name it in an annotation, so only the image counts.
fn runs_cluster_autoscaler(object: &Object) -> bool {
    if Workload::of(&object.group_kind()) != Some(Workload::Deployment)
        || !object.json.contains(CLUSTER_AUTOSCALER)
    {
        return false;
    }
    items(&object.value()["spec"]["template"]["spec"]["containers"]).iter().any(|container| {
        text(&container["image"]).rsplit('/').next().is_some_and(|name| name.starts_with(CLUSTER_AUTOSCALER))
    })
}
