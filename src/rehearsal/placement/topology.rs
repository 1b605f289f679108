//! The Nodes, with their labels and room. A Node is known by its index.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::requests::{Amounts, amounts};
use crate::manifest::text;

pub(in crate::rehearsal) struct Topology {
    /// In the order of their names.
    pub nodes: Vec<Value>,
    pub(super) allocatable: Vec<Amounts>,
    /// The labels of each Namespace.
    pub(super) namespaces: HashMap<String, Value>,
}

/// The Nodes that share one value of a label. `None` stands for each Node by itself, as host ports need.
pub(super) type Key<'a> = Option<&'a str>;

impl Topology {
    pub fn new(mut nodes: Vec<Value>) -> Self {
        nodes.sort_by(|a, b| text(&a["metadata"]["name"]).cmp(text(&b["metadata"]["name"])));
        let allocatable = nodes.iter().map(|node| amounts(&node["status"]["allocatable"])).collect();
        Self { nodes, allocatable, namespaces: HashMap::new() }
    }

    pub fn set_namespaces(&mut self, namespaces: &[Value]) {
        let labels = namespaces.iter().map(|namespace| &namespace["metadata"]);
        self.namespaces = labels.map(|own| (text(&own["name"]).to_owned(), own["labels"].clone())).collect();
    }

    pub fn name(&self, node: usize) -> &str {
        text(&self.nodes[node]["metadata"]["name"])
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.nodes.binary_search_by_key(&name, |node| text(&node["metadata"]["name"])).ok()
    }

    /// `None` if the Node lacks the label.
    pub(super) fn domain(&self, node: usize, key: Key) -> Option<&str> {
        key.map_or(Some(self.name(node)), |key| self.nodes[node]["metadata"]["labels"][key].as_str())
    }

    /// `None` if one of the Nodes lacks the label, so that no rule on it holds there.
    pub(super) fn domains(&self, nodes: &[usize], key: Key) -> Option<BTreeSet<&str>> {
        nodes.iter().map(|&node| self.domain(node, key)).collect()
    }

    /// The sum of `amount` in each domain. Nodes without the label are left out.
    pub(super) fn sum_by_domain(
        &self,
        nodes: &[usize],
        key: &str,
        amount: impl Fn(usize) -> u64,
    ) -> BTreeMap<&str, u64> {
        let mut sums = BTreeMap::<_, u64>::new();
        for &node in nodes {
            if let Some(domain) = self.domain(node, Some(key)) {
                let sum = sums.entry(domain).or_default();
                *sum = sum.saturating_add(amount(node));
            }
        }
        sums
    }
}
