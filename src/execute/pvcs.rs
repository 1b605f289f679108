//! Makes a stored PersistentVolumeClaim what it is on a running cluster: bound, and of some StorageClass.

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::context::Context;
use super::resources;
use crate::model::{KindClass, ObjectRef};
use crate::plan::ResolvedObject;
use crate::testenv::ApiError;

const STAND_IN_VOLUME: &str = "the-bound-volume";
const STAND_IN_CLASS: &str = "dryrun-default";

/// Binds `pvc`, whose desired version is `successor`. If its StorageClass was not supplied, an expandable one is
/// stored in its place, and the words for it in a message are returned.
pub(super) async fn bind(
    context: Context<'_>,
    reference: &ObjectRef,
    pvc: &Value,
    successor: &ResolvedObject,
) -> Result<Option<String>, ApiError> {
    let classes: Vec<_> =
        context.plan.on_cluster.iter().filter(|object| object.class == KindClass::StorageClass).collect();
    let is_default = |class: &ResolvedObject| {
        class
            .written
            .annotation("storageclass.kubernetes.io/is-default-class")
            .is_some_and(|value| value == "true")
    };
    let default =
        classes.iter().find(|class| is_default(class)).and_then(|class| class.reference.name.as_deref());
    // The cluster's default class is unknown, and naming it in the desired version would be no change.
    let next = successor.value();
    let written = pvc["spec"]["storageClassName"].as_str();
    let class = written.or(default).or(next["spec"]["storageClassName"].as_str()).unwrap_or(STAND_IN_CLASS);
    let cluster = context.cluster;
    // Binding names a volume in the spec, which a PUT of the manifest would drop.
    let volume =
        pvc["spec"]["volumeName"].as_str().or(next["spec"]["volumeName"].as_str()).unwrap_or(STAND_IN_VOLUME);
    let mut bound = json!({"volumeName": volume});
    if written.is_none() {
        bound["storageClassName"] = class.into();
    }
    cluster.client.patch_as_controller(reference, &json!({"spec": bound})).await?;
    mark_bound(cluster, reference, &pvc["spec"]).await?;
    if class.is_empty() || classes.iter().any(|supplied| supplied.reference.name.as_deref() == Some(class)) {
        return Ok(None);
    }
    cluster.try_set_up(&resources::storage_classes(), "", class, expandable_class()).await?;
    Ok(Some(if class == STAND_IN_CLASS {
        "the default StorageClass".to_owned()
    } else {
        format!("StorageClass {class:?}")
    }))
}

pub(super) async fn mark_bound(
    cluster: &Cluster,
    reference: &ObjectRef,
    spec: &Value,
) -> Result<(), ApiError> {
    let status = json!({"phase": "Bound", "accessModes": spec["accessModes"], "capacity": spec["resources"]["requests"]});
    cluster.client.patch_as_controller(reference, &json!({"status": status})).await?.expect_success()
}

pub(super) fn expandable_class() -> Value {
    json!({"provisioner": "dryrun.invalid/stand-in", "allowVolumeExpansion": true})
}
