//! Finds the fields in which two objects differ by more than chance and the clock.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::manifest::{FieldPath, items, text};
use crate::model::workload::RANDOM_SUFFIX;

/// The uids, hashes, times and random letters in the objects of one workload, the longest first.
pub(super) fn varying_parts<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let last_word = |value: &'a Value| text(value).rsplit('-').next().unwrap_or_default();
    let mut parts = vec![RANDOM_SUFFIX];
    for object in objects {
        let (metadata, labels) = (&object["metadata"], &object["metadata"]["labels"]);
        let (name, owner) = (text(&metadata["name"]), &metadata["ownerReferences"][0]);
        parts.extend([text(&metadata["uid"]), text(&owner["uid"])]);
        parts.extend(["pod-template-hash", "controller-revision-hash"].map(|key| last_word(&labels[key])));
        parts.push(text(&metadata["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"]));
        if owner["kind"] == "CronJob" {
            parts.push(last_word(&metadata["name"]));
        } else if has_generated_name(object) {
            parts.push(&name[name.len() - RANDOM_SUFFIX.len()..]);
        }
        let volumes = items(&object["spec"]["volumes"]).iter().map(|volume| text(&volume["name"]));
        parts.extend(volumes.filter(|name| name.starts_with("kube-api-access-")));
    }
    parts.retain(|part| !part.is_empty());
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    parts.into_iter().map(str::to_owned).collect()
}

fn has_generated_name(object: &Value) -> bool {
    object["metadata"]["generateName"].is_string()
        && object["metadata"]["ownerReferences"][0]["kind"] != "StatefulSet"
}

pub(super) fn comparable(object: &Value, varying_parts: &[String]) -> Value {
    let json = varying_parts.iter().fold(object.to_string(), |json, part| json.replace(part, ""));
    let mut object: Value = serde_json::from_str(&json).unwrap();
    for field in
        ["status", "metadata.resourceVersion", "metadata.creationTimestamp", "metadata.managedFields"]
    {
        FieldPath::of(field).remove(&mut object);
    }
    // The server may have cut a hash in it short.
    if has_generated_name(&object) {
        object["metadata"]["name"].take();
    }
    let owner = object["metadata"]["ownerReferences"][0]["kind"].clone();
    match (text(&object["kind"]), text(&owner)) {
        // A retention policy adds this owner by a later update.
        ("PersistentVolumeClaim", "StatefulSet") => drop(object["metadata"]["ownerReferences"].take()),
        // The controller takes the claims' volumes from a Go map, in any order.
        ("Pod", "StatefulSet") => {
            if let Some(volumes) = object["spec"]["volumes"].as_array_mut() {
                volumes.sort_by_key(|volume| volume["name"].to_string());
            }
        }
        ("Pod", "DaemonSet") => {
            let required = &mut object["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
            required["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].take();
        }
        _ => {}
    }
    object
}

pub(super) fn differences(ours: &Value, theirs: &Value) -> Vec<String> {
    let below = |step: String, ours, theirs| {
        differences(ours, theirs).into_iter().map(move |rest| format!("{step}{rest}"))
    };
    match (ours, theirs) {
        _ if ours == theirs => Vec::new(),
        (Value::Object(one), Value::Object(other)) => {
            let keys: BTreeSet<_> = one.keys().chain(other.keys()).collect();
            keys.into_iter().flat_map(|key| below(format!(".{key}"), &ours[key], &theirs[key])).collect()
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            (0..one.len()).flat_map(|index| below(format!("[{index}]"), &one[index], &other[index])).collect()
        }
        _ => vec![format!(": ours is {ours}, and the controller's is {theirs}")],
    }
}
