//! Kyverno's autogen, which extends a rule about Pods to the workloads that make them.

use serde_json::Value;

use super::code;
use super::language::Language;
use crate::manifest::{items, text};
use crate::model::kyverno::{filters, kinds_of};
use crate::model::{LabelSelector, Workload};

pub(super) const AUTOGEN_ANNOTATION: &str = "pod-policies.kyverno.io/autogen-controllers";
const WORKLOADS: [Workload; 7] = [
    Workload::DaemonSet,
    Workload::Deployment,
    Workload::ReplicaSet,
    Workload::StatefulSet,
    Workload::Job,
    Workload::CronJob,
    Workload::ReplicationController,
];

/// How a policy of this language names the workload in its settings for autogen.
pub(super) fn controller_name(language: Language, workload: Workload) -> String {
    match language {
        Language::Classic => format!("{workload:?}"),
        Language::Cel => format!("{workload:?}s").to_lowercase(),
    }
}

/// The workloads to which Kyverno extends the policy's rules about Pods.
pub(super) fn workloads(language: Language, policy: &Value) -> Vec<Workload> {
    let spec = &policy["spec"];
    let (is_possible, chosen): (_, Option<Vec<_>>) = match language {
        Language::Classic => {
            let chosen =
                policy["metadata"]["annotations"][AUTOGEN_ANNOTATION].as_str().filter(|list| *list != "all");
            (items(&spec["rules"]).iter().all(allows_autogen), chosen.map(|list| list.split(',').collect()))
        }
        Language::Cel => {
            let chosen = spec["autogen"]["podControllers"]["controllers"].as_array();
            (is_only_for_pods(&spec["matchConstraints"]), chosen.map(|list| list.iter().map(text).collect()))
        }
    };
    let is_chosen = |workload: &Workload| {
        (language, *workload) != (Language::Cel, Workload::ReplicationController)
            && chosen
                .as_ref()
                .is_none_or(|names| names.contains(&controller_name(language, *workload).as_str()))
    };
    WORKLOADS.into_iter().filter(|workload| is_possible && is_chosen(workload)).collect()
}

/// <https://github.com/kyverno/kyverno/blob/v1.17.1/pkg/autogen/v1/autogen.go>
fn allows_autogen(rule: &Value) -> bool {
    let is_plain = |filter: &Value| {
        ["name", "names", "selector", "annotations"].iter().all(|key| filter[*key].is_null())
            && (items(&filter["kinds"]).len() <= 1 || kinds_of(filter).all(|(_, kind)| kind != "Pod"))
    };
    rule["generate"].is_null()
        && code::fields_named(&rule["mutate"], "patchesJson6902").is_empty()
        && filters(&rule["match"]).chain(filters(&rule["exclude"])).all(is_plain)
}

/// <https://github.com/kyverno/kyverno/blob/v1.17.1/pkg/cel/autogen/support.go>
fn is_only_for_pods(constraints: &Value) -> bool {
    let selects_all =
        |key: &&str| LabelSelector::parse(&constraints[*key]).is_ok_and(|parsed| parsed.is_empty());
    let [rule] = items(&constraints["resourceRules"]) else { return false };
    ["namespaceSelector", "objectSelector"].iter().all(selects_all)
        && items(&constraints["excludeResourceRules"]).is_empty()
        && items(&rule["resourceNames"]).is_empty()
        && [("apiGroups", ""), ("apiVersions", "v1"), ("resources", "pods")]
            .iter()
            .all(|(key, only)| items(&rule[*key]) == [*only])
}
