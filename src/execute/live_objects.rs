//! Stores the objects that the cluster holds before the apply.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::cluster::{CrdInstall, SeedResult};
use super::context::Context;
use super::validate::{Requester, choose_stand_ins};
use super::{constraint_crds, crds, pvcs, resources, stored_form, write};
use crate::model::{ApplyEffect, ApplyMethod, KindClass, WebhookClient};
use crate::plan::{LiveObject, ResolvedObject, Stage};
use crate::testenv::{ApiError, Effect, Response};

pub(super) async fn store_stage(context: Context<'_>, stage: Stage) -> Result<(), ApiError> {
    let live = &context.plan.live;
    let indices: Vec<_> = (0..live.len())
        .filter(|&index| live[index].storing.is_some_and(|storing| storing.stage == stage))
        .collect();
    if indices.is_empty() {
        return Ok(());
    }
    let successors = successors(context);
    let store = |index| store(context, index, successors.get(&index).copied());
    // Of two that want the same port or name, the same one must lose on every run.
    let may_clash = |index: &usize| {
        !live[*index].object.allocations.is_empty() || context.plan.setup.may_clash(&live[*index].object)
    };
    let (one_by_one, together): (Vec<_>, _) = indices.into_iter().partition(may_clash);
    for index in one_by_one {
        store(index).await?;
    }
    context.cluster.each(together, store).await.map(drop)
}

/// A diff needs the server's version even of a live object that is not stored.
pub(super) async fn dry_run_unstored(context: Context<'_>) -> Result<(), ApiError> {
    let live = &context.plan.live;
    let unstored =
        successors(context).into_keys().filter(|&index| context.wants_diff && live[index].storing.is_none());
    let dry_run = |index: usize| async move {
        let before = with_defaults(context, &live[index].object).await?;
        context.cluster.record_seed(index, SeedResult { before, ..SeedResult::default() });
        Ok(())
    };
    context.cluster.each(unstored.collect(), dry_run).await.map(drop)
}

/// The desired objects that update live ones, by the index of the live one.
fn successors(context: Context<'_>) -> HashMap<usize, &ResolvedObject> {
    let updates = context.plan.steps().filter(|(_, step)| step.effect == ApplyEffect::Applied);
    updates.filter_map(|(_, step)| Some((step.previous.index()?, &*step.object))).collect()
}

async fn with_defaults(context: Context<'_>, object: &ResolvedObject) -> Result<Option<Arc<str>>, ApiError> {
    let body = context.plan.setup.live_body(object);
    let response = context
        .cluster
        .client
        .for_setup()
        .create(ApplyMethod::ServerSide, &object.reference, &body, Effect::DryRun)
        .await?;
    Ok(response.is_success().then(|| response.object().to_string().into()))
}

async fn store(
    context: Context<'_>,
    index: usize,
    successor: Option<&ResolvedObject>,
) -> Result<(), ApiError> {
    let LiveObject { object, origin, storing, .. } = &context.plan.live[index];
    let (setup, cluster) = (&context.plan.setup, context.cluster);
    storing.iter().for_each(|storing| context.log_store(object, storing.reason));
    let wants_before = context.wants_before() && successor.is_some();
    let mut result = SeedResult::default();
    let mut body = setup.live_body(object);
    if !object.placeholders.is_empty() {
        let requester = Requester { client: cluster.client.for_setup(), ..Requester::new(context, object) };
        body = choose_stand_ins(&requester, object, body).await?.value;
        result.body = Some(Arc::new(body.clone()));
    }
    if stored_form::is_altered(context, object) {
        if wants_before {
            result.before = with_defaults(context, object).await?;
        }
        stored_form::alter(context, object, &mut body);
        // A three-way patch then takes back what was done to the webhooks.
        if cluster.webhooks.is_some() && !WebhookClient::all_in(&body).is_empty() {
            result.body = Some(Arc::new(body.clone()));
        }
    }
    let stored = match &object.crd {
        Some(crd) => {
            stored_form::remove_crd_descriptions(setup, &mut body);
            crds::install_live(
                context,
                object,
                crd,
                &body,
                create(context, object, &body, successor.is_some()),
            )
            .await?
        }
        None => {
            let response = create(context, object, &body, successor.is_some()).await?;
            response.status().map_or(Ok(response), |status| Err(status.message))
        }
    };
    let template = object.crd.as_ref().and_then(|crd| crd.template.as_ref());
    match (stored, object.reference.id()) {
        (Ok(response), _) => {
            result.is_stored = true;
            if let Some(successor) = successor {
                prepare_for_update(context, object, successor, response, &mut result).await?;
            }
        }
        // The desired objects of the kind each get a note.
        (Err(_), _) if is_schema_refused(context, object) => {}
        (Err(why), _) if template.is_some() => {
            result.failure = template.map(|template| constraint_crds::refusal(template, &why));
        }
        (Err(why), Some(id)) => {
            let why = if object.written.holds_secrets { "the server refused it" } else { &why };
            let reason =
                object.placeholders.first().map_or(origin.skip_reason(), |placeholder| placeholder.reason);
            result.failure = Some(origin.not_stored(&id, reason, why));
            if object.class == KindClass::Namespace {
                cluster.try_set_up(&resources::namespaces(), "", &id.name, json!({})).await?;
            }
        }
        (Err(_), None) => {}
    }
    cluster.record_seed(index, result);
    Ok(())
}

