//! Registers Nodes, and keeps them ready.

use serde_json::{Value, json};

use crate::manifest::{items, text};
use crate::model::Resource;
use crate::model::nodes::{NOT_READY, is_ready, with_kubelet_defaults};
use crate::testenv::client::{ApiError, Client, Effect};
use crate::testenv::components::informer::{Changes, Informer, Key};
use crate::testenv::components::stand_in::{self, StandIn};

const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// Creates `node`, ready for Pods. Returns the server's message if it is refused.
pub(in crate::testenv::components) async fn register(
    client: &Client,
    node: &Value,
) -> Result<Option<String>, ApiError> {
    let reference =
        Resource::cluster_wide("v1", "Node", "nodes").object("", node["metadata"]["name"].as_str());
    let response = client.post(&reference, node, Effect::Store).await?;
    if let Some(status) = response.status() {
        return Ok((!status.is_already_exists()).then_some(status.message));
    }
    match taints_patch(&response.json()) {
        Some(patch) => {
            Ok(client.patch_as_controller(&reference, &patch).await?.status().map(|status| status.message))
        }
        None => Ok(None),
    }
}

/// Does the same for the Nodes that others create or change.
pub(in crate::testenv::components) struct NodeKeeper {
    pub client: Client,
    pub nodes: Informer,
}

impl StandIn for NodeKeeper {
    const NAME: &'static str = "the stand-in for the kubelet";

    fn changes(&self) -> Vec<Changes> {
        vec![self.nodes.changes()]
    }

    async fn sync(&self, key: &Key) -> Result<(), ApiError> {
        let Some(node) = self.nodes.get(key) else { return Ok(()) };
        let complete = with_kubelet_defaults((*node).clone());
        let patch = match complete == *node {
            true => taints_patch(&node),
            // The status subresource of a Node takes labels too.
            false => Some(
                json!({"metadata": {"labels": complete["metadata"]["labels"]}, "status": complete["status"]}),
            ),
        };
        match patch {
            Some(patch) => stand_in::patch(&self.client, &self.nodes, &node, patch).await,
            None => Ok(()),
        }
    }
}

/// Makes the taints agree with the Ready condition.
fn taints_patch(node: &Value) -> Option<Value> {
    let mut taints = items(&node["spec"]["taints"]).to_vec();
    match is_ready(node) {
        true => taints.retain(|taint| taint["key"] != NOT_READY),
        false if taints.iter().any(|taint| [NOT_READY, UNREACHABLE].contains(&text(&taint["key"]))) => {}
        false => taints.push(json!({"key": NOT_READY, "effect": "NoSchedule"})),
    }
    (taints != items(&node["spec"]["taints"])).then(|| json!({"spec": {"taints": taints}}))
}
