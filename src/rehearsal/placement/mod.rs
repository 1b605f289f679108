//! Tells a Pod that no placement can help from one that another placement would have had room for. Nothing here does I/O.
//!
//! The scheduler takes Pods in the order in which controllers happen to make them, and picks among equal Nodes at
//! random. So one run shows only that some Pod found no room. Which workload is to blame, and whether it must fail,
//! follows here from the Nodes and the Pods alone, and is the same on every run.

mod cause;
mod eligibility;
mod group;
mod neighbours;
mod requests;
mod shortage;
mod simulation;
mod spread;
mod terms;
#[cfg(test)]
mod tests;
mod topology;
mod workloads;

pub(super) use self::cause::Cause;
pub(super) use self::eligibility::{
    REQUIRED, eligible_nodes, kubelet_refusal, selected_nodes, untolerated_taints,
};
pub(super) use self::group::{ExclusiveClaim, Group, Replicas};
pub(super) use self::requests::largest_request;
pub(super) use self::simulation::risks;
pub(super) use self::terms::Term;
pub(super) use self::topology::Topology;
pub(super) use self::workloads::{Change, Demand, Moment, impossible};
