//! Starts the Pods that are bound to a ready Node, and finishes their deletion.

use std::collections::{BTreeSet, HashMap};
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::pod_status::{self, Addresses};
use crate::manifest::{items, text};
use crate::model::nodes::is_ready;
use crate::model::{ObjectRef, Resource};
use crate::testenv::client::{ApiError, Client, Effect};
use crate::testenv::components::informer::{Changes, Informer, Key};
use crate::testenv::components::informers::Informers;
use crate::testenv::components::missing::Missing;
use crate::testenv::components::stand_in::{self, StandIn};

const FIRST_POD_ADDRESS: Ipv4Addr = Ipv4Addr::new(100, 64, 0, 1);
/// For a Node that states no address.
const HOST_ADDRESS: &str = "192.0.2.1";

pub(in crate::testenv::components) struct PodRunner {
    client: Client,
    informers: Informers,
    waiting: Waiting,
    next_address: AtomicU32,
}

/// The Pods that wait for each object.
#[derive(Clone, Default)]
struct Waiting(Arc<Mutex<HashMap<ObjectRef, BTreeSet<Key>>>>);

impl Waiting {
    fn lock(&self) -> MutexGuard<'_, HashMap<ObjectRef, BTreeSet<Key>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The Pods that waited for the objects of `informer` that change.
    fn woken_by(&self, informer: &Informer) -> Changes {
        let (waiting, changes, informer) = (self.clone(), informer.changes(), informer.clone());
        let wake = move |keys: BTreeSet<Key>| {
            let mut waiting = waiting.lock();
            keys.iter().filter_map(|key| waiting.remove(&informer.reference(key))).flatten().collect()
        };
        changes.map_ok(wake).boxed()
    }
}

impl StandIn for PodRunner {
    const NAME: &'static str = "the stand-in for the kubelet";

    fn changes(&self) -> Vec<Changes> {
        let Informers { pods, nodes, config_maps, secrets, claims, .. } = &self.informers;
        let awaited = [nodes, config_maps, secrets, claims].map(|informer| self.waiting.woken_by(informer));
        awaited.into_iter().chain([pods.changes()]).collect()
    }

    async fn sync(&self, key: &Key) -> Result<(), ApiError> {
        let Some(pod) = self.informers.pods.get(key) else { return Ok(()) };
        let Some(node) = pod["spec"]["nodeName"].as_str() else { return Ok(()) };
        match text(&pod["status"]["phase"]) {
            _ if stand_in::is_terminating(&pod) => self.finish_deletion(&pod).await,
            "Pending" => self.start(&pod, &Key::new("", node)).await,
            "Running" => self.write_status(&pod, pod_status::updated(&pod)).await,
            _ => Ok(()),
        }
    }
}

pub(in crate::testenv::components) async fn start_anyway(
    client: &Client,
    pods: &Informer,
    pod: &Value,
) -> Result<(), ApiError> {
    let addresses = Addresses { host: HOST_ADDRESS.to_owned(), pod: HOST_ADDRESS.to_owned() };
    stand_in::patch(client, pods, pod, json!({"status": pod_status::started(pod, &addresses)})).await
}

impl PodRunner {
    pub fn new(client: Client, informers: Informers) -> Self {
        let next_address = AtomicU32::new(FIRST_POD_ADDRESS.to_bits());
        Self { client, informers, waiting: Waiting::default(), next_address }
    }

    async fn start(&self, pod: &Value, node: &Key) -> Result<(), ApiError> {
        // Changes are read only between syncs, so none is lost between a lookup and this.
        let wait_for = |object| self.waiting.lock().entry(object).or_default().insert(Key::of(pod));
        let Some(node) = self.informers.nodes.get(node).filter(|node| is_ready(node)) else {
            wait_for(self.informers.nodes.reference(node));
            return Ok(());
        };
        let Some(missing) = self.informers.missing(text(&pod["metadata"]["namespace"]), &pod["spec"]) else {
            return self.write_status(pod, Some(pod_status::started(pod, &self.addresses(pod, &node)))).await;
        };
        wait_for(missing.object.clone());
        let Some(status) = pod_status::waiting(pod, &missing) else { return Ok(()) };
        self.write_status(pod, Some(status)).await?;
        self.record_event(pod, &missing).await
    }

    fn addresses(&self, pod: &Value, node: &Value) -> Addresses {
        let internal =
            items(&node["status"]["addresses"]).iter().find(|address| address["type"] == "InternalIP");
        let internal =
            internal.and_then(|address| text(&address["address"]).parse::<std::net::IpAddr>().ok());
        let host = internal.map_or(HOST_ADDRESS.to_owned(), |address| address.to_string());
        let pod = match pod["spec"]["hostNetwork"] == true {
            true => host.clone(),
            false => Ipv4Addr::from_bits(self.next_address.fetch_add(1, Ordering::Relaxed)).to_string(),
        };
        Addresses { host, pod }
    }

    async fn finish_deletion(&self, pod: &Value) -> Result<(), ApiError> {
        // A finalizer keeps the Pod in sight, and the Job controller may wait for its last phase.
        let is_held = !items(&pod["metadata"]["finalizers"]).is_empty();
        match pod_status::stopped(pod).filter(|_| is_held) {
            Some(status) => self.write_status(pod, Some(status)).await,
            None if is_held && pod["metadata"]["deletionGracePeriodSeconds"] == 0 => Ok(()),
            None => stand_in::delete(&self.client, &self.informers.pods, pod).await,
        }
    }

    async fn write_status(&self, pod: &Value, status: Option<Value>) -> Result<(), ApiError> {
        let Some(status) = status else { return Ok(()) };
        stand_in::patch(&self.client, &self.informers.pods, pod, json!({"status": status})).await
    }

    /// `kubectl describe` shows it. Like a kubelet, this does not insist that the server takes it.
    async fn record_event(&self, pod: &Value, missing: &Missing) -> Result<(), ApiError> {
        let (Key { namespace, name }, now) = (Key::of(pod), stand_in::now());
        let (reason, message) = match missing.container {
            Some(_) => ("Failed", format!("Error: {}", missing.message)),
            None => ("FailedMount", missing.message.clone()),
        };
        let event = json!({
            "metadata": {"generateName": format!("{name}.")},
            "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name, "uid": pod["metadata"]["uid"]},
            "type": "Warning", "reason": reason, "message": message,
            "source": {"component": "kubelet", "host": pod["spec"]["nodeName"]},
            "count": 1, "firstTimestamp": now, "lastTimestamp": now,
        });
        let events = Resource::namespaced("v1", "Event", "events").object(&namespace, None);
        self.client.post(&events, &event, Effect::Store).await.map(drop)
    }
}
