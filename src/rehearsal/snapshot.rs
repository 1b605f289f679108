//! The workloads, Pods and volumes of the cluster at one revision of etcd.

use std::collections::{HashMap, HashSet};

use futures::future::try_join_all;
use serde_json::Value;

use super::objects::{controller_of, list, resource, uid_of};
use crate::manifest::{items, text};
use crate::testenv::{ApiError, Client};

/// The namespace of dryrun's own objects, which no snapshot shows but for its Leases.
pub(super) const OWN_NAMESPACE: &str = "dryrun-rehearsal";

const LISTED: [(&str, &str); 12] = [
    ("v1", "Pod"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
    ("v1", "ReplicationController"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "PersistentVolume"),
    ("storage.k8s.io/v1", "StorageClass"),
    ("v1", "Namespace"),
    ("coordination.k8s.io/v1", "Lease"),
];

pub(super) struct Snapshot {
    /// Each list is in the order of namespaces and names.
    by_kind: HashMap<&'static str, Vec<Value>>,
    /// By the uid of their controller.
    children: HashMap<String, Vec<(&'static str, usize)>>,
}

impl Snapshot {
    pub async fn take(client: &Client, revision: &str) -> Result<Self, ApiError> {
        let at = &format!("resourceVersionMatch=Exact&resourceVersion={revision}");
        let lists = LISTED.map(|(api_version, kind)| async move {
            let equals = if kind == "Lease" { "%3D" } else { "!%3D" };
            let resource = resource(api_version, kind);
            let selector = resource
                .namespaced
                .then(|| format!("&fieldSelector=metadata.namespace{equals}{OWN_NAMESPACE}"));
            Ok::<_, ApiError>((
                kind,
                list(client, &resource, &(at.clone() + &selector.unwrap_or_default())).await?,
            ))
        });
        Ok(Self::of(try_join_all(lists).await?.into_iter().collect()))
    }

    pub fn of(by_kind: HashMap<&'static str, Vec<Value>>) -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for (kind, objects) in &by_kind {
            for (position, object) in objects.iter().enumerate() {
                if let Some(controller) = controller_of(object) {
                    children.entry(text(&controller["uid"]).to_owned()).or_default().push((*kind, position));
                }
            }
        }
        Self { by_kind, children }
    }

    pub fn all(&self, kind: &str) -> &[Value] {
        self.by_kind.get(kind).map_or(&[], Vec::as_slice)
    }

    /// `namespace` is null for a cluster-scoped kind.
    pub fn get(&self, kind: &str, namespace: &Value, name: &Value) -> Option<&Value> {
        let mut objects = self.all(kind).iter();
        objects.find(|object| {
            object["metadata"]["name"] == *name && object["metadata"]["namespace"] == *namespace
        })
    }

    pub fn children(&self, owner: &Value, kind: &str) -> Vec<&Value> {
        let children = self.children.get(uid_of(owner)).into_iter().flatten();
        children
            .filter(|(own, _)| *own == kind)
            .map(|&(kind, position)| &self.by_kind[kind][position])
            .collect()
    }

    /// The claims that the Pod mounts and that exist, each with the name of its volume.
    pub fn claims_of(&self, pod: &Value) -> Vec<(String, &Value)> {
        let claims = items(&pod["spec"]["volumes"]).iter().filter_map(|volume| {
            let name = match volume.get("ephemeral") {
                Some(_) => format!("{}-{}", text(&pod["metadata"]["name"]), text(&volume["name"])).into(),
                None => volume.get("persistentVolumeClaim")?["claimName"].clone(),
            };
            Some((
                text(&volume["name"]).to_owned(),
                self.get("PersistentVolumeClaim", &pod["metadata"]["namespace"], &name)?,
            ))
        });
        claims.collect()
    }

    pub fn volume_of(&self, claim: &Value) -> Option<&Value> {
        self.get("PersistentVolume", &Value::Null, &claim["spec"]["volumeName"])
    }

    pub fn class_of(&self, claim: &Value) -> Option<&Value> {
        self.get("StorageClass", &Value::Null, &claim["spec"]["storageClassName"])
    }

    /// Whether the garbage collector has yet to delete a Pod or a ReplicaSet.
    pub fn has_garbage(&self) -> bool {
        let uids: HashSet<_> = self.by_kind.values().flatten().map(uid_of).collect();
        let mut controllers =
            ["Pod", "ReplicaSet"].iter().flat_map(|kind| self.all(kind)).filter_map(controller_of);
        controllers.any(|controller| {
            self.by_kind.contains_key(text(&controller["kind"])) && !uids.contains(text(&controller["uid"]))
        })
    }
}
