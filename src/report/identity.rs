//! What makes two findings the same, when lines move and servers reword.

use super::Report;
use crate::finding::{Finding, Rule};

impl Report {
    /// Text that stays the same while the fault does, wherever its document moves.
    pub(crate) fn identity_of(&self, finding: &Finding) -> String {
        let document = self.document_of(finding).filter(|document| document.kind.is_some());
        let subject = match document {
            // Said once, at whichever document of the kind comes first.
            Some(_) if finding.message.starts_with("no CRD defines") => String::new(),
            Some(document) => document.label(),
            None => finding
                .location
                .as_ref()
                .and_then(|location| Some(location.snippet.as_ref()?.text.trim().to_owned()))
                .unwrap_or_default(),
        };
        // Our own messages go on to give lines and counts.
        let detail = match finding.rule {
            Rule::DuplicateKey => ": its value",
            Rule::DuplicateObject => " is also",
            Rule::Quota => ", total in the namespace",
            Rule::UnknownKind | Rule::NotChecked => " (",
            _ => "\0",
        };
        let words = finding.message.split(detail).next().unwrap_or_default();
        format!("{}\n{subject}\n{}", finding.rule, without_indices(words))
    }
}

/// The message without what each Kubernetes version puts in its own way: the refused value, and
/// the lists of what it would have taken.
pub(super) fn gist(finding: &Finding) -> String {
    let message = finding.message.split(": supported values: ").next().unwrap_or_default();
    if let Some((field, rest)) = message.split_once(": Forbidden: ")
        && let Some((_, changes)) = rest.split_once("; changed: ")
    {
        return format!("{field}: {changes}");
    }
    let Some((field, rest)) =
        [": Invalid value: ", ": Duplicate value: "].iter().find_map(|opening| message.split_once(opening))
    else {
        return message.to_owned();
    };
    format!("{field}: {}", split_value(rest).1.replace(" bytes", " characters"))
}

/// Cuts `VALUE: reason` in two. The value may be missing.
pub(super) fn split_value(text: &str) -> (&str, &str) {
    let (mut depth, mut quoted, mut escaped) = (0, false, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if std::mem::take(&mut escaped) => {}
            '\\' if quoted => escaped = true,
            '"' => quoted = !quoted,
            _ if quoted => {}
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth -= 1,
            ':' if depth == 0 && text[at..].starts_with(": ") => return (&text[..at], &text[at + 2..]),
            ' ' if depth == 0 && !text[at..].starts_with(" {}") => return ("", text),
            _ => {}
        }
    }
    (text, "")
}

fn without_indices(text: &str) -> String {
    let mut parts = text.split('[');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        text + "[" + if rest.starts_with(']') { rest } else { part }
    })
}
