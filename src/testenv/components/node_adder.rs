//! A stand-in for a node autoscaler, for a cluster whose Pods are not known in advance.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt};
use serde_json::Value;

use super::informer::{Changes, Key};
use super::informers::Informers;
use super::kubelet;
use super::stand_in::{self, StandIn};
use crate::manifest::{items, text};
use crate::model::nodes::{UnplacedPod, nodes_to_add};
use crate::testenv::client::{ApiError, Client};

pub(super) struct NodeAdder {
    pub client: Client,
    pub informers: Informers,
}

impl StandIn for NodeAdder {
    const NAME: &'static str = "the stand-in for a node autoscaler";

    /// A Pod can take the Node that was added for another, so all Pods are looked at together, under one key.
    fn changes(&self) -> Vec<Changes> {
        vec![self.informers.pods.changes().map_ok(|_| [Key::new("", "")].into()).boxed()]
    }

    async fn sync(&self, _: &Key) -> Result<(), ApiError> {
        for node in self.plan() {
            if kubelet::register(&self.client, &node).await?.is_none() {
                // The next plan must count it.
                let is_seen = || std::future::ready(Ok(self.informers.nodes.get(&Key::of(&node))));
                self.client.poll("a new Node", is_seen).await?;
            }
        }
        Ok(())
    }
}

impl NodeAdder {
    fn plan(&self) -> Vec<Value> {
        let mut pods = self.informers.pods.objects();
        // The Pods of a DaemonSet come with each Node, so more Nodes never help them.
        pods.retain(|pod| {
            !items(&pod["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == "DaemonSet")
        });
        let unplaced = pods.iter().filter(|pod| self.lacks_node(pod));
        let unplaced: Vec<_> =
            unplaced.map(|pod| UnplacedPod { pod, volume_terms: self.volume_terms(pod) }).collect();
        if unplaced.is_empty() {
            return Vec::new();
        }
        let occupied: BTreeSet<_> = pods.iter().filter_map(|pod| pod["spec"]["nodeName"].as_str()).collect();
        let nodes = self.informers.nodes.objects();
        nodes_to_add(&unplaced, &Vec::from_iter(nodes.iter().map(|node| &**node)), &occupied)
    }

    fn lacks_node(&self, pod: &Value) -> bool {
        if pod["status"]["phase"] != "Pending" || stand_in::is_terminating(pod) {
            return false;
        }
        match pod["spec"]["nodeName"].as_str() {
            Some(name) => self.informers.nodes.get(&Key::new("", name)).is_none(),
            // No Node helps a Pod whose claim is missing or is not bound yet.
            None => items(&pod["status"]["conditions"]).iter().any(|condition| {
                condition["reason"] == "Unschedulable"
                    && !text(&condition["message"]).to_lowercase().contains("persistentvolumeclaim")
            }),
        }
    }

    fn volume_terms(&self, pod: &Value) -> Vec<Value> {
        let Informers { claims, volumes, storage_classes, .. } = &self.informers;
        let of_volume = |volume: &Value| {
            let name = volume["persistentVolumeClaim"]["claimName"].as_str()?;
            let claim = claims.get(&Key::new(text(&pod["metadata"]["namespace"]), name))?;
            Some(match volumes.get(&Key::new("", text(&claim["spec"]["volumeName"]))) {
                Some(volume) => volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"].clone(),
                None => storage_classes.get(&Key::new("", text(&claim["spec"]["storageClassName"])))?["allowedTopologies"].clone(),
            })
        };
        items(&pod["spec"]["volumes"]).iter().filter_map(of_volume).collect()
    }
}
