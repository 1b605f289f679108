//! The errors that only an update has. The server's message often names no field or dumps a struct, so the
//! change to blame is found by sending each change alone.

use serde_json::Value;

use super::request::Request;
use super::set_aside::{SortedErrors, sort_errors};
use super::stand_ins::own_text;
use super::strip_and_retry::{WorkingCopy, collect_errors};
use super::validation::Validation;
use super::validator::Validator;
use super::{changed_ciphertext, hints};
use crate::manifest::{FieldPath, Quantity, placeholder, text};
use crate::model::{
    Cause, Change, Checked, Complaint, Diagnostic, FieldError, Identity, KindClass, OnUpdate, Operation,
    RecreateOn, RequestPhase, Rule, Severity, SkipReason, changes, server_messages,
};
use crate::testenv::{ApiError, Effect};

const MAX_PROBES_PER_ERROR: usize = 80;
/// Errors after this many are reported without probing.
const MAX_PROBED_ERRORS: usize = 25;
const MAX_LISTED_CHANGES: usize = 10;

/// False for the errors that server-side apply gives for a create too, although a POST does not.
pub(super) fn may_be_about_change(validator: &Validator, error: &FieldError) -> bool {
    let is_null = !error.path.is_empty()
        && error.path.get(&validator.body.value).is_some_and(Value::is_null)
        && server_messages::complains_of(error, Complaint::NullValue);
    error.phase() != RequestPhase::Decoding
        && !is_null
        && !server_messages::complains_of(error, Complaint::ManagedFieldsSet)
}

/// Reports `errors`, and gives the result of the update. `is_valid` says whether the server said yes to it.
pub(super) async fn check(
    validator: &Validator<'_>,
    errors: Vec<&FieldError>,
    is_valid: bool,
    validation: &mut Validation,
) -> Result<Checked, ApiError> {
    let mut sorted = sort_errors(validator, errors, &FieldPath::default()).await?;
    set_aside_unknown_changes(validator, &mut sorted).await?;
    let mut checked = sorted.checked(validator, is_valid);
    let on_update = validator.object().apply.on_update;
    let is_recreated = match on_update {
        OnUpdate::RecreateIfRefused(trigger) => sorted.real.iter().any(|error| triggers(trigger, error)),
        other => other == OnUpdate::Recreate,
    };
    let may_be_new = validator
        .context()
        .plan
        .previous_of(validator.step)
        .is_some_and(|live| live.object.apply.may_not_have_run());
    let create_passes = validation.create == Checked::Passed;
    for (number, error) in sorted.real.iter().enumerate().filter(|_| on_update != OnUpdate::Recreate) {
        let diagnostic =
            describe(validator, error, if number < MAX_PROBED_ERRORS { MAX_PROBES_PER_ERROR } else { 0 })
                .await?;
        validation.add([if is_recreated {
            // Fingerprints cover this text.
            let cause = if on_update == OnUpdate::RecreateIfRefused(RecreateOn::RoleRef) {
                "Argo CD reconciles RBAC objects"
            } else {
                "it is forced"
            };
            let message = format!("{cause}, so it will be deleted and created again: {}", diagnostic.message);
            Diagnostic::from_server(Rule::Recreated, message).in_place_of(&diagnostic)
        } else if may_be_new {
diagnostic.with_severity(Severity::Warning).with_help(["this fails if the release was upgraded before, because the hook's object is then still there"])
} else { let help = create_passes
                .then_some("only the update fails: it would pass if the object were deleted and recreated");
            diagnostic.with_help(help).with_help(hints::policy_help(validator, error))
        }]);
    }
    if checked == Checked::Failed && is_recreated {
        (validation.operation, checked) = (Operation::Recreate, Checked::NotApplicable);
    }
    if checked == Checked::Failed && may_be_new {
        checked = Checked::NotApplicable;
    }
    validation.add(sorted.notes);
    if checked == Checked::Passed
        && on_update == OnUpdate::Patch
        && let Some(note) = changed_ciphertext::probe(validator).await?
    {
        validation.add([note]);
        checked = Checked::NotChecked(SkipReason::EncryptedValue);
    }
    if let Some(note) = assumed_expansion(validator).filter(|_| checked == Checked::Passed) {
        validation.add([note]);
        checked = Checked::NotChecked(SkipReason::AssumedStorageClass);
    }
    Ok(checked)
}

