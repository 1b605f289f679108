//! Tells the user's errors from those that say nothing about the real object.
//!
//! An error that is set aside is never a pass: the check that got it is not checked.

use serde_json::Value;

use super::stand_ins::{error_key, is_about};
use super::validator::Validator;
use crate::manifest::{FieldPath, PathStep, items, placeholder, text};
use crate::model::{
    Cause, Checked, Complaint, Diagnostic, FieldError, KindClass, Placeholder, RequestPhase, SkipReason,
    server_messages,
};
use crate::testenv::ApiError;

/// Maps whose keys a CEL expression can walk without naming them.
const OPEN_MAPS: [&str; 8] =
    ["labels", "annotations", "data", "stringData", "matchLabels", "nodeSelector", "limits", "requests"];

/// The errors of one check.
#[derive(Default)]
pub(in crate::execute) struct SortedErrors<'e> {
    pub real: Vec<&'e FieldError>,
    /// A note for each error that was set aside.
    pub notes: Vec<Diagnostic>,
    pub reason: Option<SkipReason>,
}

impl SortedErrors<'_> {
    /// `is_valid` says whether the server said yes to the object.
    pub fn checked(&self, validator: &Validator, is_valid: bool) -> Checked {
        let reason = self.reason.or(validator.body.unresolved.first().map(|placeholder| placeholder.reason));
        match reason {
            _ if !self.real.is_empty() => Checked::Failed,
            Some(reason) => Checked::NotChecked(reason),
            None if is_valid => Checked::Passed,
            None => Checked::NotChecked(SkipReason::EarlierError),
        }
    }
}

/// `template` is where the object that drew the errors is written in the validator's object.
pub(crate) async fn sort_errors<'e>(
    validator: &Validator<'_>,
    errors: Vec<&'e FieldError>,
    template: &FieldPath,
) -> Result<SortedErrors<'e>, ApiError> {
    let mut sorted = SortedErrors::default();
    for error in errors.into_iter().filter(|error| error.cause != Cause::CelRulesNotRun) {
        let path = template.join(&error.path);
        let providers = match error.cause {
            Cause::Missing(kind) => validator.requester.providers_of(kind),
            _ => None,
        };
        let (reason, message) = match providers {
            Some(units) => (
                units.reason(),
                format!("{}; it may be in {units}", server_messages::without_object_name(&error.message)),
            ),
            None => {
                match unknown_value(validator, &FieldError { path: path.clone(), ..error.clone() }).await? {
                    Some(reason) => {
                        let refuser = if let Cause::Policy(name) = &error.cause {
                            format!("the policy {name}")
                        } else if error.cause == Cause::Webhook {
                            "a webhook".to_owned()
                        } else {
                            "the server".to_owned()
                        };
                        (
                            reason,
                            format!(
                                "{refuser} refused a stand-in for a value that is not known here, so the real value may or may not pass"
                            ),
                        )
                    }
                    None => {
                        sorted.real.push(error);
                        continue;
                    }
                }
            }
        };
        sorted.reason.get_or_insert(reason);
        sorted.notes.push(Diagnostic::not_checked(reason, message).on(path));
    }
    Ok(sorted)
}

