//! The arguments that show that no placement has room for a group beside some others. Each may miss a shortage, and
//! none may claim one wrongly.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::Cause;
use super::group::{Group, Replicas};
use super::spread::Spread;
use super::topology::{Key, Topology};
use crate::report::counted;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::rehearsal) struct Shortage {
    pub cause: Cause,
    /// The argument, as one sentence.
    pub why: String,
}

pub(super) fn shortage(topology: &Topology, group: &Group, others: &[&Group]) -> Option<Shortage> {
    let mut free: BTreeMap<&str, Vec<i128>> = BTreeMap::new();
    for resource in group.shape.requests.keys() {
        let mut left: Vec<_> =
            topology.allocatable.iter().map(|node| node.get(resource).copied().unwrap_or(0)).collect();
        for (other, each) in others.iter().filter_map(|other| Some((other, other.pinned()?))) {
            let taken = other.request(resource) * i128::from(each);
            other.nodes().iter().for_each(|&node| left[node] = (left[node] - taken).max(0));
        }
        free.insert(resource, left);
    }
    let case = Case { topology, group, others, free };
    (group.count() > 0).then_some(())?;
    case.of_exclusive_claims()
        .or_else(|| case.of_resources())
        .or_else(|| case.of_domains())
        .or_else(|| case.of_spread())
        .or_else(|| case.of_affinity())
}

struct Case<'a> {
    topology: &'a Topology,
    group: &'a Group,
    others: &'a [&'a Group],
    /// For each resource that the group requests, what the pinned Pods leave of it on each Node.
    free: BTreeMap<&'a str, Vec<i128>>,
}

