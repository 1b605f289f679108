//! Which objects dryrun's own applier stores, and how they differ from what is written.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::entry::Entry;
use super::objects::{controller_of, has_ended};
use crate::manifest::{FieldPath, GroupKind, ObjectId, text};
use crate::model::export::forget_uids;
use crate::model::{KindClass, PolicyKind};

/// Whether it has a bearing on what controllers and the scheduler do.
pub(super) fn bears_on_pods(entry: &Entry) -> bool {
    match entry.object.class {
        KindClass::Crd | KindClass::Service | KindClass::Webhook | KindClass::ApiService => false,
        // The ordinary check has applied these. Here they would take effect at some moment within the next second.
        KindClass::Policy(kind) | KindClass::PolicyBinding(kind) => kind == PolicyKind::Mutating,
        KindClass::Other => {
            matches!(
                entry.id.group_kind.as_strs(),
                ("", "ConfigMap" | "PersistentVolume") | ("policy", "PodDisruptionBudget")
            )
        }
        _ => true,
    }
}

/// Whether a chart could look it up, or need its kind.
pub(super) fn bears_on_helm(entry: &Entry) -> bool {
    let is_in_force = matches!(entry.object.class, KindClass::PolicyBinding(_) | KindClass::ApiService);
    !is_in_force && entry.id.group_kind.as_strs() != ("", "Node")
}

/// Whether an exported object has ended, or would be made again by a controller that is among `known`.
pub(super) fn is_ended_or_owned(entry: &Entry, known: &HashSet<&ObjectId>) -> bool {
    if !entry.object.class.runs_pods() {
        return false;
    }
    let object = entry.object.value();
    let is_known = |group, kind: &str, name: &str| {
        let (group_kind, namespace) = (GroupKind::new(group, kind), entry.id.namespace.clone());
        known.contains(&ObjectId { group_kind, namespace, name: name.to_owned() })
    };
    let has_known_owner = controller_of(&object).is_some_and(|owner| {
        let (kind, name) = (text(&owner["kind"]), text(&owner["name"]));
        let deployment = name.rsplit_once('-').filter(|_| kind == "ReplicaSet");
        matches!(kind, "Job" | "CronJob")
            || is_known("apps", kind, name)
            || is_known("", kind, name)
            || deployment.is_some_and(|(name, _)| is_known("apps", "Deployment", name))
    });
    has_known_owner
        || has_ended(&object)
        || (object["kind"] == "Job" && object["status"]["startTime"].is_string())
}

/// `known` are the objects of all inputs.
pub(super) fn adapt(entry: &Entry, body: &mut Value, known: &HashSet<&ObjectId>) {
    forget_uids(body);
    let mut removed = vec!["status"];
    body["metadata"]["name"] = entry.id.name.as_str().into();
    match text(&body["kind"]) {
        "CustomResourceDefinition" => without_schemas(body),
        "Pod" => removed.extend(["spec.ephemeralContainers", "spec.overhead", "spec.preemptionPolicy"]),
        "Job" => shorten_job(&mut body["spec"]),
        "CronJob" => body["spec"]["suspend"] = true.into(),

        "PersistentVolumeClaim" => {
            let annotations = FieldPath::of("metadata.annotations");
            let was_bound = annotations.key("pv.kubernetes.io/bind-completed").remove(body).is_some();
            annotations.key("volume.kubernetes.io/selected-node").remove(body);
            let name = text(&body["spec"]["volumeName"]).to_owned();
            let volume =
                ObjectId { group_kind: GroupKind::new("", "PersistentVolume"), namespace: None, name };
            removed.extend((was_bound && !known.contains(&volume)).then_some("spec.volumeName"));
        }
        _ => {}
    }
    removed.into_iter().for_each(|field| drop(FieldPath::of(field).remove(body)));
}

/// No outcome may depend on the clock, and the controller takes a second for each further round of Pods.
pub(super) fn shorten_job(spec: &mut Value) {
    let Some(spec) = spec.as_object_mut() else { return };
    let parallelism = spec.get("parallelism").and_then(Value::as_u64).unwrap_or(1).max(1);
    if spec.get("completions").and_then(Value::as_u64) > Some(parallelism) {
        spec.insert("completions".to_owned(), parallelism.into());
    }
    // The last two may name completions that are now gone.
    for field in ["activeDeadlineSeconds", "ttlSecondsAfterFinished", "maxFailedIndexes", "successPolicy"] {
        spec.remove(field);
    }
}

/// The ordinary check has validated each resource. A default in a schema could set a status that Helm would wait on.
fn without_schemas(crd: &mut Value) {
    for version in crd.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten() {
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        *version = json!({"name": version["name"], "served": version["served"], "storage": version["storage"], "schema": schema, "subresources": {"status": {}}});
    }
}
