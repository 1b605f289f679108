//! Skips what only time or an operator would bring about for a Pod.

use serde_json::{Value, json};

use super::cluster::RehearsalCluster;
use super::objects::{condition, reference_to};
use super::progress::Rollout;
use crate::manifest::items;
use crate::testenv::ApiError;

const LONG_AGO: &str = "2000-01-01T00:00:00Z";

/// Spares the rollouts their `minReadySeconds`, and the finalizers of operators. Returns whether it changed a Pod.
pub(super) async fn skip(cluster: &RehearsalCluster, rollouts: &[Rollout<'_>]) -> Result<bool, ApiError> {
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
