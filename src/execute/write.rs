//! Real writes, for what a dry run does not show.

use serde_json::json;

use super::context::Context;
use super::validate::{Validation, Validator, add_write};
use crate::model::{ApplyEffect, KindClass, ObjectRef, Operation};
use crate::plan::{Allocation, ResolvedObject, StoreReason, Strategy};
use crate::testenv::{ApiError, Effect, Response};

const ATTEMPTS: usize = 50;
const ETCD_LIMIT_BYTES: usize = 1536 << 10;

/// Stores an object that passed its dry run.
pub(super) async fn for_real(validator: &Validator<'_>, validation: &mut Validation) -> Result<(), ApiError> {
    let (context, object) = (validator.context(), validator.object());
    let can_be_deleted = !object.class.holds_objects();
    let is_recreated =
        validation.operation == Operation::Recreate && validator.seeded.is_stored && can_be_deleted;
    if is_recreated {
        delete(context, &object.reference).await?;
    }
    let response = match validator.seeded.is_stored && !is_recreated {
        true => validator.apply(Effect::Store).await?,
        false => avoiding_requested_allocations(context, object, || validator.apply(Effect::Store)).await?,
    };
    add_write(validator, response, validation).await
}

/// Defaults can make a small object too large for etcd. The plan cannot know that, so the object is deleted again.
pub(super) async fn if_defaults_make_it_large(
    validator: &Validator<'_>,
    validation: &mut Validation,
) -> Result<(), ApiError> {
    let (context, step) = (validator.context(), validator.step);
    let is_large = validation.response.as_ref().is_some_and(|response| response.size() > ETCD_LIMIT_BYTES);
    let is_plain_create = step.strategy == Strategy::DryRun
        && step.previous.index().is_none()
        && step.effect == ApplyEffect::Applied;
    if !is_large || !is_plain_create || validation.has_failed() || step.object.reference.path().is_none() {
        return Ok(());
    }
    context.log_store(&step.object, StoreReason::NearSizeLimit);
    add_write(validator, validator.apply(Effect::Store).await?, validation).await?;
    delete(context, &step.object.reference).await
}

pub(super) async fn delete(context: Context<'_>, reference: &ObjectRef) -> Result<(), ApiError> {
    // No controller runs that would remove the object's finalizers.
    let client = context.cluster.client.for_setup();
    client.patch_as_controller(reference, &json!({"metadata": {"finalizers": null}})).await?;
    client.delete(reference).await.map(drop)
}

/// Creates an object. A Service is created again if it was given by chance a port or an IP that another asks for.
pub(super) async fn avoiding_requested_allocations<F>(
    context: Context<'_>,
    object: &ResolvedObject,
    create: impl Fn() -> F,
) -> Result<Response, ApiError>
where
    F: Future<Output = Result<Response, ApiError>>,
{
    let setup = &context.plan.setup;
    let requested = &setup.allocations.requested;
    if object.class != KindClass::Service || requested.is_empty() || object.reference.path().is_none() {
        return create().await;
    }
    let own = Allocation::all_in(&setup.body(object));
    for _ in 1..ATTEMPTS {
        let response = create().await?;
        if Allocation::all_in(&response.json()).difference(&own).all(|given| !requested.contains(given)) {
            return Ok(response);
        }
        delete(context, &object.reference).await?;
    }
    create().await
}
