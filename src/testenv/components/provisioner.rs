//! A stand-in for the provisioner of every StorageClass. It creates, expands and deletes PersistentVolumes with
//! no storage behind them, and the real controller binds them.

use serde_json::{Value, json};

use super::informer::{Changes, Informer, Key};
use super::informers::Informers;
use super::stand_in::{self, StandIn};
use crate::manifest::{Quantity, items, text};
use crate::model::nodes::ZONE;
use crate::testenv::client::{ApiError, Client, Effect};

const DEFAULT_CLASS: &str = "stand-in";
const DRIVER: &str = "stand-in.dryrun.invalid";
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
/// The controller sets this on a claim once it has found no volume for it, and the claim need not wait for a Pod.
const WANTED_PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// The older way to name a class, which still takes precedence.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub(crate) const IS_DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

/// A StorageClass that binds at once, and whose volumes reach every Node.
pub(crate) fn stand_in_class(name: &str, is_default: bool) -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name, "annotations": {IS_DEFAULT_CLASS: is_default.to_string()}},
        "provisioner": DRIVER,
        "allowVolumeExpansion": true,
    })
}

/// Gives a cluster that has no StorageClass a default one.
pub(super) async fn ensure_a_class(client: &Client, classes: &Informer) -> Result<(), ApiError> {
    if !classes.objects().is_empty() {
        return Ok(());
    }
    let class = stand_in_class(DEFAULT_CLASS, true);
    // If a policy refuses it, the cluster has no default class.
    client.post(&classes.resource.object("", None), &class, Effect::Store).await.map(drop)
}

pub(super) struct Provisioner {
    pub client: Client,
    pub informers: Informers,
}

impl StandIn for Provisioner {
    const NAME: &'static str = "the stand-in for provisioners";

    fn changes(&self) -> Vec<Changes> {
        vec![self.informers.claims.changes(), self.informers.volumes.changes()]
    }

    /// The key of a claim has a namespace, and that of a volume has none.
    async fn sync(&self, key: &Key) -> Result<(), ApiError> {
        if let Some(volume) = self.informers.volumes.get(key) {
            return self.reclaim(&volume).await;
        }
        match self.informers.claims.get(key).filter(|claim| !stand_in::is_terminating(claim)) {
            Some(claim) if claim["status"]["phase"] == "Bound" => self.expand(&claim).await,
            Some(claim) if claim["spec"]["volumeName"].is_null() => self.provision(&claim).await,
            Some(claim) if claim["status"]["phase"] == "Lost" => self.restore(&claim).await,
            _ => Ok(()),
        }
    }
}

impl Provisioner {
    /// An exported claim names a volume that its cluster has, and that the export may lack or hold without the claim's new uid.
    async fn restore(&self, claim: &Value) -> Result<(), ApiError> {
        let volumes = &self.informers.volumes;
        if let Some(volume) = volumes.get(&Key::new("", text(&claim["spec"]["volumeName"]))) {
            let reference = &volume["spec"]["claimRef"];
            let reserved_for = Key::new(text(&reference["namespace"]), text(&reference["name"]));
            if reserved_for != Key::of(claim) || reference["uid"].is_string() {
                return Ok(());
            }
            // No change of the claim would follow a conflict, so this names no resource version.
            let patch = json!({"spec": {"claimRef": {"uid": claim["metadata"]["uid"]}}});
            let response =
                self.client.patch_as_controller(&volumes.reference(&Key::of(&volume)), &patch).await?;
            return stand_in::unless_outdated(&response);
        }
        let class =
            json!({"metadata": {"name": claim["spec"]["storageClassName"]}, "reclaimPolicy": "Delete"});
        let mut volume = volume(claim, &class, &Value::Null);
        volume["metadata"]["name"] = claim["spec"]["volumeName"].clone();
        self.create(&volume).await
    }

    async fn create(&self, volume: &Value) -> Result<(), ApiError> {
        let volumes = self.informers.volumes.resource.object("", None);
        stand_in::unless_outdated(&self.client.post(&volumes, volume, Effect::Store).await?)
    }

    async fn provision(&self, claim: &Value) -> Result<(), ApiError> {
        let annotations = &claim["metadata"]["annotations"];
        if annotations[WANTED_PROVISIONER].as_str().is_none_or(|wanted| wanted == NO_PROVISIONER) {
            return Ok(());
        }
        let class =
            annotations[CLASS_ANNOTATION].as_str().unwrap_or(text(&claim["spec"]["storageClassName"]));
        let class = self.read(&self.informers.storage_classes, class).await?;
        let node = match annotations[SELECTED_NODE].as_str() {
            Some(name) => self.read(&self.informers.nodes, name).await?,
            None => Value::Null,
        };
        self.create(&volume(claim, &class, &node)).await
    }

