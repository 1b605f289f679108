//! Makes a stored claim what it is on a running cluster: bound, and of some class.

use serde_json::{Value, json};

use crate::check::cluster::storage_classes;
use crate::check::judge::Scope;
use crate::check::plan::Subject;
use crate::model::{KindClass, ObjectRef};
use crate::testenv::ApiError;

const STAND_IN: &str = "dryrun-default";

/// Returns how to speak of the claim's class, if an expandable one had to be assumed.
pub(super) async fn bind(
    scope: Scope<'_>,
    address: &ObjectRef,
    claim: &Value,
    successor: &Subject,
) -> Result<Option<String>, ApiError> {
    let classes: Vec<_> =
        scope.plan.final_subjects().filter(|subject| subject.class == KindClass::StorageClass).collect();
    let is_default = |class: &&&Subject| {
        class.object.value()["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"]
            == "true"
    };
    let default = classes.iter().find(is_default).and_then(|class| class.address.name.as_deref());
    // Naming the class that the claim got by default is no change, and which that was is unknown.
    let next = successor.object.value();
    let written = claim["spec"]["storageClassName"].as_str();
    let class = written.or(default).or(next["spec"]["storageClassName"].as_str()).unwrap_or(STAND_IN);

    if written.is_none() {
        scope
            .cluster
            .client
            .patch_as_controller(address, &json!({"spec": {"storageClassName": class}}))
            .await?;
    }
    mark_bound(scope.cluster, address, &claim["spec"]).await?;

    if class.is_empty() || classes.iter().any(|supplied| supplied.address.name.as_deref() == Some(class)) {
        return Ok(None);
    }
    scope.cluster.try_set_up(&storage_classes(), "", class, expandable_class()).await?;
    Ok(Some(if class == STAND_IN {
        "the default StorageClass".to_owned()
    } else {
        format!("StorageClass {class:?}")
    }))
}

pub(super) async fn mark_bound(
    cluster: &crate::check::cluster::Cluster,
    address: &ObjectRef,
    spec: &Value,
) -> Result<(), ApiError> {
    let status = json!({"phase": "Bound", "accessModes": spec["accessModes"], "capacity": spec["resources"]["requests"]});
    cluster.client.patch_as_controller(address, &json!({"status": status})).await?.expect_success()
}

pub(super) fn expandable_class() -> Value {
    json!({"provisioner": "dryrun.invalid/stand-in", "allowVolumeExpansion": true})
}
