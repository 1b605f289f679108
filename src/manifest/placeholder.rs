//! Placeholders: the text that replaces an encrypted value, or a variable whose value is not in the input.

use std::borrow::Cow;
use std::sync::LazyLock;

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

/// `text` with `value` in the place of each placeholder.
pub(crate) fn replace<'a>(text: &'a str, value: &str) -> Cow<'a, str> {
    PLACEHOLDER.replace_all(text, NoExpand(value))
}

/// The placeholders in `text`, as it spells them.
pub(crate) fn all_in(text: &str) -> impl Iterator<Item = &str> {
    PLACEHOLDER.find_iter(text).map(|found| found.as_str())
}

/// Whether one of the placeholders in `text` came from [`for_variable`].
pub(crate) fn has_variable(text: &str) -> bool {
    all_in(text).any(|found| found.to_lowercase().starts_with("dryrun-var-"))
}

/// Whether two names can be equal once their placeholders have their real values.
pub(crate) fn could_equal(first: &str, second: &str) -> bool {
    let ends = |text| {
        let mut known = PLACEHOLDER.split(text);
        let start = known.next().unwrap_or_default();
        (start, known.last().unwrap_or(start))
    };
    let fits = |pattern, text| {
        let ((start, end), (other_start, other_end)) = (ends(pattern), ends(text));
        let is_open = is_in(text);
        (other_start.starts_with(start) || is_open && start.starts_with(other_start))
            && (other_end.ends_with(end) || is_open && end.ends_with(other_end))
    };
    first == second || (is_in(first) && fits(first, second)) || (is_in(second) && fits(second, first))
}
