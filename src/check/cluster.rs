//! A running server, and what this check has stored in it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::manifest::{GroupKind, items};
use crate::model::{ApplyMethod, Diagnostic, ObjectRef, Resource};
use crate::testenv::{ApiError, Client, Effect, Response};

/// Marks our own namespaces, which the user's policies are kept out of.
pub(super) const SCRATCH_LABEL: &str = "dryrun.invalid/scratch";

pub(super) struct Cluster {
    pub client: Client,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    priors: HashMap<usize, Held>,
    kinds: HashMap<GroupKind, Installation>,
}

/// What became of a prior object.
#[derive(Clone, Default)]
pub(super) struct Held {
    pub stored: bool,
    /// The server's version of it as JSON, where a diff is wanted.
    pub before: Option<Arc<str>>,
    /// The StorageClass that a claim was assumed to have.
    pub assumed_class: Option<String>,
    pub failure: Option<Diagnostic>,
}

/// What became of a CRD.
#[derive(Clone)]
pub(super) enum Installation {
    Served {
        crd: ObjectRef,
        aged: Arc<OnceCell<()>>,
    },
    /// The release's CRD has a finding of its own.
    Rejected,
    /// A CRD that is not judged could not be installed, for this reason.
    Failed(String),
}

impl Cluster {
    pub fn new(client: Client) -> Self {
        Self { client, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn held(&self, prior: usize) -> Held {
        self.state().priors.get(&prior).cloned().unwrap_or_default()
    }

    pub fn record_held(&self, prior: usize, held: Held) {
        self.state().priors.insert(prior, held);
    }

    pub fn installation(&self, kind: &GroupKind) -> Option<Installation> {
        self.state().kinds.get(kind).cloned()
    }

    pub fn record_installation(&self, kind: GroupKind, installation: Installation) {
        self.state().kinds.insert(kind, installation);
    }

    /// Runs `work` for each index, a few at a time, and returns the results in order.
    pub async fn each<T, F>(
        &self,
        indices: Vec<usize>,
        work: impl Fn(usize) -> F,
    ) -> Result<Vec<(usize, T)>, ApiError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let numbered = |index| futures::TryFutureExt::map_ok(work(index), move |result| (index, result));
        let mut results: Vec<_> = stream::iter(indices)
            .map(numbered)
            .buffer_unordered(self.client.concurrency() * 2)
            .try_collect()
            .await?;
        results.sort_by_key(|(index, _)| *index);
        Ok(results)
    }

    /// The server sleeps for 2 s on each POST while a CRD is newly established, so backdate it.
    pub async fn prepare_for_post(&self, kind: &GroupKind) -> Result<(), ApiError> {
        let Some(Installation::Served { crd, aged }) = self.installation(kind) else { return Ok(()) };
        aged.get_or_try_init(|| self.backdate(&crd)).await.copied()
    }

    async fn backdate(&self, crd: &ObjectRef) -> Result<(), ApiError> {
        let established = || async {
            let mut conditions = self.client.read(crd).await?.json()["status"]["conditions"].take();
            let is_established =
                condition(&conditions, "Established").is_some_and(|found| found["status"] == "True");
            for condition in conditions.as_array_mut().into_iter().flatten() {
                condition["lastTransitionTime"] = "2000-01-01T00:00:00Z".into();
            }
            Ok(is_established.then_some(conditions))
        };
        let conditions = self.client.poll("a CRD to be established", established).await?;
        self.client.patch_as_controller(crd, &json!({"status": {"conditions": conditions}})).await?;
        // Reading it back takes as long as the server's own cache does. Were we early, a POST would only be slow.
        self.client.read(crd).await.map(drop)
    }

    /// Stores an object of our own making.
    pub async fn try_set_up(
        &self,
        resource: &Arc<Resource>,
        namespace: &str,
        name: &str,
        mut object: Value,
    ) -> Result<Response, ApiError> {
        object["apiVersion"] = resource.api_version.as_str().into();
        object["kind"] = resource.kind.as_str().into();
        object["metadata"]["name"] = name.into();
        let address = resource.address(namespace, Some(name));
        self.client.for_setup().create(ApplyMethod::ServerSide, &address, &object, Effect::Store).await
    }

    /// Stores an object of our own making, which the server has no reason to refuse.
    pub async fn set_up(
        &self,
        resource: &Arc<Resource>,
        namespace: &str,
        name: &str,
        object: Value,
    ) -> Result<ObjectRef, ApiError> {
        self.try_set_up(resource, namespace, name, object).await?.expect_success()?;
        Ok(resource.address(namespace, Some(name)))
    }

    pub async fn set_up_scratch_namespace(&self, name: &str) -> Result<(), ApiError> {
        self.set_up(&namespaces(), "", name, json!({"metadata": {"labels": {SCRATCH_LABEL: "true"}}}))
            .await?;
        self.set_up(&service_accounts(), name, "default", json!({})).await.map(drop)
    }
}

pub(super) fn condition<'a>(conditions: &'a Value, kind: &str) -> Option<&'a Value> {
    items(conditions).iter().find(|condition| condition["type"] == kind)
}

pub(super) fn namespaces() -> Arc<Resource> {
    Resource::cluster_wide("v1", "Namespace", "namespaces")
}

pub(super) fn crds() -> Arc<Resource> {
    Resource::cluster_wide("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
}

pub(super) fn service_accounts() -> Arc<Resource> {
    Resource::namespaced("v1", "ServiceAccount", "serviceaccounts")
}

pub(super) fn pods() -> Arc<Resource> {
    Resource::namespaced("v1", "Pod", "pods")
}

pub(super) fn claims() -> Arc<Resource> {
    Resource::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
}

pub(super) fn config_maps() -> Arc<Resource> {
    Resource::namespaced("v1", "ConfigMap", "configmaps")
}

pub(super) fn quotas() -> Arc<Resource> {
    Resource::namespaced("v1", "ResourceQuota", "resourcequotas")
}

pub(super) fn storage_classes() -> Arc<Resource> {
    Resource::cluster_wide("storage.k8s.io/v1", "StorageClass", "storageclasses")
}
