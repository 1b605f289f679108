//! What the Pods and volumes of a cluster ask of its Nodes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::node::{HOSTNAME, OS};
use super::requirements::{NAME, Requirements, is_label_key};
use crate::manifest::{Object, items, text};
use crate::model::label_selector::LabelSelector;
use crate::model::workload::Workload;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

#[derive(Default)]
pub(super) struct Demands {
    pub pods: Vec<PodGroup>,
    /// Where PersistentVolumes are, and where StorageClasses may put them.
    pub volumes: Vec<Requirements>,
}

/// The Pods of one version of a workload, or one bare Pod.
pub(super) struct PodGroup {
    /// The kind, namespace and name, which the versions of a workload share.
    pub workload: (String, Option<String>, Option<String>),
    /// How many can exist at once. `None` for a DaemonSet.
    pub count: Option<u64>,
    labels: Value,
    /// A Node must meet one of these.
    pub alternatives: Vec<Requirements>,
    pub affinity_keys: BTreeSet<String>,
    anti_affinity: Vec<AntiAffinity>,
    /// The topology keys of the spread constraints that must hold, with their `minDomains`.
    pub spread: BTreeMap<String, u64>,
    host_ports: BTreeSet<(u64, String)>,
    /// Extended resources and huge pages.
    pub resources: BTreeSet<String>,
}

struct AntiAffinity {
    key: String,
    selector: LabelSelector,
    crosses_namespaces: bool,
}

impl Demands {
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let (mut demands, mut runtime_classes, mut runners) = (Self::default(), BTreeMap::new(), Vec::new());
        for object in objects {
            let group_kind = object.group_kind();
            match (group_kind.as_strs(), Workload::of(&group_kind)) {
                (("", "PersistentVolume"), _) => {
                    let volume = object.value();
                    demands.volumes.extend(Requirements::of_terms(
                        &volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"],
                    ));
                }
                (("storage.k8s.io", "StorageClass"), _) => {
                    demands.volumes.extend(Requirements::of_terms(&object.value()["allowedTopologies"]));
                }
                (("node.k8s.io", "RuntimeClass"), _) => {
                    runtime_classes
                        .insert(object.name.as_deref(), object.value()["scheduling"]["nodeSelector"].clone());
                }
                (("", "Pod"), workload) | (_, workload @ Some(_)) => runners.push((object, workload)),
                _ => {}
            }
        }
        for (object, workload) in runners {
            let value = object.value();
            let pod = workload
                .map_or(Some(&value), |workload| workload.template().get(&value))
                .unwrap_or(&Value::Null);
            let mut group = PodGroup::of(pod);
            group.workload = (object.kind.clone(), object.namespace.clone(), object.name.clone());
            group.count = workload.map_or(Some(1), |workload| most_pods(workload, &value));
            let of_class = runtime_classes.get(&pod["spec"]["runtimeClassName"].as_str());
            if let Some(of_class) = of_class.and_then(Requirements::of_labels) {
                group.alternatives =
                    group.alternatives.into_iter().filter_map(|own| own.and(&of_class)).collect();
            }
            demands.pods.push(group);
        }
        demands
    }

    /// How many values of `key` are enough for `group`, wherever the Pods that it must avoid have gone.
    pub fn domains_needed(&self, group: &PodGroup, key: &str) -> u64 {
        let mut counts = BTreeMap::from([(&group.workload, 1)]);
        for other in self.pods.iter().filter(|other| group.avoids(other, key)) {
            let count = counts.entry(&other.workload).or_default();
            *count = other.count.unwrap_or_default().max(*count);
        }
        let needed = counts.into_values().fold(0, u64::saturating_add);
        needed.max(group.spread.get(key).copied().unwrap_or_default())
    }
}

