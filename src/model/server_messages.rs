//! The only file that knows how kube-apiserver words its messages.
//!
//! A policy or a CEL rule can say anything, and a message quotes the user's values. So a phrase counts only
//! at the place where the server itself writes it. `tests/recorded` has the real responses of each version.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::finding::ServerStatus;
use super::status::{
    Blame, Cause, FieldError, MissingKind, RequestPhase, ServerWarning, Status, StatusCause,
};
use crate::manifest::{FieldPath, PathResolver, PathStep, Selector, items, text};

const INTERNAL_ERROR: &str = "Internal error occurred: ";
const TYPED_PATCH: &str = "failed to create typed patch object";
const STRICT_DECODING: &str = "strict decoding error: ";
const POD_SECURITY: &str = "violates PodSecurity";
const TOO_LARGE: &[&str] = &[
    "etcdserver: request is too large",
    "rpc error: code = ResourceExhausted desc = trying to send message larger than max",
];

/// How the 500s begin that are the object's fault. Server-side apply and strategic merge return plain Go errors:
/// <https://github.com/kubernetes/apimachinery/blob/master/pkg/util/managedfields/internal/structuredmerge.go>
/// <https://github.com/kubernetes/apimachinery/blob/master/pkg/util/strategicpatch/patch.go>
const OBJECT_FAULTS: &[&str] = &[
    TYPED_PATCH,
    "failed to create typed live object",
    "failed to create manager for existing fields",
    "failed to convert new object",
    "failed to convert live object",
    "failed to merge config",
    "failed to prune fields",
    "failed to compare objects",
    "failed to convert merged object",
    "failed to convert to unversioned",
    "failed to convert new typed object",
    "map: ",
    "unknown patch type",
    "list element types are not identical",
    "The order in patch list",
    "The item in patch list",
    "unable to find api field in struct",
    "merging an object in json but",
    "cannot merge lists without merge key",
    "no elements in any of the given slices",
    "expected a ",
    "expected slice",
    "invalid type",
    "cannot restore ",
    "failed to allocate requested HealthCheck NodePort",
    "failed to allocate a nodePort",
    "resourceVersion should not be set on objects to be created",
];

/// How the 500s begin that pass when the server is asked again.
const BUSY: &[&str] = &[
    "etcdserver:",
    "rpc error:",
    "context deadline exceeded",
    "context canceled",
    "Timeout:",
    "StorageError:",
    "resource quota evaluation timed out",
    "failed to allocate a serviceIP",
];

/// How admission plugins say that an object is missing.
const MISSING: &[(&str, MissingKind, &str)] = &[
    ("error looking up service account", MissingKind::ServiceAccount, "spec.serviceAccountName"),
    ("no PriorityClass with name", MissingKind::PriorityClass, "spec.priorityClassName"),
    ("pod rejected: RuntimeClass", MissingKind::RuntimeClass, "spec.runtimeClassName"),
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub(crate) fn blame(status: &Status) -> Blame {
    let message = status.message.strip_prefix(INTERNAL_ERROR).unwrap_or(&status.message);
    let begins = |phrases: &[&str]| phrases.iter().any(|phrase| message.starts_with(phrase));
    let is_starting = || {
        let reason = without_object_name(message);
        reason == "not yet ready to handle request"
            || policy_denial(reason).is_some_and(|(_, words)| {
                words.starts_with("failed to configure")
                    && words.ends_with("not yet synced to use for admission")
            })
    };
    match status.code {
        // After a time-out the write may have happened, so it must not be repeated.
        504 => Blame::FailedServer,
        401 | 429 | 501.. => Blame::BusyServer,
        403 | 422 if is_starting() => Blame::BusyServer,
        500 if begins(OBJECT_FAULTS) || begins(TOO_LARGE) => Blame::Object,
        500 if begins(BUSY) => Blame::BusyServer,
        500 => Blame::FailedServer,
        _ => Blame::Object,
    }
}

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

/// Turns `pods "web" is forbidden: why` into `why`.
pub(crate) fn without_object_name(message: &str) -> &str {
    static FORBIDDEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^[A-Za-z0-9.-]+ ("([^"\\]|\\.)*" )?is forbidden: "#));
    &message[FORBIDDEN.find(message).map_or(0, |found| found.end())..]
}

