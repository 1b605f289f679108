//! Makes the scheduler and the controllers give their verdicts again, on the cluster as it is now.
//!
//! A verdict may be older than the deletion that freed room or quota. Informers take changes in order, so once a
//! barrier object that was stored last has been acted on, all earlier changes have been seen too.

use serde_json::{Value, json};

use super::blockers::{events, nudge};
use super::cluster::RehearsalCluster;
use super::objects::{current_revision, list, reference_to, resource};
use super::snapshot::OWN_NAMESPACE;
use crate::manifest::{items, text};
use crate::testenv::{ApiError, Client, Effect};

/// The verdicts that may be out of date.
#[derive(Default)]
pub(super) struct Rechecks<'s> {
    /// Pods that the scheduler has refused.
    pub unscheduled: Vec<&'s Value>,
    /// The namespaces in which a create is refused.
    pub namespaces: Vec<&'s Value>,
    pub claims: Vec<&'s Value>,
    /// A Pod may wait for an object that the kubelet or admission has yet to see.
    pub has_missing_object: bool,
}

impl Rechecks<'_> {
    pub fn is_empty(&self) -> bool {
        self.unscheduled.is_empty()
            && self.namespaces.is_empty()
            && self.claims.is_empty()
            && !self.has_missing_object
    }
}

/// Whatever is still blocked in the next snapshot in which nothing moves, and nothing has changed, is blocked for good.
pub(super) async fn retry(cluster: &RehearsalCluster, rechecks: &Rechecks<'_>) -> Result<(), ApiError> {
    let client = &cluster.servers.client.for_setup();
    if !rechecks.claims.is_empty() {
        claim_barrier(client).await?;
        for claim in &rechecks.claims {
            nudge(client, claim).await?;
        }
        claim_barrier(client).await?;
    }
    if !rechecks.namespaces.is_empty() || rechecks.has_missing_object {
        pod_barrier(client).await?;
        let quotas = list(client, &resource("v1", "ResourceQuota"), "").await?;
        for quota in
            quotas.iter().filter(|quota| rechecks.namespaces.contains(&&quota["metadata"]["namespace"]))
        {
            recount(client, quota).await?;
        }
    }
    if !rechecks.unscheduled.is_empty() {
        // No event makes every version of the scheduler try every Pod again, but a new scheduler starts from nothing.
        cluster
            .controllers
            .restart_scheduler(&cluster.servers, forget_verdicts(client, &rechecks.unscheduled))
            .await?;
    }
    Ok(())
}

async fn forget_verdicts(client: &Client, pods: &[&Value]) -> Result<(), ApiError> {
    for pod in pods {
        let others = items(&pod["status"]["conditions"])
            .iter()
            .filter(|condition| condition["type"] != "PodScheduled");
        let version = &pod["metadata"]["resourceVersion"];
        let mut patch = json!({"metadata": {"resourceVersion": version}, "status": {"conditions": Vec::from_iter(others)}});
        // A Pod that has changed since has been scheduled, or refused again.
        while client.patch_as_controller(&reference_to(pod), &patch).await?.code == http::StatusCode::CONFLICT
        {
            let now = client.read(&reference_to(pod)).await?.json();
            if !now["spec"]["nodeName"].is_null() || now["metadata"]["uid"] != pod["metadata"]["uid"] {
                break;
            }
            patch["metadata"]["resourceVersion"] = now["metadata"]["resourceVersion"].clone();
        }
    }
    Ok(())
}

/// The controllers share one informer of Pods. No scheduler takes this one.
pub(super) async fn pod_barrier(client: &Client) -> Result<(), ApiError> {
    let labels = json!({"barrier": current_revision(client).await?});
    let pod = json!({"schedulerName": "none", "containers": [{"name": "main", "image": "none"}]});
    let spec = json!({"replicas": 1, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let barrier = &reference_to(&store_barrier(client, "ReplicationController", spec).await?);
    let has_counted =
        || async { Ok((client.read(barrier).await?.json()["status"]["replicas"] == 1).then_some(())) };
    client.poll("the controllers to catch up with the Pods", has_counted).await
}

/// The controller syncs claims one at a time, and records its events in order. No volume fits this one.
async fn claim_barrier(client: &Client) -> Result<(), ApiError> {
    let selector = json!({"matchLabels": {"dryrun.invalid/barrier": "true"}});
    let spec = json!({"storageClassName": "", "selector": selector, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}});
    let barrier = &store_barrier(client, "PersistentVolumeClaim", spec).await?;
    let has_event = || async { Ok(events(client, barrier).await?.pop().map(drop)) };
    client.poll("the controllers to catch up with the claims", has_event).await?;
    client.delete(&reference_to(barrier)).await.map(drop)
}

async fn store_barrier(client: &Client, kind: &str, spec: Value) -> Result<Value, ApiError> {
    let object = json!({"metadata": {"generateName": "barrier-"}, "spec": spec});
    let response =
        client.post(&resource("v1", kind).object(OWN_NAMESPACE, None), &object, Effect::Store).await?;
    response.expect_success().map(|()| response.json())
}

/// The controller counts a quota's usage again when its limits change, so it gets a limit on a kind that does not exist.
async fn recount(client: &Client, quota: &Value) -> Result<(), ApiError> {
    const MARK: &str = "count/barriers.dryrun.invalid";
    let next = (text(&quota["spec"]["hard"][MARK]).parse::<u64>().unwrap_or(0) % 900 + 1).to_string();
    let reference = &reference_to(quota);
    client.patch_as_controller(reference, &json!({"spec": {"hard": {MARK: next}}})).await?;
    let is_counted = || async {
        let stored = client.read(reference).await?.json();
        Ok((stored["status"]["hard"] == stored["spec"]["hard"]).then_some(()))
    };
    client.poll("a ResourceQuota to be counted", is_counted).await
}
