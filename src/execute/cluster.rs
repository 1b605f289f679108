//! A running server, and what this check has stored in it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::resources;
use crate::manifest::{GroupKind, items};
use crate::model::{ApplyMethod, Diagnostic, ObjectRef, Resource};
use crate::testenv::{ApiError, Client, Effect, Response, SCRATCH_LABEL, Webhooks};

pub(crate) struct Cluster {
    pub client: Client,
    /// `None` if the server calls no admission webhook.
    pub webhooks: Option<Arc<Webhooks>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    live: HashMap<usize, SeedResult>,
    kinds: HashMap<GroupKind, CrdInstall>,
    probe_rounds: u32,
    /// The desired configurations that could not be put in force.
    unrun_webhooks: Vec<ObjectRef>,
}

/// The outcome of storing a live object.
#[derive(Clone, Default)]
pub(super) struct SeedResult {
    pub is_stored: bool,
    /// What was sent, if the server refused its placeholders and other stand-ins were chosen.
    pub body: Option<Arc<Value>>,
    /// The server's version of it as JSON, where a diff is wanted.
    pub before: Option<Arc<str>>,
    /// The words for the StorageClass of a PersistentVolumeClaim, if it was not supplied.
    pub assumed_storage_class: Option<String>,
    pub failure: Option<Diagnostic>,
}

/// The outcome of installing a CRD.
#[derive(Clone)]
pub(super) enum CrdInstall {
    Served {
        crd: ObjectRef,
        backdated: Arc<OnceCell<()>>,
    },
    /// The CRD is a desired document, and has a finding of its own.
    Rejected,
    /// The CRD is a live object, and could not be installed, for this reason.
    Failed(String),
    /// The CRD was made from a JSON Schema, and the server refuses it. This names the file and says why.
    SchemaRefused(String),
}

impl Cluster {
    pub fn new(client: Client) -> Self {
        Self { client, webhooks: None, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn seed_result(&self, live: usize) -> SeedResult {
        self.state().live.get(&live).cloned().unwrap_or_default()
    }

    pub(super) fn record_seed(&self, live: usize, result: SeedResult) {
        self.state().live.insert(live, result);
    }

    pub(super) fn forget_live_objects(&self) {
        self.state().live.clear();
    }

    pub(super) fn record_unrun_webhooks(&self, configuration: ObjectRef) {
        self.state().unrun_webhooks.push(configuration);
    }

    pub(super) fn has_unrun_webhooks(&self, configuration: &ObjectRef) -> bool {
        self.state().unrun_webhooks.contains(configuration)
    }

    /// A number that makes a probe object differ from all that this server has had.
    pub(super) fn next_probe_round(&self) -> u32 {
        let mut state = self.state();
        state.probe_rounds += 1;
        state.probe_rounds
    }

    pub(super) fn crd_install(&self, kind: &GroupKind) -> Option<CrdInstall> {
        self.state().kinds.get(kind).cloned()
    }

    pub(super) fn record_crd_install(&self, kind: GroupKind, crd_install: CrdInstall) {
        self.state().kinds.insert(kind, crd_install);
    }

    /// Runs `work` for each index, a few at a time, and returns the results in order.
    pub(super) async fn each<T, F>(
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

    /// Backdates the CRD of `kind`, because the server sleeps for 2 s on each POST while a CRD is newly established:
    /// <https://github.com/kubernetes/apiextensions-apiserver/blob/master/pkg/apiserver/customresource_handler.go>
    pub(super) async fn prepare_for_post(&self, kind: &GroupKind) -> Result<(), ApiError> {
        let Some(CrdInstall::Served { crd, backdated }) = self.crd_install(kind) else { return Ok(()) };
        backdated.get_or_try_init(|| self.backdate(&crd)).await.copied()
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
        // This read gives the server's cache time to follow. If that is not enough, a POST is only slow.
        self.client.read(crd).await.map(drop)
    }

    /// Stores one of dryrun's own objects.
    pub(super) async fn try_set_up(
        &self,
        resource: &Arc<Resource>,
        namespace: &str,
        name: &str,
        mut object: Value,
    ) -> Result<Response, ApiError> {
        object["apiVersion"] = resource.api_version.as_str().into();
        object["kind"] = resource.kind.as_str().into();
        object["metadata"]["name"] = name.into();
        tracing::debug!(
            "storing {} {}, which dryrun itself needs",
            resource.kind,
            self.client.loggable(name)
        );
        let reference = resource.object(namespace, Some(name));
        self.client.for_setup().create(ApplyMethod::ServerSide, &reference, &object, Effect::Store).await
    }

    /// Stores one of dryrun's own objects, which the server has no reason to refuse.
    pub(super) async fn set_up(
        &self,
        resource: &Arc<Resource>,
        namespace: &str,
        name: &str,
        object: Value,
    ) -> Result<ObjectRef, ApiError> {
        self.try_set_up(resource, namespace, name, object).await?.expect_success()?;
        Ok(resource.object(namespace, Some(name)))
    }

    /// Installs a CRD for a cluster-wide `resource` of dryrun's own. `version` has its schema and its subresources.
    pub(super) async fn install_own_crd(
        &self,
        resource: &Resource,
        mut version: Value,
    ) -> Result<Response, ApiError> {
        (version["name"], version["served"], version["storage"]) =
            (resource.version().into(), true.into(), true.into());
        let (kind, names) =
            (resource.group_kind(), json!({"kind": resource.kind, "plural": resource.plural}));
        let crd =
            json!({"spec": {"group": kind.group, "scope": "Cluster", "names": names, "versions": [version]}});
        let (crds, name) = (resources::crds(), format!("{}.{}", resource.plural, kind.group));
        let response = self.try_set_up(&crds, "", &name, crd).await?;
        if response.is_success() {
            let served = || async { Ok(self.client.get(&resource.path()).await?.is_success().then_some(())) };
            self.client.poll("a CRD of dryrun's own to be established", served).await?;
            let install =
                CrdInstall::Served { crd: crds.object("", Some(&name)), backdated: Default::default() };
            self.record_crd_install(kind.clone(), install);
            self.prepare_for_post(&kind).await?;
        }
        Ok(response)
    }

    pub(super) async fn set_up_scratch_namespace(&self, name: &str) -> Result<(), ApiError> {
        self.set_up(
            &resources::namespaces(),
            "",
            name,
            json!({"metadata": {"labels": {SCRATCH_LABEL: "true"}}}),
        )
        .await?;
        self.set_up(&resources::service_accounts(), name, "default", json!({})).await.map(drop)
    }
}

pub(super) fn condition<'a>(conditions: &'a Value, kind: &str) -> Option<&'a Value> {
    items(conditions).iter().find(|condition| condition["type"] == kind)
}
