//! The cases for one engine, and its results.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::unusable::Unusable;

pub(super) struct Batch<'a, Source> {
    /// Each is compiled, whether or not it has a case.
    pub templates: BTreeMap<usize, &'a Source>,
    pub constraints: BTreeMap<usize, &'a Value>,
    pub reviews: BTreeMap<usize, Value>,
    pub cases: Vec<Case>,
    pub inventory: &'a Value,
}

/// One constraint on one review. Each number is a key in the [`Batch`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Case {
    pub review: usize,
    pub template: usize,
    pub constraint: usize,
}

#[derive(Default)]
pub(super) struct Results {
    /// The templates that were compiled, each with its fault if it has one.
    pub compiled: BTreeMap<usize, Option<Unusable>>,
    /// The cases of a template with a fault have none.
    pub cases: BTreeMap<Case, CaseResult>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum CaseResult {
    /// The message of each violation. An error of the code is one too, as in Gatekeeper.
    Violations(Vec<String>),
    /// Says why there is no verdict.
    Unfinished(String),
}

impl Results {
    pub fn has_fault(&self, template: usize) -> bool {
        matches!(self.compiled.get(&template), Some(Some(_)))
    }

    pub fn append(&mut self, mut other: Self) {
        self.compiled.append(&mut other.compiled);
        self.cases.append(&mut other.cases);
    }
}
