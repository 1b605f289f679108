//! What the Pods that a simulation has placed allow of the next one: host ports, affinity, anti-affinity and spread.

use std::collections::HashSet;

use super::cause::Cause;
use super::group::Group;
use super::spread::Spread;
use super::terms::Term;
use super::topology::{Key, Topology};

/// The rules that tie one group to others, which are known by their index.
pub(super) struct Neighbours<'a> {
    conflicts: Vec<(usize, Key<'a>, Cause)>,
    /// Each term, and each constraint, with the groups that it selects.
    affinity: Vec<(&'a Term, Vec<usize>)>,
    spread: Vec<(Spread, Vec<usize>)>,
    own: usize,
}

/// The domains that one rule closes to the next Pod, or the only ones that it leaves open.
pub(super) struct Restriction<'a> {
    pub cause: Cause,
    key: Key<'a>,
    domains: HashSet<&'a str>,
    are_open: bool,
}

impl Restriction<'_> {
    pub fn rules_out(&self, topology: &Topology, node: usize) -> bool {
        topology.domain(node, self.key).is_some_and(|own| self.domains.contains(own)) != self.are_open
    }
}

impl<'a> Neighbours<'a> {
    pub fn of(own: usize, groups: &[&'a Group], topology: &Topology) -> Self {
        let group = groups[own];
        let selected = |term: &Term| {
            (0..groups.len()).filter(|&other| term.selects(topology, groups[other].pod())).collect()
        };
        let conflicts = groups.iter().enumerate().flat_map(|(other, theirs)| {
            group.conflicts(theirs, topology).into_iter().map(move |(key, cause)| (other, key, cause))
        });
        let spread = Spread::required_by(group, topology).into_iter().map(|spread| {
            let others = selected(&spread.term);
            (spread, others)
        });
        Self {
            conflicts: conflicts.collect(),
            affinity: group.shape.affinity.iter().map(|term| (term, selected(term))).collect(),
            spread: spread.collect(),
            own,
        }
    }

    /// `placed` has, for each group, the Node of each Pod.
    pub fn restrictions<'r>(&'r self, topology: &'r Topology, placed: &[Vec<usize>]) -> Vec<Restriction<'r>> {
        let domains = |groups: &[usize], key: Key| -> HashSet<&'r str> {
            let nodes = groups.iter().flat_map(|&group| &placed[group]);
            nodes.filter_map(|&node| topology.domain(node, key)).collect()
        };
        let mut all = Vec::new();
        for (other, key, cause) in self.conflicts.iter().filter(|(other, ..)| !placed[*other].is_empty()) {
            all.push(Restriction {
                cause: cause.clone(),
                key: *key,
                domains: domains(&[*other], *key),
                are_open: false,
            });
        }
        for (index, (term, others)) in self.affinity.iter().enumerate() {
            let key = Some(term.key.as_str());
            let domains = domains(others, key);
            // The first Pod that selects itself may go anywhere. Pods that no group has are not simulated.
            if !domains.is_empty() || !(others.is_empty() || others.contains(&self.own)) {
                all.push(Restriction { cause: Cause::Affinity(index), key, domains, are_open: true });
            }
        }
        for (spread, others) in &self.spread {
            let mut on_node = vec![0; topology.nodes.len()];
            others.iter().flat_map(|&other| &placed[other]).for_each(|&node| on_node[node] += 1);
            let pods = topology.sum_by_domain(&spread.nodes, &spread.term.key, |node| on_node[node]);
            let (most, added) = (spread.most_in_a_domain(&pods), u64::from(others.contains(&self.own)));
            let domains = pods
                .into_iter()
                .filter(|(_, count)| count + added <= most)
                .map(|(domain, _)| domain)
                .collect();
            let (cause, key) = (Cause::Spread(spread.index), Some(spread.term.key.as_str()));
            all.push(Restriction { cause, key, domains, are_open: true });
        }
        all
    }
}
