//! Takes a refusal apart into the problems that it lists, each with its field.

use serde_json::Value;

use crate::manifest::{FieldPath, Selector, items};
use crate::testenv::{Status, StatusCause};

const TYPED_PATCH: &str = "failed to create typed patch object";
const STRICT: &str = "strict decoding error: ";
const RULES_SKIPPED: &str = "some validation rules were not checked";

#[derive(Debug, Clone, PartialEq)]
pub(in crate::check) struct Problem {
    pub kind: Kind,
    /// The server's words, field included.
    pub message: String,
    /// The field as reports name it.
    pub field: Option<String>,
    /// As much of the field as the object has.
    pub path: FieldPath,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::check) enum Kind {
    UnknownField,
    WrongType,
    /// A repeated or missing key in a list, which only server-side apply minds.
    ListKey,
    /// A complaint of the decoder whose field cannot be found, and so cannot be mended.
    Unplaced,
    /// A value that Go cannot decode. The server does not say which.
    Undecodable,
    /// The server decoded the object and validated all of it.
    Invalid,
    /// Admission, size, and whatever else names no field.
    Other,
}

pub(in crate::check) fn parse(refusal: &Status, object: &Value) -> Vec<Problem> {
    let message = refusal.message.as_str();
    // A failed client-side patch quotes the whole object before it gives the reason.
    if let Some(cause) = refusal.causes.iter().find(|cause| cause.field == "patch") {
        let reason = cause.message.rsplit_once("}\": ").or_else(|| cause.message.rsplit_once("]\": "));
        let reason = reason.map_or("the patch cannot be applied", |(_, reason)| reason);
        return unknown_fields(reason, object)
            .unwrap_or_else(|| vec![Problem::whole(Kind::Undecodable, reason)]);
    }
    if refusal.causes.iter().any(|cause| !cause.field.is_empty()) {
        return refusal.causes.iter().map(|cause| invalid(cause, object)).collect();
    }
    if let Some((_, list)) = message.strip_prefix(TYPED_PATCH).and_then(|rest| rest.split_once("): ")) {
        return match list.strip_prefix("errors:\n  .") {
            Some(lines) => lines.split("\n  .").map(|line| typed(&format!(".{line}"), object)).collect(),
            None => vec![typed(list, object)],
        };
    }
    unknown_fields(message, object).unwrap_or_else(|| match undecodable(message) {
        Some(reason) => vec![Problem::whole(Kind::Undecodable, reason)],
        None => vec![Problem::whole(Kind::Other, message)],
    })
}

/// Why the object could not be decoded, if that is what `message` says.
pub(super) fn undecodable(message: &str) -> Option<&str> {
    let openings = [" cannot be handled as a ", "unable to convert unstructured object to "];
    let (_, rest) = openings.iter().find_map(|opening| message.split_once(opening))?;
    rest.split_once(": ").map(|(_, reason)| reason).filter(|reason| !reason.starts_with(STRICT))
}

impl Problem {
    fn whole(kind: Kind, message: &str) -> Self {
        Self { kind, message: message.to_owned(), field: None, path: FieldPath::default() }
    }

    pub(super) fn at(kind: Kind, message: String, path: FieldPath) -> Self {
        Self { kind, message, field: Some(path.to_string()), path }
    }

    /// Whether the server stopped before it validated.
    pub fn hides_others(&self) -> bool {
        !matches!(self.kind, Kind::Invalid | Kind::Other)
    }

    /// The server's remark that other faults kept it from running the CEL rules.
    pub fn is_rules_skipped(&self) -> bool {
        self.message.contains(RULES_SKIPPED)
    }

    /// The words after the field.
    pub fn reason(&self) -> &str {
        let field = self.field.as_deref().unwrap_or_default();
        self.message.strip_prefix(field).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&self.message)
    }
}

fn invalid(cause: &StatusCause, object: &Value) -> Problem {
    if matches!(cause.field.as_str(), "" | "<nil>") {
        return Problem::whole(Kind::Invalid, &cause.message);
    }
    let (path, rest) = FieldPath::follow(&cause.field, object);
    let path = if rest.is_empty() { narrow(&path, &cause.message, object).unwrap_or(path) } else { path };
    let message = format!("{}: {}", cause.field, cause.message);
    Problem { kind: Kind::Invalid, message, field: Some(cause.field.clone()), path }
}

/// The server often names a map or list and quotes the entry that it means.
fn narrow(path: &FieldPath, message: &str, object: &Value) -> Option<FieldPath> {
    let (quoted, _) = quoted_prefix(message.split_once("value: ")?.1)?;
    let children = path.children(path.get(object)?);
    let is_meant = |(child, value): &(FieldPath, &Value)| **value == quoted || *child == path.key(&quoted);
    let mut meant = children.into_iter().filter(is_meant).map(|(child, _)| child);
    // A CEL rule gives the type in place of the value.
    meant.next().filter(|_| !["object", "array"].contains(&quoted.as_str()))
}

fn quoted_prefix(text: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    let quoted = strings.next()?.ok()?;
    Some((quoted, &text[strings.byte_offset()..]))
}

/// One line of server-side apply's type check, such as `.spec.x: field not declared in schema`.
fn typed(line: &str, object: &Value) -> Problem {
    let openings = [
        (": field not declared in schema", Kind::UnknownField),
        (": expected ", Kind::WrongType),
        (": duplicate entries for key ", Kind::ListKey),
        (": element ", Kind::ListKey),
    ];
    let found = openings.iter().filter_map(|&(opening, kind)| Some((line.find(opening)?, opening, kind)));
    let Some((at, opening, kind)) = found.min_by_key(|(at, ..)| *at) else {
        return Problem::whole(Kind::Unplaced, line);
    };
    let (path, rest) = FieldPath::follow(&line[..at], object);
    if !rest.is_empty() {
        return Problem { field: Some(line[..at].to_owned()), path, ..Problem::whole(Kind::Unplaced, line) };
    }
    let detail = &line[at + opening.len()..];
    let list = path.get(object).map(items).unwrap_or_default();
    let repeated = || Selector::parse(detail.strip_prefix('[')?)?.0.select(list).nth(1);
    let numbered = || detail.split_once(':')?.0.parse().ok();
    let item = (kind == Kind::ListKey).then(|| repeated().or_else(numbered)).flatten();
    Problem::at(kind, line.to_owned(), item.map_or_else(|| path.clone(), |index| path.index(index)))
}

/// `strict decoding error: unknown field "a", unknown field "b"`.
fn unknown_fields(message: &str, object: &Value) -> Option<Vec<Problem>> {
    let (_, list) = message.split_once(STRICT)?;
    let fields = list.split("unknown field ").filter_map(quoted_prefix).map(|(field, _)| {
        let (path, rest) = FieldPath::follow(&field, object);
        let kind = if rest.is_empty() { Kind::UnknownField } else { Kind::Unplaced };
        Problem { kind, message: format!("{STRICT}unknown field {field:?}"), path, field: Some(field) }
    });
    Some(fields.collect::<Vec<_>>()).filter(|fields| !fields.is_empty())
}
