//! Decides which cases share a start of `kyverno apply`.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::case::Case;
use super::language::Language;
use super::policy::Phase;

/// What a start costs by itself, in the time of one classic policy on one object.
const START_COST: usize = 2000;
/// A start must end within `--timeout`.
const MAX_COST: usize = 10 * START_COST;
/// Kyverno compiles a policy in CEL again for every object.
const CEL_COST: usize = 20;

pub(super) struct Batch {
    pub policies: Vec<usize>,
    /// Positions among the cases.
    pub cases: Vec<usize>,
    has_workloads: bool,
}

/// What the program takes only once for a whole start.
#[derive(PartialEq, Eq, Hash)]
struct Shared<'a> {
    is_update: bool,
    user: &'a Option<Value>,
    is_namespaced: bool,
    /// The mutating policies, if any other would change the object. A MutatingPolicy changes all that it gets.
    only_policies: Option<&'a [usize]>,
    /// A MutatingPolicy holds the extra values itself.
    extra: Option<&'a Value>,
}

/// Each case comes with the indices of its policies.
pub(super) fn divide(language: Language, phase: Phase, cases: &[(&Case, &[usize])]) -> Vec<Batch> {
    let pair_cost = if language == Language::Cel { CEL_COST } else { 1 };
    let mut alike: IndexMap<_, IndexMap<_, Vec<usize>>> = IndexMap::new();
    for (position, &(case, policies)) in cases.iter().enumerate() {
        let shared = Shared {
            is_update: case.is_update,
            user: &case.user,
            is_namespaced: language == Language::Cel || case.namespace.is_some(),
            only_policies: (phase == Phase::Mutate
                && (language == Language::Cel || case.has_withheld_policy))
                .then_some(policies),
            extra: ((language, phase) == (Language::Cel, Phase::Mutate)).then_some(&case.extra),
        };
        alike
            .entry(shared)
            .or_default()
            .entry((policies, case.workload.is_some()))
            .or_default()
            .push(position);
    }
    let mut all = Vec::new();
    for groups in alike.into_values() {
        let mut batches: Vec<Batch> = Vec::new();
        for ((policies, has_workloads), cases) in groups {
            let group = Batch { policies: policies.to_vec(), cases, has_workloads };
            // Each policy costs time on every object of its start, so two groups share one only if that is cheaper.
            let waste =
                |batch: &Batch| (batch.joined(&group).work() - batch.work() - group.work()) * pair_cost;
            match batches
                .iter_mut()
                .filter(|batch| waste(batch) < START_COST)
                .min_by_key(|batch| waste(batch))
            {
                Some(batch) => *batch = batch.joined(&group),
                None => batches.push(group),
            }
        }
        for batch in batches {
            let starts = (batch.work() * pair_cost).div_ceil(MAX_COST);
            let parts = batch.cases.chunks(batch.cases.len().div_ceil(starts));
            all.extend(parts.map(|part| Batch {
                policies: batch.policies.clone(),
                cases: part.to_vec(),
                ..batch
            }));
        }
    }
    all
}

impl Batch {
    /// Autogen about doubles the time of a policy on an object.
    fn work(&self) -> usize {
        self.policies.len() * self.cases.len() * (1 + usize::from(self.has_workloads))
    }

    fn joined(&self, other: &Self) -> Self {
        let policies: BTreeSet<_> = self.policies.iter().chain(&other.policies).copied().collect();
        Self {
            policies: policies.into_iter().collect(),
            cases: [&self.cases[..], &other.cases].concat(),
            has_workloads: self.has_workloads || other.has_workloads,
        }
    }
}
