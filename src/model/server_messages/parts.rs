//! Takes a message apart into its field, the refused value and the reason.

use crate::model::status::FieldError;

pub(super) fn quoted_prefix(text: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    let quoted = strings.next()?.ok()?;
    Some((quoted, &text[strings.byte_offset()..]))
}

/// Cuts a message or a log line before Go's own spelling of a value, which no redactor can recognise.
pub(crate) fn without_go_value(text: &str) -> &str {
    text.split(", got ").next().unwrap_or(text)
}

/// Drops the diff after the first line, and a value longer than `limit`, which would bury the reason.
pub(crate) fn without_dumps(message: &str, limit: usize) -> String {
    let line = message.lines().next().unwrap_or_default();
    let dump =
        line.split_once("Invalid value: ").and_then(|(field, rest)| Some((field, rest.rsplit_once("}: ")?)));
    match dump {
        Some((field, (value, reason))) if value.len() > limit => {
            format!("{field}Invalid value: {{…}}: {reason}")
        }
        _ => line.to_owned(),
    }
}

/// The last clause of an error, which stays the same when the refused value changes.
pub(crate) fn final_clause(error: &FieldError) -> &str {
    error.detail().lines().next().and_then(|line| line.rsplit(": ").next()).unwrap_or_default()
}

/// The message without what Kubernetes versions word differently: the refused value, and the lists of what is allowed.
pub(crate) fn without_version_differences(message: &str) -> String {
    let message = [": supported values: ", " for fields other than ", " may not change fields other than "]
        .iter()
        .fold(message, |message, list| message.split(list).next().unwrap_or(message));
    let Some((field, rest)) =
        [": Invalid value: ", ": Duplicate value: "].iter().find_map(|opening| message.split_once(opening))
    else {
        return message.to_owned();
    };
    format!("{field}: {}", split_value(rest).1.replace(" bytes", " characters"))
}

/// Cuts `VALUE: reason` in two. The value may be missing.
pub(crate) fn split_value(text: &str) -> (&str, &str) {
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

/// A message about `field`, in the parts that the text report shows apart.
pub(crate) struct FieldMessage<'a> {
    /// The refused value as the server writes it, if the message gives one.
    pub value: Option<&'a str>,
    /// The message without the field and that value.
    pub reason: String,
}

/// Whether the message refuses a key that the schema lacks.
pub(crate) fn names_unknown_field(message: &str) -> bool {
    message.contains(": field not declared in schema") || message.contains("unknown field \"")
}

/// Takes `FIELD: Invalid value: VALUE: REASON` apart. Any other message loses only its `FIELD: `.
pub(crate) fn split_field_message<'a>(message: &'a str, field: &str) -> FieldMessage<'a> {
    // For a custom resource the server often writes the value's schema type in place of the value.
    const SCHEMA_TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];
    let text = message.strip_prefix(field).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(message);
    let (value, reason) = match text.strip_prefix("Invalid value: ").map(split_value) {
        Some((value, reason)) if !reason.is_empty() => (value, reason),
        _ => ("", text),
    };
    // Server-side apply prints a Go value, as in `got &value.valueUnstructured{Value:1.1}`.
    let reason = match reason.split_once("&value.valueUnstructured{Value:") {
        Some((before, value)) => format!("{before}{}", value.strip_suffix('}').unwrap_or(value)),
        None => reason.to_owned(),
    };
    let is_given = !value.is_empty() && !SCHEMA_TYPES.contains(&value.trim_matches('"'));
    FieldMessage { value: is_given.then_some(value), reason }
}
