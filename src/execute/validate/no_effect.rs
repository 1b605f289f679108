//! `no-effect`: an update passes, but the server keeps a field that it drops, or never gets an item that it sets.

use serde_json::Value;

use super::validator::Validator;
use crate::manifest::{FieldPath, PathStep};
use crate::model::{ApplyMethod, Change, Diagnostic, KindClass, Patching, Rule, changes};
use crate::plan::ResolvedObject;
use crate::testenv::{ApiError, Response, lost_items};

/// The fields of a Service that the server fills in.
const ALLOCATED: [&str; 7] = [
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "healthCheckNodePort",
    "allocateLoadBalancerNodePorts",
    "ipFamilies",
    "ipFamilyPolicy",
];

/// `response` is that of the update.
pub(super) async fn ineffective_removals(
    validator: &Validator<'_>,
    response: &Response,
) -> Result<Vec<Diagnostic>, ApiError> {
    let object = validator.object();
    // A CRD keeps nothing that is dropped, and comparing two is costly.
    let Some(previous) = validator.requester.previous.as_ref().filter(|_| object.class != KindClass::Crd)
    else {
        return Ok(Vec::new());
    };
    let mut dropped = changes::below(&FieldPath::default(), Some(previous), Some(&validator.body.value));
    dropped.retain(|change| is_meaningful_removal(object, change));
    if dropped.is_empty() {
        return Ok(Vec::new());
    }
    let updated = response.object();
    dropped.retain(|change| match stored_path(object, &change.path) {
        Some(stored) => stored.get(&updated).is_some(),
        None => change.path.get(&updated) == change.old.as_ref(),
    });
    let Some(created) = (if dropped.is_empty() { None } else { validator.as_created().await? }) else {
        return Ok(Vec::new());
    };
    // If a new object gets the same value, that value is only the default.
    dropped.retain(|change| {
        let path = stored_path(object, &change.path).unwrap_or_else(|| change.path.clone());
        path.get(&created) != path.get(&updated)
    });
    let diagnostics = dropped.into_iter().map(|change| {
        let change = if object.written.holds_secrets { change.masked() } else { change };
        let message = format!(
            "{}: dropping it has no effect; the update passes and the value stays {}",
            change.path,
            changes::show_value(change.old.as_ref())
        );
        Diagnostic::new(Rule::NoEffect, message)
            .on(change.path)
            .with_help(["recreate the object, or set the field to what it should be"])
    });
    Ok(diagnostics.collect())
}

/// `response` is that of the update.
pub(super) async fn undelivered_items(
    validator: &Validator<'_>,
    response: &Response,
) -> Result<Vec<Diagnostic>, ApiError> {
    let requester = &validator.requester;
    let resource = &requester.reference.resource;
    let merges_by_key = matches!(requester.method, ApplyMethod::Kubectl | ApplyMethod::Helm3)
        && resource.patching == Patching::Strategic;
    let Some(previous) =
        requester.previous.as_ref().filter(|_| merges_by_key && validator.object().class != KindClass::Crd)
    else {
        return Ok(Vec::new());
    };
    let schema = requester.client.schema(resource).await?;
    let diagnostics = lost_items(previous, &validator.body.value, &response.object(), &schema).into_iter().map(|lost| {
        let message = format!(
            "{}: the update passes, but this item does not take effect; a client-side patch cannot tell apart items with the same `{}`",
            lost.path, lost.merge_key
        );
        Diagnostic::new(Rule::NoEffect, message).on(lost.path).with_help(["replace or recreate the object once, as `kubectl replace` does"])
    });
    Ok(diagnostics.collect())
}

fn is_meaningful_removal(object: &ResolvedObject, change: &Change) -> bool {
    let is_empty = |value: &Value| value.is_null() || *value == "";
    let Some(old) = change.old.as_ref().filter(|old| !is_empty(old)) else { return false };
    // Removing `clusterIP` or `nodePort` keeps the allocated value. That is expected, so it gets no warning.
    let is_allocation = object.class == KindClass::Service
        && change
            .path
            .steps()
            .iter()
            .any(|step| matches!(step, PathStep::Key(key) if ALLOCATED.contains(&key.as_str())))
        && *old != "None";
    let is_field = matches!(change.path.steps().last(), Some(PathStep::Key(_)))
        && !change.path.starts_with(&FieldPath::of("status"));
    is_field && !is_allocation && change.new.as_ref().is_none_or(is_empty)
}

/// Where the server stores a field, if that is not where it is written.
fn stored_path(object: &ResolvedObject, path: &FieldPath) -> Option<FieldPath> {
    match path.steps() {
        [PathStep::Key(map), key] if map == "stringData" && object.class == KindClass::Secret => {
            Some(FieldPath::of("data").child(key.clone()))
        }
        _ => None,
    }
}
