//! An update that changes a value which SOPS has encrypted.
//!
//! Both versions have the same placeholder there, so the update itself changes nothing. A second update with another
//! value shows whether the field may change.

use serde_json::Value;

use super::request::Request;
use super::strip_and_retry::{WorkingCopy, collect_errors};
use super::validator::Validator;
use crate::manifest::{FieldPath, sops, text};
use crate::model::{Diagnostic, SkipReason};
use crate::testenv::ApiError;

/// A note if the server refuses a change of those values, although it would create the object with them.
pub(super) async fn probe(validator: &Validator<'_>) -> Result<Option<Diagnostic>, ApiError> {
    let (object, requester) = (validator.object(), &validator.requester);
    let live = validator.context().plan.previous_of(validator.step);
    let Some(live) = live
        .filter(|live| !object.placeholders.is_empty() && live.object.written.json != object.written.json)
    else {
        return Ok(None);
    };
    let (before, after) = (live.object.written.value(), object.written.value());
    let (mut changed, mut first) = (validator.body.value.clone(), None);
    for path in object.placeholders.iter().map(|placeholder| &placeholder.path) {
        let has_new_ciphertext = path
            .get(&after)
            .is_some_and(|new| sops::holds_ciphertext(text(new)) && path.get(&before) != Some(new));
        if let Some(value) = path.get_mut(&mut changed).filter(|_| has_new_ciphertext) {
            *value = another(path, value);
            first.get_or_insert(path);
        }
    }
    let Some(first) = first else { return Ok(None) };
    let updated =
        collect_errors(requester, Request::Apply(requester.method), &mut WorkingCopy::new(&changed)).await?;
    if updated.is_valid() {
        return Ok(None);
    }
    let created =
        collect_errors(requester, Request::Post(requester.method), &mut WorkingCopy::new(&changed)).await?;
    let only_update =
        updated.errors.iter().any(|error| created.errors.iter().all(|other| other.message != error.message));
    let message =
        "an encrypted value has new ciphertext, and the update fails if the value itself has changed";
    Ok(only_update.then(|| Diagnostic::not_checked(SkipReason::EncryptedValue, message).on(first.clone())))
}

fn another(path: &FieldPath, value: &Value) -> Value {
    let is_below = |field| path.starts_with(&FieldPath::of(field));
    match value {
        Value::Bool(flag) => (!flag).into(),
        Value::Number(number) => number.as_i64().unwrap_or(0).saturating_add(1).into(),
        // Like the placeholder, these parse as a Docker configuration.
        _ if is_below("data") || is_below("binaryData") => "eyB9".into(),
        _ if is_below("stringData") => "{ }".into(),
        _ => format!("{}0", text(value)).into(),
    }
}
