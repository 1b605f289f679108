//! Finds values that the server takes in the place of an object's placeholders.
//!
//! An error about a placeholder is not the user's, but ignoring it is not enough: it ends the request before
//! admission runs, and it can cause errors in other fields. So other values are tried until the server says yes.

use std::collections::{HashSet, VecDeque};

use serde_json::{Value, json};

use super::derived::{DerivedAttempt, dry_run_pod};
use super::request::{Request, Requester};
use super::strip_and_retry::{WorkingCopy, collect_errors};
use crate::manifest::{FieldPath, PathStep, Quantity, placeholder};
use crate::model::{
    Cause, Complaint, FieldError, KindClass, Placeholder, RequestPhase, SkipReason, ValueType,
    server_messages,
};
use crate::plan::ResolvedObject;
use crate::testenv::ApiError;

/// Between them these fit the formats that Kubernetes and common CRDs ask for.
const TEXTS: [&str; 18] = [
    "1",
    "a",
    "default",
    "example.com",
    "10.96.0.99",
    "10.0.0.0/24",
    "1h",
    "0 0 * * *",
    "https://example.com",
    "/a",
    "{}",
    "YQ==",
    "UTC",
    "a/b",
    "v1.0.0",
    "a@example.com",
    "2000-01-01T00:00:00Z",
    "00000000-0000-4000-8000-000000000000",
];
const AMOUNTS: [&str; 4] = ["1m", "100m", "128Mi", "1Ti"];
const NUMBERS: [u64; 4] = [0, 2, 8080, 30000];
/// How many other values are tried to tell whether the remaining errors depend on a placeholder.
const MAX_ALTERNATIVES: usize = 60;

/// An object as it is sent.
pub(in crate::execute) struct Body {
    pub value: Value,
    /// The placeholders for which the server took no stand-in. They are left out of `value` where they can be.
    pub unresolved: Vec<Placeholder>,
    /// The [`error_key`]s of the errors that come and go with the choice of stand-ins, each with its reason.
    pub varying_errors: Vec<(String, SkipReason)>,
}

/// An error of the object or of its Pod, with its path in the object.
struct Found {
    error: FieldError,
    is_in_pod: bool,
}

pub(crate) async fn choose_stand_ins(
    requester: &Requester<'_>,
    object: &ResolvedObject,
    value: Value,
) -> Result<Body, ApiError> {
    let mut body = Body { value, unresolved: Vec::new(), varying_errors: Vec::new() };
    if object.placeholders.is_empty() {
        return Ok(body);
    }
    make_consistent(&mut body.value, &object.placeholders);
    let mut fields: Vec<_> =
        object.placeholders.iter().filter_map(|placeholder| StandIn::new(placeholder, &body.value)).collect();
    let mut found = probe(requester, object, &body.value).await?;
    loop {
        let mut has_changed = false;
        for field in fields.iter_mut().filter(|field| !field.is_unresolved) {
            if let Some(error) =
                found.iter().map(|found| &found.error).find(|error| field.is_blamed_by(error))
            {
                field.advance(error, &mut body.value);
                has_changed = true;
            }
        }
        if !has_changed {
            break;
        }
        found = probe(requester, object, &body.value).await?;
    }
    body.unresolved =
        fields.iter().filter(|field| field.is_unresolved).map(|field| field.placeholder.clone()).collect();
    try_alternatives(requester, object, &fields, found, &mut body).await?;
    Ok(body)
}

/// Gives placeholders the relations that their real values must have.
fn make_consistent(object: &mut Value, placeholders: &[Placeholder]) {
    let (selector, labels) =
        (FieldPath::of("spec.selector.matchLabels"), FieldPath::of("spec.template.metadata.labels"));
    for Placeholder { path, .. } in placeholders {
        let twin = match path.split_last() {
            Some((map, key)) if map == selector => Some(labels.child(key.clone())),
            Some((map, key)) if map == labels => Some(selector.child(key.clone())),
            _ => None,
        };
        if let Some(value) = twin.and_then(|twin| twin.get(object)).cloned() {
            path.set(object, value);
        } else if path.get(object).is_some_and(Value::is_number) {
            // A number may be the key of its list item, as a port is.
            let index: usize = path
                .steps()
                .iter()
                .map(|step| if let PathStep::Index(index) = step { *index } else { 0 })
                .sum();
            path.set(object, (index + 1).into());
        }
    }
}

