//! Stores what the cluster holds before the release.

use std::collections::HashMap;

use serde_json::Value;

use super::{claims, crds, define, write};
use crate::check::cluster;
use crate::check::cluster::{Held, Installation};
use crate::check::judge::Scope;
use crate::check::plan::{Prior, Subject, Wave};
use crate::model::{ApplyMethod, KindClass};
use crate::testenv::{ApiError, Effect, Response};

pub(super) async fn store(scope: Scope<'_>, wave: Wave) -> Result<(), ApiError> {
    let priors = &scope.plan.priors;
    let indices: Vec<_> = (0..priors.len()).filter(|&index| priors[index].wave == Some(wave)).collect();
    if indices.is_empty() {
        return Ok(());
    }
    let successors = successors(scope);
    let store = |index| store_one(scope, index, successors.get(&index).copied());
    // Of two that want the same port or name, the same one must lose on every run.
    let may_clash = |index: &usize| {
        let subject = &priors[*index].subject;
        !subject.allocations.is_empty() || scope.plan.scene.may_clash(subject)
    };
    let (one_by_one, together): (Vec<_>, _) = indices.into_iter().partition(may_clash);
    for index in one_by_one {
        store(index).await?;
    }
    scope.cluster.each(together, store).await.map(drop)
}

/// A diff needs the server's version even of a prior object that is not stored.
pub(super) async fn preview_unstored(scope: Scope<'_>) -> Result<(), ApiError> {
    let priors = &scope.plan.priors;
    let unstored =
        successors(scope).into_keys().filter(|&index| scope.check.diff && priors[index].wave.is_none());
    let preview = |index: usize| async move {
        let before = as_written(scope, &priors[index].subject).await?;
        scope.cluster.record_held(index, Held { before, ..Held::default() });
        Ok(())
    };
    scope.cluster.each(unstored.collect(), preview).await.map(drop)
}

fn successors(scope: Scope<'_>) -> HashMap<usize, &Subject> {
    scope.plan.tasks().filter_map(|(_, task)| Some((task.prior?, &task.subject))).collect()
}

async fn as_written(scope: Scope<'_>, subject: &Subject) -> Result<Option<std::sync::Arc<str>>, ApiError> {
    let body = subject.held_body(&scope.plan.scene);
    let response = scope
        .cluster
        .client
        .for_setup()
        .create(ApplyMethod::ServerSide, &subject.address, &body, Effect::DryRun)
        .await?;
    Ok(response.is_success().then(|| response.object().to_string().into()))
}

async fn store_one(scope: Scope<'_>, index: usize, successor: Option<&Subject>) -> Result<(), ApiError> {
    let Prior { subject, source, .. } = &scope.plan.priors[index];
    let wants_diff = scope.check.diff && successor.is_some();
    let mut held = Held::default();
    let mut body = subject.held_body(&scope.plan.scene);
    if define::is_altered(subject) {
        if wants_diff {
            held.before = as_written(scope, subject).await?;
        }
        define::alter(scope, subject, &mut body);
    }

    let stored = match crds::install_pruned(scope, subject, &body).await? {
        Some(stored) => stored,
        None => store_whole(scope, subject, &body, successor).await?,
    };
    if let (Some(crd), Err(why)) = (&subject.crd, &stored) {
        scope.cluster.record_installation(crd.group_kind.clone(), Installation::Failed(why.clone()));
    }
    match (&stored, subject.address.id()) {
        (Err(why), Some(id)) => {
            held.failure =
                Some(source.not_stored(
                    &id,
                    if subject.object.holds_secrets { "the server refused it" } else { why },
                ));
            if subject.class == KindClass::Namespace {
                scope.cluster.try_set_up(&cluster::namespaces(), "", &id.name, serde_json::json!({})).await?;
            }
        }
        _ => held.stored = true,
    }
    if let (Some(successor), Ok(response)) = (successor, stored) {
        if subject.class == KindClass::Claim {
            held.assumed_class = claims::bind(scope, &subject.address, &response.json(), successor).await?;
        }
        if wants_diff && held.before.is_none() {
            // Read at the new version where it is served, so that the move itself shows no change.
            let mut stored = scope.cluster.client.read(&successor.address).await?;
            if !stored.is_success() {
                stored = response;
            }
            held.before = Some(stored.object().to_string().into());
        }
    }
    scope.cluster.record_held(index, held);
    Ok(())
}

/// The inner error says why the server will not hold it.
async fn store_whole(
    scope: Scope<'_>,
    subject: &Subject,
    body: &Value,
    successor: Option<&Subject>,
) -> Result<Result<Response, String>, ApiError> {
    let response = create(scope, subject, body, successor).await?;
    let failure = match (response.refusal(), &subject.crd) {
        (Some(refusal), _) => Some(refusal.message),
        (None, Some(crd)) => crds::await_served(scope, subject, crd, None).await?,
        (None, None) => None,
    };
    Ok(failure.map_or(Ok(response), Err))
}

/// An update is only true over an object that the same tool stored.
async fn create(
    scope: Scope<'_>,
    subject: &Subject,
    body: &Value,
    successor: Option<&Subject>,
) -> Result<Response, ApiError> {
    let client = scope.cluster.client.for_setup();
    let address = &subject.address;
    let method = if successor.is_some() { subject.apply.method } else { ApplyMethod::ServerSide };
    if method.posts(address) {
        scope.cluster.prepare_for_post(&address.resource.group_kind()).await?;
    }
    let response =
        write::sparing_allocations(scope, subject, || client.create(method, address, body, Effect::Store))
            .await?;
    if response.is_success() {
        return Ok(response);
    }
    // The cluster evidently has it, so some tool stored it: try the other kind.
    match (method, successor) {
        (ApplyMethod::ServerSide, Some(_)) => Ok(response),
        (ApplyMethod::ServerSide, None) => {
            scope.cluster.prepare_for_post(&address.resource.group_kind()).await?;
            let posted = client.create(ApplyMethod::Helm3, address, body, Effect::Store).await?;
            Ok(if posted.is_success() { posted } else { response })
        }
        _ => client.create(ApplyMethod::ServerSide, address, body, Effect::Store).await,
    }
}
