//! The ExternalName Services that stored webhooks name in place of their own.
//!
//! The server hands such a name to its egress proxy unresolved, and the user's own Service stays as it is written.

use std::sync::Arc;

use serde_json::{Value, json};

use super::certificate::host_of;
use crate::model::{ApplyMethod, Resource, ServiceRef};
use crate::testenv::client::{ApiError, Client, Effect, SCRATCH_LABEL};

pub(super) const NAMESPACE: &str = "dryrun-webhooks";

pub(super) fn service(name: &str) -> ServiceRef {
    ServiceRef { namespace: NAMESPACE.to_owned(), name: name.to_owned() }
}

pub(super) async fn store_namespace(client: &Client) -> Result<(), ApiError> {
    store(client, &Resource::cluster_wide("v1", "Namespace", "namespaces"), NAMESPACE, json!({})).await
}

pub(super) async fn store_service(client: &Client, service: &ServiceRef) -> Result<(), ApiError> {
    let spec = json!({"type": "ExternalName", "externalName": host_of(service)});
    store(client, &Resource::namespaced("v1", "Service", "services"), &service.name, json!({"spec": spec}))
        .await
}

pub(super) async fn store(
    client: &Client,
    resource: &Arc<Resource>,
    name: &str,
    mut object: Value,
) -> Result<(), ApiError> {
    object["apiVersion"] = resource.api_version.as_str().into();
    object["kind"] = resource.kind.as_str().into();
    object["metadata"] = json!({"name": name, "labels": {SCRATCH_LABEL: "true"}});
    let reference = resource.object(NAMESPACE, Some(name));
    client.create(ApplyMethod::ServerSide, &reference, &object, Effect::Store).await?.expect_success()
}
