//! Simulates a release in a few fixed orders, to find the workloads that fit only under some placements.
//!
//! Like the scheduler, it puts each Pod on the least allocated Node that takes it. It preempts nothing, so Pods of a
//! higher priority are placed first.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::Cause;
use super::group::{Group, Replicas};
use super::neighbours::Neighbours;
use super::topology::Topology;
use super::workloads::{Change, Demand, Moment, precedence};

#[derive(Clone, Copy)]
enum Order {
    AsWritten,
    SmallestFirst,
}

/// By the index of the demand. No demand may be impossible.
pub(in crate::rehearsal) fn risks(
    topology: &Topology,
    demands: &[Demand],
) -> BTreeMap<usize, (Moment, Cause)> {
    // Each demand has two places: one for its old Pods, and the next for its new ones.
    let groups: Vec<_> = (demands.iter())
        .flat_map(|Demand { group, change }| {
            [if let Change::Updated { old, .. } = change { old } else { group }, group]
        })
        .collect();
    let resources = groups.iter().flat_map(|group| group.shape.requests.keys()).map(String::as_str);
    let resources: Vec<_> = resources.collect::<BTreeSet<_>>().into_iter().collect();
    let neighbours: Vec<_> = (0..groups.len()).map(|own| Neighbours::of(own, &groups, topology)).collect();
    let capacity: Vec<Vec<_>> = (topology.allocatable.iter())
        .map(|node| resources.iter().map(|resource| node.get(*resource).copied().unwrap_or(0)).collect())
        .collect();
    let mut risks = BTreeMap::new();
    for (order, prefers_last) in
        [(Order::AsWritten, false), (Order::SmallestFirst, true), (Order::SmallestFirst, false)]
    {
        let mut simulation = Simulation {
            topology,
            groups: &groups,
            resources: &resources,
            neighbours: &neighbours,
            capacity: &capacity,
            free: capacity.clone(),
            placed: vec![Vec::new(); groups.len()],
            prefers_last,
        };
        for (demand, risk) in simulation.run(demands, order) {
            risks.entry(demand).or_insert(risk);
        }
    }
    risks
}

struct Simulation<'a> {
    topology: &'a Topology,
    groups: &'a [&'a Group],
    resources: &'a [&'a str],
    neighbours: &'a [Neighbours<'a>],
    /// By Node and resource.
    capacity: &'a [Vec<i128>],
    free: Vec<Vec<i128>>,
    /// For each group, the Node of each Pod.
    placed: Vec<Vec<usize>>,
    /// Which of equal Nodes is taken.
    prefers_last: bool,
}

