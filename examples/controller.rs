//! A small controller on a real API server: `cargo run --example controller`.
//!
//! It gives each ReadingRoom a notice, made from the ConfigMap `house-rules`. The first room comes
//! before the rules do, so its reconcile fails, and is retried until they appear.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use dryrun::kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, WatchEvent};
use dryrun::kube::{Api, Client, ResourceExt};
use dryrun::{ControlPlane, ControlPlaneOptions};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;
use tokio::sync::mpsc;

const RETRY_DELAY: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(60);

#[tokio::main]
async fn main() -> Result<()> {
    let mut options = ControlPlaneOptions::default();
    options.with.push(concat!(env!("CARGO_MANIFEST_DIR"), "/crds").into());
    // The library itself reads none of the command line's variables.
    options.server.binaries.cache_dir = std::env::var_os("DRYRUN_CACHE_DIR").map(Into::into);
    options.server.binaries.offline = std::env::var("DRYRUN_OFFLINE").is_ok_and(|value| value == "true");
    let control_plane = ControlPlane::start(options).await?;

    for event in demonstrate(control_plane.client()).await? {
        println!("{event}");
    }
    Ok(())
}

/// Runs the controller while a user acts, and tells what happened.
pub async fn demonstrate(client: Client) -> Result<Vec<String>> {
    let (outcomes, observed) = mpsc::unbounded_channel();
    tokio::select! {
        ended = control(&client, outcomes) => ended.and_then(|()| bail!("the watch ended")),
        events = tokio::time::timeout(PATIENCE, act(&client, observed)) => events?,
    }
}

/// Reconciles each room that changes. A real operator would use kube's `Controller` for this loop.
async fn control(client: &Client, outcomes: mpsc::UnboundedSender<Result<()>>) -> Result<()> {
    let changes = rooms(client).watch(&Default::default(), "0").await?.boxed();
    let handle = async |change| {
        if let WatchEvent::Added(room) | WatchEvent::Modified(room) = change {
            while let Err(error) = reconcile(client, &room).await {
                let _ = outcomes.send(Err(error));
                tokio::time::sleep(RETRY_DELAY).await;
            }
            let _ = outcomes.send(Ok(()));
        }
        Ok(())
    };
    Ok(changes.try_for_each_concurrent(None, handle).await?)
}

async fn reconcile(client: &Client, room: &DynamicObject) -> Result<()> {
    let rules = config_maps(client).get_opt("house-rules").await?.context("there are no house-rules")?;
    let rules = rules.data.unwrap_or_default().remove("text").context("the house-rules have no text")?;
    // The server has filled in the CRD's default for seats.
    let notice = format!("{} seats. {rules}", room.data["spec"]["seats"]);
    write_text(client, &format!("{}-notice", room.name_any()), &notice).await
}

async fn act(client: &Client, mut outcomes: mpsc::UnboundedReceiver<Result<()>>) -> Result<Vec<String>> {
    let room = json!({"apiVersion": "library.example.com/v1", "kind": "ReadingRoom",
        "metadata": {"name": "east"}, "spec": {"opens": 9, "closes": 17}});
    rooms(client).patch("east", &PatchParams::apply("example"), &Patch::Apply(room)).await?;
    let Some(Err(error)) = outcomes.recv().await else { bail!("the first reconcile should have failed") };

    write_text(client, "house-rules", "No food.").await?;
    while let Some(Err(_)) = outcomes.recv().await {}

    let notice = config_maps(client).get("east-notice").await?.data.unwrap_or_default();
    let notice = notice.get("text").context("the notice has no text")?;
    Ok(vec![format!("reconcile failed: {error}"), format!("reconcile succeeded: {notice}")])
}

async fn write_text(client: &Client, name: &str, text: &str) -> Result<()> {
    let map =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": text}});
    config_maps(client).patch(name, &PatchParams::apply("example"), &Patch::Apply(map)).await?;
    Ok(())
}

fn rooms(client: &Client) -> Api<DynamicObject> {
    let kind = GroupVersionKind::gvk("library.example.com", "v1", "ReadingRoom");
    Api::default_namespaced_with(client.clone(), &ApiResource::from_gvk(&kind))
}

fn config_maps(client: &Client) -> Api<ConfigMap> {
    Api::default_namespaced(client.clone())
}
