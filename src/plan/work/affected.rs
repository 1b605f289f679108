//! The documents whose verdict a change of other objects can alter.

use std::collections::{BTreeSet, HashSet};

use super::graph::Work;
use super::item::WorkItem;
use super::scope::{Scope, ScopeRules};
use crate::manifest::{items, text};
use crate::model::{Disposition, KindClass, RBAC_GROUP};
use crate::plan::resolved_object::ResolvedObject;

/// The resources that a workload's controller creates, and that are checked along with it.
const DERIVED: [&str; 4] = ["pods", "replicasets", "jobs", "persistentvolumeclaims"];

/// The indices of the documents that depend on a removed object, or on a desired one that `is_changed`.
pub(crate) fn affected_documents(work: &Work, is_changed: &[bool]) -> BTreeSet<usize> {
    let (plan, rules) = (work.plan, ScopeRules::of(work.plan));
    let changed = plan.steps().filter(|(index, _)| is_changed[*index]).map(|(_, step)| &*step.object);
    let removed = plan.live.iter().filter(|live| live.disposition == Disposition::Pruned);
    let changed: Vec<_> = changed.chain(removed.map(|live| &*live.object)).collect();
    let scopes: HashSet<_> = changed.iter().flat_map(|object| rules.holding(object)).collect();
    let namespaces: HashSet<_> =
        changed.iter().filter_map(|object| object.reference.namespace.as_ref()).collect();
    let mut resources = policy_resources(work, &rules, &changed);
    resources.extend(webhook_resources(work, &changed));

    let changes_rights =
        changed.iter().any(|object| object.reference.resource.group_kind().group == RBAC_GROUP);

    let is_affected = |item: &WorkItem, object: &ResolvedObject| {
        let is_matched = |resource: &str| resources.contains(resource);
        work.reads(item).iter().any(|scope| scopes.contains(scope))
            || matches!(work.quotas_for(item), Some(WorkItem::Quotas(namespace)) if namespaces.contains(&namespace))
            || (changes_rights && object.apply.user.is_some())
            || ["*", &object.reference.resource.plural].into_iter().any(is_matched)
            || (object.class.runs_pods() && DERIVED.into_iter().any(is_matched))
    };
    let affected = plan.steps().filter(|(index, step)| is_affected(&WorkItem::Step(*index), &step.object));
    affected.map(|(index, _)| index).collect()
}

/// The resources that the policies match which have `changed`, or whose bindings or parameters have.
fn policy_resources(work: &Work, rules: &ScopeRules, changed: &[&ResolvedObject]) -> HashSet<String> {
    let changed = changed.iter().filter(|object| rules.holding(object).contains(&Scope::Cluster));
    let (mut names, mut may_be_any) = (HashSet::new(), false);
    for object in changed {
        match object.class {
            KindClass::Policy(_) => names.extend(object.reference.name.clone()),
            // Any policy may read a parameter, and a binding may have named another before.
            _ => may_be_any = true,
        }
    }
    let live = work.plan.live.iter().map(|live| &live.object);
    let policies =
        live.chain(&work.plan.on_cluster).filter(|object| matches!(object.class, KindClass::Policy(_)));
    let mut resources = HashSet::new();
    for policy in
        policies.filter(|policy| may_be_any || policy.reference.name.iter().any(|name| names.contains(name)))
    {
        let policy = policy.written.value();
        resources.extend(resources_in(&policy["spec"]["matchConstraints"]["resourceRules"]));
    }
    resources
}

/// The resources that the `changed` configurations match, if `--webhook` runs them.
fn webhook_resources(work: &Work, changed: &[&ResolvedObject]) -> Vec<String> {
    let is_run = work.plan.setup.webhooks.is_used();
    let configurations = changed.iter().filter(|object| is_run && object.class == KindClass::Webhook);
    let webhooks = configurations.flat_map(|it| items(&it.written.value()["webhooks"]).to_vec());
    webhooks.flat_map(|webhook| resources_in(&webhook["rules"])).collect()
}

fn resources_in(rules: &serde_json::Value) -> Vec<String> {
    let listed = items(rules).iter().flat_map(|rule| items(&rule["resources"])).map(text);
    listed.map(|resource| resource.split('/').next().unwrap_or_default().to_owned()).collect()
}
