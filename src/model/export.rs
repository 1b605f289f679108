//! Fits an object of `kubectl get` into a cluster whose controllers run.

use serde_json::Value;

use crate::manifest::{FieldPath, Object};

/// Whether [`forget_uids`] may change it.
pub(crate) fn refers_by_uid(object: &Object) -> bool {
    object.json.contains("\"ownerReferences\"") || object.json.contains("\"claimRef\"")
}

/// Every stored object gets a new uid. With the old ones, the garbage collector would delete what had an owner, and
/// a PersistentVolume would count as released. Controllers adopt their objects again.
pub(crate) fn forget_uids(object: &mut Value) {
    FieldPath::of("metadata.ownerReferences").remove(object);
    if object["kind"] == "PersistentVolume" {
        FieldPath::of("spec.claimRef.uid").remove(object);
    }
}
