//! Names with a `*` at either end: <https://github.com/open-policy-agent/gatekeeper/blob/master/pkg/wildcard/wildcard.go>

pub(super) fn matches(pattern: &str, name: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(rest), Some(_)) => name.contains(rest.strip_suffix('*').unwrap_or(rest)),
        (Some(end), None) => name.ends_with(end),
        (None, Some(start)) => name.starts_with(start),
        (None, None) => pattern == name,
    }
}

/// The end of a generated name is not known.
pub(super) fn matches_generate_name(pattern: &str, prefix: &str) -> bool {
    pattern.ends_with('*') && matches(pattern, prefix)
}