/// The errors of a create of `value`, or else those of its Pod.
async fn probe(
    requester: &Requester<'_>,
    object: &ResolvedObject,
    value: &Value,
) -> Result<Vec<Found>, ApiError> {
    let mut copy = WorkingCopy::new(value);
    let attempt = collect_errors(requester, Request::Post(requester.method), &mut copy).await?;
    let is_admitted = attempt.response.is_valid();
    let mut found: Vec<_> =
        attempt.errors.into_iter().map(|error| Found { error, is_in_pod: false }).collect();
    if let (KindClass::Workload(workload), true) = (object.class, is_admitted) {
        for DerivedAttempt { derived, attempt, .. } in
            dry_run_pod(requester, None, workload, &copy.object).await?
        {
            found.extend(attempt.errors.into_iter().map(|error| Found {
                error: FieldError { path: derived.template.join(&error.path), ..error },
                is_in_pod: true,
            }));
        }
    }
    Ok(found)
}

/// A stand-in that is valid by itself can still break another field: a Service's `type` decides whether it may have
/// a `nodePort`. This keeps the values that give the fewest errors, and records the errors that vary.
async fn try_alternatives(
    requester: &Requester<'_>,
    object: &ResolvedObject,
    fields: &[StandIn<'_>],
    mut best: Vec<Found>,
    body: &mut Body,
) -> Result<(), ApiError> {
    // How far the server got. It goes on after errors of decoding, because those fields are stripped.
    let stage = |found: &Found| (found.is_in_pod, found.error.phase());
    let reach = |all: &[Found]| {
        all.iter()
            .filter(|found| found.error.phase() != RequestPhase::Decoding)
            .map(stage)
            .max()
            .unwrap_or((true, RequestPhase::Admission))
    };
    let cost = |all: &[Found]| (all.len(), all.iter().map(|found| found.error.message.len()).sum::<usize>());
    let keys =
        |all: &[Found]| all.iter().map(|found| error_key(&found.error).to_owned()).collect::<HashSet<_>>();
    let mut tried = Vec::new();
    let alternatives: Vec<_> = fields
        .iter()
        .flat_map(|field| field.alternatives().into_iter().map(move |value| (field, value)))
        .take(MAX_ALTERNATIVES)
        .collect();
    for (field, alternative) in alternatives {
        if best.is_empty() {
            break;
        }
        let mut value = body.value.clone();
        field.placeholder.path.set(&mut value, alternative);
        let mut found = probe(requester, object, &value).await?;
        if found.iter().any(|found| field.is_blamed_by(&found.error)) || reach(&found) < reach(&best) {
            continue;
        }
        if reach(&found) > reach(&best) || cost(&found) < cost(&best) {
            body.value = value;
            std::mem::swap(&mut best, &mut found);
        }
        tried.push((reach(&found), keys(&found), field.placeholder.reason));
    }
    for found in &best {
        let key = error_key(&found.error);
        let without_it = tried.iter().find(|(reach, keys, _)| *reach >= stage(found) && !keys.contains(key));
        body.varying_errors.extend(without_it.map(|(.., reason)| (key.to_owned(), *reason)));
    }
    Ok(())
}

/// Pod Security lists all violations in one error, which is real if any violation remains under every stand-in.
pub(super) fn error_key(error: &FieldError) -> &str {
    if error.cause == Cause::PodSecurity { "PodSecurity" } else { &error.message }
}

/// The search for one field's value.
struct StandIn<'a> {
    placeholder: &'a Placeholder,
    original: Value,
    current: Value,
    /// `None` until the server refuses the placeholder itself.
    untried: Option<VecDeque<Value>>,
    /// The values that the server lists, if the field is an enum.
    supported: Vec<Value>,
    is_unresolved: bool,
}

impl<'a> StandIn<'a> {
    fn new(placeholder: &'a Placeholder, object: &Value) -> Option<Self> {
        let original = placeholder.path.get(object)?.clone();
        Some(Self {
            placeholder,
            current: original.clone(),
            original,
            untried: None,
            supported: Vec::new(),
            is_unresolved: false,
        })
    }

    fn is_blamed_by(&self, error: &FieldError) -> bool {
        is_about(error, self.placeholder, &self.original, &self.current)
    }

    /// The text that the user wrote around the placeholder.
    fn has_own_text(&self) -> bool {
        !own_text(&self.original).is_empty()
    }

