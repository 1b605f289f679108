//! Finds the field of a document that a cause is written in.

use serde_json::{Value, json};

use super::objects::id_of;
use super::placement::{Cause, REQUIRED, Topology, largest_request, selected_nodes};
use crate::manifest::{FieldPath, items};
use crate::model::Workload;

/// Where a workload or a Pod has the Pod's `spec`.
pub(super) fn pod_spec(object: &Value) -> FieldPath {
    template(object).key("spec")
}

pub(super) fn template(object: &Value) -> FieldPath {
    Workload::of(&id_of(object).group_kind).map(Workload::template).unwrap_or_default()
}

/// The Node that a workload or a Pod names itself.
pub(super) fn node_name(object: &Value) -> Option<&str> {
    pod_spec(object).key("nodeName").get(object)?.as_str().filter(|name| !name.is_empty())
}

/// The `spec` of a claim, or those of a workload's claim templates.
pub(super) fn claim_specs(object: &Value) -> Vec<(FieldPath, &Value)> {
    let children = |list: FieldPath| list.get(object).map(|items| list.children(items)).unwrap_or_default();
    let templates = children(FieldPath::of("spec.volumeClaimTemplates")).into_iter().map(|(path, _)| path);
    let ephemeral = children(pod_spec(object).key("volumes"))
        .into_iter()
        .map(|(path, _)| path.key("ephemeral").key("volumeClaimTemplate"));
    let claims = templates
        .chain(ephemeral)
        .chain((object["kind"] == "PersistentVolumeClaim").then(FieldPath::default));
    claims.filter_map(|path| Some((path.key("spec"), path.key("spec").get(object)?))).collect()
}

/// Where `object` has the volume of this name, or the template of its claim.
pub(super) fn volume(object: &Value, name: &str) -> FieldPath {
    let (templates, volumes) = (FieldPath::of("spec.volumeClaimTemplates"), pod_spec(object).key("volumes"));
    let find = |list: &FieldPath, field: &str| {
        let mut all = items(list.get(object)?).iter();
        all.position(|item| FieldPath::of(field).get(item).is_some_and(|own| own == name))
            .map(|at| list.index(at))
    };
    let found = find(&templates, "metadata.name").or_else(|| find(&volumes, "name")).unwrap_or(volumes);
    let within = ["persistentVolumeClaim.claimName", "spec.storageClassName"]
        .map(|field| found.join(&FieldPath::of(field)));
    first_written(object, within).unwrap_or(found)
}

pub(super) fn first_written(object: &Value, paths: impl IntoIterator<Item = FieldPath>) -> Option<FieldPath> {
    let is_set = |value: &Value| !value.is_null() && *value != json!([]) && *value != json!({});
    paths.into_iter().find(|path| path.get(object).is_some_and(is_set))
}

/// `object` is as it is written.
pub(super) fn of_cause(object: &Value, cause: &Cause, topology: &Topology) -> FieldPath {
    let spec = pod_spec(object);
    let (written, affinity) = (spec.get(object).unwrap_or(&Value::Null), spec.key("affinity"));
    let node_affinity = affinity.key("nodeAffinity").key(REQUIRED);
    let candidates = match cause {
        Cause::NodeSelector(key) => vec![spec.key("nodeSelector").key(key), spec.key("runtimeClassName")],
        Cause::NodeAffinity => Vec::from_iter(
            unmet_expression(object, &node_affinity, topology).into_iter().chain([node_affinity]),
        ),
        Cause::Taint | Cause::Cordon => {
            vec![spec.key("tolerations"), spec.key("nodeSelector"), node_affinity]
        }
        Cause::Volume(name) | Cause::ClaimInUse(name) => vec![volume(object, name)],
        Cause::Resource(resource) => Vec::from_iter(
            largest_request(written, resource)
                .map(|path| spec.join(&path))
                .into_iter()
                .chain([FieldPath::of("spec.replicas")]),
        ),
        Cause::HostPort(number) => {
            let containers =
                ["containers", "initContainers"].map(|list| spec.key(list).children(&written[list])).concat();
            let ports = containers
                .into_iter()
                .flat_map(|(path, container)| path.key("ports").children(&container["ports"]));
            let ports: Vec<_> = ports.collect();
            let with = |field: &'static str| {
                ports
                    .iter()
                    .filter(move |(_, port)| port[field] == *number)
                    .map(move |(path, _)| path.key(field))
            };
            with("hostPort").chain(with("containerPort")).collect()
        }
        Cause::AntiAffinity(index) => vec![affinity.key("podAntiAffinity").key(REQUIRED).index(*index)],
        Cause::Repelled => vec![template(object).key("metadata").key("labels")],
        Cause::Affinity(index) => vec![affinity.key("podAffinity").key(REQUIRED).index(*index)],
        Cause::Spread(index) => vec![spec.key("topologySpreadConstraints").index(*index)],
    };
    first_written(object, candidates).unwrap_or(spec)
}

/// The expression of the only term that no Node of the `nodeSelector` satisfies, or its only value.
fn unmet_expression(object: &Value, required: &FieldPath, topology: &Topology) -> Option<FieldPath> {
    let terms = required.key("nodeSelectorTerms");
    let [term] = items(terms.get(object)?) else { return None };
    let expressions = terms.index(0).key("matchExpressions").children(&term["matchExpressions"]);
    let selector = pod_spec(object).key("nodeSelector").get(object);
    let (path, expression) = expressions.into_iter().find(|(_, expression)| {
        let alone =
            json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}}});
        selected_nodes(topology, &json!({"nodeSelector": selector, "affinity": alone})).is_err()
    })?;
    Some(if items(&expression["values"]).len() == 1 { path.key("values").index(0) } else { path })
}
