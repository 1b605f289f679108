//! Placeholders: the text that replaces an encrypted value, or a variable whose value is not in the input.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::prelude::*;
use regex::{NoExpand, Regex};
use sha2::{Digest, Sha256};

/// Also matches a placeholder that a Helm template has put in capitals or truncated.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("dryrun-(sops|var)-[0-9a-f]{0,8}|DRYRUN-(SOPS|VAR)-[0-9A-F]{0,8}")
        .expect("the pattern is valid")
});

/// For a value that SOPS has encrypted. Each `field` gets its own, because it may be the key of a list item.
pub(crate) fn for_encrypted(field: &str) -> String {
    with_digest("dryrun-sops-", field)
}

/// For a variable whose value is unknown. Equal `identity`s give equal placeholders.
pub(crate) fn for_variable(identity: &str) -> String {
    with_digest("dryrun-var-", identity)
}

fn with_digest(prefix: &str, text: &str) -> String {
    format!("{prefix}{}", hex::encode(&Sha256::digest(text)[..4]))
}

pub(crate) fn is_in(text: &str) -> bool {
    PLACEHOLDER.is_match(text)
}

/// Also finds a placeholder in the base64 of a Secret's `data`.
pub(crate) fn is_in_plain_or_base64(text: &str) -> bool {
    is_in(text) || BASE64_STANDARD.decode(text).is_ok_and(|bytes| is_in(&String::from_utf8_lossy(&bytes)))
}

/// `text` with `value` in the place of each placeholder.
pub(crate) fn replace<'a>(text: &'a str, value: &str) -> Cow<'a, str> {
    PLACEHOLDER.replace_all(text, NoExpand(value))
}
