//! The equal Pods of one workload.

use std::sync::Arc;

use serde_json::Value;

use super::cause::Cause;
use super::requests::{Amounts, HostPort, requests};
use super::terms::Term;
use super::topology::{Key, Topology};
use crate::manifest::ObjectId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rehearsal) enum Replicas {
    Count(u64),
    /// As for a DaemonSet.
    OnEachNode,
}

#[derive(Clone)]
pub(in crate::rehearsal) struct Group {
    pub(super) shape: Arc<Shape>,
    pub(super) replicas: Replicas,
}

pub(super) struct Shape {
    /// One of the Pods, as the server admitted it.
    pub pod: Value,
    /// The eligible Nodes, in order.
    pub nodes: Vec<usize>,
    pub requests: Amounts,
    priority: i64,
    ports: Vec<HostPort>,
    pub affinity: Vec<Term>,
    anti_affinity: Vec<Term>,
    pub exclusive_claims: Vec<ExclusiveClaim>,
}

/// A ReadWriteOncePod claim that a group mounts.
pub(in crate::rehearsal) struct ExclusiveClaim {
    /// Its name in the Pod.
    pub volume: String,
    pub claim: ObjectId,
    /// Whether it is one Pod's, as a StatefulSet's claims are. Otherwise all Pods of the group name it.
    pub is_from_template: bool,
}

impl Group {
    pub fn new(
        pod: Value,
        nodes: Vec<usize>,
        replicas: Replicas,
        exclusive_claims: Vec<ExclusiveClaim>,
    ) -> Self {
        let shape = Shape {
            exclusive_claims,
            nodes,
            requests: requests(&pod["spec"]),
            priority: pod["spec"]["priority"].as_i64().unwrap_or(0),
            ports: HostPort::all_in(&pod["spec"]),
            affinity: Term::required_by(&pod, "podAffinity"),
            anti_affinity: Term::required_by(&pod, "podAntiAffinity"),
            pod,
        };
        Self { shape: Arc::new(shape), replicas }
    }

    pub fn pod(&self) -> &Value {
        &self.shape.pod
    }

    pub fn nodes(&self) -> &[usize] {
        &self.shape.nodes
    }

    pub fn count(&self) -> u64 {
        match self.replicas {
            Replicas::Count(count) => count,
            Replicas::OnEachNode => self.nodes().len() as u64,
        }
    }

    pub fn times(&self, count: u64) -> Self {
        Self { replicas: Replicas::Count(count), ..self.clone() }
    }

    pub(super) fn priority(&self) -> i64 {
        self.shape.priority
    }

    pub(super) fn request(&self, resource: &str) -> i128 {
        self.shape.requests.get(resource).copied().unwrap_or(0)
    }

    /// How many of its Pods each of its Nodes has, if the scheduler has no choice.
    pub(super) fn pinned(&self) -> Option<u64> {
        match self.replicas {
            Replicas::OnEachNode => Some(1),
            Replicas::Count(count) => (self.nodes().len() == 1).then_some(count),
        }
    }

    /// The domains that one of its Pods cannot share with one of `other`, each with the cause on this side.
    pub(super) fn conflicts<'a>(&'a self, other: &'a Self, topology: &Topology) -> Vec<(Key<'a>, Cause)> {
        let (own, theirs) = (&*self.shape, &*other.shape);
        if own.ports.is_empty() && own.anti_affinity.is_empty() && theirs.anti_affinity.is_empty() {
            return Vec::new();
        }
        let port = own.ports.iter().find(|port| theirs.ports.iter().any(|other| port.clashes_with(other)));
        let avoided =
            own.anti_affinity.iter().enumerate().filter(|(_, term)| term.selects(topology, &theirs.pod));
        let repelled = theirs.anti_affinity.iter().filter(|term| term.selects(topology, &own.pod));
        (port.map(|port| (None, Cause::HostPort(port.number))).into_iter())
            .chain(avoided.map(|(index, term)| (Some(term.key.as_str()), Cause::AntiAffinity(index))))
            .chain(repelled.map(|term| (Some(term.key.as_str()), Cause::Repelled)))
            .collect()
    }

    pub(super) fn conflicts_on(&self, other: &Self, key: Key, topology: &Topology) -> bool {
        self.conflicts(other, topology).iter().any(|(own, _)| *own == key)
    }

    /// How many of its Pods mount `claim`, if it has so many `pods`.
    pub(super) fn users_of(&self, claim: &ObjectId, pods: u64) -> u64 {
        let own = self.shape.exclusive_claims.iter().find(|own| own.claim == *claim);
        own.map_or(0, |own| if own.is_from_template { pods.min(1) } else { pods })
    }

    pub fn has_exclusive_claim(&self) -> bool {
        !self.shape.exclusive_claims.is_empty()
    }

    /// Whether each of its Nodes is among `nodes`, which are in order.
    pub(super) fn is_within(&self, nodes: &[usize]) -> bool {
        self.nodes() == nodes || self.nodes().iter().all(|node| nodes.binary_search(node).is_ok())
    }
}
