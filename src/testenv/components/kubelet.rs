//! A stand-in for the kubelet. It runs no container: it writes the status of Pods, and finishes their deletion.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, DeleteParams, Preconditions, WatchEvent, WatchParams};
use serde_json::{Value, json};

use super::component::{Component, Launch, ServerAccess};
use crate::manifest::{items, text};
use crate::model::{ObjectRef, Resource};
use crate::testenv::client::{ApiError, Client};

/// How often the Pods that wait for another object are looked at again.
const RETRY_PERIOD: Duration = Duration::from_millis(300);

/// It acts on every Pod, scheduled or not, so it needs neither a Node nor a scheduler.
pub(crate) struct KubeletStandIn;

impl Component for KubeletStandIn {
    fn name(&self) -> &'static str {
        "the stand-in for the kubelet"
    }

    fn launch(&self, access: &ServerAccess) -> Launch {
        Launch::Task(run(access.client.clone(), access.kube.clone()).boxed())
    }

    /// Its watch begins with the Pods that exist, so it misses none.
    fn ready<'a>(&'a self, _: &'a Client) -> BoxFuture<'a, Result<(), ApiError>> {
        std::future::ready(Ok(())).boxed()
    }
}

async fn run(client: Client, kube: kube::Client) -> Result<Infallible, ApiError> {
    let (pods, parameters) = (Api::<Pod>::all(kube.clone()), WatchParams::default());
    let mut retry = tokio::time::interval(RETRY_PERIOD);
    retry.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let mut pending = HashMap::new();
        let mut events = pods.watch(&parameters, "0").await.map_err(transport_error)?.boxed();
        loop {
            let due: Vec<Pod> = tokio::select! {
                _ = retry.tick() => pending.drain().map(|(_, pod)| pod).collect(),
                event = events.next() => match event.transpose().map_err(transport_error)? {
                    Some(WatchEvent::Added(pod) | WatchEvent::Modified(pod)) => {
                        pending.remove(&pod.metadata.uid);
                        vec![pod]
                    }
                    Some(WatchEvent::Deleted(pod)) => {
                        pending.remove(&pod.metadata.uid);
                        continue;
                    }
                    Some(WatchEvent::Bookmark(_)) => continue,
                    // The server ends every watch after some minutes.
                    Some(WatchEvent::Error(_)) | None => break,
                },
            };
            for pod in due {
                if pod.metadata.deletion_timestamp.is_some() {
                    finish_deletion(&kube, &pod).await?;
                } else if !start(&client, &json!(pod)).await? {
                    pending.insert(pod.metadata.uid.clone(), pod);
                }
            }
        }
    }
}

/// Returns false if the Pod has to wait for another object.
async fn start(client: &Client, pod: &Value) -> Result<bool, ApiError> {
    if pod["status"]["phase"] != "Pending" {
        return Ok(true);
    }
    let metadata = &pod["metadata"];
    let namespace = text(&metadata["namespace"]);
    if missing_dependency(client, namespace, &pod["spec"]).await?.is_some() {
        return Ok(false);
    }
    let ends = pod["spec"]["restartPolicy"] == "Never"
        || items(&metadata["ownerReferences"]).iter().any(|owner| owner["kind"] == "Job");
    let (phase, ready) = if ends { ("Succeeded", "False") } else { ("Running", "True") };
    let now = k8s_openapi::jiff::Timestamp::now().to_string();
    let conditions = ["ContainersReady", "Ready"]
        .map(|name| json!({"type": name, "status": ready, "lastTransitionTime": now}));
    // With the uid, the server refuses the patch if another Pod has taken the name. That Pod gets its own event.
    let patch = json!({"metadata": {"uid": metadata["uid"]}, "status": {"phase": phase, "startTime": now, "conditions": conditions}});
    let reference = Resource::namespaced("v1", "Pod", "pods").object(namespace, metadata["name"].as_str());
    client.patch_as_controller(&reference, &patch).await?;
    Ok(true)
}

async fn finish_deletion(kube: &kube::Client, pod: &Pod) -> Result<(), ApiError> {
    let metadata = &pod.metadata;
    let (Some(namespace), Some(name), Some(1..)) =
        (&metadata.namespace, &metadata.name, metadata.deletion_grace_period_seconds)
    else {
        return Ok(());
    };
    let same_pod = Preconditions { uid: metadata.uid.clone(), resource_version: None };
    let parameters = DeleteParams::default().grace_period(0).preconditions(same_pod);
    match Api::<Pod>::namespaced(kube.clone(), namespace).delete(name, &parameters).await {
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
        outcome => outcome.map(drop).map_err(transport_error),
    }
}

/// A Secret, ConfigMap or PersistentVolumeClaim that does not exist, and without which a Pod of this `spec` cannot start.
pub(crate) async fn missing_dependency(
    client: &Client,
    namespace: &str,
    spec: &Value,
) -> Result<Option<ObjectRef>, ApiError> {
    for (kind, name) in dependencies(spec) {
        let resource = Resource::namespaced("v1", kind, &format!("{}s", kind.to_lowercase()));
        let reference = resource.object(namespace, Some(name));
        // Admission mounts this ConfigMap into every Pod, and every cluster has it.
        if (kind, name) != ("ConfigMap", "kube-root-ca.crt") && !client.read(&reference).await?.is_success() {
            return Ok(Some(reference));
        }
    }
    Ok(None)
}

/// Kinds and names. This shares no code with the `missing-reference` rule, which is tested against it.
fn dependencies(spec: &Value) -> Vec<(&'static str, &str)> {
    let mut references = Vec::new();
    for volume in items(&spec["volumes"]) {
        references.push(("Secret", &volume["secret"], "secretName"));
        references.push(("ConfigMap", &volume["configMap"], "name"));
        references.push(("PersistentVolumeClaim", &volume["persistentVolumeClaim"], "claimName"));
        for source in items(&volume["projected"]["sources"]) {
            references.push(("Secret", &source["secret"], "name"));
            references.push(("ConfigMap", &source["configMap"], "name"));
        }
    }
    for container in items(&spec["initContainers"]).iter().chain(items(&spec["containers"])) {
        for source in items(&container["envFrom"]) {
            references.push(("Secret", &source["secretRef"], "name"));
            references.push(("ConfigMap", &source["configMapRef"], "name"));
        }
        for variable in items(&container["env"]) {
            references.push(("Secret", &variable["valueFrom"]["secretKeyRef"], "name"));
            references.push(("ConfigMap", &variable["valueFrom"]["configMapKeyRef"], "name"));
        }
    }
    let required = references.into_iter().filter(|(_, reference, _)| reference["optional"] != true);
    required.filter_map(|(kind, reference, field)| Some((kind, reference[field].as_str()?))).collect()
}

fn transport_error(error: kube::Error) -> ApiError {
    ApiError::Transport(error.to_string())
}
