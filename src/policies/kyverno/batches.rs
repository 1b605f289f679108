//! Decides which cases share a start of `kyverno apply`.

use indexmap::IndexMap;
use serde_json::Value;

use super::case::Case;
use super::policy::{Language, Phase};

/// What a start costs by itself, in the time of one classic policy on one object.
const START_COST: usize = 1000;
/// A start must end within `--timeout`.
const MAX_COST: usize = 10 * START_COST;
/// Kyverno compiles a policy in CEL again for every object.
const CEL_COST: usize = 20;

pub(super) struct Batch {
    pub policies: Vec<usize>,
    /// Positions among the cases.
    pub cases: Vec<usize>,
}

/// What the program takes only once for a whole start.
#[derive(PartialEq, Eq, Hash)]
struct Shared<'a> {
    is_update: bool,
    user: &'a Option<Value>,
    is_namespaced: bool,
    /// A MutatingPolicy changes every object that it gets, and holds the extra values itself.
    mutating: Option<(&'a [usize], &'a Value)>,
}

/// Each case comes with the indices of its policies.
pub(super) fn divide(language: Language, phase: Phase, cases: &[(&Case, &[usize])]) -> Vec<Batch> {
    let pair_cost = if language == Language::Cel { CEL_COST } else { 1 };
    let mut alike: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (position, &(case, policies)) in cases.iter().enumerate() {
        let shared = Shared {
            is_update: case.is_update,
            user: &case.user,
            is_namespaced: language == Language::Cel || case.namespace.is_some(),
            mutating: ((language, phase) == (Language::Cel, Phase::Mutate))
                .then_some((policies, &case.extra)),
        };
        alike.entry((shared, policies, case.workload.is_some())).or_default().push(position);
    }
    // A large group is worth a start of its own, without the policies and the autogen that only others need.
    let mut merged: IndexMap<_, Vec<usize>> = IndexMap::new();
    for ((shared, policies, is_workload), positions) in alike {
        let is_large = positions.len() * policies.len() * pair_cost >= 2 * START_COST;
        merged.entry((shared, is_large.then_some((policies, is_workload)))).or_default().extend(positions);
    }
    let mut batches = Vec::new();
    for positions in merged.into_values() {
        let mut policies: Vec<_> =
            positions.iter().flat_map(|&position| cases[position].1).copied().collect();
        policies.sort_unstable();
        policies.dedup();
        let starts = (positions.len() * policies.len() * pair_cost).div_ceil(MAX_COST).max(1);
        let parts = positions.chunks(positions.len().div_ceil(starts));
        batches.extend(parts.map(|part| Batch { policies: policies.clone(), cases: part.to_vec() }));
    }
    batches
}
