//! Stores each workload in a Namespace of its own, and reads back what the controllers make of it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::differences::{comparable, differences, varying_parts};
use crate::execute::resources;
use crate::manifest::{FieldPath, Object, items, text};
use crate::model::{DerivedObject, Nodes, Resource, User, Workload};
use crate::testenv::components::test_tools;
use crate::testenv::{Client, Effect};

const CONTROLLERS: &[&str] = &[
    "cronjob-controller",
    "daemonset-controller",
    "deployment-controller",
    "ephemeral-volume-controller",
    "job-controller",
    "replicaset-controller",
    "replicationcontroller-controller",
    "statefulset-controller",
];

#[derive(Default)]
pub(super) struct Outcome {
    /// How many objects of each kind were compared.
    compared: BTreeMap<String, usize>,
    pub disagreements: Vec<String>,
}

impl Outcome {
    pub fn counts(&self) -> String {
        Vec::from_iter(self.compared.iter().map(|(kind, count)| format!("{count} {kind}"))).join(", ")
    }
}

/// Each workload comes with the name of its file.
pub(super) async fn compare(workloads: &[(String, Object)]) -> Outcome {
    let servers = test_tools::start_servers().await;
    let client = &servers.client;
    let daemon_sets = workloads.iter().map(|(_, object)| object).filter(|object| object.kind == "DaemonSet");
    test_tools::register_nodes(&servers, &Nodes::made_for(daemon_sets).unwrap()).await;

    let namespace = |index: usize| format!("workload-{index}");
    for (index, (_, object)) in workloads.iter().enumerate() {
        create_prerequisites(client, &namespace(index), object).await;
    }
    let mut derived = Vec::new();
    for (index, (_, object)) in workloads.iter().enumerate() {
        derived.push(store_and_derive(client, &namespace(index), object).await);
    }

    let _manager = test_tools::start_controller_manager(&servers, CONTROLLERS);
    let mut outcome = Outcome::default();
    for (index, ((file, object), ours)) in workloads.iter().zip(derived).enumerate() {
        let label = format!("{file}: {} {}", object.kind, object.name.as_deref().unwrap_or_default());
        let theirs = made_by_controllers(client, &namespace(index), &label, &ours).await;
        let our_parts = varying_parts(ours.iter().map(|derived| &derived.object));
        let their_parts = varying_parts(&theirs);
        for DerivedObject { object, creator, .. } in &ours {
            let (kind, ours) = (text(&object["kind"]), comparable(object, &our_parts));
            *outcome.compared.entry(kind.to_owned()).or_default() += 1;
            let candidates = theirs.iter().filter(|other| other["kind"] == kind);
            let found = candidates.map(|other| differences(&ours, &comparable(other, &their_parts)));
            let mut nearest = found.min_by_key(Vec::len).unwrap();
            // Each controller creates its own ServiceAccount when it starts.
            let user = User::new(*creator);
            let (namespace, name) = user.as_service_account().unwrap();
            if !client
                .read(&resources::service_accounts().object(namespace, Some(name)))
                .await
                .unwrap()
                .is_success()
            {
                nearest.push(format!("no controller is {creator}"));
            }
            if !nearest.is_empty() {
                outcome.disagreements.push(format!("{label}: its {kind}\n  {}", nearest.join("\n  ")));
            }
        }
    }
    outcome
}

/// Admission refuses a Pod without these.
async fn create_prerequisites(client: &Client, namespace: &str, object: &Object) {
    let (workload, value) = (Workload::of(&object.group_kind()).unwrap(), object.value());
    let pod = &workload.template().get(&value).unwrap()["spec"];
    let class = |api_version, kind, plural| Resource::cluster_wide(api_version, kind, plural);
    for (resource, name, mut body) in [
        (resources::namespaces(), namespace, json!({})),
        (resources::service_accounts(), "default", json!({})),
        (resources::service_accounts(), text(&pod["serviceAccountName"]), json!({})),
        (resources::service_accounts(), text(&pod["serviceAccount"]), json!({})),
        (
            class("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"),
            text(&pod["priorityClassName"]),
            json!({"value": 7}),
        ),
        (
            class("node.k8s.io/v1", "RuntimeClass", "runtimeclasses"),
            text(&pod["runtimeClassName"]),
            json!({"handler": "runc"}),
        ),
    ] {
        // The server refuses an empty name, and one that it has.
        body["metadata"] = json!({"name": name});
        client.post(&resource.object(namespace, None), &body, Effect::Store).await.unwrap();
    }
}

/// Returns the derived objects as the server admits them.
async fn store_and_derive(client: &Client, namespace: &str, object: &Object) -> Vec<DerivedObject> {
    let (workload, mut value) = (Workload::of(&object.group_kind()).unwrap(), object.value());
    value["metadata"]["namespace"] = namespace.into();
    if workload.replicas(&value) == 0 {
        ["spec.replicas", "spec.suspend"]
            .iter()
            .for_each(|field| drop(FieldPath::of(field).remove(&mut value)));
    }
    if workload == Workload::CronJob {
        value["spec"]["schedule"] = "* * * * *".into();
        value["spec"]["startingDeadlineSeconds"].take();
    }
    let stored = create(client, &value, Effect::Store).await;
    if workload == Workload::CronJob {
        // It has missed a run, so it does not wait for the next minute.
        let missed = k8s_openapi::jiff::Timestamp::now() - Duration::from_secs(120);
        let reference = resource_of(&stored).object(namespace, stored["metadata"]["name"].as_str());
        let status = json!({"status": {"lastScheduleTime": missed.to_string()}});
        client.patch_as_controller(&reference, &status).await.unwrap();
    }
    let mut all = workload.pvcs(&stored);
    all.push(workload.pod(&stored));
    all.extend(workload.intermediate_owner(&stored).map(|(owner, _)| owner));
    for derived in &mut all {
        derived.object = create(client, &derived.object, Effect::DryRun).await;
    }
    all
}

async fn create(client: &Client, object: &Value, effect: Effect) -> Value {
    let reference = resource_of(object).object(text(&object["metadata"]["namespace"]), None);
    let response = client.post(&reference, object, effect).await.unwrap();
    response.expect_success().unwrap_or_else(|error| panic!("{error}: {object}"));
    response.object()
}

/// Waits until there are as many objects of each kind as we have derived.
async fn made_by_controllers(
    client: &Client,
    namespace: &str,
    label: &str,
    ours: &[DerivedObject],
) -> Vec<Value> {
    let mut made = Vec::new();
    for of_kind in ours.chunk_by(|one, other| one.object["kind"] == other.object["kind"]) {
        let path = resource_of(&of_kind[0].object).object(namespace, None).collection_path();
        let enough = || async {
            let list = client.get(&path).await?.json();
            Ok(Some(items(&list["items"]).to_vec()).filter(|found| found.len() >= of_kind.len()))
        };
        for mut object in client.poll(label, enough).await.unwrap() {
            for field in ["apiVersion", "kind"] {
                object[field] = of_kind[0].object[field].clone();
            }
            made.push(object);
        }
    }
    made
}

fn resource_of(object: &Value) -> Arc<Resource> {
    let kind = text(&object["kind"]);
    Resource::namespaced(text(&object["apiVersion"]), kind, &format!("{}s", kind.to_lowercase()))
}
