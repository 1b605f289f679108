//! A small operator on a real control plane: `cargo run --example controller`.
//!
//! It gives each Branch of a library a notice and a catalogue, in the Namespace that the Branch names. The first
//! Branch comes before its Namespace, so its reconcile fails, and is retried with back-off until that appears.
//! When the Branch is deleted, the real garbage collector removes its children.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use dryrun::kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, WatchEvent};
use dryrun::kube::{self, Api, Client, Resource};
use dryrun::{ControlPlane, ControlPlaneOptions};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Pod};
use serde_json::{Value, json};
use tokio::sync::mpsc;

const FIRST_DELAY: Duration = Duration::from_millis(50);
const MAX_DELAY: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(60);

/// How a reconcile ended.
enum Outcome {
    Succeeded,
    Failed { cause: String, next_try_in: Duration },
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut options = ControlPlaneOptions::default();
    options.controllers = true;
    options.with.push(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/operator").into());
    // The library itself reads none of the command line's variables.
    options.server.binaries.cache_dir = std::env::var_os("DRYRUN_CACHE_DIR").map(Into::into);
    options.server.binaries.offline = std::env::var("DRYRUN_OFFLINE").is_ok_and(|value| value == "true");
    let control_plane = ControlPlane::start(options).await?;

    let events = tokio::select! {
        error = control_plane.failure() => bail!(error),
        events = demonstrate(control_plane.client()) => events?,
    };
    events.iter().for_each(|event| println!("{event}"));
    Ok(())
}

/// Runs the operator while a user acts, and tells what happened.
pub async fn demonstrate(client: Client) -> Result<Vec<String>> {
    let (outcomes, observed) = mpsc::unbounded_channel();
    tokio::select! {
        ended = control(&client, outcomes) => ended.and_then(|()| bail!("the watch ended")),
        events = tokio::time::timeout(PATIENCE, act(&client, observed)) => events?,
    }
}

/// Reconciles each Branch that changes. A real operator would use kube's `Controller` for this loop.
async fn control(client: &Client, outcomes: mpsc::UnboundedSender<Outcome>) -> Result<()> {
    let changes = branches(client).watch(&Default::default(), "0").await?.boxed();
    let handle = async |change| {
        if let WatchEvent::Added(branch) | WatchEvent::Modified(branch) = change {
            let mut delay = FIRST_DELAY;
            while let Err(error) = reconcile(client, &branch).await {
                let cause = match error {
                    kube::Error::Api(status) => status.message,
                    other => other.to_string(),
                };
                let _ = outcomes.send(Outcome::Failed { cause, next_try_in: delay });
                tokio::time::sleep(delay).await;
                delay = (delay * 2).min(MAX_DELAY);
            }
            let _ = outcomes.send(Outcome::Succeeded);
        }
        Ok(())
    };
    Ok(changes.try_for_each_concurrent(None, handle).await?)
}

async fn reconcile(client: &Client, branch: &DynamicObject) -> kube::Result<()> {
    let spec = &branch.data["spec"];
    let namespace = spec["namespace"].as_str().unwrap_or_default();
    let owned =
        |name: &str| json!({"name": name, "ownerReferences": [branch.controller_owner_ref(&branch_kind())]});
    // The server has filled in the CRD's default for seats.
    let notice = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": owned("notice"),
        "data": {"text": format!("{} seats", spec["seats"])}});
    apply(&Api::<ConfigMap>::namespaced(client.clone(), namespace), notice).await?;

    let labels = json!({"app": "catalogue"});
    let container =
        json!({"name": "main", "image": "catalogue:1", "envFrom": [{"configMapRef": {"name": "notice"}}]});
    let catalogue = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": owned("catalogue"),
        "spec": {"replicas": 2, "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}}}});
    apply(&Api::<Deployment>::namespaced(client.clone(), namespace), catalogue).await
}

async fn act(client: &Client, mut outcomes: mpsc::UnboundedReceiver<Outcome>) -> Result<Vec<String>> {
    let mut events = Vec::new();
    let branch = json!({"apiVersion": "library.example.com/v1", "kind": "Branch",
        "metadata": {"name": "east"}, "spec": {"namespace": "east"}});
    apply(&branches(client), branch).await?;
    for _ in 0..3 {
        let Some(Outcome::Failed { cause, next_try_in }) = outcomes.recv().await else {
            bail!("the reconcile should fail while its Namespace is missing")
        };
        events.push(format!("reconcile failed: {cause}; next try in {next_try_in:?}"));
    }

    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "east"}});
    apply(&Api::<Namespace>::all(client.clone()), namespace).await?;
    while let Some(Outcome::Failed { .. }) = outcomes.recv().await {}
    let config_maps = Api::<ConfigMap>::namespaced(client.clone(), "east");
    let deployments = Api::<Deployment>::namespaced(client.clone(), "east");
    let notice = config_maps.get("notice").await?.data.unwrap_or_default();
    let notice = notice.get("text").context("the notice has no text")?;
    while deployments.get("catalogue").await?.status.and_then(|status| status.ready_replicas) != Some(2) {
        tokio::time::sleep(FIRST_DELAY).await;
    }
    events.push(format!("reconcile succeeded: {notice}, and 2 catalogue Pods are ready"));

    branches(client).delete("east", &Default::default()).await?;
    let pods = Api::<Pod>::namespaced(client.clone(), "east");
    while config_maps.get_opt("notice").await?.is_some()
        || deployments.get_opt("catalogue").await?.is_some()
        || !pods.list(&Default::default()).await?.items.is_empty()
    {
        tokio::time::sleep(FIRST_DELAY).await;
    }
    events.push("the branch is deleted, and its notice, Deployment and Pods are collected".into());
    Ok(events)
}

async fn apply<K>(api: &Api<K>, object: Value) -> kube::Result<()>
where
    K: Clone + std::fmt::Debug + serde::de::DeserializeOwned,
{
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    api.patch(name, &PatchParams::apply("example"), &Patch::Apply(&object)).await.map(drop)
}

fn branch_kind() -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk("library.example.com", "v1", "Branch"),
        "branches",
    )
}

fn branches(client: &Client) -> Api<DynamicObject> {
    Api::all_with(client.clone(), &branch_kind())
}