impl PodGroup {
    /// `pod` is a Pod or a template, and may have any shape.
    pub fn of(pod: &Value) -> Self {
        let spec = &pod["spec"];
        let containers = || items(&spec["initContainers"]).iter().chain(items(&spec["containers"]));
        let terms = |kind: &str| items(&spec["affinity"][kind][REQUIRED]).iter();
        let key_of =
            |term: &Value| term["topologyKey"].as_str().filter(|key| is_label_key(key)).map(str::to_owned);
        let anti_affinity = terms("podAntiAffinity").filter_map(|term| {
            Some(AntiAffinity {
                key: key_of(term)?,
                selector: LabelSelector::parse(term.get("labelSelector")?).ok()?,
                crosses_namespaces: term["namespaceSelector"].is_object()
                    || !items(&term["namespaces"]).is_empty(),
            })
        });
        let spread = items(&spec["topologySpreadConstraints"])
            .iter()
            .filter(|term| term["whenUnsatisfiable"] != "ScheduleAnyway");
        let host_ports = containers().flat_map(|container| items(&container["ports"])).filter_map(|port| {
            let field = if spec["hostNetwork"] == true { "containerPort" } else { "hostPort" };
            let number = port[field].as_u64().filter(|&number| number > 0)?;
            Some((number, port["protocol"].as_str().unwrap_or("TCP").to_owned()))
        });
        let amounts = containers()
            .chain([spec])
            .flat_map(|owner| ["requests", "limits"].map(|list| &owner["resources"][list]));
        let resources = amounts.filter_map(Value::as_object).flat_map(|amounts| amounts.keys());
        Self {
            workload: Default::default(),
            count: Some(1),
            labels: pod["metadata"]["labels"].clone(),
            alternatives: alternatives(spec).unwrap_or_default(),
            affinity_keys: terms("podAffinity").filter_map(key_of).collect(),
            anti_affinity: anti_affinity.collect(),
            spread: spread
                .filter_map(|term| Some((key_of(term)?, term["minDomains"].as_u64().unwrap_or(1))))
                .collect(),
            host_ports: host_ports.collect(),
            resources: resources
                .filter(|name| name.contains('/') || name.starts_with("hugepages-"))
                .cloned()
                .collect(),
        }
    }

    /// The topology keys of which its Pods need different values.
    pub fn separating_keys(&self) -> impl Iterator<Item = &str> {
        let keys = self.anti_affinity.iter().map(|term| &term.key).chain(self.spread.keys());
        keys.map(String::as_str).chain((!self.host_ports.is_empty()).then_some(HOSTNAME))
    }

    /// Whether a Pod of each cannot share a value of `key`.
    pub fn avoids(&self, other: &Self, key: &str) -> bool {
        let repels = |one: &Self, other: &Self| {
            // An object that names no namespace may be in any.
            let in_one_namespace =
                one.workload.1.as_ref().zip(other.workload.1.as_ref()).is_none_or(|(a, b)| a == b);
            one.anti_affinity.iter().any(|term| {
                term.key == key
                    && (term.crosses_namespaces || in_one_namespace)
                    && term.selector.matches(&other.labels)
            })
        };
        repels(self, other)
            || repels(other, self)
            || (key == HOSTNAME && !self.host_ports.is_disjoint(&other.host_ports))
    }
}

fn alternatives(spec: &Value) -> Option<Vec<Requirements>> {
    let mut common = Requirements::of_labels(&spec["nodeSelector"])?;
    for (key, value) in [(NAME, &spec["nodeName"]), (OS, &spec["os"]["name"])] {
        if !text(value).is_empty() {
            common = common.with(key, "In", &[json!(value)])?;
        }
    }
    Some(match &spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"] {
        Value::Null => vec![common],
        terms => Requirements::of_terms(terms).into_iter().filter_map(|term| term.and(&common)).collect(),
    })
}

/// Counts the surge of a rolling update.
fn most_pods(workload: Workload, object: &Value) -> Option<u64> {
    let replicas = workload.replicas(object);
    (workload != Workload::DaemonSet)
        .then(|| replicas.saturating_add(workload.max_surge(object).min(replicas)))
}
