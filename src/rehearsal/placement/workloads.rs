//! Finds the workloads that cannot have all their Pods, or cannot get there from the Pods that they had.

use super::group::{Group, Replicas};
use super::shortage::{Shortage, shortage};
use super::topology::Topology;

/// The Pods that one workload wants.
pub(in crate::rehearsal) struct Demand {
    pub group: Group,
    pub change: Change,
}

pub(in crate::rehearsal) enum Change {
    /// The cluster had these Pods before the release.
    Kept,
    /// The Pods of `old` are replaced or scaled. At least `available` must be running all the while.
    Updated {
        old: Group,
        available: u64,
    },
    Added,
    /// One Pod that runs to its end, such as a Job's. A hook starts only once all the others are in place.
    RunsOnce {
        is_last: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rehearsal) enum Moment {
    /// Its new Pods do not fit, even without the old ones.
    AtEnd,
    /// Old and new Pods do not fit together.
    DuringRollout,
}

pub(in crate::rehearsal) struct Unplaceable {
    /// The index of the demand.
    pub demand: usize,
    pub moment: Moment,
    pub shortage: Shortage,
}

/// The order in which demands get their room: by priority, as preemption sees to, and then those that were there first.
/// Where two cannot both fit, the later one is blamed.
pub(super) fn precedence(demands: &[Demand]) -> Vec<usize> {
    let mut order: Vec<_> = (0..demands.len()).collect();
    order.sort_by_key(|&index| {
        let Demand { group, change } = &demands[index];
        let runs_once = matches!(change, Change::RunsOnce { .. });
        (runs_once, -group.priority(), !matches!(change, Change::Kept), group.pinned().is_none())
    });
    order
}

/// The demands that fail under every placement and in every order.
pub(in crate::rehearsal) fn impossible(topology: &Topology, demands: &[Demand]) -> Vec<Unplaceable> {
    let (mut fitting, mut without_room) = (Vec::<usize>::new(), Vec::new());
    let order = precedence(demands);
    let (running_once, lasting): (Vec<_>, Vec<_>) =
        order.into_iter().partition(|&index| matches!(demands[index].change, Change::RunsOnce { .. }));
    for demand in lasting {
        let group = &demands[demand].group;
        // Affinity may be met by Pods that come later in the order.
        let is_sought = |other: &usize| {
            group.shape.affinity.iter().any(|term| term.selects(topology, demands[*other].group.pod()))
                && *other != demand
                && !fitting.contains(other)
        };
        let sought: Vec<_> =
            (0..demands.len()).filter(is_sought).map(|other| demands[other].group.times(0)).collect();
        let others: Vec<_> = fitting.iter().map(|&other| &demands[other].group).chain(&sought).collect();
        match shortage(topology, group, &others) {
            Some(shortage) => without_room.push(Unplaceable { demand, moment: Moment::AtEnd, shortage }),
            None => fitting.push(demand),
        }
    }
    for &demand in fitting.iter().chain(&running_once) {
        let Demand { group, change } = &demands[demand];
        let others = fitting.iter().filter(|&&other| other != demand).map(|&other| &demands[other]);
        // A Pod of a lower priority would be preempted, so it takes no room.
        let present = |other: &Demand, count| match count {
            _ if other.group.priority() < group.priority() => other.group.times(0),
            None => other.group.clone(),
            Some(count) => other.group.times(count),
        };
        let throughout = |other: &Demand| present(other, count_throughout(other));
        let found = match change {
            Change::Updated { old, available: available @ 1.. } => {
                let others: Vec<_> = others.map(throughout).collect();
                during_rollout(topology, (old, group), *available, &others)
                    .map(|found| (Moment::DuringRollout, found))
            }
            Change::RunsOnce { is_last } => {
                let others: Vec<_> = others
                    .map(|other| if *is_last { present(other, None) } else { throughout(other) })
                    .collect();
                shortage(topology, group, &Vec::from_iter(&others)).map(|found| (Moment::AtEnd, found))
            }
            _ => None,
        };
        without_room.extend(found.map(|(moment, shortage)| Unplaceable { demand, moment, shortage }));
    }
    without_room
}

/// How many Pods like its new ones the workload has at every moment of the release. `None` is all of them.
fn count_throughout(demand: &Demand) -> Option<u64> {
    match &demand.change {
        Change::Kept => None,
        Change::Updated { old, available }
            if old.nodes() == demand.group.nodes() && old.shape.requests == demand.group.shape.requests =>
        {
            Some(old.count().min(*available))
        }
        _ => Some(0),
    }
}

/// An old Pod stops only while more than `available` run. That must be possible for the first of them, and for the last.
fn during_rollout(
    topology: &Topology,
    (old, new): (&Group, &Group),
    available: u64,
    others: &[Group],
) -> Option<Shortage> {
    if old.priority() < new.priority() || old.count() == 0 {
        return None;
    }
    // A DaemonSet surges on each Node by itself.
    if new.replicas == Replicas::OnEachNode {
        return shortage(topology, new, &Vec::from_iter(others.iter().chain([old])));
    }
    [old.count().min(available), 1].into_iter().find_map(|old_count| {
        let old = old.times(old_count);
        let others: Vec<_> = others.iter().chain([&old]).collect();
        shortage(topology, &new.times(available + 1 - old_count), &others)
    })
}