/// Why a value is unknown, if `error` depends on one.
async fn unknown_value(
    validator: &Validator<'_>,
    error: &FieldError,
) -> Result<Option<SkipReason>, ApiError> {
    let (object, body, plan) = (validator.object(), &validator.body, validator.context().plan);
    if let Cause::Policy(name) = &error.cause {
        let policies = plan.on_cluster.iter().filter(|other| {
            matches!(other.class, KindClass::Policy(_)) && other.reference.name.as_ref() == Some(name)
        });
        let expressions: String =
            policies.map(|policy| failed_expressions(&policy.written.value()["spec"], error)).collect();
        let read = object.placeholders.iter().find(|placeholder| may_read(&expressions, &placeholder.path));
        return Ok(plan
            .setup
            .unknown_policies
            .get(name)
            .copied()
            .or(read.map(|placeholder| placeholder.reason)));
    }
    let Some(first) = object.placeholders.first() else {
        // A variable can also stand in a key.
        return Ok(placeholder::is_in(&error.path.to_string()).then_some(SkipReason::UnknownVariable));
    };
    if error.cause == Cause::Webhook {
        // Nothing tells what a webhook has read, unless it names a field.
        let read = object.placeholders.iter().find(|placeholder| placeholder.path.starts_with(&error.path));
        return Ok(read.map(|placeholder| placeholder.reason));
    }
    if error.cause == Cause::UnknownField {
        return Ok(placeholder::is_in(&error.path.to_string()).then_some(first.reason));
    }
    let varying =
        body.varying_errors.iter().find(|(key, _)| key == error_key(error)).map(|(_, reason)| *reason);
    let is_refused = |placeholder: &&Placeholder| {
        let sent = placeholder.path.get(&body.value).unwrap_or(&Value::Null);
        let is_missed =
            error.cause == Cause::Required || server_messages::complains_of(error, Complaint::AbsentKey);
        let is_left_out =
            is_missed && body.unresolved.contains(placeholder) && placeholder.path.starts_with(&error.path);
        let is_selector = placeholder.path.starts_with(&FieldPath::of("spec.selector.matchExpressions"))
            && server_messages::complains_of(error, Complaint::SelectorMismatch);
        is_left_out || is_selector || is_about(error, placeholder, sent, sent)
    };
    if let Some(reason) =
        varying.or_else(|| object.placeholders.iter().find(is_refused).map(|placeholder| placeholder.reason))
    {
        return Ok(Some(reason));
    }
    if error.phase() != RequestPhase::Validation || validator.custom_resource_definition().is_none() {
        return Ok(None);
    }
    let schema = validator.schema().await?;
    let is_read = |placeholder: &&Placeholder| {
        schema
            .cel_rules_above(&placeholder.path)
            .iter()
            .any(|(at, rule)| has_failed(rule, at, error) && rule_may_read(rule, at, &placeholder.path))
    };
    Ok(object.placeholders.iter().find(is_read).map(|placeholder| placeholder.reason))
}

/// The text of those parts of a policy's `spec` that can have caused `error`.
fn failed_expressions(spec: &Value, error: &FieldError) -> String {
    let validations = items(&spec["validations"]);
    let is_quoted = |validation: &&Value| {
        ["message", "expression"]
            .iter()
            .any(|key| validation[key].as_str().is_some_and(|words| error.message.contains(words.trim())))
    };
    let mut failed: Vec<_> = validations.iter().filter(is_quoted).collect();
    if failed.is_empty() {
        failed.extend(validations.iter().filter(|validation| validation["messageExpression"].is_string()));
    }
    if failed.is_empty() {
        return spec.to_string();
    }
    let expressions: Vec<_> = failed.iter().map(|validation| text(&validation["expression"])).collect();
    let expressions = expressions.join(" ");
    let variables = if expressions.contains("variables") { &spec["variables"] } else { &Value::Null };
    format!("{expressions} {variables} {}", spec["matchConditions"])
}

/// Whether `error` can come from the CEL `rule` of the field `at`.
fn has_failed(rule: &Value, at: &FieldPath, error: &FieldError) -> bool {
    let is_quoted = |key: &str| rule[key].as_str().is_some_and(|words| error.message.contains(words.trim()));
    error.path.starts_with(at)
        && (is_quoted("message") || is_quoted("rule") || rule["messageExpression"].is_string())
}

fn rule_may_read(rule: &Value, at: &FieldPath, field: &FieldPath) -> bool {
    let expression = text(&rule["rule"]);
    let walks_own_keys =
        ["self.all(", "self.exists", "self.filter(", "self.map(", "self[", "self ==", "== self"]
            .iter()
            .any(|call| expression.contains(call));
    at == field || may_read(expression, field) || (walks_own_keys && field.parent().as_ref() == Some(at))
}

/// Whether CEL `expressions` name the field. A wrong yes only turns an error into a note.
fn may_read(expressions: &str, field: &FieldPath) -> bool {
    let mut keys = field
        .steps()
        .iter()
        .rev()
        .filter_map(|step| if let PathStep::Key(key) = step { Some(key.as_str()) } else { None });
    let (Some(key), map) = (keys.next(), keys.next().filter(|map| OPEN_MAPS.contains(map))) else {
        return true;
    };
    let is_word_char = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_selected = |name: &str| {
        expressions.match_indices(name).any(|(at, _)| {
            expressions[..at].ends_with(['.', '?', '\''])
                && !expressions[at + name.len()..].starts_with(is_word_char)
        })
    };
    // CEL escapes other names, so they cannot be searched for.
    is_selected(key) || map.map_or(!key.chars().all(is_word_char), is_selected)
}
