//! The largest cluster that dryrun plays.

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
}

pub(super) fn check_node_count(count: usize) -> Result<(), TooLarge> {
    if count > MAX_NODES { Err(TooLarge::SuppliedNodes(count)) } else { Ok(()) }
}

pub(crate) fn check_pod_count(count: u64) -> Result<(), TooLarge> {
    if count > MAX_PODS { Err(TooLarge::Pods(count)) } else { Ok(()) }
}
