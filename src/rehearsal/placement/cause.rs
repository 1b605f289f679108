//! The part of a Pod that keeps it from a Node.

/// An index is that of an item in the Pod's own list.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::rehearsal) enum Cause {
    /// The label of this key.
    NodeSelector(String),
    NodeAffinity,
    Cordon,
    Taint,
    /// The volume of this name is on other Nodes.
    Volume(String),
    /// The volume of this name is a ReadWriteOncePod claim, which another Pod has.
    ClaimInUse(String),
    /// The Pod requests this resource.
    Resource(String),
    HostPort(i64),
    AntiAffinity(usize),
    /// The anti-affinity of other Pods.
    Repelled,
    Affinity(usize),
    Spread(usize),
}
