//! Guesses which objects an operator makes. Most name them after the custom resource that asks for them.

use std::collections::{HashMap, HashSet};

use super::backends::GATEWAY_GROUP;
use super::object::ClusterObject;
use super::objects::Objects;
use crate::model::{UnitId, is_flux_group};

/// The resources of these groups make nothing, or only what `missing-reference` knows of. They are often named after
/// the application, like everything else that it has.
const PASSIVE_GROUPS: [&str; 9] = [
    "bitnami.com",
    "cert-manager.io",
    "cilium.io",
    "external-secrets.io",
    "keda.sh",
    "networking.istio.io",
    "security.istio.io",
    "traefik.containo.us",
    "traefik.io",
];
const PASSIVE_KINDS: [&str; 6] =
    ["AppProject", "PodMonitor", "Probe", "PrometheusRule", "ScrapeConfig", "ServiceMonitor"];

pub(in crate::rules) struct Operators<'a> {
    /// Custom resources by namespace and by the text with which the names of their objects may begin.
    /// Each is also listed without a namespace, for cluster-scoped objects.
    by_prefix: HashMap<Option<&'a str>, HashMap<String, ClusterObject<'a>>>,
}

impl<'a> Operators<'a> {
    pub fn of(cluster: &Objects<'a>) -> Self {
        let loaded: HashSet<_> =
            cluster.view.inputs.desired.units.iter().map(|loaded| &loaded.unit.id).collect();
        let mut by_prefix = HashMap::<_, HashMap<_, _>>::new();
        for &resource in cluster.objects().iter().filter(|object| may_make_objects(**object, &loaded)) {
            // A Prometheus named `main` makes `prometheus-main` and `prometheus-operated`.
            let prefixes = [resource.name.to_owned(), resource.written.kind.to_lowercase() + "-"];
            for namespace in [resource.namespace, None] {
                by_prefix
                    .entry(namespace)
                    .or_default()
                    .extend(prefixes.clone().map(|prefix| (prefix, resource)));
            }
        }
        Self { by_prefix }
    }

    /// The custom resource for which an operator may make the object of this name.
    pub fn maker_of(&self, namespace: Option<&str>, name: &str) -> Option<ClusterObject<'a>> {
        let prefixes = self.by_prefix.get(&namespace)?;
        let lengths = (1..=name.len().min(MAX_NAME_LENGTH)).rev();
        lengths.filter_map(|length| prefixes.get(name.get(..length)?)).next().copied()
    }
}

const MAX_NAME_LENGTH: usize = 253;

/// Whether it is a custom resource, other than one of the APIs that the Kubernetes project adds.
pub(in crate::rules) fn is_custom(object: ClusterObject) -> bool {
    is_custom_group(&object.group_kind().group)
}

pub(in crate::rules) fn is_custom_group(group: &str) -> bool {
    group.contains('.') && !group.ends_with(".k8s.io")
}

fn may_make_objects(object: ClusterObject, loaded: &HashSet<&UnitId>) -> bool {
    let kind = object.group_kind();
    // What a loaded deploy unit makes is among the inputs, or is known not to be rendered.
    if let Some(unit) = UnitId::of(object.written) {
        return !loaded.contains(&unit);
    }
    let is_passive = is_flux_group(&kind.group)
        || PASSIVE_GROUPS.contains(&kind.group.as_str())
        || PASSIVE_KINDS.contains(&kind.kind.as_str());
    kind.as_strs() == (GATEWAY_GROUP, "Gateway") || (is_custom(object) && !is_passive)
}
