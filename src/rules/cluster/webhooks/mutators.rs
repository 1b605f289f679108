//! The policies by which Kyverno and Gatekeeper change objects, read for when their webhooks are not yet there.

use serde_json::Value;

use super::kyverno;
use super::matcher::{Matcher, ResourceRule};
use super::writes::{Write, Writes};
use crate::manifest::{items, placeholder, text};
use crate::model::argo_glob;
use crate::model::kyverno::{CEL_GROUP, kinds_of};
use crate::rules::cluster::object::ClusterObject;
use crate::rules::cluster::objects::Objects;

/// One rule of a policy. Only its kinds, namespaces and selectors are read, so it may match less than this says.
pub(super) struct Mutator<'a> {
    pub policy: ClusterObject<'a>,
    matcher: Matcher,
    /// Patterns. Empty for all namespaces.
    namespaces: Vec<String>,
    excluded_namespaces: Vec<String>,
}

impl<'a> Mutator<'a> {
    pub fn all_in(cluster: &Objects<'a>) -> Vec<Self> {
        let mut all = Vec::new();
        for policy in kyverno::policies(cluster) {
            let value = policy.written.value();
            let rules = items(&value["spec"]["rules"]).iter().filter(|rule| !rule["mutate"].is_null());
            all.extend(rules.flat_map(kyverno::filters).map(|filter| Self::of_kyverno(policy, filter)));
        }
        for kind in ["MutatingPolicy", "NamespacedMutatingPolicy"] {
            all.extend(cluster.of_kind((CEL_GROUP, kind)).into_iter().map(|policy| {
                let constraints = &policy.written.value()["spec"]["matchConstraints"];
                Self::everywhere(policy, Matcher::of(constraints, &constraints["resourceRules"]))
            }));
        }
        for kind in ["Assign", "AssignImage", "AssignMetadata", "ModifySet"] {
            all.extend(
                cluster.of_kind(("mutations.gatekeeper.sh", kind)).into_iter().map(Self::of_gatekeeper),
            );
        }
        all
    }

    fn everywhere(policy: ClusterObject<'a>, matcher: Matcher) -> Self {
        Self { policy, matcher, namespaces: Vec::new(), excluded_namespaces: Vec::new() }
    }

    fn of_kyverno(policy: ClusterObject<'a>, filter: &Value) -> Self {
        let rules = kinds_of(filter).map(|(group, kind)| ResourceRule::for_kind(group, kind));
        let namespaces = match policy.namespace.filter(|_| policy.written.kind == "Policy") {
            Some(own) => vec![own.to_owned()],
            None => strings(&filter["namespaces"]),
        };
        Self { namespaces, ..Self::everywhere(policy, Matcher::of_rules(rules.collect(), &Value::Null)) }
    }

    /// <https://open-policy-agent.github.io/gatekeeper/website/docs/mutation>
    fn of_gatekeeper(policy: ClusterObject<'a>) -> Self {
        let spec = &policy.written.value()["spec"];
        let matched = &spec["match"];
        // AssignMetadata has no `applyTo`.
        let entries = items(spec.get("applyTo").unwrap_or(&matched["kinds"]));
        let kinds = entries.iter().flat_map(|entry| items(&entry["kinds"])).map(text);
        let rules =
            kinds.chain(entries.is_empty().then_some("*")).map(|kind| ResourceRule::for_kind("*", kind));
        Self {
            policy,
            matcher: Matcher::of_rules(rules.collect(), &matched["namespaceSelector"]),
            namespaces: strings(&matched["namespaces"]),
            excluded_namespaces: strings(&matched["excludedNamespaces"]),
        }
    }

    pub fn may_change(&self, write: &Write<'a>, writes: &Writes<'a>) -> bool {
        let namespace = write.object.namespace.unwrap_or_default();
        let names = |pattern: &String| argo_glob::matches(pattern, namespace);
        let may_name = |pattern: &String| names(pattern) || placeholder::could_equal(pattern, namespace);
        self.matcher.may_match(write, writes)
            && (self.namespaces.is_empty() || self.namespaces.iter().any(may_name))
            && !self.excluded_namespaces.iter().any(names)
    }
}

fn strings(list: &Value) -> Vec<String> {
    items(list).iter().map(|item| text(item).to_owned()).collect()
}
