//! Compares the Pods and PersistentVolumeClaims that we derive with those that kube-controller-manager creates.

use std::time::Duration;

use serde_json::{Value, json};

use super::resources;
use crate::manifest::{FieldPath, GroupKind, items};
use crate::model::{ApplyMethod, Resource, Workload};
use crate::testenv::Effect;
use crate::testenv::components::test_tools;

const CONTROLLERS: &[&str] =
    &["deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job", "cronjob"];

fn workloads() -> Vec<(&'static str, &'static str, &'static str, Value)> {
    let template = |app: &str, more: Value| {
        let mut spec = json!({"automountServiceAccountToken": false, "containers": [{"name": "main", "image": "shop"}], "volumes": [{"name": "data", "emptyDir": {}}, {"name": "other", "emptyDir": {}}]});
        spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        json!({"metadata": {"labels": {"app": app}, "annotations": {"a": "b"}}, "spec": spec})
    };
    let selecting =
        |app: &str, more| json!({"selector": {"matchLabels": {"app": app}}, "template": template(app, more)});
    let job = |app: &str| json!({"template": template(app, json!({"restartPolicy": "Never"}))});
    let (mut set, mut indexed) = (selecting("set", json!({})), job("indexed"));
    (set["serviceName"], set["ordinals"]) = (json!("peers"), json!({"start": 3}));
    set["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}]);
    (indexed["completionMode"], indexed["completions"]) = (json!("Indexed"), json!(1));
    vec![
        ("apps/v1", "Deployment", "web", selecting("web", json!({}))),
        ("apps/v1", "ReplicaSet", "copies", selecting("copies", json!({}))),
        ("v1", "ReplicationController", "old", json!({"template": template("old", json!({}))})),
        ("apps/v1", "StatefulSet", "set", set),
        ("apps/v1", "DaemonSet", "daemon", selecting("daemon", json!({"hostNetwork": true}))),
        ("batch/v1", "Job", "once", job("once")),
        ("batch/v1", "Job", "indexed", indexed),
        (
            "batch/v1",
            "CronJob",
            "often",
            json!({"schedule": "* * * * *", "jobTemplate": {"spec": job("often")}}),
        ),
    ]
}

/// Without what differs between any two Pods, and with hashes and minutes blanked.
fn comparable(mut object: Value) -> Value {
    for field in ["status", "metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp"] {
        FieldPath::of(field).remove(&mut object);
    }
    let metadata = &mut object["metadata"];
    if metadata["generateName"].is_string() && metadata["name"] != "set-3" {
        metadata["name"].take();
    }
    let mut text = object.to_string();
    let labels = &object["metadata"]["labels"];
    let minute = labels["job-name"].as_str().and_then(|name| name.strip_prefix("often-"));
    let hash = labels["pod-template-hash"]
        .as_str()
        .or(labels["controller-revision-hash"].as_str())
        .and_then(|hash| hash.rsplit('-').next());
    for varying in
        [object["metadata"]["ownerReferences"][0]["uid"].as_str(), minute, hash].into_iter().flatten()
    {
        text = text.replace(varying, "");
    }
    let mut object: Value = serde_json::from_str(&text).unwrap();
    FieldPath::of("metadata.managedFields").remove(&mut object);
    (object["apiVersion"], object["kind"]) = (Value::Null, Value::Null);
    object
}

#[tokio::test]
async fn derived_pods_equal_the_controllers_own() {
    let servers = test_tools::start_servers().await;
    let client = &servers.client;

    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}});
    let reference = Resource::cluster_wide("v1", "Node", "nodes").object("", Some("node"));
    client.post(&reference, &node, Effect::Store).await.unwrap().expect_success().unwrap();
    client.patch_as_controller(&reference, &json!({"spec": {"taints": null}})).await.unwrap();

    // Admission refuses a Pod without it, and no controller runs yet.
    let default = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}});
    let reference = resources::service_accounts().object("default", None);
    client.post(&reference, &default, Effect::Store).await.unwrap().expect_success().unwrap();

    let mut derived = Vec::new();
    for (api_version, kind, name, spec) in workloads() {
        let reference = Resource::namespaced(api_version, kind, &format!("{}s", kind.to_lowercase()))
            .object("default", Some(name));
        let object =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        let stored =
            client.create(ApplyMethod::ServerSide, &reference, &object, Effect::Store).await.unwrap();
        let workload = Workload::of(&GroupKind::of(api_version, kind)).unwrap();
        if workload == Workload::CronJob {
            // It has missed a run, so it does not wait for the next minute.
            let missed = k8s_openapi::jiff::Timestamp::now() - Duration::from_secs(120);
            client
                .patch_as_controller(&reference, &json!({"status": {"lastScheduleTime": missed.to_string()}}))
                .await
                .unwrap();
        }
        let stored = stored.object();
        let pvcs = workload.pvcs(&stored).into_iter().map(|pvc| (resources::pvcs(), pvc));
        for (resource, made) in [(resources::pods(), workload.pod(&stored))].into_iter().chain(pvcs) {
            let response =
                client.post(&resource.object("default", None), &made.object, Effect::DryRun).await.unwrap();
            response.expect_success().unwrap();
            derived.push((format!("{}?labelSelector=app%3D{name}", resource.path()), response.object()));
        }
    }
    assert_eq!(derived.len(), 9);

    let _manager = test_tools::start_controller_manager(&servers, CONTROLLERS);
    for (list, ours) in derived {
        let first = || async { Ok(items(&client.get(&list).await?.json()["items"]).first().cloned()) };
        let theirs = servers.supervise(client.poll(&list, first)).await.unwrap();
        let (ours, theirs) = (comparable(ours), comparable(theirs));
        assert!(ours == theirs, "ours   {ours}\ntheirs {theirs}");
    }
}
