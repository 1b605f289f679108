//! Names the usual cause behind text that cannot be read.

use super::node::Node;

const TEMPLATE: &str = "`{{ }}` is an unrendered template: check the rendered output instead, \
                        or quote the value if the braces are meant";

pub(super) fn behind_syntax_error(problem: &str, line: &str, segment: &str) -> Option<&'static str> {
    let is_directive = |line: &str| line.trim_start().starts_with("{{");
    let is_conflict = |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ");
    let value = line.split_once(": ").map_or(line.trim_start_matches([' ', '-']), |(_, value)| value);
    Some(if problem.contains(" limit of ") {
        return None;
    } else if problem.contains("control characters") && segment.contains('\0') {
        "the file is binary, or UTF-16 without a byte order mark; save it as UTF-8"
    } else if segment.lines().any(|line| line.starts_with("WARNING: ")) {
        "a program's warning has ended up in the file; redirect only its standard output"
    } else if segment.starts_with("%YAML") {
        "kubectl splits at `---` first, which cuts a directive off from its document; remove it"
    } else if segment.lines().any(is_conflict) {
        "the file holds an unresolved merge conflict"
    } else if line.contains("{{") || segment.lines().any(is_directive) {
        TEMPLATE
    } else if problem.contains("tab character") || line.trim_start_matches([' ', '-']).starts_with('\t') {
        "YAML is indented with spaces, not tabs"
    } else if line.trim_start_matches(' ').starts_with('\u{a0}') {
        "the line is indented with non-breaking spaces, as text copied from a web page often is"
    } else if problem.contains("escape character") {
        "a backslash starts an escape in double quotes; use single quotes"
    } else if problem.contains("mapping values are not allowed") {
        "check the indentation, and quote a value that holds `: `"
    } else if value.trim_start().starts_with(['*', '@', '`', '%']) {
        "a value that starts with *, @, ` or % must be quoted"
    } else {
        return None;
    })
}

pub(super) fn behind_non_object(node: &Node) -> Option<&'static str> {
    match node.items() {
        Some(_) => Some("separate objects with `---`, or make them the `items` of a `kind: List`"),
        None => node.text().map(|_| "did a program's messages end up in the file?"),
    }
}

/// Adds the likely cause to `unset`, the message that `apiVersion` or `kind` is missing.
pub(super) fn missing_type(unset: &str, node: &Node) -> String {
    if node.get("Pulled").is_some() {
        return format!(
            "{unset}: these are the `Pulled:` and `Digest:` lines that Helm prints for an OCI \
             chart; pull the chart first, or remove them"
        );
    }
    let keys = node.entries().into_iter().flat_map(|entries| entries.keys());
    let mut pairs = keys.flat_map(|key| ["apiVersion", "kind"].map(|wanted| (key, wanted)));
    let misspelt = pairs.find(|(key, wanted)| {
        unset.contains(wanted)
            && &***key != *wanted
            && strsim::damerau_levenshtein(&key.to_lowercase(), &wanted.to_lowercase()) <= 1
    });
    match misspelt {
        Some((key, wanted)) => format!("{unset}; did you mean `{wanted}` instead of {key:?}?"),
        None => unset.to_owned(),
    }
}
