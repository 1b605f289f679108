//! The rendered field that a finding is about.

use serde_json::Value;

use crate::manifest::{FieldPath, PathStep, Target, placeholder};
use crate::model::server_messages::{names_unknown_field, split_field_message};
use crate::model::{Diagnostic, Identity, Rule};

/// In a longer text, the length may be what is wrong.
const MAX_NAME_BYTES: usize = 63;

pub(super) struct RenderedField<'a> {
    pub object: &'a Value,
    /// As much of the field as the object has.
    pub path: FieldPath,
    pub value: &'a Value,
    /// Whether the key is wrong, and not its value.
    pub is_in_key: bool,
    /// Whether the server quotes the value as invalid.
    is_refused_text: bool,
}

impl<'a> RenderedField<'a> {
    pub fn of(diagnostic: &Diagnostic, object: &'a Value) -> Option<Self> {
        let Target::Field(path) = &diagnostic.target else { return None };
        let mut ancestors = std::iter::successors(Some(path.clone()), FieldPath::parent);
        let (mut path, mut value) = ancestors.find_map(|path| path.get(object).map(|value| (path, value)))?;
        // The server copies a Service's `port` to a `targetPort` that is not set, and refuses both.
        if object["kind"] == "Service"
            && diagnostic.field.as_ref().is_some_and(|field| field.ends_with(".targetPort"))
            && let Some(port) = value.get("port")
        {
            (path, value) = (path.key("port"), port);
        }
        if path.is_empty() || value.as_str().is_some_and(placeholder::is_in) {
            return None;
        }
        let is_from_server = matches!(diagnostic.identity, Identity::Server { .. });
        let message =
            split_field_message(&diagnostic.message, diagnostic.field.as_deref().unwrap_or_default());
        let refused = message
            .value
            .filter(|_| is_from_server)
            .and_then(|json| serde_json::from_str::<String>(json).ok());
        let is_refused = |text: Option<&str>| refused.is_some() && refused.as_deref() == text;
        let key = if let Some(PathStep::Key(key)) = path.steps().last() { Some(key.as_str()) } else { None };
        let is_in_key = is_from_server
            && (names_unknown_field(&diagnostic.message) || (is_refused(key) && !is_refused(value.as_str())));
        let is_refused_text = is_refused(value.as_str()) && diagnostic.rule != Rule::Update;
        Some(Self { object, path, value, is_in_key, is_refused_text })
    }

    /// Whether `source` is the whole value. A template may add or drop the quotes.
    pub fn equals(&self, source: &Value) -> bool {
        source == self.value || plain_text(source).is_some_and(|text| Some(text) == plain_text(self.value))
    }

    /// Whether `source` is the invalid part of a refused name: it has characters that names must not have,
    /// and the rest has none.
    pub fn is_invalid_because_of(&self, source: &Value) -> bool {
        let is_clean = |text: &str| text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.'));
        let (Some(whole), Some(part)) = (self.value.as_str(), source.as_str()) else { return false };
        self.is_refused_text
            && !self.is_in_key
            && whole.len() <= MAX_NAME_BYTES
            && !is_clean(part)
            && whole.split_once(part).is_some_and(|(before, after)| is_clean(before) && is_clean(after))
    }
}

/// A scalar as a template prints it.
pub(super) fn plain_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The candidate, if there is exactly one.
pub(super) fn only<T>(candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let mut candidates = candidates.into_iter();
    candidates.next().filter(|_| candidates.next().is_none())
}