fn triggers(trigger: RecreateOn, error: &FieldError) -> bool {
    let is_invalid_or_conflict = matches!(error.status.reason.as_str(), "Invalid" | "Conflict");
    match trigger {
        RecreateOn::InvalidOrConflict => is_invalid_or_conflict,
        RecreateOn::Immutable => {
            is_invalid_or_conflict || server_messages::complains_of(error, Complaint::Immutable)
        }
        RecreateOn::RoleRef => error.field.as_deref() == Some("roleRef"),
    }
}

/// Where one version has a placeholder, the real values may well be equal. An error is real only if it stays once they are.
async fn set_aside_unknown_changes(
    validator: &Validator<'_>,
    sorted: &mut SortedErrors<'_>,
) -> Result<(), ApiError> {
    let (requester, object) = (&validator.requester, validator.object());
    let (Some(previous), Some(live)) =
        (&requester.previous, validator.context().plan.previous_of(validator.step))
    else {
        return Ok(());
    };
    if sorted.real.is_empty() || (object.placeholders.is_empty() && live.object.placeholders.is_empty()) {
        return Ok(());
    }
    let (before, after) = (live.object.value(), object.value());
    let (mut unchanged, mut unknown) = (validator.body.value.clone(), None);
    for placeholder in object.placeholders.iter().chain(&live.object.placeholders) {
        let path = &placeholder.path;
        let Some(old) = path.get(previous).filter(|old| path.get(&unchanged).is_some_and(|new| new != *old))
        else {
            continue;
        };
        // A change to the text around a variable is a real change.
        let around = [&before, &after]
            .map(|version| path.get(version).filter(|value| placeholder::is_in(text(value))).map(own_text));
        if !matches!(&around, [Some(old), Some(new)] if old != new) {
            path.set(&mut unchanged, old.clone());
            unknown.get_or_insert(placeholder);
        }
    }
    let Some(placeholder) = unknown else { return Ok(()) };
    let remaining =
        collect_errors(requester, Request::Apply(requester.method), &mut WorkingCopy::new(&unchanged))
            .await?
            .errors;
    let count = sorted.real.len();
    sorted.real.retain(|error| remaining.iter().any(|other| is_same_refusal(error, other)));
    if sorted.real.len() < count {
        sorted.reason.get_or_insert(placeholder.reason);
        let message = "the update fails if this value changes, and the value is not known here";
        sorted.notes.push(Diagnostic::not_checked(placeholder.reason, message).on(placeholder.path.clone()));
    }
    Ok(())
}

fn assumed_expansion(validator: &Validator) -> Option<Diagnostic> {
    let size = FieldPath::of("spec.resources.requests.storage");
    let amount = |object: &Value| {
        size.get(object)
            .map(|size| Quantity::canonical(size.as_str().map_or_else(|| size.to_string(), str::to_owned)))
    };
    let is_resized =
        validator.requester.previous.as_ref().is_some_and(|old| amount(old) != amount(&validator.body.value));
    let class = validator.seeded.assumed_storage_class.as_ref().filter(|_| is_resized)?;
    let message = format!("assumed that {class} allows volume expansion; supply it with --with to be sure");
    Some(Diagnostic::not_checked(SkipReason::AssumedStorageClass, message).on(size))
}

