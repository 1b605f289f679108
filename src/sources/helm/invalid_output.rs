//! Shows the text that Helm's "YAML parse error on TEMPLATE: … line 76" counts lines in, for `--rendered`.

use crate::manifest::{MASK, Redactor, secret};

/// How Helm's error starts. The name of the template follows.
pub(super) const PARSE_ERROR: &str = "YAML parse error on ";

/// `printed` is the output of `helm template --debug`. Helm parses each document alone, without the space around it:
/// <https://github.com/helm/helm/blob/v3.19.0/pkg/releaseutil/manifest.go>.
pub(super) fn numbered(error: &str, printed: &str, secrets: &Redactor) -> String {
    let template = error.split_once(PARSE_ERROR).and_then(|(_, rest)| rest.split_once(": "));
    let Some((template, _)) = template else { return String::new() };
    let files = printed.split("---\n# Source: ");
    let Some(output) = files.filter_map(|file| file.strip_prefix(template)?.strip_prefix('\n')).next() else {
        return String::new();
    };
    let (mut text, may_be_secret) =
        (String::new(), Redactor::mentions_secret(output) || !output.contains("kind:"));
    let documents = output.trim_start().trim_start_matches("---").split("\n---");
    for document in documents.map(str::trim).filter(|document| !document.is_empty()) {
        text += &format!("Helm cannot parse the output of {template}. One of its documents:\n");
        for (line, number) in document.lines().zip(1..) {
            let line = if may_be_secret { without_value(line) } else { line.to_owned() };
            text += &format!("{number:>4} | {}\n", secrets.redact(&line));
        }
    }
    text
}

/// Text that does not parse may have a value anywhere, so only the indentation and the outer keys stay.
fn without_value(line: &str) -> String {
    let content = line.trim_start();
    let indent = &line[..line.len() - content.len()];
    let pair = content.split_once(": ").or_else(|| Some((content.strip_suffix(':')?, "")));
    match pair.filter(|(key, _)| indent.len() <= 2 && secret::is_valid_key(key)) {
        Some(("apiVersion" | "kind", _)) if indent.is_empty() => line.to_owned(),
        Some((_, "")) => line.to_owned(),
        Some((key, _)) => format!("{indent}{key}: {MASK}"),
        None if content.is_empty() => String::new(),
        None => format!("{indent}{MASK}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_secret_keeps_its_shape_and_loses_its_values() {
        let printed = "---\n# Source: c/a.yaml\nother\n---\n# Source: c/s.yaml\n\nkind: Secret\ndata:\n  key: one\ntwo\n";
        let text = numbered("YAML parse error on c/s.yaml: line 4", printed, &Redactor::default());
        assert!(
            text.ends_with("   1 | kind: Secret\n   2 | data:\n   3 |   key: ***\n   4 | ***\n"),
            "{text}"
        );
    }
}
