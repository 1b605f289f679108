//! The Nodes that a Pod may use, whatever other Pods there are.

use std::collections::BTreeSet;

use serde_json::Value;

use super::cause::Cause;
use super::topology::Topology;
use crate::manifest::{items, text};

pub(in crate::rehearsal) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

const CORDON: &str = "node.kubernetes.io/unschedulable";

/// `volumes` are the Pod's PersistentVolumes, each with its name in the Pod. The error is what rules the last Node out.
pub(in crate::rehearsal) fn eligible_nodes(
    topology: &Topology,
    spec: &Value,
    volumes: &[(String, &Value)],
) -> Result<Vec<usize>, Cause> {
    let mut nodes = selected_nodes(topology, spec)?;
    let mut narrow = |cause, keeps: &dyn Fn(&Value) -> bool| narrow(topology, &mut nodes, cause, keeps);
    let cordon = serde_json::json!({"key": CORDON, "effect": "NoSchedule"});
    narrow(Cause::Taint, &|node| repelling_taints(node, spec).next().is_none())?;
    narrow(Cause::Cordon, &|node| node["spec"]["unschedulable"] != true || tolerates(spec, &cordon))?;
    for (name, volume) in volumes {
        let required = &volume["spec"]["nodeAffinity"]["required"];
        narrow(Cause::Volume(name.clone()), &|node| satisfies_terms(node, required))?;
    }
    for (index, constraint) in items(&spec["topologySpreadConstraints"]).iter().enumerate() {
        let has_label =
            |node: &Value| node["metadata"]["labels"][text(&constraint["topologyKey"])].is_string();
        narrow(Cause::Spread(index), &|node| {
            constraint["whenUnsatisfiable"] != "DoNotSchedule" || has_label(node)
        })?;
    }
    Ok(nodes)
}

/// Why the kubelet of `node` refuses a Pod that names it, and so has not been through the scheduler.
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/kubelet/lifecycle/predicate.go>
pub(in crate::rehearsal) fn kubelet_refusal(node: &Value, spec: &Value) -> Option<Cause> {
    let evicts = repelling_taints(node, spec).any(|taint| taint["effect"] == "NoExecute");
    selected_nodes(&Topology::new(vec![node.clone()]), spec).err().or(evicts.then_some(Cause::Taint))
}

fn repelling_taints<'a>(node: &'a Value, spec: &'a Value) -> impl Iterator<Item = &'a Value> {
    let taints = items(&node["spec"]["taints"]).iter();
    taints.filter(|taint| {
        taint["effect"] != "PreferNoSchedule" && taint["key"] != CORDON && !tolerates(spec, taint)
    })
}

/// Those of the Nodes that the Pod selects, as `kubectl taint` writes them.
pub(in crate::rehearsal) fn untolerated_taints(topology: &Topology, spec: &Value) -> BTreeSet<String> {
    let nodes = selected_nodes(topology, spec).unwrap_or_default().into_iter();
    let taints = nodes.flat_map(|node| repelling_taints(&topology.nodes[node], spec));
    let written = |taint: &Value| match ["key", "value", "effect"].map(|field| text(&taint[field])) {
        [key, "", effect] => format!("{key}:{effect}"),
        [key, value, effect] => format!("{key}={value}:{effect}"),
    };
    taints.map(written).collect()
}

/// The Nodes of its `nodeSelector` and its node affinity.
pub(in crate::rehearsal) fn selected_nodes(topology: &Topology, spec: &Value) -> Result<Vec<usize>, Cause> {
    let mut nodes = (0..topology.nodes.len()).collect();
    for (key, value) in spec["nodeSelector"].as_object().into_iter().flatten() {
        let has_label = |node: &Value| node["metadata"]["labels"][key] == *value;
        narrow(topology, &mut nodes, Cause::NodeSelector(key.clone()), &has_label)?;
    }
    let required = &spec["affinity"]["nodeAffinity"][REQUIRED];
    narrow(topology, &mut nodes, Cause::NodeAffinity, &|node| satisfies_terms(node, required))?;
    Ok(nodes)
}

fn narrow(
    topology: &Topology,
    nodes: &mut Vec<usize>,
    cause: Cause,
    keeps: &dyn Fn(&Value) -> bool,
) -> Result<(), Cause> {
    nodes.retain(|&node| keeps(&topology.nodes[node]));
    if nodes.is_empty() { Err(cause) } else { Ok(()) }
}

/// `selector` has `nodeSelectorTerms`, or is null and so takes any Node.
pub(in crate::rehearsal) fn satisfies_terms(node: &Value, selector: &Value) -> bool {
    let metadata = &node["metadata"];
    let satisfies = |term: &Value| {
        let (labels, fields) = (items(&term["matchExpressions"]), items(&term["matchFields"]));
        !(labels.is_empty() && fields.is_empty())
            && labels.iter().all(|wanted| holds(wanted, &metadata["labels"][text(&wanted["key"])]))
            && fields.iter().all(|wanted| holds(wanted, &metadata["name"]))
    };
    selector.is_null() || items(&selector["nodeSelectorTerms"]).iter().any(satisfies)
}

fn holds(requirement: &Value, actual: &Value) -> bool {
    let numbers =
        || text(actual).parse::<i64>().ok().zip(text(&requirement["values"][0]).parse::<i64>().ok());
    match text(&requirement["operator"]) {
        "In" => items(&requirement["values"]).contains(actual),
        "NotIn" => !items(&requirement["values"]).contains(actual),
        "Exists" => !actual.is_null(),
        "DoesNotExist" => actual.is_null(),
        "Gt" => numbers().is_some_and(|(actual, bound)| actual > bound),
        _ => numbers().is_some_and(|(actual, bound)| actual < bound),
    }
}

fn tolerates(spec: &Value, taint: &Value) -> bool {
    items(&spec["tolerations"]).iter().any(|toleration| {
        let covers = |field: &str| text(&toleration[field]).is_empty() || toleration[field] == taint[field];
        covers("key")
            && covers("effect")
            && (toleration["operator"] == "Exists" || text(&toleration["value"]) == text(&taint["value"]))
    })
}
