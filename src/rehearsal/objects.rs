//! Lists stored objects, and reads the fields that all kinds have.

use std::sync::Arc;

use serde_json::Value;

use crate::manifest::{GroupKind, ObjectId, items, text};
use crate::model::{ObjectRef, Resource};
use crate::testenv::{ApiError, Client};

/// For the built-in kinds whose plural is regular.
pub(super) fn resource(api_version: &str, kind: &str) -> Arc<Resource> {
    let plural = kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" };
    match kind.ends_with("Class") || matches!(kind, "PersistentVolume" | "Namespace" | "Node") {
        true => Resource::cluster_wide(api_version, kind, &plural),
        false => Resource::namespaced(api_version, kind, &plural),
    }
}

/// The items, each with its type and without its managed fields.
pub(super) async fn list(client: &Client, resource: &Resource, query: &str) -> Result<Vec<Value>, ApiError> {
    let response = client.get(&format!("{}?{query}", resource.path())).await?;
    response.expect_success()?;
    let Value::Array(mut objects) = response.json()["items"].take() else { return Ok(Vec::new()) };
    for object in &mut objects {
        object["metadata"]["managedFields"].take();
        (object["apiVersion"], object["kind"]) =
            (resource.api_version.as_str().into(), resource.kind.as_str().into());
    }
    Ok(objects)
}

/// Every write to the server changes it.
pub(super) async fn current_revision(client: &Client) -> Result<String, ApiError> {
    let response = client.get("/api/v1/podtemplates?limit=1").await?;
    response.expect_success().map(|()| text(&response.json()["metadata"]["resourceVersion"]).to_owned())
}

pub(super) fn controller_of(object: &Value) -> Option<&Value> {
    items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)
}

pub(super) fn uid_of(object: &Value) -> &str {
    text(&object["metadata"]["uid"])
}

pub(super) fn id_of(object: &Value) -> ObjectId {
    ObjectId {
        group_kind: GroupKind::of(text(&object["apiVersion"]), text(&object["kind"])),
        namespace: object["metadata"]["namespace"].as_str().map(str::to_owned),
        name: text(&object["metadata"]["name"]).to_owned(),
    }
}

pub(super) fn reference_to(object: &Value) -> ObjectRef {
    let metadata = &object["metadata"];
    resource(text(&object["apiVersion"]), text(&object["kind"]))
        .object(text(&metadata["namespace"]), metadata["name"].as_str())
}

pub(super) fn condition<'v>(object: &'v Value, kind: &str) -> &'v Value {
    let mut conditions = items(&object["status"]["conditions"]).iter();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub(super) fn has_ended(pod: &Value) -> bool {
    matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}