impl Simulation<'_> {
    fn run(&mut self, demands: &[Demand], order: Order) -> Vec<(usize, (Moment, Cause))> {
        let mut pending = precedence(demands);
        let size = |demand: usize| ["cpu", "memory"].map(|resource| demands[demand].group.request(resource));
        let changing = demands.iter().filter(|demand| !matches!(demand.change, Change::Kept));
        let highest_priority = changing.map(|demand| demand.group.priority()).max();
        let is_preempted = |demand: usize| highest_priority > Some(demands[demand].group.priority());
        // The Pods from before the release did fit, so they are placed in the order that packs best.
        let mut earlier: Vec<_> = (pending.iter().copied())
            .filter(|&demand| {
                matches!(demands[demand].change, Change::Kept | Change::Updated { .. })
                    && !is_preempted(demand)
            })
            .collect();
        earlier.sort_by_key(|&demand| {
            (
                self.groups[2 * demand].pinned().is_none(),
                self.groups[2 * demand].nodes().len(),
                size(demand).map(|amount| -amount),
            )
        });
        // The second round is for Pods that must run beside those of the first.
        for &demand in earlier.iter().chain(&earlier) {
            let _ = self.fill(2 * demand);
        }
        pending
            .retain(|demand| !(matches!(demands[*demand].change, Change::Kept) && earlier.contains(demand)));
        if let Order::SmallestFirst = order {
            let runs_once = |demand: usize| matches!(demands[demand].change, Change::RunsOnce { .. });
            pending
                .sort_by_key(|&demand| (runs_once(demand), -demands[demand].group.priority(), size(demand)));
        }
        // One rollout may free the room that another waits for.
        loop {
            let before: Vec<_> = self.placed.iter().map(Vec::len).collect();
            let stuck: Vec<_> = (pending.iter())
                .filter_map(|&demand| Some((demand, self.roll_out(demand, &demands[demand].change).err()?)))
                .collect();
            if self.placed.iter().map(Vec::len).eq(before) {
                return stuck;
            }
            pending = stuck.into_iter().map(|(demand, _)| demand).collect();
        }
    }

    fn roll_out(&mut self, demand: usize, change: &Change) -> Result<(), (Moment, Cause)> {
        let (old, new) = (2 * demand, 2 * demand + 1);
        let mut available = if let Change::Updated { available, .. } = change { *available } else { 0 };
        if self.groups[new].replicas == Replicas::OnEachNode && std::mem::take(&mut available) > 0 {
            self.fill(new).map_err(|cause| (Moment::DuringRollout, cause))?;
        }
        loop {
            while !self.placed[old].is_empty()
                && (self.placed[old].len() + self.placed[new].len()) as u64 > available
            {
                self.remove(old);
            }
            if self.placed[old].is_empty() {
                break;
            }
            self.place(new, self.groups[new].nodes()).map_err(|cause| (Moment::DuringRollout, cause))?;
        }
        self.fill(new).map_err(|cause| (Moment::AtEnd, cause))?;
        if let Change::RunsOnce { .. } = change {
            self.remove(new);
        }
        Ok(())
    }

    fn fill(&mut self, index: usize) -> Result<(), Cause> {
        let group = self.groups[index];
        for next in self.placed[index].len()..group.count() as usize {
            let nodes = if group.replicas == Replicas::OnEachNode {
                &group.nodes()[next..=next]
            } else {
                group.nodes()
            };
            self.place(index, nodes)?;
        }
        Ok(())
    }

    fn place(&mut self, group: usize, nodes: &[usize]) -> Result<(), Cause> {
        let (topology, requests) = (self.topology, self.requests(group));
        for own in &self.groups[group].shape.exclusive_claims {
            let users = self.groups.iter().zip(&self.placed).enumerate().map(|(index, (other, placed))| {
                other.users_of(&own.claim, placed.len() as u64 + u64::from(index == group))
            });
            if users.sum::<u64>() > 1 {
                return Err(Cause::ClaimInUse(own.volume.clone()));
            }
        }
        // An old Pod whose Node is certain runs there, whatever its rules say by now.
        let is_in_place = group.is_multiple_of(2) && self.groups[group].pinned().is_some();
        let restrictions = if is_in_place {
            Vec::new()
        } else {
            self.neighbours[group].restrictions(topology, &self.placed)
        };
        let obstacle = |node: usize| {
            let lacking = || requests.iter().zip(&self.free[node]).position(|(request, free)| request > free);
            let restriction = restrictions.iter().find(|own| own.rules_out(topology, node));
            restriction
                .map(|own| own.cause.clone())
                .or_else(|| Some(Cause::Resource(self.resources[lacking()?].to_owned())))
        };
        let score = |node: usize| {
            let shares = (0..requests.len()).filter(|&at| ["cpu", "memory"].contains(&self.resources[at]));
            let left: i128 = shares
                .map(|at| (self.free[node][at] - requests[at]) * 100 / self.capacity[node][at].max(1))
                .sum();
            (left, if self.prefers_last { node } else { usize::MAX - node })
        };
        let best =
            nodes.iter().copied().filter(|&node| obstacle(node).is_none()).max_by_key(|&node| score(node));
        let Some(node) = best else {
            return Err(nodes.iter().filter_map(|&node| obstacle(node)).min().unwrap_or(Cause::NodeAffinity));
        };
        self.free[node].iter_mut().zip(&requests).for_each(|(free, request)| *free -= request);
        self.placed[group].push(node);
        Ok(())
    }

    /// Like a ReplicaSet, it takes a Pod from the Node that has the most of them.
    fn remove(&mut self, group: usize) {
        let (requests, placed) = (self.requests(group), &mut self.placed[group]);
        let mut counts = vec![0; self.free.len()];
        placed.iter().for_each(|&node| counts[node] += 1);
        if let Some(position) = (0..placed.len()).max_by_key(|&position| counts[placed[position]]) {
            self.free[placed.remove(position)]
                .iter_mut()
                .zip(&requests)
                .for_each(|(free, request)| *free += request);
        }
    }

    fn requests(&self, group: usize) -> Vec<i128> {
        self.resources.iter().map(|resource| self.groups[group].request(resource)).collect()
    }
}
