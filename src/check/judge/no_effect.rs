//! Finds the fields that a release drops and the server keeps.

use serde_json::Value;

use super::Judge;
use crate::manifest::{FieldPath, PathStep};
use crate::model::{Change, Diagnostic, KindClass, Rule, changes};
use crate::testenv::{ApiError, Response};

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

impl Judge<'_> {
    pub(super) async fn ineffective_removals(
        &self,
        previous: &Value,
        result: &Response,
    ) -> Result<Vec<Diagnostic>, ApiError> {
        // A CRD keeps nothing that is dropped, and comparing two is costly.
        if self.subject().class == KindClass::Crd {
            return Ok(Vec::new());
        }
        let mut dropped = changes::below(&FieldPath::default(), Some(previous), Some(&self.body.value));
        dropped.retain(|change| self.is_meaningful_removal(change));
        if dropped.is_empty() {
            return Ok(Vec::new());
        }
        let updated = result.object();
        dropped.retain(|change| match self.stored_path(&change.path) {
            Some(stored) => stored.get(&updated).is_some(),
            None => change.path.get(&updated) == change.old.as_ref(),
        });
        let Some(created) = (if dropped.is_empty() { None } else { self.as_created().await? }) else {
            return Ok(Vec::new());
        };
        // If a new object gets the same value, it is only the default.
        dropped.retain(|change| {
            let path = self.stored_path(&change.path).unwrap_or_else(|| change.path.clone());
            path.get(&created) != path.get(&updated)
        });
        Ok(dropped.into_iter().map(|change| self.no_effect(change)).collect())
    }

    fn is_meaningful_removal(&self, change: &Change) -> bool {
        let is_empty = |value: &Value| value.is_null() || *value == "";
        let Some(old) = change.old.as_ref().filter(|old| !is_empty(old)) else { return false };
        // Without a number of its own a Service is content with the one that it has.
        let is_allocation = self.subject().class == KindClass::Service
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

    /// Where the server keeps a field that it does not store as written.
    fn stored_path(&self, path: &FieldPath) -> Option<FieldPath> {
        match path.steps() {
            [PathStep::Key(map), key] if map == "stringData" && self.subject().class == KindClass::Secret => {
                Some(FieldPath::of("data").child(key.clone()))
            }
            _ => None,
        }
    }

    fn no_effect(&self, change: Change) -> Diagnostic {
        let change = if self.subject().object.holds_secrets { change.masked() } else { change };
        let old = super::update::show(change.old.as_ref());
        let message = format!(
            "{}: dropping it has no effect; the update passes and the value stays {old}",
            change.path
        );
        Diagnostic::new(Rule::NoEffect, message)
            .on(change.path)
            .with_help(["recreate the object, or set the field to what it should be"])
    }
}
