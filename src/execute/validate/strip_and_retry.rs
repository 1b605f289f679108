//! Collects every error of an object from a server that stops at the first value it cannot decode.
//!
//! Each such value is removed from a copy, or given the right type, and the copy is sent again.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::request::{Request, Requester};
use crate::manifest::{FieldPath, PathStep};
use crate::model::{Cause, Complaint, ExpectedType, FieldError, MissingKind, RequestPhase, server_messages};
use crate::testenv::{ApiError, Effect, Response};

/// Server-side apply names only one unknown field of a map at a time.
const MAX_ROUNDS: usize = 200;

/// All that the server has to say to one kind of request.
pub(in crate::execute) struct Attempt {
    pub errors: Vec<FieldError>,
    /// The response to the last copy that was sent.
    pub response: Response,
    /// The server never got as far as validating.
    pub is_stuck: bool,
}

impl Attempt {
    /// Whether the server said yes to the object as it is written.
    pub fn is_valid(&self) -> bool {
        self.errors.is_empty() && self.response.is_valid()
    }
}

/// A copy of an object, and the fields that were changed in it.
pub(super) struct WorkingCopy<'a> {
    original: &'a Value,
    pub object: Cow<'a, Value>,
    changed: HashSet<FieldPath>,
    /// The changed fields and all the fields that contain one.
    containing: HashSet<FieldPath>,
}

impl<'a> WorkingCopy<'a> {
    pub fn new(original: &'a Value) -> Self {
        Self {
            original,
            object: Cow::Borrowed(original),
            changed: HashSet::new(),
            containing: HashSet::new(),
        }
    }

    /// Whether the error is a result of our own changes.
    fn has_caused(&self, error: &FieldError) -> bool {
        let is_changed = ancestors(&error.path).any(|path| self.changed.contains(&path));
        let has_lost_port = self.changed.contains(&error.path.key("port"))
            && server_messages::complains_of(error, Complaint::ZeroTargetPort);
        // Server-side apply turns a map into null once its last field is gone.
        let is_emptied = || {
            server_messages::complains_of(error, Complaint::NullValue)
                && error.path.get(&self.object) == Some(&json!({}))
        };
        is_changed
            || has_lost_port
            || (self.containing.contains(&error.path)
                && (is_emptied() || server_messages::complains_of(error, Complaint::AbsentKey)))
    }

    /// Changes the field of a decoding error so that the server gets past it. Returns whether it could.
    fn repair(&mut self, error: &FieldError) -> bool {
        let is_located = matches!(error.cause, Cause::UnknownField | Cause::WrongType | Cause::Undecodable)
            && !error.path.is_empty();
        let Some(value) = error.path.get(&self.object).filter(|_| is_located) else { return false };
        match retyped(value, error).filter(|_| error.cause != Cause::UnknownField) {
            Some(retyped) => {
                error.path.set(self.object.to_mut(), retyped);
                self.record(&error.path);
                true
            }
            None => self.remove(&error.path),
        }
    }

    fn remove(&mut self, path: &FieldPath) -> bool {
        self.record(path);
        path.remove_unordered(self.object.to_mut()).is_some()
    }

    fn remove_all(&mut self, fields: &[&str]) -> bool {
        fields.iter().filter(|field| self.remove(&FieldPath::of(field))).count() > 0
    }

    fn record(&mut self, path: &FieldPath) {
        self.changed.insert(path.clone());
        self.containing.extend(ancestors(path));
    }

    /// A POST of a stored object collides with its own node ports and the like. A real collision shows when it is written.
    fn avoid_collision(&mut self, error: &FieldError) -> bool {
        match error.cause {
            Cause::AlreadyAllocated if error.field.as_deref() == Some("spec.clusterIPs") => {
                self.remove_all(&["spec.clusterIP", "spec.clusterIPs"])
            }
            Cause::AlreadyAllocated => self.remove(&error.path),
            Cause::SecondDefaultPriorityClass => self.remove_all(&["globalDefault"]),
            _ => false,
        }
    }

    /// Removes a Pod's reference to an object that admission did not find, so that the other plugins get to run.
    fn drop_reference(&mut self, missing: MissingKind) -> bool {
        self.remove_all(match missing {
            MissingKind::Namespace => &[],
            MissingKind::ServiceAccount => &["spec.serviceAccountName", "spec.serviceAccount"],
            MissingKind::PriorityClass => {
                &["spec.priorityClassName", "spec.priority", "spec.preemptionPolicy"]
            }
            MissingKind::RuntimeClass => &["spec.runtimeClassName", "spec.overhead"],
        })
    }
}

