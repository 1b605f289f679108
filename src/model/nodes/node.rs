//! One Node object, as a kubelet registers it.

use serde_json::{Map, Value, json};

use super::limits::MAX_PODS;
use crate::manifest::{items, text};

pub(super) const HOSTNAME: &str = "kubernetes.io/hostname";
pub(super) const OS: &str = "kubernetes.io/os";
pub(super) const ARCHITECTURE: &str = "kubernetes.io/arch";
pub(crate) const ZONE: &str = "topology.kubernetes.io/zone";
/// Admission gives every new Node this taint. On a real cluster, the node lifecycle controller removes it.
pub(crate) const NOT_READY: &str = "node.kubernetes.io/not-ready";
pub(super) const MAX_LABEL_VALUE: usize = 63;

/// More than any manifests ask for, and little enough that the scheduler's scores do not overflow.
pub(super) const ROOMY_COUNT: &str = "1M";
pub(super) const ROOMY_BYTES: &str = "1Pi";

pub(crate) fn is_ready(node: &Value) -> bool {
    ready_condition(node).is_some_and(|condition| condition["status"] == "True")
}

fn ready_condition(node: &Value) -> Option<&Value> {
    items(&node["status"]["conditions"]).iter().find(|condition| condition["type"] == "Ready")
}

/// Keeps what decides where Pods go. The rest of an export belongs to its cluster, or may be newer than our server.
pub(super) fn from_export(node: &Value) -> Value {
    let pick = |part: &str, fields: &[&str]| -> Map<String, Value> {
        fields.iter().filter_map(|&field| Some((field.to_owned(), node[part].get(field)?.clone()))).collect()
    };
    with_kubelet_defaults(json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": pick("metadata", &["name", "labels", "annotations"]),
        "spec": pick("spec", &["taints", "unschedulable", "providerID", "podCIDR", "podCIDRs"]),
        "status": pick("status", &["capacity", "allocatable", "conditions", "addresses"]),
    }))
}

/// Adds the labels, resources and Ready condition that `node` lacks. A field of a wrong type is left for the server to refuse.
pub(crate) fn with_kubelet_defaults(mut node: Value) -> Value {
    let name = text(&node["metadata"]["name"]).to_owned();
    let hostname = name[..name.floor_char_boundary(MAX_LABEL_VALUE)].trim_end_matches(['-', '.']);
    for (label, value) in [(HOSTNAME, hostname), (OS, "linux"), (ARCHITECTURE, "amd64")] {
        set_default(&mut node["metadata"]["labels"], label, value.into());
    }
    let has_ready_condition = ready_condition(&node).is_some();
    let status = &mut node["status"];
    let pods = MAX_PODS.to_string();
    let roomy =
        [("cpu", ROOMY_COUNT), ("memory", ROOMY_BYTES), ("ephemeral-storage", ROOMY_BYTES), ("pods", &pods)];
    for (from, to) in [("allocatable", "capacity"), ("capacity", "allocatable")] {
        for (resource, amount) in status[from].as_object().cloned().unwrap_or_default() {
            set_default(&mut status[to], &resource, amount);
        }
        for (resource, amount) in roomy.iter().filter(|_| to == "capacity") {
            set_default(&mut status[to], resource, (*amount).into());
        }
    }
    if !has_ready_condition {
        let ready = json!({"type": "Ready", "status": "True", "reason": "KubeletReady"});
        status["conditions"] = items(&status["conditions"]).iter().cloned().chain([ready]).collect();
    }
    node
}

fn set_default(map: &mut Value, key: &str, value: Value) {
    if map.is_null() {
        *map = json!({});
    }
    if let Some(map) = map.as_object_mut() {
        map.entry(key).or_insert(value);
    }
}