async fn describe(
    validator: &Validator<'_>,
    error: &FieldError,
    probes: usize,
) -> Result<Diagnostic, ApiError> {
    let mut blamed = changes_to_blame(validator, error, probes).await?;
    if validator.object().written.holds_secrets {
        blamed = blamed.into_iter().map(Change::masked).collect();
    }
    let listed = blamed.iter().take(MAX_LISTED_CHANGES).map(|change| {
        format!(
            "{} from {} to {}",
            change.path,
            changes::show_value(change.old.as_ref()),
            changes::show_value(change.new.as_ref())
        )
    });
    let more = (blamed.len() > MAX_LISTED_CHANGES)
        .then(|| format!("and {} more", blamed.len() - MAX_LISTED_CHANGES));
    let listed: Vec<_> = listed.chain(more).collect();
    // Fingerprints cover this text.
    let changed = if listed.is_empty() { String::new() } else { format!("; changed: {}", listed.join(", ")) };
    let words = match error.cause {
        Cause::Webhook => error.message.clone(),
        _ => server_messages::without_dumps(&error.message, changes::MAX_SHOWN_BYTES),
    };
    let identity = Identity::Server {
        text: format!("{words}{changed}"),
        across_versions: server_messages::without_version_differences(&words) + &changed,
    };
    let mut diagnostic = Diagnostic::from_error(Rule::Update, error, words + &changed)
        .on(blamed.first().map_or(&error.path, |change| &change.path).clone());
    diagnostic.field = diagnostic.field.or_else(|| error.field.clone());
    diagnostic.identity = identity;
    Ok(diagnostic)
}

/// The changes that draw `error` when each is made alone.
async fn changes_to_blame(
    validator: &Validator<'_>,
    error: &FieldError,
    mut probes: usize,
) -> Result<Vec<Change>, ApiError> {
    let (Some(old), new, class) =
        (&validator.requester.previous, &validator.body.value, validator.object().class)
    else {
        return Ok(Vec::new());
    };
    let changes_at = |path: &FieldPath| changes::below(path, path.get(old), path.get(new));
    // A Secret's `data` may be written as `stringData`, and a field may be one that the server defaulted.
    let start = if class == KindClass::Secret { FieldPath::default() } else { error.path.clone() };
    let mut ancestors = std::iter::successors(Some(start), FieldPath::parent);
    let Some(start) = ancestors.find(|path| path.get(old) != path.get(new)) else { return Ok(Vec::new()) };
    if class == KindClass::Crd {
        if error.field.as_ref().is_some_and(|field| field.starts_with("status.")) {
            return Ok(dropped_versions(changes_at(&FieldPath::of("spec.versions"))));
        }
        // Each probe would compile every schema again.
        probes = 0;
    }
    let mut found = Vec::new();
    let mut pending = vec![start];
    while let Some(path) = pending.pop() {
        let parts = differing_parts(&path, old, new);
        let mut refused = Vec::new();
        if parts.len() <= probes {
            probes -= parts.len();
            for part in parts {
                if is_refused_alone(validator, &part, old, error).await? {
                    refused.push(part);
                }
            }
        }
        if refused.is_empty() {
            found.extend(changes_at(&path));
        }
        pending.extend(refused.into_iter().rev());
    }
    Ok(found)
}

async fn is_refused_alone(
    validator: &Validator<'_>,
    path: &FieldPath,
    old: &Value,
    error: &FieldError,
) -> Result<bool, ApiError> {
    let (requester, new) = (&validator.requester, &validator.body.value);
    let mut object = old.clone();
    object["apiVersion"] = new["apiVersion"].clone();
    match path.get(new) {
        Some(value) => path.set(&mut object, value.clone()),
        None => drop(path.remove(&mut object)),
    }
    let response = requester.send(Request::Apply(requester.method), &object, Effect::DryRun).await?;
    Ok(response.errors(&object).iter().any(|other| is_same_refusal(error, other)))
}

fn is_same_refusal(first: &FieldError, second: &FieldError) -> bool {
    first.field == second.field
        && server_messages::final_clause(first) == server_messages::final_clause(second)
}

/// The children of `path` that can be changed one by one.
fn differing_parts(path: &FieldPath, old: &Value, new: &Value) -> Vec<FieldPath> {
    let mut parts: Vec<_> = match (path.get(old), path.get(new)) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => new
            .keys()
            .chain(old.keys().filter(|key| !new.contains_key(*key)))
            .map(|key| path.key(key))
            .collect(),
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            (0..new.len()).map(|index| path.index(index)).collect()
        }
        _ => Vec::new(),
    };
    parts.retain(|part| part.get(old) != part.get(new));
    parts
}

fn dropped_versions(mut changes: Vec<Change>) -> Vec<Change> {
    changes.retain(|change| change.new.is_none() && change.path.steps().len() == 3);
    let by_name =
        |change: Change| Change { old: change.old.map(|version| version["name"].clone()), ..change };
    changes.into_iter().map(by_name).collect()
}