fn ancestors(path: &FieldPath) -> impl Iterator<Item = FieldPath> + use<> {
    std::iter::successors(Some(path.clone()), FieldPath::parent)
}

/// `value` with or without quotes, if that gives it the type that the server wants.
pub(super) fn retyped(value: &Value, error: &FieldError) -> Option<Value> {
    let is_scalar = |value: &Value| value.is_number() || value.is_boolean();
    match server_messages::expected_type(error)? {
        ExpectedType::String => is_scalar(value).then(|| value.to_string().into()),
        ExpectedType::NumberOrBoolean => value.as_str()?.parse().ok().filter(is_scalar),
    }
}

pub(super) async fn collect_errors(
    requester: &Requester<'_>,
    request: Request,
    copy: &mut WorkingCopy<'_>,
) -> Result<Attempt, ApiError> {
    let mut errors = IndexSet::new();
    let mut rounds = 0;
    loop {
        let response = requester.send(request, &copy.object, Effect::DryRun).await?;
        let mut found = response.errors(&copy.object);
        let is_stuck = found.iter().any(|error| error.phase() == RequestPhase::Decoding);
        if !is_stuck && !copy.changed.is_empty() {
            // A field that we removed can be located only in the object as it is written.
            found = response.errors(copy.original);
        }
        let mut has_changed = false;
        for mut error in found {
            if error.cause == Cause::Undecodable {
                error = locate_undecodable(requester, &copy.object, error).await?;
            }
            if matches!(request, Request::Post(_)) && copy.avoid_collision(&error) {
                has_changed = true;
            } else if !copy.has_caused(&error) && !errors.contains(&error) {
                has_changed |= match error.cause {
                    Cause::Missing(kind) => {
                        requester.providers_of(kind).is_some() && copy.drop_reference(kind)
                    }
                    _ => copy.repair(&error),
                };
                errors.insert(error);
            }
        }
        rounds += 1;
        if !has_changed || rounds == MAX_ROUNDS {
            return Ok(Attempt {
                errors: errors.into_iter().collect(),
                response,
                is_stuck: is_stuck || has_changed,
            });
        }
    }
}

/// Finds the value that Go cannot decode, by sending ever smaller parts of the object.
async fn locate_undecodable(
    requester: &Requester<'_>,
    object: &Value,
    error: FieldError,
) -> Result<FieldError, ApiError> {
    let mut path = FieldPath::default();
    let Some(mut reason) = decoding_error(requester, object, &path, object.clone()).await? else {
        return Ok(error);
    };
    while let Some(node) = path.get(object) {
        let mut suspects = &path.children(node)[..];
        if suspects.is_empty()
            || decoding_error(requester, object, &path, with_only(node, &[])).await?.is_some()
        {
            break;
        }
        while suspects.len() > 1 {
            let (first, second) = suspects.split_at(suspects.len() / 2);
            suspects = if decoding_error(requester, object, &path, with_only(node, first)).await?.is_some() {
                first
            } else {
                second
            };
        }
        let Some(narrower) = decoding_error(requester, object, &path, with_only(node, suspects)).await?
        else {
            break;
        };
        (path, reason) = (suspects[0].0.clone(), narrower);
    }
    Ok(if path.is_empty() {
        error
    } else {
        FieldError { message: format!("{path}: {reason}"), field: Some(path.to_string()), path, ..error }
    })
}

/// What the decoder says of an object of the kind of `whole` that has nothing but `part` at `path`.
async fn decoding_error(
    requester: &Requester<'_>,
    whole: &Value,
    path: &FieldPath,
    part: Value,
) -> Result<Option<String>, ApiError> {
    let mut object = path.steps().iter().rev().fold(part, |inner, step| match step {
        PathStep::Key(key) => json!({key: inner}),
        PathStep::Index(_) => json!([inner]),
    });
    (object["apiVersion"], object["kind"]) = (whole["apiVersion"].clone(), whole["kind"].clone());
    requester.context.cluster.prepare_for_post(&requester.reference.resource.group_kind()).await?;
    let response = requester.client.post(&requester.reference, &object, Effect::DryRun).await?;
    Ok(response.status().and_then(|status| server_messages::undecodable_value(&status).map(str::to_owned)))
}

/// `node` with just these children.
fn with_only(node: &Value, children: &[(FieldPath, &Value)]) -> Value {
    let values = children.iter().map(|(_, value)| (*value).clone());
    let keys = children.iter().filter_map(|(path, _)| match path.steps().last()? {
        PathStep::Key(key) => Some(key.clone()),
        PathStep::Index(_) => None,
    });
    if node.is_array() { values.collect() } else { keys.zip(values).collect() }
}
