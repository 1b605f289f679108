//! The second server of a check, which gives Helm its Capabilities and answers its `lookup` calls.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::sync::{Mutex, watch};

use super::server_logs::without_secrets;
use super::session::Session;
use super::stand_in_crds;
use crate::check::Check;
use crate::error::RunError;
use crate::execute::resources;
use crate::manifest::ServedKind;
use crate::model::Inputs;
use crate::sources::{CacheKey, Connection, Input, LookupObjects, RenderServer};
use crate::testenv::{ApiError, KubernetesVersion};

/// It starts when Helm first needs it, and again when the objects for `lookup` change.
pub(super) struct HelmServer {
    check: Check,
    version: KubernetesVersion,
    running: watch::Sender<Option<Arc<Running>>>,
    /// Its lock also keeps two renderers from starting a server each.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The first failure. `RenderServer` returns only a `String`, so the typed error is kept here for the caller.
    failure: Option<RunError>,
    /// The custom kinds that the running server lists.
    kinds: HashSet<ServedKind>,
}

struct Running {
    session: Session,
    kubeconfig: PathBuf,
    objects: CacheKey,
    /// What its log may quote.
    inputs: Inputs,
}

impl Running {
    async fn supervise<T>(&self, work: impl Future<Output = Result<T, ApiError>>) -> Result<T, RunError> {
        self.session
            .servers
            .supervise(work)
            .await
            .map_err(|error| without_secrets(error, &self.inputs).into())
    }
}

impl HelmServer {
    pub fn new(check: &Check, version: KubernetesVersion) -> Self {
        let (server, namespace) = (check.server.clone(), check.namespace.clone());
        Self {
            check: Check { server, namespace, ..Check::new(Vec::<Input>::new()) },
            version,
            running: watch::Sender::new(None),
            state: Mutex::default(),
        }
    }

    /// Why a renderer could not use the server, if one could not.
    pub async fn take_failure(&self) -> Option<RunError> {
        self.state.lock().await.failure.take()
    }

    /// Returns only if a running server dies.
    pub async fn death(&self) -> RunError {
        let mut changes = self.running.subscribe();
        loop {
            let running = changes.borrow_and_update().clone();
            let dying = async {
                match &running {
                    Some(running) => running.supervise(std::future::pending::<Result<(), ApiError>>()).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                Err(error) = dying => return error,
                _ = changes.changed() => {}
            }
        }
    }

    async fn start(&self, objects: &LookupObjects) -> Result<Running, RunError> {
        let mut inputs = Inputs::default();
        inputs.existing.documents.clone_from(&objects.documents);
        let mut session = Session::start_complete(&self.check, self.version).await?;
        session.install_all(&self.check, &inputs).await.map_err(|error| without_secrets(error, &inputs))?;
        Ok(Running {
            kubeconfig: session.servers.write_kubeconfig(&self.check.namespace)?,
            session,
            objects: objects.key,
            inputs,
        })
    }

    async fn prepare(
        &self,
        listed: &mut HashSet<ServedKind>,
        program: &Path,
        objects: &LookupObjects,
        kinds: &[ServedKind],
    ) -> Result<Connection, RunError> {
        let current = self.running.borrow().clone().filter(|running| running.objects == objects.key);
        let running = match current {
            Some(running) => running,
            None => {
                self.running.send_replace(None);
                listed.clear();
                let running = Arc::new(self.start(objects).await?);
                self.running.send_replace(Some(running.clone()));
                running
            }
        };
        let servers = &running.session.servers;
        let new: Vec<_> = kinds.iter().filter(|kind| listed.insert((*kind).clone())).cloned().collect();
        if !new.is_empty() {
            running.supervise(stand_in_crds::serve(&servers.client, &new)).await?;
        }
        Ok(Connection {
            command: servers.command(program, &running.kubeconfig),
            version: running.session.version.clone(),
        })
    }

    /// Reads an object, because that takes both kube-apiserver and etcd.
    async fn probe(&self) -> Result<(), RunError> {
        let Some(running) = self.running.borrow().clone() else { return Ok(()) };
        let default = resources::namespaces().object("", Some("default"));
        running.supervise(running.session.servers.client.read(&default)).await.map(drop)
    }
}

/// After one failure, no renderer waits for the server again.
async fn unless_failed<T>(
    failure: &mut Option<RunError>,
    work: impl Future<Output = Result<T, RunError>>,
) -> Result<T, String> {
    match failure {
        Some(failure) => Err(failure.to_string()),
        None => work.await.map_err(|error| failure.insert(error).to_string()),
    }
}

impl RenderServer for HelmServer {
    fn identity(&self) -> String {
        format!("{:?}", self.version)
    }

    fn connect<'a>(
        &'a self,
        program: &'a Path,
        objects: &'a LookupObjects,
        kinds: &'a [ServedKind],
    ) -> BoxFuture<'a, Result<Connection, String>> {
        Box::pin(async move {
            let State { failure, kinds: listed } = &mut *self.state.lock().await;
            unless_failed(failure, self.prepare(listed, program, objects, kinds)).await
        })
    }

    fn confirm_alive(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async { unless_failed(&mut self.state.lock().await.failure, self.probe()).await })
    }
}
