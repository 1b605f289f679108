//! Finds out when the server has seen the stored webhook configurations.

use serde_json::json;

use super::stand_ins::{self, NAMESPACE};
use crate::model::{Resource, server_messages};
use crate::testenv::client::{ApiError, Client, Effect};

/// The name of the probe's objects.
const PROBE: &str = "dryrun-canary";

/// Informers take changes in order, so it is enough that a webhook which was stored last fails to reach its Service.
pub(super) async fn await_configurations(client: &Client) -> Result<(), ApiError> {
    let service = stand_ins::service(PROBE);
    stand_ins::store_service(client, &service).await?;
    let config_map = Resource::namespaced("v1", "ConfigMap", "configmaps").object(NAMESPACE, None);
    for kind in ["Validating", "Mutating"] {
        let mut round = [0; 8];
        getrandom::fill(&mut round).map_err(|error| ApiError::Webhook(error.to_string()))?;
        let name = format!("{}.{PROBE}.invalid", hex::encode(round));
        let webhook = json!({
            "name": name,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": service.namespace, "name": service.name}},
            "objectSelector": {"matchLabels": {PROBE: name}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
        });
        let resource = Resource::cluster_wide(
            "admissionregistration.k8s.io/v1",
            &format!("{kind}WebhookConfiguration"),
            &format!("{}webhookconfigurations", kind.to_lowercase()),
        );
        stand_ins::store(client, &resource, PROBE, json!({"webhooks": [webhook]})).await?;
        let object = json!({"metadata": {"name": PROBE, "labels": {PROBE: name}}});
        let is_dialled = || async {
            match client.post(&config_map, &object, Effect::DryRun).await {
                Err(ApiError::Server { status, .. })
                    if server_messages::failed_webhook(&status) == Some(&name) =>
                {
                    Ok(server_messages::is_refused_by_proxy(&status).then_some(()))
                }
                other => other.map(|_| None),
            }
        };
        client.poll("the webhooks to take effect", is_dialled).await?;
        client.delete(&resource.object("", Some(PROBE))).await?;
    }
    Ok(())
}