/// The object as it can be stored: with stand-ins for its placeholders, and with nothing that the server would dial.
pub(crate) async fn storable_body(context: Context<'_>, object: &ResolvedObject) -> Result<Value, ApiError> {
    let requester =
        Requester { client: context.cluster.client.for_setup(), ..Requester::new(context, object) };
    let mut body = choose_stand_ins(&requester, object, context.plan.setup.live_body(object)).await?.value;
    stored_form::alter(context, object, &mut body);
    Ok(body)
}

/// Whether `object` is a CRD of `--schemas` that the server refuses, or a resource of one.
fn is_schema_refused(context: Context<'_>, object: &ResolvedObject) -> bool {
    let kind = object
        .crd
        .as_ref()
        .map_or_else(|| object.reference.resource.group_kind(), |crd| crd.group_kind.clone());
    matches!(context.cluster.crd_install(&kind), Some(CrdInstall::SchemaRefused(_)))
}

async fn prepare_for_update(
    context: Context<'_>,
    object: &ResolvedObject,
    successor: &ResolvedObject,
    created: Response,
    result: &mut SeedResult,
) -> Result<(), ApiError> {
    if object.class == KindClass::Pvc {
        result.assumed_storage_class =
            pvcs::bind(context, &object.reference, &created.json(), successor).await?;
    }
    if context.wants_before() && result.before.is_none() {
        // It is read at the desired API version, so that a change of version alone shows no difference.
        let read = context.cluster.client.read(&successor.reference).await?;
        result.before = Some(if read.is_success() { read } else { created }.object().to_string().into());
    }
    Ok(())
}

/// An update gives the cluster's answer only over an object that was created by the same method.
async fn create(
    context: Context<'_>,
    object: &ResolvedObject,
    body: &Value,
    is_updated: bool,
) -> Result<Response, ApiError> {
    let (client, reference) = (
        &context.cluster.client.for_setup().with_unknown_fields(object.apply.unknown_fields),
        &object.reference,
    );
    let create_by = |method: ApplyMethod| async move {
        if method.posts(reference) {
            context.cluster.prepare_for_post(&reference.resource.group_kind()).await?;
        }
        write::avoiding_requested_allocations(context, object, || {
            client.create(method, reference, body, Effect::Store)
        })
        .await
    };
    let method = if is_updated { object.apply.method } else { ApplyMethod::ServerSide };
    let response = create_by(method).await?;
    // The cluster has the object, so if one method is refused, another must have stored it.
    match method {
        _ if response.is_success() => Ok(response),
        ApplyMethod::ServerSide if is_updated => Ok(response),
        ApplyMethod::ServerSide => {
            Ok(Some(create_by(ApplyMethod::Helm3).await?).filter(Response::is_success).unwrap_or(response))
        }
        _ => create_by(ApplyMethod::ServerSide).await,
    }
}
