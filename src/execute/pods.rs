//! The Pods check: are the objects that a workload's controller makes admitted?

use serde_json::Value;

use super::validate::{
    DerivedAttempt, Validation, Validator, dry_run_intermediate_owner, dry_run_pod, policy_help, sort_errors,
};
use crate::model::{Checked, Diagnostic, Identity, Rule, Workload, server_messages, workload};
use crate::testenv::ApiError;

pub(super) struct PodsCheck {
    pub checked: Checked,
    /// The Pod and its PersistentVolumeClaims.
    pub attempts: Vec<DerivedAttempt>,
}

/// `object` is the workload as the server returned or decoded it.
pub(super) async fn check(
    validator: &Validator<'_>,
    workload: Workload,
    object: &Value,
    validation: &mut Validation,
) -> Result<PodsCheck, ApiError> {
    let (requester, setup) = (&validator.requester, &validator.context().plan.setup);
    let replicas = workload.replicas(object);
    let attempts = dry_run_pod(requester, None, workload, object).await?;
    let mut checked = Checked::Passed;
    for attempt in &attempts {
        checked = checked.and(report(validator, attempt, replicas, validation).await?);
    }
    if (!setup.policies.is_empty() || setup.webhooks.admits())
        && (checked != Checked::Failed || replicas == 0)
        && let Some(mut owner) = dry_run_intermediate_owner(requester, workload, object).await?
    {
        // Its other warnings repeat those of the workload.
        owner
            .attempt
            .response
            .warnings
            .retain(|text| server_messages::parse_warning(text, &Value::Null).is_from_policy);
        checked = checked.and(report(validator, &owner, replicas, validation).await?);
    }
    Ok(PodsCheck { checked: checked.and(unknown_limits(validator)), attempts })
}

/// A limit that is a placeholder was not in force.
pub(super) fn unknown_limits(validator: &Validator) -> Checked {
    let namespace = validator.object().reference.namespace.as_ref();
    let reason =
        namespace.and_then(|namespace| validator.context().plan.setup.unknown_pod_limits.get(namespace));
    reason.map_or(Checked::NotApplicable, |reason| Checked::NotChecked(*reason))
}

/// Adds the findings that the workload's own check did not already give.
async fn report(
    validator: &Validator<'_>,
    attempt: &DerivedAttempt,
    replicas: u64,
    validation: &mut Validation,
) -> Result<Checked, ApiError> {
    let DerivedAttempt { derived, reference, attempt } = attempt;
    let sorted = sort_errors(validator, attempt.errors.iter().collect(), &derived.template).await?;
    let checked = sorted.checked(validator, attempt.is_valid());
    for error in sorted.real {
        if let Some(violations) = server_messages::pod_security_violations(&error.message) {
            let is_same_warning = |known: &Diagnostic| {
                known.rule == Rule::ServerWarning
                    && server_messages::pod_security_violations(&known.message) == Some(violations)
            };
            validation.diagnostics.retain(|known| !is_same_warning(known));
        }
        // Fingerprints cover this text.
        let message = format!(
            "its {}s would be refused: {}",
            reference.resource.kind,
            server_messages::without_object_name(&error.message)
        );
        let diagnostic = Diagnostic::from_error(Rule::Pod, error, message).beneath(&derived.template);
        validation
            .add([workload::for_replicas(diagnostic, replicas).with_help(policy_help(validator, error))]);
    }
    validation.add(sorted.notes);
    for text in &attempt.response.warnings {
        let warning = server_messages::parse_warning(text, &derived.object);
        let is_known = validation.diagnostics.iter().any(|known| {
            matches!(known.identity, Identity::Server { .. })
                && known.message.ends_with(server_messages::without_field(&warning.text))
        });
        // The controller chooses the name, and the workload's own warning says what to do about it.
        let is_about_name =
            ["metadata.name", "metadata.generateName"].iter().any(|field| text.starts_with(field));
        let is_about_placeholder = validator
            .object()
            .placeholders
            .iter()
            .any(|placeholder| placeholder.path == derived.template.join(&warning.path));
        if !is_known && !is_about_name && !is_about_placeholder {
            validation.add([Diagnostic::from_warning(&warning).beneath(&derived.template)]);
        }
    }
    Ok(checked)
}