impl Case<'_> {
    /// How many of the group's Pods the Node can hold, and the resource that limits them.
    fn room(&self, node: usize) -> (u64, &str) {
        let rooms = self.free.iter().map(|(resource, free)| {
            (u64::try_from(free[node] / self.group.request(resource)).unwrap_or(u64::MAX), *resource)
        });
        rooms.min().unwrap_or((u64::MAX, ""))
    }

    fn of_exclusive_claims(&self) -> Option<Shortage> {
        self.group.shape.exclusive_claims.iter().find_map(|own| {
            let groups = self.others.iter().chain([&self.group]);
            let pods: u64 = groups.map(|group| group.users_of(&own.claim, group.count())).sum();
            let why = format!("{pods} Pods must run at once, and only one may mount {}", own.claim);
            (pods > 1).then(|| Shortage { cause: Cause::ClaimInUse(own.volume.clone()), why })
        })
    }

    fn of_resources(&self) -> Option<Shortage> {
        let (group, nodes) = (self.group, self.group.nodes());
        let lacks = |resource: &str, why| Some(Shortage { cause: Cause::Resource(resource.to_owned()), why });
        let (least, resource) = nodes.iter().map(|&node| self.room(node)).min()?;
        if group.replicas == Replicas::OnEachNode && least == 0 {
            let node = nodes.iter().find(|&&node| self.room(node) == (0, resource))?;
            return lacks(
                resource,
                format!("the Node {} has no room for its Pod", self.topology.name(*node)),
            );
        }
        match nodes.iter().fold(0, |sum: u64, &node| sum.saturating_add(self.room(node).0)) {
            0 => {
                return lacks(resource, "none of the Nodes that it may use has room for even one".to_owned());
            }
            room if room < group.count() => {
                let why = format!(
                    "{} must run at once, and the Nodes that it may use hold {room}",
                    counted(group.count() as usize, "Pod")
                );
                return lacks(resource, why);
            }
            _ => {}
        }
        let all: Vec<_> = (0..self.topology.nodes.len()).collect();
        for nodes in [nodes, &all] {
            let free_to_move =
                self.others.iter().filter(|other| other.pinned().is_none() && other.is_within(nodes));
            let members: Vec<_> = free_to_move.copied().chain([group]).collect();
            for (resource, free) in &self.free {
                let size = group.request(resource);
                let (mut wanted, mut as_large) = (0, 0);
                for (request, count) in
                    members.iter().map(|member| (member.request(resource), member.count()))
                {
                    wanted = request.saturating_mul(count.into()).saturating_add(wanted);
                    as_large += if request >= size { i128::from(count) } else { 0 };
                }
                let free = || nodes.iter().map(|&node| free[node]);
                if wanted > free().sum() || as_large > free().map(|free| free / size).sum() {
                    let why = format!(
                        "its Pods and the others on the same Nodes request more {resource} than any placement has room for"
                    );
                    return lacks(resource, why);
                }
            }
        }
        None
    }

    /// The Nodes that have room, and whose domain no conflicting Pod is sure to be in.
    fn usable_nodes(&self, key: Key, rivals: &[&Group]) -> Vec<usize> {
        let taken = rivals.iter().filter_map(|rival| {
            let domains = self.topology.domains(rival.nodes(), key)?;
            (rival.pinned().is_some() || domains.len() == 1).then_some(domains)
        });
        let taken: BTreeSet<_> = taken.flatten().collect();
        let is_free = |node| self.topology.domain(node, key).is_none_or(|domain| !taken.contains(domain));
        self.group.nodes().iter().copied().filter(|&node| self.room(node).0 > 0 && is_free(node)).collect()
    }

    /// Host ports and anti-affinity: Pods that exclude each other need a domain each.
    fn of_domains(&self) -> Option<Shortage> {
        let (topology, group) = (self.topology, self.group);
        let mut causes = BTreeMap::new();
        for other in [&group].into_iter().chain(self.others) {
            for (key, cause) in group.conflicts(other, topology) {
                causes.entry(key).or_insert(cause);
            }
        }
        causes.into_iter().find_map(|(key, cause)| {
            let rivals: Vec<_> = (self.others.iter().copied())
                .filter(|other| other.count() > 0 && group.conflicts_on(other, key, topology))
                .collect();
            let needed_by = |group: &Group| match group.replicas {
                _ if group.conflicts_on(group, key, topology) => group.count(),
                Replicas::OnEachNode => {
                    topology.domains(group.nodes(), key).map_or(0, |all| all.len() as u64)
                }
                Replicas::Count(_) => 1,
            };
            let (mut needed, mut clique) = (needed_by(group), Vec::<&Group>::new());
            let mut available = topology.domains(&self.usable_nodes(key, &rivals), key)?.len() as u64;
            if needed <= available {
                let domains = topology.domains(group.nodes(), key)?;
                for rival in rivals {
                    if topology.domains(rival.nodes(), key).is_some_and(|own| own.is_subset(&domains))
                        && clique.iter().all(|member| member.conflicts_on(rival, key, topology))
                    {
                        needed += needed_by(rival);
                        clique.push(rival);
                    }
                }
                available = domains.len() as u64;
            }
            let place = key.map_or_else(|| "Node".to_owned(), |key| format!("value of {key}"));
            let why = match available {
                0 => format!("each {place} that it may use has a Pod that it cannot run beside"),
                _ => format!(
                    "{} need a {place} each, and they can have {available}",
                    counted(needed as usize, "Pod")
                ),
            };
            (needed > available).then_some(Shortage { cause, why })
        })
    }

    /// A domain that can hold few Pods limits all the others to `maxSkew` more.
    fn of_spread(&self) -> Option<Shortage> {
        let (topology, group) = (self.topology, self.group);
        Spread::required_by(group, topology).into_iter().find_map(|spread| {
            let term = &spread.term;
            let counted_too = self.others.iter().filter(|other| term.selects(topology, other.pod()));
            let counted_too: Vec<_> = counted_too.collect();
            // Other Pods could fill the domain that this group cannot use.
            let can_fill = |other: &&&Group| {
                !other.is_within(group.nodes()) || other.shape.requests != group.shape.requests
            };
            if !term.selects(topology, group.pod()) || counted_too.iter().any(can_fill) {
                return None;
            }
            let is_alone = [None, Some("kubernetes.io/hostname")].iter().any(|key| {
                counted_too.iter().map(|other| **other).chain([group]).all(|other| {
                    other.conflicts_on(other, *key, topology) && group.conflicts_on(other, *key, topology)
                })
            });
            // Pods that keep to the same constraint, such as the old ones of a rollout, use up the same places.
            let is_bound_too = |other: &&&&Group| {
                let constraints = |group: &Group| group.pod()["spec"]["topologySpreadConstraints"].clone();
                other.pinned().is_none()
                    && other.nodes() == group.nodes()
                    && constraints(other) == constraints(group)
            };
            let needed = group.count()
                + counted_too.iter().filter(is_bound_too).map(|other| other.count()).sum::<u64>();
            let most_on_one = if is_alone { 1 } else { u64::MAX };
            let room =
                |node| if group.nodes().contains(&node) { self.room(node).0.min(most_on_one) } else { 0 };
            let rooms = topology.sum_by_domain(&spread.nodes, &term.key, room);
            let pinned: u64 =
                counted_too.iter().filter(|other| other.pinned().is_some()).map(|other| other.count()).sum();
            let most = spread.most_in_a_domain(&rooms).saturating_add(pinned);
            let total = rooms.values().fold(0, |sum: u64, room| sum.saturating_add(most.min(*room)));
            let why = format!(
                "{} must run at once, and this spread over {} allows {total}",
                counted(needed as usize, "Pod"),
                term.key
            );
            (total < needed).then_some(Shortage { cause: Cause::Spread(spread.index), why })
        })
    }

    /// A term that selects no Pod at all is left to the caller: the Pod may be on the cluster and not in the inputs.
    fn of_affinity(&self) -> Option<Shortage> {
        let (topology, group) = (self.topology, self.group);
        group.shape.affinity.iter().enumerate().find_map(|(index, term)| {
            let (key, cause) = (Some(term.key.as_str()), Cause::Affinity(index));
            let targets: Vec<_> =
                self.others.iter().filter(|other| term.selects(topology, other.pod())).collect();
            let rooms = topology.sum_by_domain(group.nodes(), &term.key, |node| self.room(node).0);
            let why = if rooms.is_empty() {
                format!("none of the Nodes that it may use has the label {}", term.key)
            } else if targets.is_empty() {
                let most =
                    if group.conflicts_on(group, key, topology) { 1 } else { *rooms.values().max()? };
                (term.selects(topology, group.pod()) && most < group.count()).then_some(())?;
                format!(
                    "{} must share a value of {}, and one holds {most}",
                    counted(group.count() as usize, "Pod"),
                    term.key
                )
            } else {
                let can_join = |target: &&&Group| {
                    let mut domains = target.nodes().iter().filter_map(|&node| topology.domain(node, key));
                    !group.conflicts_on(target, key, topology)
                        && domains.any(|domain| rooms.get(domain) > Some(&0))
                };
                (!term.selects(topology, group.pod()) && !targets.iter().any(can_join)).then_some(())?;
                format!("it can share no value of {} with the Pods that it must run beside", term.key)
            };
            Some(Shortage { cause, why })
        })
    }
}
