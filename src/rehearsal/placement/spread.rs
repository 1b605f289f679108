//! The topology spread constraints that a Pod must meet.
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/scheduler/framework/plugins/podtopologyspread/filtering.go>

use std::collections::BTreeMap;

use serde_json::Value;

use super::eligibility::selected_nodes;
use super::group::Group;
use super::terms::Term;
use super::topology::Topology;
use crate::manifest::{items, text};

pub(super) struct Spread {
    /// Its position among all constraints of the Pod.
    pub index: usize,
    pub term: Term,
    /// The Nodes whose domains and Pods count. By default these include Nodes with taints that keep the Pod away.
    pub nodes: Vec<usize>,
    max_skew: u64,
    min_domains: u64,
}

impl Spread {
    pub fn required_by(group: &Group, topology: &Topology) -> Vec<Self> {
        let spec = &group.pod()["spec"];
        let constraints = items(&spec["topologySpreadConstraints"]).iter().enumerate();
        let required: Vec<_> =
            constraints.filter(|(_, own)| own["whenUnsatisfiable"] == "DoNotSchedule").collect();
        let has_all_keys = |node: &usize| {
            required.iter().all(|(_, own)| topology.domain(*node, Some(text(&own["topologyKey"]))).is_some())
        };
        let spread = |&(index, constraint): &(usize, &Value)| {
            let mut nodes = match constraint["nodeTaintsPolicy"] == "Honor" {
                true => group.nodes().to_vec(),
                false if constraint["nodeAffinityPolicy"] == "Ignore" => (0..topology.nodes.len()).collect(),
                false => selected_nodes(topology, spec).ok()?,
            };
            nodes.retain(has_all_keys);
            let (max_skew, min_domains) =
                (constraint["maxSkew"].as_u64()?, constraint["minDomains"].as_u64().unwrap_or(1));
            Some(Self { index, term: Term::of(group.pod(), constraint), nodes, max_skew, min_domains })
        };
        required.iter().filter_map(spread).collect()
    }

    /// How many Pods a domain may have, if the domains have these.
    pub fn most_in_a_domain(&self, pods: &BTreeMap<&str, u64>) -> u64 {
        let least = pods.values().min().filter(|_| pods.len() as u64 >= self.min_domains);
        least.unwrap_or(&0).saturating_add(self.max_skew)
    }
}