/// Why a user may not write a role or a binding, although the verb is allowed. A missing role is such a reason:
/// <https://kubernetes.io/docs/reference/access-authn-authz/rbac/#privilege-escalation-prevention-and-bootstrapping>.
pub(crate) fn escalation(status: &Status) -> Option<String> {
    let reason = without_object_name(&status.message);
    match status.code {
        404 => {
            Some(format!("{reason}, and only a user who may bind that role can refer to it before it exists"))
        }
        _ => (reason.contains("is attempting to grant") || reason.contains("must have cluster-admin"))
            .then(|| reason.replace('\n', " ")),
    }
}

/// The name of the admission policy that denies, and its own words.
fn policy_denial(reason: &str) -> Option<(&str, &str)> {
    let (_, rest) = reason.split_once(" '").filter(|(kind, _)| {
        ["ValidatingAdmissionPolicy", "MutatingAdmissionPolicy", "policy"].contains(kind)
    })?;
    Some((rest.split_once('\'')?.0, rest.split_once(" denied request: ")?.1))
}

/// Reads `exceeded quota: NAME, requested: a=1,b=2, used: …`.
fn requested_amounts(reason: &str) -> Option<Vec<(String, String)>> {
    let (list, _) =
        reason.strip_prefix("exceeded quota: ")?.split_once(", requested: ")?.1.split_once(", used: ")?;
    list.split(',')
        .map(|pair| pair.split_once('=').map(|(resource, amount)| (resource.to_owned(), amount.to_owned())))
        .collect()
}

fn supported_values(message: &str) -> Vec<String> {
    let list = message.rsplit_once(": supported values: ").map_or("", |(_, list)| list);
    serde_json::from_str(&format!("[{list}]")).unwrap_or_default()
}

fn quoted_prefix(text: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    let quoted = strings.next()?.ok()?;
    Some((quoted, &text[strings.byte_offset()..]))
}

/// Pod Security names no field, but it quotes the container or volume, or spells out a host option.
fn pod_security_field(message: &str, pod: &Value) -> FieldPath {
    let spec = FieldPath::of("spec");
    let (_, violations) = message.split_once(POD_SECURITY).unwrap_or_default();
    let options =
        ["hostNetwork", "hostPID", "hostIPC"].map(|option| (format!("{option}=true"), spec.key(option)));
    let named = [("initContainers", "container"), ("containers", "container"), ("volumes", "volume")]
        .into_iter()
        .flat_map(|(list, noun)| {
            let (spec, all) = (&spec, items(&pod["spec"][list]));
            all.iter().enumerate().flat_map(move |(index, item)| {
                ["", "s"]
                    .map(|plural| (format!("{noun}{plural} {}", item["name"]), spec.key(list).index(index)))
            })
        });
    let mentions =
        options.into_iter().chain(named).filter_map(|(words, path)| Some((violations.find(&words)?, path)));
    let Some((at, path)) = mentions.min() else { return spec };
    let violation = violations[at..].split(')').next().unwrap_or_default();
    let within = [("securityContext", "securityContext"), ("hostPort", "ports")]
        .into_iter()
        .find(|(words, _)| violation.contains(words));
    within.map(|(_, key)| path.key(key)).filter(|inner| inner.get(pod).is_some()).unwrap_or(path)
}

/// The level and the violations, which a workload's warning and the refusal of its Pod have in common.
pub(crate) fn pod_security_violations(text: &str) -> Option<&str> {
    without_object_name(text)
        .strip_prefix(POD_SECURITY)
        .or_else(|| text.strip_prefix("would violate PodSecurity"))
}

