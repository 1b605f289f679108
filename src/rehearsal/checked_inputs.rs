//! What is known before a rehearsal starts, and stays the same throughout.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde_json::Value;

use super::entry::Entry;
use crate::manifest::{Object, PathStep, items};
use crate::model::nodes::node_autoscaler;
use crate::model::{
    ClusterView, KindClass, Nodes, Placeholder, Rule, RuleFindings, SkipReason, Workload, kyverno,
};
use crate::rules::{ObjectFacts, RolloutFacts};

/// The fields that decide how many Pods there are, and where they can go.
const PLACING_FIELDS: [&str; 16] = [
    "affinity",
    "claimName",
    "containerPort",
    "hostNetwork",
    "hostPort",
    "nodeName",
    "nodeSelector",
    "priorityClassName",
    "replicas",
    "resources",
    "runtimeClassName",
    "storageClassName",
    "strategy",
    "tolerations",
    "topologySpreadConstraints",
    "volumeName",
];

pub(super) struct CheckedInputs<'a> {
    pub view: ClusterView<'a>,
    pub facts: RolloutFacts,
    /// The desired documents that are left out, because they have an error already.
    pub rejected: HashSet<usize>,
    /// By namespace, the desired documents that will make Pods. Hooks run at other times, and are not listed.
    changed_workloads: HashMap<&'a str, Vec<usize>>,
    /// Whether a policy of Kyverno or Gatekeeper was not evaluated, in whole or on one object.
    has_unevaluated_policy: bool,
    pub has_made_nodes: bool,
    /// What would add Nodes to the real cluster.
    pub node_autoscaler: Option<&'static str>,
}

impl<'a> CheckedInputs<'a> {
    /// An error of an `allowed` rule does not keep its object from the cluster, unless it is the server's.
    pub fn new(view: ClusterView<'a>, findings: &RuleFindings, allowed: &[Rule], nodes: &Nodes) -> Self {
        let of_server = view.results.iter().enumerate();
        let of_server =
            of_server.flat_map(|(index, result)| result.diagnostics.iter().map(move |found| (index, found)));
        let of_rules = findings.on_desired.iter().map(|(index, found)| (*index, found));
        let of_rules = of_rules.filter(|(_, found)| !allowed.contains(&found.rule));
        let changed_workloads = changed_workloads(view);
        // These errors foretell a stall, which the rehearsal then shows with the controller's own event.
        let is_stall = |index: usize, rule| match rule {
            Rule::HookOrder => true,
            Rule::Quota => changed_workloads.values().any(|documents| *documents == [index]),
            _ => false,
        };
        let errors = of_server
            .chain(of_rules)
            .filter(|(index, found)| found.is_error() && !is_stall(*index, found.rule));
        let rejected = errors.map(|(index, _)| index).collect();
        let on_cluster = view.state.available(&view.inputs.desired.documents);
        let on_policies = findings.on_desired.iter().chain(&findings.on_live).map(|(_, found)| found);
        let mut all = view.results.iter().flat_map(|result| &result.diagnostics).chain(on_policies);
        Self {
            view,
            has_unevaluated_policy: all.any(|found| found.reason() == Some(SkipReason::Policy)),
            facts: RolloutFacts::of(view),
            rejected,
            changed_workloads,
            has_made_nodes: !matches!(nodes, Nodes::Supplied(_)),
            node_autoscaler: node_autoscaler(on_cluster.filter_map(|(_, document)| document.object())),
        }
    }

    /// Whether another workload of its namespace makes Pods at the same time.
    pub fn competes_for_quota(&self, entry: &Entry) -> bool {
        let mut changed = entry
            .id
            .namespace
            .as_deref()
            .and_then(|own| self.changed_workloads.get(own))
            .into_iter()
            .flatten();
        !entry.is_hook()
            && changed.any(|index| entry.document() != Some(*index) && !self.rejected.contains(index))
    }

    /// What may give the real Pods another `spec` than the rehearsed ones. Kyverno's changes to a workload are in its document.
    pub fn mutator_of(&self, entry: &Entry) -> Option<&'a Object> {
        let mutator = self.view.document(self.facts_of(entry).mutator?).object()?;
        let leaves_pods_alone =
            |index: usize| !self.view.results[index].admitted.is_empty() && !is_placed_by_policy(entry);
        let is_evaluated = kyverno::is_policy(mutator) && !self.has_unevaluated_policy;
        (!(is_evaluated && entry.document().is_some_and(leaves_pods_alone))).then_some(mutator)
    }

    pub fn facts_of(&self, entry: &Entry) -> &ObjectFacts {
        static NONE: LazyLock<ObjectFacts> = LazyLock::new(ObjectFacts::default);
        self.facts.objects.get(&entry.index).unwrap_or(&NONE)
    }
}

fn changed_workloads(view: ClusterView<'_>) -> HashMap<&str, Vec<usize>> {
    let mut changed = HashMap::<_, Vec<_>>::new();
    for (index, document, object, entry) in view.desired_objects() {
        let live = entry.live.and_then(|live| view.state.live[live].document.object());
        let class = KindClass::of(&object.group_kind());
        let makes_pods = class.runs_pods()
            && class != KindClass::Workload(Workload::CronJob)
            && document.apply.hook.is_none()
            && live.is_none_or(|live| live.value()["spec"] != object.value()["spec"]);
        if let Some(namespace) =
            entry.id.as_ref().and_then(|id| id.namespace.as_deref()).filter(|_| makes_pods)
        {
            changed.entry(namespace).or_default().push(index);
        }
    }
    changed
}

/// A placeholder on which it depends whether the object's Pods are scheduled.
pub(super) fn placing_placeholder<'a>(entry: &Entry<'a>) -> Option<&'a Placeholder> {
    let is_on_host_network = entry.object.written.json.contains("\"hostNetwork\"");
    let places = |key: &str| PLACING_FIELDS.contains(&key) && (key != "containerPort" || is_on_host_network);
    let mut placeholders = entry.object.placeholders.iter();
    placeholders
        .find(|own| own.path.steps().iter().any(|step| matches!(step, PathStep::Key(key) if places(key))))
}

/// Whether Kyverno changes a field of the workload's Pods, and not of its template, that decides where they can go.
pub(super) fn is_placed_by_policy(entry: &Entry) -> bool {
    let mut mutations = entry.object.derived_mutations.iter().map(|derived| &derived.mutation);
    mutations
        .any(|mutation| placing_fields(&mutation.before["spec"]) != placing_fields(&mutation.after["spec"]))
}

/// At any depth, by name.
fn placing_fields(value: &Value) -> Vec<(&str, &Value)> {
    let mut found: Vec<_> = items(value).iter().flat_map(placing_fields).collect();
    for (key, field) in value.as_object().into_iter().flatten() {
        match PLACING_FIELDS.contains(&key.as_str()) {
            true => found.push((key, field)),
            false => found.extend(placing_fields(field)),
        }
    }
    found.sort_by_key(|(key, _)| *key);
    found
}
