//! The Nodes of a cluster that has controllers: those that the user supplies, or ones that dryrun makes.

mod added;
mod autoscaling;
mod demand;
mod limits;
mod made;
mod node;
mod origin;
mod requirements;
#[cfg(test)]
mod tests;

pub(crate) use self::added::{UnplacedPod, nodes_to_add};
pub(crate) use self::autoscaling::node_autoscaler;
pub(crate) use self::limits::{MAX_PODS, TooLarge, check_pod_count, pod_count};
pub(crate) use self::node::{NOT_READY, ZONE, is_ready, with_kubelet_defaults};
pub(crate) use self::origin::Nodes;