pub(crate) fn parse_warning(text: &str, object: &Value) -> ServerWarning {
    let field = text.split_once(": ").map(|(field, _)| field).filter(|field| !field.contains(' '));
    let path = field.map(|field| FieldPath::follow(field, object).0).unwrap_or_default();
    let is_from_policy = text.starts_with("Validation failed for ValidatingAdmissionPolicy");
    ServerWarning { text: RandomText::around(object).mask(text), path, is_from_policy }
}

/// A warning without the field that it starts with. A workload and its Pod spell that field differently.
pub(crate) fn without_field(warning: &str) -> &str {
    warning.split_once(": ").map_or(warning, |(_, words)| words)
}

/// Hides what differs between two runs, which would make each finding look new.
struct RandomText<'a> {
    object: &'a Value,
    written: std::cell::OnceCell<String>,
    generated_name: Option<Regex>,
}

impl<'a> RandomText<'a> {
    /// The server cuts `generateName` to 58 bytes, and adds five characters:
    /// <https://github.com/kubernetes/apiserver/blob/master/pkg/storage/names/generate.go>
    fn around(object: &'a Value) -> Self {
        let prefix = object["metadata"]["generateName"]
            .as_str()
            .filter(|prefix| !prefix.is_empty() && text(&object["metadata"]["name"]).is_empty());
        let generated_name = prefix.map(|prefix| {
            let quoted = Value::from(&prefix[..prefix.floor_char_boundary(58)]).to_string();
            pattern(&format!(
                "({})[bcdfghjklmnpqrstvwxz2456789]{{5}}(?-u:\\b)",
                regex::escape(&quoted[1..quoted.len() - 1])
            ))
        });
        Self { object, written: std::cell::OnceCell::new(), generated_name }
    }

