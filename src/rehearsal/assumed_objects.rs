//! The objects that Pods need and that no input is. They are made up, so that the rest of each Pod can be rehearsed.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};

use super::apply_order::ApplyOrder;
use super::entry::Entry;
use super::fields::claim_specs;
use super::objects::id_of;
use crate::manifest::{FieldPath, GroupKind, ObjectId, text};
use crate::model::KindClass;
use crate::model::workload::makes_pvc;
use crate::plan::ResolvedObject;
use crate::rules::pod_needs;
use crate::testenv::components::{IS_DEFAULT_CLASS, stand_in_class};

const CLASS: &str = "dryrun-stand-in";

/// It is the default unless one of `classes` is, or they are all that the cluster has.
pub(super) fn default_class(classes: &[&ResolvedObject], is_complete: bool) -> Value {
    let has_default =
        classes.iter().any(|class| class.written.annotation(IS_DEFAULT_CLASS).as_deref() == Some("true"));
    let is_default = !has_default && (!is_complete || classes.is_empty());
    stand_in_class(CLASS, is_default)
}

pub(super) fn class_id(name: &str) -> ObjectId {
    ObjectId {
        group_kind: GroupKind::new("storage.k8s.io", "StorageClass"),
        namespace: None,
        name: name.to_owned(),
    }
}

/// `None` for a Secret or a ConfigMap, which a chart could look up. Their Pods are started without them.
pub(super) fn assumed_object(id: &ObjectId) -> Option<Value> {
    let mut object = match id.group_kind.kind.as_str() {
        "Namespace" | "ServiceAccount" => json!({}),
        "PriorityClass" => json!({"value": 0}),
        "RuntimeClass" => json!({"handler": "stand-in"}),
        "StorageClass" => return Some(stand_in_class(&id.name, false)),
        "PersistentVolumeClaim" => {
            json!({"spec": {"storageClassName": CLASS, "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1"}}}})
        }
        _ => return None,
    };
    object["apiVersion"] = format!("{}/v1", id.group_kind.group).trim_start_matches('/').into();
    object["kind"] = id.group_kind.kind.as_str().into();
    object["metadata"] = json!({"name": id.name, "namespace": id.namespace});
    Some(object)
}

/// Every Namespace that is used, first, and then all that is needed and that no version of the inputs has.
pub(super) fn needed_by(apply_order: &ApplyOrder, namespace: &str, is_complete: bool) -> Vec<Value> {
    let entries: Vec<_> = apply_order.live.iter().chain(apply_order.desired()).collect();
    let provided: HashSet<_> = entries.iter().map(|entry| &entry.id).collect();
    let namespaces = entries.iter().filter_map(|entry| entry.id.namespace.as_deref()).chain([namespace]);
    let namespaces: BTreeSet<_> = namespaces.collect();
    let core = |kind, namespace: Option<&str>, name: &str| ObjectId {
        group_kind: GroupKind::new("", kind),
        namespace: namespace.map(str::to_owned),
        name: name.to_owned(),
    };
    let mut needed = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.is_followed()) {
        let (object, namespace) = (entry.object.value(), entry.id.namespace.as_deref());
        let mut ids: Vec<_> =
            pod_needs(&object, namespace.unwrap_or_default()).into_iter().map(|need| need.id).collect();
        ids.extend(absent_classes(entry, &entries).into_iter().filter(|_| !is_complete).map(|(_, id)| id));
        // The controller makes it too, but a Pod that comes first is tried again only after a while.
        ids.push(core("ServiceAccount", namespace, "default"));
        for mut assumed in ids
            .iter()
            .filter(|id| !provided.contains(id) && !is_made_by_a_set(id, &entries))
            .filter_map(assumed_object)
        {
            // An exported Pod states the priority of its class, and admission compares the two.
            if let (true, Some(priority)) =
                (assumed["kind"] == "PriorityClass", object["spec"].get("priority"))
            {
                assumed["value"] = priority.clone();
            }
            needed.entry(id_of(&assumed)).or_insert(assumed);
        }
    }
    let namespaces = namespaces.into_iter().filter_map(|name| assumed_object(&core("Namespace", None, name)));
    namespaces.chain(needed.into_values()).collect()
}

fn is_made_by_a_set(claim: &ObjectId, entries: &[&Entry]) -> bool {
    let mut sets = entries
        .iter()
        .filter(|entry| entry.id.group_kind.kind == "StatefulSet" && entry.id.namespace == claim.namespace);
    claim.group_kind.kind == "PersistentVolumeClaim"
        && sets.any(|set| makes_pvc(&set.object.value(), &claim.name))
}

/// The StorageClasses that the claims of `entry` name, and that neither an input is nor a PersistentVolume has.
pub(super) fn absent_classes(entry: &Entry, entries: &[&Entry]) -> Vec<(FieldPath, ObjectId)> {
    let is_known = |name: &str| {
        entries.iter().any(|other| match other.id.group_kind.as_strs() {
            ("", "PersistentVolume") => other.object.value()["spec"]["storageClassName"] == name,
            _ => other.object.class == KindClass::StorageClass && other.id.name == name,
        })
    };
    let object = entry.object.value();
    let named = claim_specs(&object)
        .into_iter()
        .map(|(path, spec)| (path.key("storageClassName"), text(&spec["storageClassName"])));
    named
        .filter(|(_, name)| !name.is_empty() && !is_known(name))
        .map(|(path, name)| (path, class_id(name)))
        .collect()
}
