//! The second server of a check, which Helm asks while it renders.

use std::collections::HashSet;
use std::path::Path;

use futures::future::BoxFuture;
use tokio::sync::Mutex;

use super::sandbox::ControlPlane;
use super::{Check, cluster, server_logs, stand_in_crds};
use crate::error::RunError;
use crate::manifest::ServedKind;
use crate::model::Inputs;
use crate::sources::{CacheKey, Connection, Input, LookupObjects, RenderServer};
use crate::testenv::{ApiError, KubernetesVersion};

pub(super) struct LazyServer {
    check: Check,
    version: KubernetesVersion,
    running: Mutex<Option<Running>>,
    /// Renderers pass on only its words.
    failure: Mutex<Option<RunError>>,
}

struct Running {
    control_plane: ControlPlane,
    held: CacheKey,
    /// What its log may quote.
    documents: Inputs,
    offered: HashSet<ServedKind>,
}

impl Running {
    async fn supervise<T>(&self, work: impl Future<Output = Result<T, ApiError>>) -> Result<T, RunError> {
        let result = self.control_plane.servers().supervise(work).await;
        result.map_err(|error| server_logs::without_secrets(error, &self.documents).into())
    }
}

impl LazyServer {
    pub fn new(check: &Check, version: KubernetesVersion) -> Self {
        let (server, namespace) = (check.server.clone(), check.namespace.clone());
        Self {
            check: Check { server, namespace, ..Check::new(Vec::<Input>::new()) },
            version,
            running: Mutex::default(),
            failure: Mutex::default(),
        }
    }

    /// Why the server let a renderer down, if it did.
    pub async fn take_failure(&self) -> Option<RunError> {
        self.failure.lock().await.take()
    }

    /// After one failure, nobody waits for the server again.
    async fn attempt<T>(&self, work: impl Future<Output = Result<T, RunError>>) -> Result<T, String> {
        let mut failure = self.failure.lock().await;
        match &*failure {
            Some(cause) => Err(cause.to_string()),
            None => work.await.map_err(|cause| failure.insert(cause).to_string()),
        }
    }

    /// Reads an object, because that takes both servers.
    async fn probe(&self) -> Result<(), RunError> {
        let slot = self.running.lock().await;
        let Some(running) = &*slot else { return Ok(()) };
        let servers = running.control_plane.servers();
        let default = cluster::namespaces().address("", Some("default"));
        running.supervise(servers.client.read(&default)).await.map(drop)
    }

    async fn prepare(
        &self,
        program: &Path,
        held: &LookupObjects,
        kinds: &[ServedKind],
    ) -> Result<Connection, RunError> {
        let mut slot = self.running.lock().await;
        let running = match slot.take().filter(|running| running.held == held.key) {
            Some(running) => slot.insert(running),
            None => {
                let mut documents = Inputs::default();
                documents.existing.documents.clone_from(&held.documents);
                let control_plane =
                    ControlPlane::holding(&self.check, self.version, async { Ok(documents.clone()) }).await?;
                slot.insert(Running { control_plane, held: held.key, documents, offered: HashSet::new() })
            }
        };
        let new: Vec<_> =
            kinds.iter().filter(|kind| running.offered.insert((*kind).clone())).cloned().collect();
        if !new.is_empty() {
            running.supervise(stand_in_crds::serve(&running.control_plane.servers().client, &new)).await?;
        }
        Ok(Connection {
            command: running.control_plane.command(program),
            version: running.control_plane.version().to_owned(),
        })
    }
}

impl RenderServer for LazyServer {
    fn identity(&self) -> String {
        format!("{:?}", self.version)
    }

    fn connect<'a>(
        &'a self,
        program: &'a Path,
        held: &'a LookupObjects,
        kinds: &'a [ServedKind],
    ) -> BoxFuture<'a, Result<Connection, String>> {
        Box::pin(self.attempt(self.prepare(program, held, kinds)))
    }

    fn confirm_alive(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(self.attempt(self.probe()))
    }
}
