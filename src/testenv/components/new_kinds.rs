//! Has garbage collected at once for a CRD that is installed after the start.
//!
//! The garbage collector looks for new kinds every 30 s, and no flag changes that. So when an object of a new kind is
//! deleted or has an owner, a second kube-controller-manager is started, which only collects garbage. Two collectors do
//! no harm, since each checks an object's owners on the server and deletes it by its uid.
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.3/cmd/kube-controller-manager/app/core.go>

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use futures::TryStreamExt;
use serde_json::Value;
use tokio::task::JoinSet;

use super::controller_manager;
use super::informer::{Changes, Informer, Key};
use super::stand_in::{self, StandIn};
use crate::manifest::{items, text};
use crate::model::Resource;
use crate::testenv::client::{ApiError, Client};
use crate::testenv::process::Process;
use crate::testenv::workdir::Workdir;

/// The second kube-controller-manager. If it fails, the first collects the garbage, only later.
pub(super) struct Collector {
    path: PathBuf,
    kubeconfig: PathBuf,
    flags: Vec<String>,
    state: Mutex<CollectorState>,
}

struct CollectorState {
    process: Option<Process>,
    /// Weak, since the folder must go with the servers, however long our tasks take to end.
    workdir: Weak<Workdir>,
    /// The uids of the CRDs that one of the collectors knows.
    known: BTreeSet<String>,
}

impl Collector {
    /// Starts nothing yet.
    pub fn new(path: &Path, kubeconfig: PathBuf, flags: Vec<String>, workdir: &Arc<Workdir>) -> Self {
        let state =
            CollectorState { process: None, workdir: Arc::downgrade(workdir), known: BTreeSet::new() };
        Self { path: path.to_owned(), kubeconfig, flags, state: Mutex::new(state) }
    }

    pub fn stop(&self) {
        let mut state = lock(&self.state);
        (state.process, state.workdir) = (None, Weak::new());
    }

    /// Starts again, unless a collector knows the CRD of this `uid`.
    fn learn(&self, uid: &str, crds: &Informer) {
        let mut state = lock(&self.state);
        let Some(workdir) = state.workdir.upgrade().filter(|_| !state.known.contains(uid)) else { return };
        // The old process must have let go of its log.
        state.process = None;
        state.known = established(crds);
        let controllers = ["garbage-collector-controller"];
        state.process = controller_manager::spawn(
            "garbage-collector",
            &self.path,
            &controllers,
            &self.kubeconfig,
            &self.flags,
            &workdir,
        )
        .inspect_err(|error| tracing::debug!("no second garbage collector: {error}"))
        .ok();
    }
}

pub(super) struct NewKinds {
    client: Client,
    crds: Informer,
    collector: Arc<Collector>,
    /// The uids of the CRDs that need no further watch.
    watched: Mutex<BTreeSet<String>>,
    watches: Mutex<JoinSet<Result<(), ApiError>>>,
}

impl NewKinds {
    pub async fn start(client: &Client, collector: &Arc<Collector>) -> Result<Self, ApiError> {
        let resource = Resource::cluster_wide(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "customresourcedefinitions",
        );
        let crds = Informer::start(client, resource).await?;
        let watched = Mutex::new(established(&crds));
        Ok(Self {
            client: client.clone(),
            crds,
            collector: collector.clone(),
            watched,
            watches: Mutex::default(),
        })
    }
}

impl StandIn for NewKinds {
    const NAME: &'static str = "the watch for new kinds";

    fn changes(&self) -> Vec<Changes> {
        vec![self.crds.changes()]
    }

    async fn sync(&self, key: &Key) -> Result<(), ApiError> {
        let Some(crd) = self.crds.get(key).filter(|crd| is_established(crd)) else { return Ok(()) };
        let uid = text(&crd["metadata"]["uid"]).to_owned();
        let Some(resource) = resource_of(&crd).filter(|_| !lock(&self.watched).contains(&uid)) else {
            return Ok(());
        };
        let objects = Informer::start(&self.client, resource).await?;
        let (crds, collector) = (self.crds.clone(), self.collector.clone());
        lock(&self.watched).insert(uid.clone());
        lock(&self.watches).spawn(async move {
            let concerns_collector = |key: &Key| {
                objects.get(key).is_none_or(|object| {
                    stand_in::is_terminating(&object)
                        || !items(&object["metadata"]["ownerReferences"]).is_empty()
                })
            };
            let mut changes = objects.changes();
            while changes.try_next().await?.is_some_and(|keys| !keys.iter().any(concerns_collector)) {}
            collector.learn(&uid, &crds);
            Ok(())
        });
        Ok(())
    }
}

fn is_established(crd: &Value) -> bool {
    items(&crd["status"]["conditions"])
        .iter()
        .any(|condition| condition["type"] == "Established" && condition["status"] == "True")
}

fn established(crds: &Informer) -> BTreeSet<String> {
    let crds = crds.objects();
    crds.iter()
        .filter(|crd| is_established(crd))
        .map(|crd| text(&crd["metadata"]["uid"]).to_owned())
        .collect()
}

/// Prefers the stored version, which needs no conversion.
fn resource_of(crd: &Value) -> Option<Arc<Resource>> {
    let spec = &crd["spec"];
    let served = items(&spec["versions"]).iter().filter(|version| version["served"] == true);
    let version = served.max_by_key(|version| version["storage"] == true)?;
    let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
    let (kind, plural) = (text(&spec["names"]["kind"]), text(&spec["names"]["plural"]));
    Some(Resource::discovered(&api_version, kind, plural, spec["scope"] == "Namespaced", &[]))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
