//! Checks and stores the desired documents that other verdicts depend on.

use serde_json::json;

use super::validate::{Validation, Validator, add_write, validate};
use super::{crds, resources, stored_form, write};
use crate::model::{ApplyMethod, KindClass};
use crate::testenv::{ApiError, Effect};

pub(super) async fn check_and_store(validator: &Validator<'_>) -> Result<Validation, ApiError> {
    let (object, context) = (validator.object(), validator.context());
    if let Some(crd) = &object.crd {
        return crds::check_and_install(validator, crd).await;
    }
    let mut validation = validate(validator).await?;
    let can_be_stored = !validation.has_failed() || validation.response.is_some();
    if can_be_stored && stored_form::is_altered(context, object) {
        let mut body = validator.body.value.clone();
        stored_form::alter(context, object, &mut body);
        // Another apply method may have stored the live version, and its fields would then stay.
        if validator.seeded.is_stored && object.class != KindClass::Namespace {
            write::delete(context, &object.reference).await?;
        }
        let response = context
            .cluster
            .client
            .create(ApplyMethod::ServerSide, &object.reference, &body, Effect::Store)
            .await?;
        add_write(validator, response, &mut validation).await?;
    } else if can_be_stored {
        write::for_real(validator, &mut validation).await?;
    }
    // Without a stand-in, each object in the Namespace would be blamed for the Namespace's own fault.
    if object.class == KindClass::Namespace && validation.response.is_none() && !validator.seeded.is_stored {
        let name = object.reference.name.as_deref().unwrap_or_default();
        context.cluster.try_set_up(&resources::namespaces(), "", name, json!({})).await?;
    }
    Ok(validation)
}
