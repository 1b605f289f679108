//! What one policy said about one admission request.

use serde::{Deserialize, Serialize};

use crate::manifest::FieldPath;

/// A policy that passes has no outcome.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    /// Its kind and name, such as `ClusterPolicy images`.
    pub policy: String,
    /// The part of the policy, if it has named parts. A workload and its Pod must give the same.
    pub rule: Option<String>,
    pub effect: Effect,
    /// The policy's words. For [`Effect::NotChecked`] they are ours, and say why.
    pub message: String,
    /// The field of the request's object. It is empty if the engine names none.
    pub field: FieldPath,
    pub help: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Effect {
    Deny,
    /// The policy only audits or warns.
    Warn,
    NotChecked,
}

/// Stands for the words that a policy computed from an object with Secret values.
pub(crate) const WITHHELD: &str = "its message is not shown, since it may hold a Secret's value";
