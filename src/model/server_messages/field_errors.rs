//! Splits a refusal into its errors, and finds the field of each.

use std::collections::HashMap;

use serde_json::Value;

use super::admission::{
    POD_SECURITY, pod_security_field, policy_denial, requested_amounts, without_object_name,
};
use super::parts::{quoted_prefix, split_value};
use super::phrases::{INTERNAL_ERROR, TOO_LARGE, TYPED_PATCH};
use super::random_text::RandomText;
use super::webhooks::{CONVERSION_WEBHOOK, conversion_failure, patch_failure, webhook_denial};
use crate::manifest::{FieldPath, PathResolver, PathStep, Selector, items, text};
use crate::model::finding::ServerStatus;
use crate::model::status::{Cause, FieldError, MissingKind, Status, StatusCause};

const STRICT_DECODING: &str = "strict decoding error: ";

/// How admission plugins say that an object is missing.
const MISSING: &[(&str, MissingKind, &str)] = &[
    ("error looking up service account", MissingKind::ServiceAccount, "spec.serviceAccountName"),
    ("no PriorityClass with name", MissingKind::PriorityClass, "spec.priorityClassName"),
    ("pod rejected: RuntimeClass", MissingKind::RuntimeClass, "spec.runtimeClassName"),
];

/// The errors that `status` lists, each with its place in `object`, which is what was sent.
pub(crate) fn field_errors(status: &Status, object: &Value) -> Vec<FieldError> {
    let mut parser =
        ErrorParser { status, object, paths: PathResolver::new(object), entries: HashMap::new() };
    let random = RandomText::around(object);
    let mut errors = parser.errors();
    errors.iter_mut().for_each(|error| error.message = random.mask(&error.message));
    errors
}

struct ErrorParser<'a> {
    status: &'a Status,
    object: &'a Value,
    paths: PathResolver<'a>,
    /// The entries of each map or list that an error has named, by their key and by their text.
    entries: HashMap<FieldPath, HashMap<String, FieldPath>>,
}

