//! The loop of a controller that runs in this process, in place of a part of a real cluster.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use http::StatusCode;
use serde_json::{Value, json};

use super::informer::{Changes, Informer, Key};
use crate::testenv::client::{ApiError, Client, Response};

/// A policy or a webhook may refuse a write now and take it later.
const RETRY_PERIOD: Duration = Duration::from_secs(1);

pub(super) trait StandIn: Send + Sync + Sized + 'static {
    /// Its name in errors.
    const NAME: &'static str;
    /// How many objects it works on at once.
    const WORKERS: usize = 8;

    /// The keys of the objects that need another look.
    fn changes(&self) -> Vec<Changes>;

    /// Brings one object a step nearer to what the real part would make of it.
    fn sync(&self, key: &Key) -> impl Future<Output = Result<(), ApiError>> + Send;
}

/// Ends only if a watch fails.
pub(super) async fn run<S: StandIn>(stand_in: S) -> Result<Infallible, ApiError> {
    let mut changes = futures::stream::select_all(stand_in.changes());
    let (stand_in, mut failed) = (&stand_in, BTreeSet::new());
    let mut retry = tokio::time::interval(RETRY_PERIOD);
    retry.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let due = tokio::select! {
            keys = changes.select_next_some() => keys?,
            _ = retry.tick(), if !failed.is_empty() => std::mem::take(&mut failed),
        };
        let sync = |key: Key| async move { stand_in.sync(&key).await.err().map(|_| key) }.boxed();
        let syncs: Vec<_> = due.into_iter().map(sync).collect();
        let mut outcomes = futures::stream::iter(syncs).buffer_unordered(S::WORKERS);
        while let Some(outcome) = outcomes.next().await {
            failed.extend(outcome);
        }
    }
}

/// Patches `object` unless it has changed since it was read. The informer then brings the newer one.
pub(super) async fn patch(
    client: &Client,
    informer: &Informer,
    object: &Value,
    mut patch: Value,
) -> Result<(), ApiError> {
    patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
    unless_outdated(&client.patch_as_controller(&informer.reference(&Key::of(object)), &patch).await?)
}

/// Deletes `object` with no grace period, unless another has taken its name.
pub(super) async fn delete(client: &Client, informer: &Informer, object: &Value) -> Result<(), ApiError> {
    let Some(path) = informer.reference(&Key::of(object)).path() else { return Ok(()) };
    let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": object["metadata"]["uid"]}});
    unless_outdated(&client.delete_with(&path, &options).await?)
}

/// It is no failure that an object has changed, has gone or was already created.
pub(super) fn unless_outdated(response: &Response) -> Result<(), ApiError> {
    match response.code {
        StatusCode::NOT_FOUND | StatusCode::CONFLICT => Ok(()),
        _ => response.expect_success(),
    }
}

pub(super) fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

pub(super) fn now() -> String {
    k8s_openapi::jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