    async fn expand(&self, claim: &Value) -> Result<(), ApiError> {
        let (Informers { claims, volumes, .. }, wanted) =
            (&self.informers, &claim["spec"]["resources"]["requests"]["storage"]);
        let amount = |size: &Value| text(size).parse::<Quantity>().unwrap_or_default();
        if !amount(wanted).exceeds(amount(&claim["status"]["capacity"]["storage"])) {
            return Ok(());
        }
        let (volume, capacity) =
            (Key::new("", text(&claim["spec"]["volumeName"])), json!({"capacity": {"storage": wanted}}));
        self.client
            .patch_as_controller(&volumes.reference(&volume), &json!({"spec": capacity}))
            .await?
            .expect_success()?;
        stand_in::patch(&self.client, claims, claim, json!({"status": capacity})).await
    }

    async fn reclaim(&self, volume: &Value) -> Result<(), ApiError> {
        let spec = &volume["spec"];
        let is_due =
            volume["status"]["phase"] == "Released" && spec["persistentVolumeReclaimPolicy"] == "Delete";
        match is_due && spec["csi"].is_object() && !stand_in::is_terminating(volume) {
            true => stand_in::delete(&self.client, &self.informers.volumes, volume).await,
            false => Ok(()),
        }
    }

    /// Another process has seen the object, but our informer may not have yet.
    async fn read(&self, informer: &Informer, name: &str) -> Result<Value, ApiError> {
        let key = Key::new("", name);
        if let Some(object) = informer.get(&key) {
            return Ok((*object).clone());
        }
        let response = self.client.read(&informer.reference(&key)).await?;
        response.expect_success().map(|()| response.json())
    }
}

/// `node` is the one that the scheduler has selected, or null.
fn volume(claim: &Value, class: &Value, node: &Value) -> Value {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    let name = format!("pvc-{}", text(&metadata["uid"]));
    let terms = topology(claim, class, node);
    let mut volume = json!({
        "metadata": {
            "name": name,
            "annotations": {"pv.kubernetes.io/provisioned-by": DRIVER},
        },
        "spec": {
            "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": class["metadata"]["name"],
            "persistentVolumeReclaimPolicy": class["reclaimPolicy"],
            "mountOptions": class["mountOptions"],
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "nodeAffinity": (!terms.is_empty()).then(|| json!({"required": {"nodeSelectorTerms": terms}})),
        },
    });
    if let Some(attributes) = spec.get("volumeAttributesClassName").filter(|name| *name != "") {
        volume["spec"]["volumeAttributesClassName"] = attributes.clone();
    }
    volume
}

/// The node selector terms of the Nodes that reach the volume. None means all.
///
/// A real provisioner that is given no Node picks one of the allowed zones by chance. This volume reaches them all,
/// so that no outcome depends on chance. A volume that many Nodes share is taken to span zones.
fn topology(claim: &Value, class: &Value, node: &Value) -> Vec<Value> {
    let term = |requirements: Vec<(&str, Value)>| {
        let expressions = requirements
            .into_iter()
            .map(|(key, values)| json!({"key": key, "operator": "In", "values": values}));
        json!({"matchExpressions": expressions.collect::<Vec<_>>()})
    };
    let allowed = items(&class["allowedTopologies"]).iter().map(|term| items(&term["matchLabelExpressions"]));
    let is_shared = items(&claim["spec"]["accessModes"]).iter().any(|mode| text(mode).ends_with("Many"));
    if node.is_null() || is_shared {
        let requirements =
            allowed.map(|term| term.iter().map(|item| (text(&item["key"]), item["values"].clone())));
        return requirements.map(|requirements| term(requirements.collect())).collect();
    }
    let keys: std::collections::BTreeSet<_> =
        allowed.flatten().map(|item| text(&item["key"])).chain([ZONE]).collect();
    let labels =
        keys.into_iter().filter_map(|key| Some((key, json!([node["metadata"]["labels"].get(key)?]))));
    Some(labels.collect::<Vec<_>>()).filter(|labels| !labels.is_empty()).map(term).into_iter().collect()
}