impl ErrorParser<'_> {
    fn errors(&mut self) -> Vec<FieldError> {
        let status = self.status;
        let (message, causes) = (status.message.as_str(), &status.details.causes);
        if let Some((opening, words)) = webhook_denial(message) {
            return self.webhook_errors(opening, words);
        } else if conversion_failure(status).is_some() {
            let from_webhook = &message[message.find(CONVERSION_WEBHOOK).unwrap_or_default()..];
            return vec![self.error(Cause::Webhook, from_webhook)];
        } else if let Some(why) = patch_failure(status) {
            return vec![
                self.error(Cause::Webhook, &format!("the patch of a mutating webhook does not fit: {why}")),
            ];
        }
        // A failed client-side patch quotes the whole object before it gives the reason.
        if let Some(cause) = causes.iter().find(|cause| cause.field == "patch") {
            let reason = cause.message.rsplit_once("}\": ").or_else(|| cause.message.rsplit_once("]\": "));
            let reason = reason.map_or("the patch cannot be applied", |(_, reason)| reason);
            return self
                .unknown_fields(reason)
                .unwrap_or_else(|| vec![self.error(Cause::Undecodable, reason)]);
        }
        if causes.iter().any(|cause| !cause.field.is_empty()) {
            return causes.iter().map(|cause| self.validation_error(cause)).collect();
        }
        if let Some((_, list)) = message.strip_prefix(TYPED_PATCH).and_then(|rest| rest.split_once("): ")) {
            return match list.strip_prefix("errors:\n  .") {
                Some(lines) => {
                    lines.split("\n  .").map(|line| self.type_error(&format!(".{line}"))).collect()
                }
                None => vec![self.type_error(list)],
            };
        }
        match decoder_message(status) {
            Some(reason) => {
                self.unknown_fields(reason).unwrap_or_else(|| vec![self.error(Cause::Undecodable, reason)])
            }
            None => vec![self.admission_error()],
        }
    }

    fn error(&self, cause: Cause, message: &str) -> FieldError {
        let status = ServerStatus { code: self.status.code, reason: self.status.reason.clone() };
        FieldError { status, cause, message: message.to_owned(), field: None, path: FieldPath::default() }
    }

    fn error_at(&self, cause: Cause, message: &str, path: FieldPath) -> FieldError {
        FieldError { field: Some(path.to_string()), path, ..self.error(cause, message) }
    }

    /// controller-runtime lists the fields of an `Invalid` error as causes. Other webhooks may name one in their words.
    fn webhook_errors(&mut self, opening: &str, words: &str) -> Vec<FieldError> {
        let causes = &self.status.details.causes;
        if causes.iter().any(|cause| !cause.field.is_empty()) {
            let errors = causes.iter().map(|cause| self.validation_error(cause));
            let denial = |it: FieldError| FieldError {
                cause: Cause::Webhook,
                message: format!("{opening}{}", it.message),
                ..it
            };
            return errors.map(denial).collect();
        }
        let names =
            words.split_whitespace().map(|word| word.trim_matches(|c: char| "'\"`():,;.".contains(c)));
        let field = names.filter(|name| name.contains('.')).find_map(|name| {
            // The last part may be a field that is missing.
            let (path, rest) = self.paths.follow(name);
            (!path.is_empty() && !rest.trim_start_matches('.').contains('.')).then(|| (name.to_owned(), path))
        });
        let (field, path) = field.unzip();
        vec![FieldError {
            field,
            path: path.unwrap_or_default(),
            ..self.error(Cause::Webhook, &self.status.message)
        }]
    }

    fn validation_error(&mut self, listed: &StatusCause) -> FieldError {
        let StatusCause { reason, field, message } = listed;
        if matches!(field.as_str(), "" | "<nil>") {
            let is_not_run = split_value(message.trim_start_matches("Invalid value: "))
                .1
                .starts_with("some validation rules were not checked");
            return self.error(if is_not_run { Cause::CelRulesNotRun } else { Cause::Invalid }, message);
        }
        let is_allocated = self.object["kind"] == "Service"
            && self.object["apiVersion"] == "v1"
            && message.ends_with(" is already allocated");
        let cause = match reason.as_str() {
            "FieldValueRequired" => Cause::Required,
            "FieldValueNotSupported" => Cause::Unsupported(supported_values(message)),
            _ if is_allocated => Cause::AlreadyAllocated,
            _ => Cause::Invalid,
        };
        let (path, rest) = self.paths.follow(field);
        let path = if rest.is_empty() { self.quoted_entry(&path, message).unwrap_or(path) } else { path };
        FieldError { field: Some(field.clone()), path, ..self.error(cause, &format!("{field}: {message}")) }
    }

    /// The server often names a map or a list, and quotes the entry that it means.
    fn quoted_entry(&mut self, path: &FieldPath, message: &str) -> Option<FieldPath> {
        // A CEL rule gives the type in place of the value.
        let (quoted, _) = quoted_prefix(message.split_once("value: ")?.1)
            .filter(|(quoted, _)| !["object", "array"].contains(&quoted.as_str()))?;
        let node = path.get(self.object)?;
        let entries = self.entries.entry(path.clone()).or_insert_with(|| {
            let mut entries = HashMap::new();
            for (child, value) in path.children(node) {
                let key = match child.steps().last() {
                    Some(PathStep::Key(key)) => Some(key.as_str()),
                    _ => None,
                };
                for text in key.into_iter().chain(value.as_str()) {
                    entries.entry(text.to_owned()).or_insert_with(|| child.clone());
                }
            }
            entries
        });
        entries.get(&quoted).cloned()
    }

    /// One line of server-side apply's type check, such as `.spec.x: field not declared in schema`.
    fn type_error(&mut self, line: &str) -> FieldError {
        let openings = [
            (": field not declared in schema", Cause::UnknownField),
            (": expected ", Cause::WrongType),
            (": duplicate entries for key ", Cause::ListKey),
            (": element ", Cause::ListKey),
        ];
        let found =
            openings.into_iter().filter_map(|(opening, cause)| Some((line.find(opening)?, opening, cause)));
        let Some((at, opening, cause)) = found.min_by_key(|(at, ..)| *at) else {
            return self.error(Cause::UnlocatedDecoding, line);
        };
        let (path, rest) = self.paths.follow(&line[..at]);
        if !rest.is_empty() {
            return FieldError {
                field: Some(line[..at].to_owned()),
                path,
                ..self.error(Cause::UnlocatedDecoding, line)
            };
        }
        let detail = &line[at + opening.len()..];
        let mut repeated = || self.paths.select(&path, Selector::parse(detail.strip_prefix('[')?)?.0, 1);
        let numbered = || detail.split_once(':')?.0.parse().ok();
        let item = (cause == Cause::ListKey).then(|| repeated().or_else(numbered)).flatten();
        self.error_at(cause, line, item.map_or_else(|| path.clone(), |index| path.index(index)))
    }

    /// Reads `strict decoding error: unknown field "a", unknown field "b"`.
    fn unknown_fields(&mut self, reason: &str) -> Option<Vec<FieldError>> {
        let fields =
            reason.strip_prefix(STRICT_DECODING)?.split("unknown field ").filter_map(quoted_prefix).map(
                |(field, _)| {
                    let (path, rest) = self.paths.follow(&field);
                    let cause = if rest.is_empty() { Cause::UnknownField } else { Cause::UnlocatedDecoding };
                    let error = self.error(cause, &format!("{STRICT_DECODING}unknown field {field:?}"));
                    FieldError { field: Some(field), path, ..error }
                },
            );
        Some(fields.collect::<Vec<_>>()).filter(|fields| !fields.is_empty())
    }

    /// Admission and storage name no field, so it is worked out from their words.
    fn admission_error(&self) -> FieldError {
        let message = self.status.message.as_str();
        let reason = without_object_name(message.strip_prefix(INTERNAL_ERROR).unwrap_or(message));
        let at = |cause, field| self.error_at(cause, message, FieldPath::of(field));
        if let Some((policy, _)) = policy_denial(reason) {
            self.error(Cause::Policy(policy.to_owned()), message)
        } else if self.status.code == 404 && message.starts_with("namespaces \"") {
            at(Cause::Missing(MissingKind::Namespace), "metadata.namespace")
        } else if let Some(&(_, kind, field)) =
            MISSING.iter().find(|(opening, ..)| reason.starts_with(opening))
        {
            at(Cause::Missing(kind), field)
        } else if reason.starts_with("failed to allocate requested HealthCheck NodePort") {
            at(
                if reason.ends_with(" is already allocated") {
                    Cause::AlreadyAllocated
                } else {
                    Cause::Other
                },
                "spec.healthCheckNodePort",
            )
        } else if reason.starts_with(POD_SECURITY) {
            self.error_at(Cause::PodSecurity, message, pod_security_field(message, self.object))
        } else if let Some(amounts) = requested_amounts(reason) {
            self.error(Cause::QuotaExceeded(amounts), message)
        } else if reason.starts_with("failed quota: ") {
            self.error(Cause::QuotaNeedsRequest, message)
        } else if reason.contains(" per Container") {
            let (spec, containers) = (&self.object["spec"], FieldPath::of("spec.containers"));
            let is_alone = items(&spec["containers"]).len() == 1 && spec["initContainers"].is_null();
            self.error_at(
                Cause::LimitRange,
                message,
                if is_alone { containers.index(0).key("resources") } else { containers },
            )
        } else if reason.contains(" per Pod") || reason.contains(" per PersistentVolumeClaim") {
            self.error(Cause::LimitRange, message)
        } else if reason.starts_with(&format!(
            "PriorityClass {} is already marked as default",
            text(&self.object["metadata"]["name"])
        )) {
            self.error(Cause::SecondDefaultPriorityClass, message)
        } else if TOO_LARGE.iter().any(|opening| reason.starts_with(opening)) {
            self.error(Cause::TooLarge, message)
        } else {
            self.error(Cause::Other, message)
        }
    }
}

/// What Go's decoder said, if it refused the object.
fn decoder_message(status: &Status) -> Option<&str> {
    let opening = match status.code {
        400 => " cannot be handled as a ",
        500 => "unable to convert unstructured object to ",
        _ => return None,
    };
    Some(status.message.split_once(opening)?.1.split_once(": ")?.1)
}

/// Why a value could not be decoded, if that is why the server refused.
pub(crate) fn undecodable_value(status: &Status) -> Option<&str> {
    decoder_message(status).filter(|reason| !reason.starts_with(STRICT_DECODING))
}

fn supported_values(message: &str) -> Vec<String> {
    let list = message.rsplit_once(": supported values: ").map_or("", |(_, list)| list);
    serde_json::from_str(&format!("[{list}]")).unwrap_or_default()
}
