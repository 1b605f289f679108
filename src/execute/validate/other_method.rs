//! Says so when another apply method would have passed.

use super::request::Request;
use super::validation::Validation;
use super::validator::Validator;
use crate::model::{ApplyMethod, Cause, Complaint, FieldError, RequestPhase, server_messages};
use crate::plan::Strategy;
use crate::testenv::{ApiError, Effect};

pub(super) async fn suggest(
    validator: &Validator<'_>,
    errors: &[FieldError],
    validation: &mut Validation,
) -> Result<(), ApiError> {
    let requester = &validator.requester;
    // Validation is the same for every method, unless the methods send or merge different objects.
    let may_differ = |error: &FieldError| {
        error.phase() != RequestPhase::Validation
            || requester.previous.is_some()
            || error.cause == Cause::CelRulesNotRun
            || error.path.get(&validator.body.value).is_some_and(serde_json::Value::is_null)
            || server_messages::complains_of(error, Complaint::NullValue)
            || error.field.as_ref().is_some_and(|field| field.starts_with("metadata.annotations"))
    };
    if validator.step.strategy == Strategy::CreateOnly || !errors.iter().all(may_differ) {
        return Ok(());
    }
    let (other, advice) = match requester.method {
        ApplyMethod::ServerSide => (
            // The stored object has no last-applied annotation, and Helm's patch needs none.
            if requester.previous.is_some() { ApplyMethod::Helm3 } else { ApplyMethod::Kubectl },
            "this fails only because of server-side apply; if your tool applies client-side, pass --apply client, or for Helm 3 --apply helm3",
        ),
        ApplyMethod::Replace => (
            ApplyMethod::Kubectl,
            "this fails only because the object is replaced; without Replace=true or upgrade.force it is patched, which passes",
        ),
        _ => (
            ApplyMethod::ServerSide,
            "this fails only because of client-side apply; with --apply server it passes",
        ),
    };
    if requester.send(Request::Apply(other), &validator.body.value, Effect::DryRun).await?.is_success() {
        for diagnostic in validation.diagnostics.iter_mut().filter(|diagnostic| diagnostic.is_error()) {
            diagnostic.help.push(advice.to_owned());
        }
    }
    Ok(())
}
