//! The create check and the update check of one document.

use std::collections::HashSet;

use super::request::Request;
use super::set_aside::sort_errors;
use super::strip_and_retry::{WorkingCopy, collect_errors};
use super::validation::Validation;
use super::validator::Validator;
use super::{hints, no_effect, other_method, update};
use crate::manifest::FieldPath;
use crate::model::{
    ApplyEffect, Cause, Checked, Diagnostic, FieldError, OnUpdate, Operation, ServerWarning, SkipReason,
    server_messages,
};
use crate::plan::{PreviousVersion, Strategy};
use crate::testenv::{ApiError, Response};

pub(crate) async fn validate(validator: &Validator<'_>) -> Result<Validation, ApiError> {
    let (requester, method) = (&validator.requester, validator.requester.method);
    let request = if validator.step.strategy == Strategy::CreateOnly {
        Request::Post(method)
    } else {
        Request::Apply(method)
    };
    let is_update = requester.previous.is_some() && request == Request::Apply(method);
    let mut validation = Validation::new(operation(validator));
    let mut copy = WorkingCopy::new(&validator.body.value);
    let applied = collect_errors(requester, request, &mut copy).await?;
    validation.response =
        Some(applied.response.clone()).filter(|response| applied.errors.is_empty() && response.is_success());
    validation.add(warnings(validator, &applied.response));

    // An update can pass where a create fails. A POST also gets past the lists that server-side apply cannot merge.
    let needs_post = is_update || (applied.is_stuck && !method.posts(&requester.reference));
    let posted = if needs_post {
        Some(collect_errors(requester, Request::Post(method), &mut copy).await?)
    } else {
        None
    };
    validation.add(posted.iter().flat_map(|posted| warnings(validator, &posted.response)));
    let posted_errors = posted.as_ref().map_or(&[][..], |posted| &posted.errors);
    let of_create: HashSet<_> = posted_errors.iter().map(|error| error.message.as_str()).collect();
    let (shared, only_update): (Vec<_>, Vec<_>) = applied.errors.iter().partition(|error| {
        !is_update
            || of_create.contains(error.message.as_str())
            || !update::may_be_about_change(validator, error)
    });

    let creating = posted.as_ref().unwrap_or(&applied);
    let help = (is_update && applied.is_valid())
        .then_some("only the create fails: the update passes, but a new cluster would refuse this object");
    let create_errors = shared.iter().copied().chain(posted_errors).collect();
    validation.create =
        add_errors(validator, create_errors, creating.is_valid(), help, &mut validation).await?;
    if validation.create != Checked::Failed && validation.response.is_none() && !creating.is_stuck {
        validation.decoded = Some(copy.object.into_owned());
    }
    validation.update = match is_update {
        true => {
            let shared = sort_errors(validator, shared, &FieldPath::default()).await?;
            let own = update::check(validator, only_update, applied.is_valid(), &mut validation).await?;
            if shared.real.is_empty() {
                own.and(shared.reason.map_or(Checked::NotApplicable, Checked::NotChecked))
            } else {
                Checked::Failed
            }
        }
        false => unchecked_update(validator),
    };

    if validation.has_failed() && posted_errors.is_empty() {
        other_method::suggest(validator, &applied.errors, &mut validation).await?;
    }
    if let Some(response) =
        validation.response.clone().filter(|_| is_update && validation.operation == Operation::Update)
    {
        validation.add(no_effect::ineffective_removals(validator, &response).await?);
        validation.add(no_effect::undelivered_items(validator, &response).await?);
    }
    validation.add(validator.body.unresolved.iter().map(|placeholder| {
        let message = "the real value is not known here and the server took no stand-in, so the object was checked without it";
        Diagnostic::not_checked(placeholder.reason, message).on(placeholder.path.clone())
    }));
    Ok(validation)
}

/// Checks the create of a stored prerequisite again, now that the policies or webhooks are in force.
pub(crate) async fn check_under_policies(
    validator: &Validator<'_>,
    validation: &mut Validation,
) -> Result<(), ApiError> {
    let requester = &validator.requester;
    let attempt = collect_errors(
        requester,
        Request::Post(requester.method),
        &mut WorkingCopy::new(&validator.body.value),
    )
    .await?;
    validation.add(warnings(validator, &attempt.response));
    let checked =
        add_errors(validator, attempt.errors.iter().collect(), attempt.is_valid(), None, validation).await?;
    validation.create = validation.create.and(checked);
    Ok(())
}

/// Adds the response to a real write, which can fail where the dry run passed.
pub(crate) async fn add_write(
    validator: &Validator<'_>,
    response: Response,
    validation: &mut Validation,
) -> Result<(), ApiError> {
    let errors = response.errors(&validator.body.value);
    let checked =
        add_errors(validator, errors.iter().collect(), response.is_valid(), None, validation).await?;
    let check = if validator.seeded.is_stored && validation.operation == Operation::Update {
        &mut validation.update
    } else {
        &mut validation.create
    };
    *check = check.and(checked);
    if response.is_success() {
        validation.response.get_or_insert(response);
    }
    Ok(())
}

async fn add_errors(
    validator: &Validator<'_>,
    errors: Vec<&FieldError>,
    is_valid: bool,
    help: Option<&str>,
    validation: &mut Validation,
) -> Result<Checked, ApiError> {
    let cel_rules_wait = errors.iter().any(|error| error.cause == Cause::CelRulesNotRun);
    let sorted = sort_errors(validator, errors, &FieldPath::default()).await?;
    let checked = sorted.checked(validator, is_valid);
    for error in sorted.real {
        validation.add([hints::explain(validator, error).await?.with_help(help)]);
    }
    validation.add(sorted.notes);
    if checked == Checked::Failed && cel_rules_wait {
        validation.add([Diagnostic::not_checked(
            SkipReason::EarlierError,
            "the CRD's CEL rules run only once these errors are fixed",
        )]);
    }
    Ok(checked)
}

fn warnings(validator: &Validator, response: &Response) -> Vec<Diagnostic> {
    let warnings =
        response.warnings.iter().map(|text| server_messages::parse_warning(text, &validator.body.value));
    let is_about_placeholder = |warning: &ServerWarning| {
        validator.object().placeholders.iter().any(|placeholder| placeholder.path == warning.path)
    };
    warnings
        .filter(|warning| !is_about_placeholder(warning))
        .map(|warning| Diagnostic::from_warning(&warning))
        .collect()
}

fn operation(validator: &Validator) -> Operation {
    match validator.object().apply.on_update {
        _ if validator.step.previous.index().is_none() || validator.seeded.failure.is_some() => {
            Operation::Create
        }
        // A hook for another event leaves its object alone.
        OnUpdate::Recreate if validator.object().apply.applications.is_empty() => Operation::Update,
        OnUpdate::Recreate => Operation::Recreate,

        OnUpdate::Patch | OnUpdate::RecreateIfRefused(_) | OnUpdate::Leave | OnUpdate::Refuse => {
            Operation::Update
        }
    }
}

/// The result of the update check where no update was sent.
fn unchecked_update(validator: &Validator) -> Checked {
    let is_patched =
        matches!(validator.object().apply.on_update, OnUpdate::Patch | OnUpdate::RecreateIfRefused(_))
            && validator.step.effect == ApplyEffect::Applied;
    let reason = match validator.step.previous {
        PreviousVersion::Unavailable(reason) => Some(reason),
        PreviousVersion::Live(_) => validator.seeded.failure.as_ref().and_then(Diagnostic::reason),
        PreviousVersion::None => None,
    };
    reason.filter(|_| is_patched).map_or(Checked::NotApplicable, Checked::NotChecked)
}
