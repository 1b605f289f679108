//! The values that the cluster will get and dryrun does not have: variables that are not in Git, and SOPS ciphertext.

use serde_json::Value;

use crate::manifest::{placeholder, sops};

pub(in crate::rules) fn is_unknown_text(text: &str) -> bool {
    placeholder::is_in(text) || sops::holds_ciphertext(text)
}

/// Whether any part of `value` is unknown.
pub(in crate::rules) fn is_unknown(value: &Value) -> bool {
    !value.is_null() && is_unknown_text(&value.to_string())
}
