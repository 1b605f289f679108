//! Makes Nodes for Pods that were not known in advance, and that have found none.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::demand::PodGroup;
use super::limits::MAX_NODES;
use super::made::{self, stem};
use super::node::{HOSTNAME, NOT_READY, ZONE, is_ready};
use super::requirements::{NAME, Requirement, Requirements, label};
use crate::manifest::items;

pub(crate) struct UnplacedPod<'a> {
    pub pod: &'a Value,
    /// For each of its volumes, the node selector terms or the `allowedTopologies`.
    pub volume_terms: Vec<Value>,
}

/// Adds a Node for a Pod only if none of `nodes` could take it, so a Pod that fails for another reason adds none for ever.
/// `occupied` names the Nodes that run Pods.
pub(crate) fn nodes_to_add(pods: &[UnplacedPod], nodes: &[&Value], occupied: &BTreeSet<&str>) -> Vec<Value> {
    let is_occupied = |node: &Value| label(node, NAME).is_some_and(|name| occupied.contains(name));
    let mut cluster =
        Cluster(nodes.iter().map(|&node| Slot { node: node.clone(), is_taken: is_occupied(node) }).collect());
    for unplaced in pods {
        cluster.provide_for(unplaced);
    }
    cluster.0.drain(nodes.len()..).map(|slot| slot.node).collect()
}

struct Cluster(Vec<Slot>);

struct Slot {
    node: Value,
    /// It runs a Pod, or is meant for one.
    is_taken: bool,
}

impl Cluster {
    fn provide_for(&mut self, unplaced: &UnplacedPod) {
        let group = PodGroup::of(unplaced.pod);
        let Some(requirements) = requirements(&group, &unplaced.volume_terms) else { return };
        let mut labels = BTreeMap::new();
        // The keys for which the Pod needs a value to itself, and can have one.
        let mut own_domains = BTreeSet::new();
        for key in group.separating_keys().chain([ZONE, HOSTNAME, NAME]) {
            let requirement = requirements.0.get(key).cloned().unwrap_or_default();
            let is_per_node = [HOSTNAME, NAME].contains(&key);
            let is_separating = group.separating_keys().any(|own| own == key);
            if is_per_node && requirement.allowed.is_none() {
                own_domains.extend(is_separating.then_some(key));
                continue;
            }
            let unused = self.unused_value(key, &requirement).filter(|_| is_separating || is_per_node);
            own_domains.extend(unused.as_ref().filter(|_| is_separating).map(|_| key));
            match unused.or_else(|| self.rarest_value(key, &requirement)) {
                Some(value) if is_per_node && self.count(key, &value) > 0 => return,
                value => labels.extend(value.map(|value| (key.to_owned(), value))),
            }
        }
        let is_free = |node: &Value, key: &str| {
            !self.0.iter().any(|slot| slot.is_taken && label(&slot.node, key) == label(node, key))
        };
        let fits = |Slot { node, .. }: &Slot| {
            is_open(node)
                && requirements.are_met_by(node)
                && group
                    .resources
                    .iter()
                    .all(|resource| node["status"]["allocatable"].get(resource).is_some())
                && own_domains.iter().all(|key| is_free(node, key))
        };
        match self.0.iter().position(fits) {
            Some(index) => self.0[index].is_taken |= !own_domains.is_empty(),
            None if self.0.len() >= MAX_NODES => {}
            None => {
                let serial = (self.0.len() + 1..).find(|serial| self.count(NAME, &made::name(*serial)) == 0);
                let node =
                    made::node(&requirements, labels, group.resources.iter(), serial.unwrap_or_default());
                // A Pod can ask for the absence of a label that every Node has.
                if requirements.are_met_by(&node) {
                    self.0.push(Slot { node, is_taken: !own_domains.is_empty() });
                }
            }
        }
    }

    fn count(&self, key: &str, value: &str) -> usize {
        self.0.iter().filter(|slot| label(&slot.node, key) == Some(value)).count()
    }

    fn unused_value(&self, key: &str, requirement: &Requirement) -> Option<String> {
        requirement.values(&[], stem(key)).find(|value| self.count(key, value) == 0)
    }

    /// Prefers the values that Nodes have.
    fn rarest_value(&self, key: &str, requirement: &Requirement) -> Option<String> {
        let present = self
            .0
            .iter()
            .filter_map(|slot| label(&slot.node, key))
            .filter(|value| requirement.accepts(value));
        let rarest = present.min_by_key(|value| self.count(key, value));
        rarest.map(str::to_owned).or_else(|| self.unused_value(key, requirement))
    }
}

/// The first of the Pod's alternatives that its volumes allow. Each topology key that it uses must exist.
fn requirements(group: &PodGroup, volume_terms: &[Value]) -> Option<Requirements> {
    group.alternatives.iter().find_map(|own| {
        let mut volumes = volume_terms.iter().filter(|terms| !items(terms).is_empty());
        let with_volumes = volumes.try_fold(own.clone(), |all, terms| {
            Requirements::of_terms(terms).into_iter().find_map(|term| term.and(&all))
        })?;
        let mut keys = group.separating_keys().chain(group.affinity_keys.iter().map(String::as_str));
        keys.try_fold(with_volumes, |all, key| all.with(key, "Exists", &[]))
    })
}

fn is_open(node: &Value) -> bool {
    // A Node that has just been registered may still show the taint that admission gave it.
    let repels = |taint: &Value| taint["effect"] != "PreferNoSchedule" && taint["key"] != NOT_READY;
    is_ready(node)
        && node["spec"]["unschedulable"] != true
        && !items(&node["spec"]["taints"]).iter().any(repels)
}
