//! What an error complains of, for the callers that act on it.

use regex::Regex;

use super::admission::{policy_denial, without_object_name};
use crate::model::status::{FieldError, RequestPhase};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExpectedType {
    String,
    NumberOrBoolean,
}

/// The type that the server wanted, if it refused a scalar for having another.
pub(crate) fn expected_type(error: &FieldError) -> Option<ExpectedType> {
    let says = |phrases: &[&str]| {
        error.phase() != RequestPhase::Admission
            && phrases.iter().any(|phrase| error.message.contains(phrase))
    };
    if says(&["expected string", "of type string"]) {
        Some(ExpectedType::String)
    } else {
        says(&["expected numeric", "expected boolean", "of type int", "of type bool", "of type number"])
            .then_some(ExpectedType::NumberOrBoolean)
    }
}

/// Remarks of the server on which a caller acts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Complaint<'a> {
    /// A CEL rule reads a field that is absent.
    AbsentKey,
    NullValue,
    /// The `targetPort` of a Service, which defaults to its `port`, is 0.
    ZeroTargetPort,
    ManagedFieldsSet,
    /// A field cannot change, in the words that Flux looks for: <https://github.com/fluxcd/pkg/blob/main/ssa/errors/immutable.go>
    Immutable,
    SelectorMismatch,
    /// A policy lacks its parameter, or the CRD of that.
    PolicyMisconfigured,
    /// A policy failed while it read the Namespace.
    NamespaceObject,
    /// The refused text is this key of a map, not its value.
    Key(&'a str),
}

pub(crate) fn complains_of(error: &FieldError, complaint: Complaint) -> bool {
    let (message, detail) = (error.message.as_str(), error.detail());
    let policy_words = || policy_denial(without_object_name(message)).map_or("", |(_, words)| words);
    match complaint {
        Complaint::AbsentKey => message.contains("no such key"),
        Complaint::NullValue => ["Invalid value: \"null\"", "Invalid value: null"]
            .iter()
            .any(|opening| detail.starts_with(opening)),
        Complaint::ZeroTargetPort => {
            message.starts_with(&format!("{}.targetPort: Invalid value: 0:", error.path))
        }
        Complaint::Immutable => message.contains("is immutable") || message.contains("immutable field"),
        Complaint::ManagedFieldsSet => message.ends_with("managedFields must be nil"),
        Complaint::SelectorMismatch => detail.ends_with("`selector` does not match template `labels`"),
        Complaint::PolicyMisconfigured => policy_words().starts_with("failed to configure"),
        Complaint::NamespaceObject => policy_words().contains("namespaceObject"),
        Complaint::Key(key) => message.contains(&format!("value: {key:?}")),
    }
}

/// Whether the error gives a pattern for names or labels that has no room for some character of `text`.
pub(crate) fn forbids_a_character_of(error: &FieldError, text: &str) -> bool {
    let written = error
        .message
        .split_once("regex used for validation is '")
        .and_then(|(_, rest)| rest.rsplit_once("')"));
    let Some(allowed) = written.and_then(|(pattern, _)| Regex::new(&format!("^(?:{pattern})$")).ok()) else {
        return false;
    };
    // A label key is matched in two parts, around its slash.
    text.chars().any(|c| c != '/' && !allowed.is_match(&format!("a{c}a")))
}
