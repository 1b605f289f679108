//! Kyverno's policies, and the webhooks that it registers for them when it runs:
//! <https://github.com/kyverno/kyverno/blob/main/pkg/controllers/webhook/controller.go>.

use serde_json::{Value, json};

use super::matcher::{Matcher, ResourceRule};
use super::webhook::{Registration, Webhook};
use super::writes::NAME_LABEL;
use crate::manifest::{FieldPath, items, text};
use crate::model::ServiceRef;
use crate::model::kyverno::{self, CEL_GROUP, GROUP, admission_container, kinds_of};
use crate::rules::cluster::object::ClusterObject;
use crate::rules::cluster::objects::Objects;

/// Kyverno copies a rule about Pods for these.
const POD_CONTROLLERS: [(&str, &str); 7] = [
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
    ("", "ReplicationController"),
];

/// The webhooks that fail closed: one for Kyverno's own kinds, and one for the kinds that its policies match.
pub(super) fn webhooks<'a>(cluster: &Objects<'a>) -> Vec<Webhook<'a>> {
    let mut deployments = cluster.of_kind(("apps", "Deployment")).into_iter();
    let Some((source, container)) = deployments.find_map(|at| Some((at, admission_container(at.written)?)))
    else {
        return Vec::new();
    };
    let namespace = source.namespace.unwrap_or_default();
    let variable = items(&container["env"]).iter().find(|variable| variable["name"] == "KYVERNO_SVC");
    let name = variable.and_then(|variable| variable["value"].as_str()).unwrap_or("kyverno-svc");
    let webhook = |webhook_name: &str, matcher| Webhook {
        source,
        field: FieldPath::default(),
        name: webhook_name.to_owned(),
        registration: Registration::AtRunTime,
        service: Some(ServiceRef { namespace: namespace.to_owned(), name: name.to_owned() }),
        fails_closed: true,
        is_mutating: false,
        matcher,
    };
    let own_kinds =
        [(GROUP, "ClusterPolicy"), (GROUP, "Policy"), (GROUP, "PolicyException"), (CEL_GROUP, "*")];
    let own_kinds = own_kinds.map(|(group, kind)| ResourceRule::for_kind(group, kind));
    let mut webhooks =
        vec![webhook("validate-policy.kyverno.svc", Matcher::of_rules(own_kinds.into(), &Value::Null))];
    let ignores_failures = |argument: &Value| {
        matches!(text(argument), "--forceFailurePolicyIgnore" | "--forceFailurePolicyIgnore=true")
    };
    let rules = fail_closed_rules(cluster);
    if !rules.is_empty() && !items(&container["args"]).iter().any(ignores_failures) {
        let spared = json!({"key": NAME_LABEL, "operator": "NotIn", "values": [namespace, "kube-system"]});
        webhooks.push(webhook(
            "validate.kyverno.svc-fail",
            Matcher::of_rules(rules, &json!({"matchExpressions": [spared]})),
        ));
    }
    webhooks
}

pub(super) fn policies<'a>(cluster: &Objects<'a>) -> Vec<ClusterObject<'a>> {
    [cluster.of_kind((GROUP, "ClusterPolicy")), cluster.of_kind((GROUP, "Policy"))].concat()
}

fn fail_closed_rules(cluster: &Objects) -> Vec<ResourceRule> {
    let known = |policy: &ClusterObject| policy.knows(&FieldPath::of("spec"));
    let mut kinds = std::collections::BTreeSet::new();
    for policy in policies(cluster).into_iter().filter(known) {
        let spec = &policy.written.value()["spec"];
        let webhook = &spec["webhookConfiguration"];
        let is_ignored = webhook.get("failurePolicy").unwrap_or(&spec["failurePolicy"]) == "Ignore";
        if is_ignored || spec["admission"] == false || !items(&webhook["matchConditions"]).is_empty() {
            continue;
        }
        let controllers = policy.written.annotation("pod-policies.kyverno.io/autogen-controllers");
        let is_copied_for =
            |kind| controllers.as_ref().is_none_or(|list| list.split(',').any(|one| one == kind));
        for rule in items(&spec["rules"]) {
            let matched: Vec<_> = filters(rule).flat_map(kinds_of).collect();
            let narrows = |filter: &Value| {
                ["name", "names", "selector", "annotations"].iter().any(|key| !filter[*key].is_null())
            };
            let is_copied = matched.iter().all(|(_, kind)| *kind == "Pod")
                && !matched.is_empty()
                && !filters(rule).any(narrows);
            let copies = POD_CONTROLLERS.into_iter().filter(|(_, kind)| is_copied && is_copied_for(*kind));
            kinds.extend(
                matched.into_iter().chain(copies).map(|(group, kind)| (group.to_owned(), kind.to_owned())),
            );
        }
    }
    let mut rules: Vec<_> = kinds.iter().map(|(group, kind)| ResourceRule::for_kind(group, kind)).collect();
    for kind in ["ValidatingPolicy", "MutatingPolicy", "ImageValidatingPolicy"] {
        for policy in cluster.of_kind((CEL_GROUP, kind)).into_iter().filter(known) {
            let spec = &policy.written.value()["spec"];
            let constraints = &spec["matchConstraints"];
            let is_narrowed = !items(&spec["matchConditions"]).is_empty()
                || ["namespaceSelector", "objectSelector"].iter().any(|key| !constraints[*key].is_null());
            if spec["failurePolicy"] != "Ignore"
                && spec["evaluation"]["admission"]["enabled"] != false
                && !is_narrowed
            {
                rules.extend(
                    items(&constraints["resourceRules"]).iter().map(|rule| ResourceRule::of(rule, true)),
                );
            }
        }
    }
    rules
}

/// The `resources` filters of a rule's `match`.
pub(super) fn filters(rule: &Value) -> impl Iterator<Item = &Value> {
    kyverno::filters(&rule["match"])
}