    /// Puts the next candidate into `object`, or removes the field if none is left.
    fn advance(&mut self, error: &FieldError, object: &mut Value) {
        let path = &self.placeholder.path;
        // The name and the namespace are also in the URL and in the plan, so they stay.
        if ["metadata.name", "metadata.namespace"].iter().any(|field| *path == FieldPath::of(field)) {
            self.is_unresolved = true;
            return;
        }
        if let (Cause::Unsupported(values), true) =
            (&error.cause, self.supported.is_empty() && !self.has_own_text())
        {
            self.supported = values.iter().map(|value| value.as_str().into()).collect();
            self.untried = Some(self.supported.iter().cloned().chain(self.candidates(error)).collect());
        }
        let mut untried = self.untried.take().unwrap_or_else(|| self.candidates(error).into());
        match untried.pop_front() {
            Some(candidate) => {
                path.set(object, candidate.clone());
                self.current = candidate;
            }
            None => {
                path.remove_unordered(object);
                self.is_unresolved = true;
            }
        }
        self.untried = Some(untried);
    }

    fn candidates(&self, error: &FieldError) -> Vec<Value> {
        let texts = TEXTS.iter().map(|text| match self.has_own_text() {
            true => placeholder::replace(self.original.as_str().unwrap_or_default(), text).as_ref().into(),
            false => Value::from(*text),
        });
        let numbers = NUMBERS.into_iter().chain([1]).rev().map(Value::from);
        match (self.placeholder.value_type, &self.original) {
            (ValueType::Same, Value::Number(_)) => numbers.collect(),
            (ValueType::Same, Value::Bool(_)) => vec![false.into()],
            (ValueType::Same, _) => texts.collect(),
            (ValueType::Unknown, Value::String(_))
                if error.phase() != RequestPhase::Decoding
                    && server_messages::expected_type(error).is_none() =>
            {
                texts.collect()
            }
            // YAML gives a substituted value its type, also one that is joined from parts, such as `80${N}`.
            (ValueType::Unknown, _) if self.has_own_text() => texts
                .flat_map(|text| {
                    [text.as_str().and_then(|text| text.parse().ok()).filter(Value::is_number), Some(text)]
                })
                .flatten()
                .collect(),
            (ValueType::Unknown, _) => [json!(1), json!(false)]
                .into_iter()
                .chain(numbers)
                .chain([json!([]), json!({})])
                .chain(texts)
                .collect(),
        }
    }

    /// Other values of the same kind as the current one.
    fn alternatives(&self) -> Vec<Value> {
        let amounts = AMOUNTS.into_iter().map(Value::from);
        let mut values = match &self.current {
            _ if self.is_unresolved => Vec::new(),
            _ if !self.supported.is_empty() => self.supported.clone(),
            Value::Bool(truth) => vec![(!truth).into()],
            Value::Number(_) => NUMBERS.into_iter().map(Value::from).chain(amounts).collect(),
            Value::String(text) if text.parse::<Quantity>().is_ok() && self.untried.is_some() => {
                match self.has_own_text() {
                    true => ["100", "100000"]
                        .map(|number| {
                            placeholder::replace(self.original.as_str().unwrap_or_default(), number)
                                .as_ref()
                                .into()
                        })
                        .into(),
                    false => amounts.collect(),
                }
            }
            _ => Vec::new(),
        };
        values.retain(|value| *value != self.current);
        values
    }
}

/// The text that the user wrote around the placeholders of `value`.
pub(super) fn own_text(value: &Value) -> String {
    value
        .as_str()
        .filter(|text| placeholder::is_in(text))
        .map(|text| placeholder::replace(text, "").into_owned())
        .unwrap_or_default()
}

/// Whether the server refuses the value of this very field. `written` holds the placeholder, and `sent` was sent for it.
pub(super) fn is_about(error: &FieldError, placeholder: &Placeholder, written: &Value, sent: &Value) -> bool {
    let is_about_key = matches!(placeholder.path.steps().last(), Some(PathStep::Key(key)) if server_messages::complains_of(error, Complaint::Key(key)) && sent != key);
    let is_about_shape = error.cause == Cause::UnknownField
        || (error.cause == Cause::WrongType && placeholder.value_type == ValueType::Same);
    let is_quoted =
        sent.as_str().is_some_and(|sent| placeholder::is_in(sent) && error.message.contains(sent))
            && error.phase() != RequestPhase::Admission;
    (error.path == placeholder.path || is_quoted)
        && !is_about_key
        && !is_about_shape
        && error.cause != Cause::PodSecurity
        && !server_messages::forbids_a_character_of(error, &own_text(written))
}
