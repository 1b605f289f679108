//! Puts the webhooks of `--webhook` in force.
//!
//! A check stores copies under names of its own, so that each configuration is still checked as it is written.

use std::sync::Arc;

use serde_json::json;

use super::context::Context;
use super::validate::{Validation, Validator};
use super::{crds, live_objects, stored_form};
use crate::manifest::{FieldPath, items};
use crate::model::{Diagnostic, KindClass, ObjectRef, SkipReason};
use crate::plan::{InstallMode, ResolvedObject, Stage};
use crate::testenv::{ApiError, SETUP_USER, Webhooks};

#[derive(Clone, Copy, PartialEq, Eq)]
enum InForce {
    BeforeApply,
    AfterApply,
}

/// Starts the programs, and gives the live objects the mutating webhooks that they were created under.
/// Returns those configurations.
pub(super) async fn start(context: Context<'_>) -> Result<Vec<ObjectRef>, ApiError> {
    let (setup, Some(webhooks)) = (&context.plan.setup.webhooks, &context.cluster.webhooks) else {
        return Ok(Vec::new());
    };
    // An operator ends if discovery lacks a kind that it watches.
    crds::await_discovery(context).await?;
    live_objects::store_stage(context, Stage::ProgramSettings).await?;
    webhooks.start().await?;
    let mut stored = Vec::new();
    for (name, configuration) in in_order("dryrun-earlier", &setup.earlier) {
        // One that is invalid had no effect on the cluster either.
        stored.extend(store_copy(context, webhooks, configuration, &name, InForce::BeforeApply).await?.ok());
    }
    if !stored.is_empty() {
        webhooks.await_configurations().await?;
    }
    Ok(stored)
}

/// Replaces the `earlier` configurations with those that the cluster ends with. `is_checked` says whether an
/// object gets a result in this run.
pub(super) async fn put_in_force(
    context: Context<'_>,
    earlier: &[ObjectRef],
    is_checked: impl Fn(&Arc<ResolvedObject>) -> bool,
) -> Result<(), ApiError> {
    let (setup, cluster) = (&context.plan.setup, context.cluster);
    let Some(webhooks) = cluster.webhooks.as_ref().filter(|_| setup.install == InstallMode::Minimal) else {
        return Ok(());
    };
    for reference in earlier {
        cluster.client.for_setup().delete(reference).await?.expect_success()?;
    }
    for (name, configuration) in in_order("dryrun-applied", &setup.webhooks.configurations) {
        let Err(why) = store_copy(context, webhooks, configuration, &name, InForce::AfterApply).await? else {
            continue;
        };
        let reference = &configuration.reference;
        if !is_checked(configuration) {
            let (kind, name) = (&reference.resource.kind, reference.name.as_deref().unwrap_or_default());
            return Err(ApiError::Webhook(format!(
                "--webhook cannot run the webhooks of {kind} {name}: {why}"
            )));
        }
        cluster.record_unrun_webhooks(reference.clone());
    }
    webhooks.await_configurations().await
}

/// Another program finds the configurations of `--with` under their own names.
pub(super) async fn store_for_other_programs(context: Context<'_>) -> Result<(), ApiError> {
    live_objects::store_stage(context, Stage::WebhookConfigurations).await?;
    match &context.cluster.webhooks {
        Some(webhooks) if context.plan.setup.install == InstallMode::Full => {
            webhooks.await_configurations().await
        }
        _ => Ok(()),
    }
}

/// The server calls mutating webhooks in the order of their configurations' names, so the copies keep that order.
fn in_order<'a>(
    prefix: &str,
    configurations: &'a [Arc<ResolvedObject>],
) -> Vec<(String, &'a Arc<ResolvedObject>)> {
    let mut sorted: Vec<_> = configurations.iter().collect();
    sorted.sort_by_key(|configuration| &configuration.reference.name);
    sorted.into_iter().enumerate().map(|(index, it)| (format!("{prefix}-{index:06}"), it)).collect()
}

/// The inner error is the server's refusal.
async fn store_copy(
    context: Context<'_>,
    webhooks: &Webhooks,
    configuration: &ResolvedObject,
    name: &str,
    in_force: InForce,
) -> Result<Result<ObjectRef, String>, ApiError> {
    let resource = &configuration.reference.resource;
    let mut copy = json!({"webhooks": configuration.value()["webhooks"]});
    for other in webhooks.route(&mut copy).iter().rev() {
        other.field.remove(&mut copy);
    }
    stored_form::exempt_scratch_namespaces_from_webhooks(&mut copy);
    if in_force == InForce::AfterApply {
        // What dryrun stores in order to check other objects is on the cluster, whatever a webhook now says of it.
        let expression = format!("request.userInfo.username != '{SETUP_USER}'");
        let condition = json!({"name": "dryrun.invalid/checked", "expression": expression});
        for webhook in copy["webhooks"].as_array_mut().into_iter().flatten().filter(|it| it.is_object()) {
            let conditions = items(&webhook["matchConditions"]).iter().chain([&condition]).cloned().collect();
            webhook["matchConditions"] = conditions;
        }
    }
    let response = context.cluster.try_set_up(resource, "", name, copy).await?;
    Ok(response.status().map_or_else(|| Ok(resource.object("", Some(name))), |status| Err(status.message)))
}

/// The note on a configuration whose copy the server refused.
pub(super) fn unrun_note(validator: &Validator) -> Option<Diagnostic> {
    let object = validator.object();
    let is_unrun = object.class == KindClass::Webhook
        && validator.context().cluster.has_unrun_webhooks(&object.reference);
    let reason =
        object.placeholders.first().map_or(SkipReason::EarlierError, |placeholder| placeholder.reason);
    is_unrun.then(|| {
        Diagnostic::not_checked(
            reason,
            "the server refuses these webhooks as they are here, so they did not run",
        )
        .on(FieldPath::of("webhooks"))
    })
}

/// Gives an object that was stored before the mutating webhooks were in force what they would have made of it.
pub(super) async fn mutate_stored(
    validator: &Validator<'_>,
    validation: &mut Validation,
) -> Result<(), ApiError> {
    let (context, object) = (validator.context(), validator.object());
    // A CRD cannot be sent under another name.
    if !context.plan.setup.webhooks.mutates() || validation.has_failed() || object.class == KindClass::Crd {
        return Ok(());
    }
    let Some(mutated) = validator.as_created().await? else { return Ok(()) };
    // The result then takes the object from a new request.
    validation.response = None;
    if object.class == KindClass::Namespace {
        // Pod Security and the selectors of other webhooks read these.
        let patch = json!({"metadata": {"labels": mutated["metadata"]["labels"]}});
        context.cluster.client.for_setup().patch_as_controller(&object.reference, &patch).await?;
    }
    Ok(())
}
