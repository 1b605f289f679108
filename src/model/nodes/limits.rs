//! The largest cluster whose controllers dryrun runs.

use crate::manifest::{GroupKind, Object, items, text};
use crate::model::workload::Workload;

pub(crate) const MAX_NODES: usize = 500;
pub(crate) const MAX_PODS: u64 = 5000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TooLarge {
    #[error("--with holds {0} Nodes, and the limit is {MAX_NODES}; pass a few Nodes of each pool")]
    SuppliedNodes(usize),
    #[error(
        "the selectors, anti-affinity and host ports of these Pods call for more than {MAX_NODES} Nodes, which is the limit; \
         check fewer workloads at once, or pass Nodes with --with"
    )]
    MadeNodes,
    #[error(
        "the workloads ask for {0} Pods, and the limit is {MAX_PODS}; check fewer workloads at once, or lower their replicas"
    )]
    Pods(u64),
    #[error(
        "the cluster holds more than {MAX_PODS} Pods, which is the limit, so its controllers were stopped"
    )]
    StoredPods,
}

pub(super) fn check_node_count(count: usize) -> Result<(), TooLarge> {
    if count > MAX_NODES { Err(TooLarge::SuppliedNodes(count)) } else { Ok(()) }
}

pub(crate) fn check_pod_count(count: u64) -> Result<(), TooLarge> {
    if count > MAX_PODS { Err(TooLarge::Pods(count)) } else { Ok(()) }
}

/// How many Pods `objects` come to on this many Nodes.
pub(crate) fn pod_count<'a>(objects: impl IntoIterator<Item = &'a Object>, nodes: usize) -> u64 {
    let pods = |object: &Object| {
        let group_kind = object.group_kind();
        let workload = Workload::of(&group_kind);
        if workload.is_none() && group_kind.as_strs() != ("", "Pod") {
            return 0;
        }
        let value = object.value();
        // An export lists ReplicaSets and Pods beside the workloads that own them.
        let mut owners = items(&value["metadata"]["ownerReferences"]).iter();
        let is_counted = owners.any(|owner| {
            Workload::of(&GroupKind::of(text(&owner["apiVersion"]), text(&owner["kind"]))).is_some()
        });
        match workload {
            _ if is_counted => 0,
            Some(Workload::DaemonSet) => nodes as u64,
            // The Pods of a Job stay when they have ended.
            Some(job @ Workload::Job) => {
                job.replicas(&value).max(value["spec"]["completions"].as_u64().unwrap_or(0))
            }
            Some(workload) => workload.replicas(&value),
            None => 1,
        }
    };
    objects.into_iter().map(pods).fold(0, u64::saturating_add)
}
