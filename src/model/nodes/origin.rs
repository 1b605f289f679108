//! Where the Nodes come from.

use std::collections::BTreeMap;

use serde_json::Value;

use super::demand::Demands;
use super::limits::{TooLarge, check_node_count};
use super::{made, node};
use crate::manifest::Object;

/// Each holds Node objects as a kubelet would register them.
#[derive(Debug, Clone)]
pub(crate) enum Nodes {
    /// Those of `--with`.
    Supplied(Vec<Value>),
    /// Enough roomy ones that only a contradiction within the manifests leaves a Pod without a Node.
    Made(Vec<Value>),
    /// The first few, for Pods that are not known in advance. More are added when a Pod finds none.
    OnDemand(Vec<Value>),
}

impl Nodes {
    pub fn is_node(object: &Object) -> bool {
        object.api_version == "v1" && object.kind == "Node" && object.name.is_some()
    }

    /// The Nodes among `objects`, if there are any. Of two with one name, the later counts.
    pub fn supplied<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Result<Option<Self>, TooLarge> {
        let nodes = objects.into_iter().filter(|object| Self::is_node(object));
        let by_name: BTreeMap<_, _> = nodes.map(|node| (&node.name, node)).collect();
        check_node_count(by_name.len())?;
        let nodes: Vec<_> = by_name.into_values().map(|node| node::from_export(&node.value())).collect();
        Ok((!nodes.is_empty()).then_some(Self::Supplied(nodes)))
    }

    /// `objects` are all that the cluster will ever hold. Its workloads and Pods count, and so do the
    /// RuntimeClasses, StorageClasses and PersistentVolumes that tie them to Nodes.
    pub fn made_for<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Result<Self, TooLarge> {
        made::nodes_for(&Demands::of(objects)).map(Self::Made)
    }

    pub fn on_demand() -> Self {
        Self::OnDemand(made::nodes_for(&Demands::default()).unwrap_or_default())
    }

    pub fn objects(&self) -> &[Value] {
        let (Self::Supplied(nodes) | Self::Made(nodes) | Self::OnDemand(nodes)) = self;
        nodes
    }
}
