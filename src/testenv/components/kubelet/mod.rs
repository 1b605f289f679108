//! A stand-in for the kubelet. It runs no container: it writes the status of Nodes and Pods, and finishes deletions.

mod nodes;
mod pod_status;
mod pods;

pub(super) use self::nodes::{NodeKeeper, register};
pub(super) use self::pods::{PodRunner, start_anyway};