    fn mask(&self, message: &str) -> String {
        // A uid, a Go pointer in the struct dumps of 1.33 and earlier, and the time of creation.
        static RANDOM: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|(\(0x[0-9a-f]{6,16}\))|time\.Date\(2[0-9]{3}, [^)]*\)|2[0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,18}Z",
            )
        });
        let unless_written = |found: &Captures, mask: String| match self
            .written
            .get_or_init(|| self.object.to_string())
            .contains(&found[0])
        {
            true => found[0].to_owned(),
            false => mask,
        };
        let message = RANDOM.replace_all(message, |found: &Captures| {
            let mask = if found.get(1).is_some() {
                "<uid>"
            } else if found.get(2).is_some() {
                "(<address>)"
            } else {
                "<time>"
            };
            unless_written(found, mask.to_owned())
        });
        match &self.generated_name {
            Some(name) => name
                .replace_all(&message, |found: &Captures| {
                    unless_written(found, format!("{}?????", &found[1]))
                })
                .into_owned(),
            None => message.into_owned(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExpectedType {
    String,
    NumberOrBoolean,
}

/// The type that the server wanted, if it refused a scalar for having another.
pub(crate) fn expected_type(error: &FieldError) -> Option<ExpectedType> {
    let says = |phrases: &[&str]| {
        error.phase() != RequestPhase::Admission
            && phrases.iter().any(|phrase| error.message.contains(phrase))
    };
    if says(&["expected string", "of type string"]) {
        Some(ExpectedType::String)
    } else {
        says(&["expected numeric", "expected boolean", "of type int", "of type bool", "of type number"])
            .then_some(ExpectedType::NumberOrBoolean)
    }
}

/// Remarks of the server on which a caller acts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Complaint<'a> {
    /// A CEL rule reads a field that is absent.
    AbsentKey,
    NullValue,
    /// The `targetPort` of a Service, which defaults to its `port`, is 0.
    ZeroTargetPort,
    ManagedFieldsSet,
    /// A field cannot change, in the words that Flux looks for: <https://github.com/fluxcd/pkg/blob/main/ssa/errors/immutable.go>
    Immutable,
    SelectorMismatch,
    /// A policy lacks its parameter, or the CRD of that.
    PolicyMisconfigured,
    /// A policy failed while it read the Namespace.
    NamespaceObject,
    /// The refused text is this key of a map, not its value.
    Key(&'a str),
}

pub(crate) fn complains_of(error: &FieldError, complaint: Complaint) -> bool {
    let (message, detail) = (error.message.as_str(), error.detail());
    let policy_words = || policy_denial(without_object_name(message)).map_or("", |(_, words)| words);
    match complaint {
        Complaint::AbsentKey => message.contains("no such key"),
        Complaint::NullValue => ["Invalid value: \"null\"", "Invalid value: null"]
            .iter()
            .any(|opening| detail.starts_with(opening)),
        Complaint::ZeroTargetPort => {
            message.starts_with(&format!("{}.targetPort: Invalid value: 0:", error.path))
        }
        Complaint::Immutable => message.contains("is immutable") || message.contains("immutable field"),
        Complaint::ManagedFieldsSet => message.ends_with("managedFields must be nil"),
        Complaint::SelectorMismatch => detail.ends_with("`selector` does not match template `labels`"),
        Complaint::PolicyMisconfigured => policy_words().starts_with("failed to configure"),
        Complaint::NamespaceObject => policy_words().contains("namespaceObject"),
        Complaint::Key(key) => message.contains(&format!("value: {key:?}")),
    }
}

/// Whether the error gives a pattern for names or labels that has no room for some character of `text`.
pub(crate) fn forbids_a_character_of(error: &FieldError, text: &str) -> bool {
    let written = error
        .message
        .split_once("regex used for validation is '")
        .and_then(|(_, rest)| rest.rsplit_once("')"));
    let Some(allowed) = written.and_then(|(pattern, _)| Regex::new(&format!("^(?:{pattern})$")).ok()) else {
        return false;
    };
    // A label key is matched in two parts, around its slash.
    text.chars().any(|c| c != '/' && !allowed.is_match(&format!("a{c}a")))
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

/// One complaint about a CEL expression.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum CelError {
    /// From the parser, or from one of the macros that every CEL environment has.
    Syntax(String),
    /// There is no such variable or function, or none for these arguments.
    Unknown {
        name: String,
        complaint: String,
    },
    NotBoolean,
    Other(String),
}

/// What the server has against the one validation of an admission policy.
pub(crate) fn cel_errors(status: &Status) -> Vec<CelError> {
    // https://github.com/google/cel-go/tree/master/parser
    const OF_PARSER: [&str; 7] = [
        "invalid argument to has() macro",
        "argument must be a simple name",
        "argument is not an identifier",
        "reserved identifier: ",
        "invalid int literal",
        "invalid uint literal",
        "invalid double literal",
    ];
    const OF_NAME: [&str; 2] = ["undeclared reference to '", "found no matching overload for '"];
    let causes = status.details.causes.iter().filter(|cause| cause.field == "spec.validations[0].expression");
    let mut details =
        causes.filter_map(|cause| Some(split_value(cause.message.strip_prefix("Invalid value: ")?).1));
    let Some(detail) = details.next() else { return Vec::new() };
    let Some(list) = detail.strip_prefix("compilation failed: ") else {
        let is_other_type = detail.starts_with("must evaluate to bool");
        return vec![if is_other_type { CelError::NotBoolean } else { CelError::Other(detail.to_owned()) }];
    };
    // Each is `ERROR: <input>:LINE:COLUMN: WORDS`. The lines that show the source start with a bar.
    let complaints =
        list.lines().filter_map(|line| Some(line.strip_prefix("ERROR: <input>:")?.split_once(": ")?.1));
    let classify = |words: &str| {
        let complaint = words.trim_end_matches(" (in container '')").to_owned();
        if let Some(words) = words.strip_prefix("Syntax error: ") {
            // The rest lists every token of the grammar.
            CelError::Syntax(words.split(" expecting {").next().unwrap_or(words).to_owned())
        } else if OF_PARSER.iter().any(|start| words.starts_with(start)) {
            CelError::Syntax(complaint)
        } else if let Some(rest) = OF_NAME.iter().find_map(|start| words.strip_prefix(start)) {
            CelError::Unknown { name: rest.split('\'').next().unwrap_or(rest).to_owned(), complaint }
        } else {
            CelError::Other(complaint)
        }
    };
    complaints.map(classify).collect()
}
