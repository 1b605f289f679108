//! One request, with the policies that may match it and all that they read.

use serde_json::{Map, Value, json};

use super::context::Context;
use super::matching::{Review, Undecided, may_match};
use super::rewrite::Rewritten;
use super::settings::Settings;
use crate::manifest::FieldPath;
use crate::model::{Workload, workload};

#[derive(Clone, Hash)]
pub(super) struct Case {
    pub object: Value,
    /// What the policies read of the request and of other objects. It is null if they read nothing.
    pub extra: Value,
    /// The Namespace that holds the object.
    pub namespace: Option<Value>,
    pub workload: Option<Workload>,
    /// Whether a policy must be told that it is an update.
    pub is_update: bool,
    /// The file for `--userinfo`, if a policy reads the user.
    pub user: Option<Value>,
    /// Whether a doubt, or match conditions that the program is not given, may keep a matching policy from it.
    pub has_withheld_policy: bool,
    /// Whether the engine's words may hold a Secret's value.
    pub is_sensitive: bool,
}

/// A rule that may match a request.
pub(super) struct Candidate {
    /// The index of the policy among those that are evaluated together.
    pub policy: usize,
    /// The index among the policy's rules.
    pub rule: usize,
    /// Why the engine's answer does not count.
    pub doubt: Option<Undecided>,
}

pub(super) fn candidates(policies: &[Rewritten], settings: &Settings, review: &Review) -> Vec<Candidate> {
    let is_reviewed = settings.acts_on(review);
    let mut found = Vec::new();
    for (index, Rewritten { policy, .. }) in policies.iter().enumerate().filter(|_| is_reviewed != Ok(false))
    {
        for (position, rule) in policy.rules.iter().enumerate().filter(|(_, rule)| rule.left_out.is_none()) {
            let matches = may_match(policy, rule, review);
            if matches != Ok(false) {
                found.push(Candidate {
                    policy: index,
                    rule: position,
                    doubt: matches.and(is_reviewed.clone()).err(),
                });
            }
        }
    }
    found
}

/// The indices of the policies that have a rule without a doubt.
pub(super) fn policies_to_ask(candidates: &[Candidate]) -> Vec<usize> {
    let mut indices: Vec<_> =
        candidates.iter().filter(|one| one.doubt.is_none()).map(|one| one.policy).collect();
    indices.dedup();
    indices
}

impl Case {
    /// Gives a doubt to each candidate whose lookups cannot be answered. `user` makes the file for `--userinfo`.
    pub fn new(
        review: &Review,
        policies: &[Rewritten],
        candidates: &mut [Candidate],
        context: &Context,
        user: impl FnOnce() -> Value,
    ) -> Self {
        let (request, mut extra, mut lookups) = (review.request, Value::Null, Map::new());
        for candidate in candidates.iter_mut().filter(|candidate| candidate.doubt.is_none()) {
            let rule = &policies[candidate.policy].policy.rules[candidate.rule];
            let mut answers =
                rule.lookups.iter().map(|one| context.answer(one, &rule.source, review, &mut lookups));
            candidate.doubt = answers.find_map(Result::err);
            if !rule.lookups.is_empty() {
                extra = json!({"lookups": {}});
            }
        }
        if !lookups.is_empty() {
            extra["lookups"] = lookups.into();
        }
        let asked: Vec<_> = policies_to_ask(candidates).into_iter().map(|index| &policies[index]).collect();
        for field in asked.iter().flat_map(|policy| &policy.reads) {
            *field.split('.').fold(&mut extra, |holder, key| &mut holder[key]) = value_of(field, review);
        }
        let mut object = request.object.clone();
        FieldPath::of("metadata.resourceVersion").remove(&mut object);
        Self {
            object,
            extra,
            namespace: review.namespace.clone().filter(|_| request.namespace().is_some()),
            workload: review.workload,
            is_update: request.old.is_some() && asked.iter().any(|policy| policy.reads_operation),
            user: asked.iter().any(|policy| policy.reads_user).then(user),
            has_withheld_policy: candidates.iter().any(|candidate| candidate.doubt.is_some())
                || policies.iter().any(|one| one.policy.match_conditions.is_some()),
            is_sensitive: request.is_sensitive || asked.iter().any(|policy| policy.is_sensitive),
        }
    }
}

/// A field of the admission request, or `namespaceObject`.
fn value_of(field: &str, review: &Review) -> Value {
    let (request, group) = (review.request, &review.group_kind.group);
    let version = request.version();
    match field.trim_start_matches("request.") {
        "name" => request.name().into(),
        "namespace" => review.namespace_name().into(),
        "operation" => review.request.operation().into(),
        "uid" => workload::UID.into(),
        "oldObject" => request.old.clone().into(),
        "kind" | "requestKind" => json!({"group": group, "version": version, "kind": request.kind()}),
        "resource" | "requestResource" => {
            json!({"group": group, "version": version, "resource": request.resource})
        }
        "dryRun" => false.into(),
        "options" => {
            let kind = if request.old.is_some() { "UpdateOptions" } else { "CreateOptions" };
            json!({"apiVersion": "meta.k8s.io/v1", "kind": kind})
        }
        _ => review.namespace.clone().filter(|_| request.namespace().is_some()).into(),
    }
}
