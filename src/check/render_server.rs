//! The second server of a check, which Helm asks while it renders.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use futures::future::BoxFuture;
use serde_json::json;
use tokio::sync::Mutex;

use super::{Check, ControlPlane, checker, cluster};
use crate::api::{Client, Effect, Fault, Method, Resource};
use crate::binaries::KubernetesVersion;
use crate::error::Cause;
use crate::manifest::{GroupKind, ServedKind};
use crate::source::{Connection, Documents, Held, Input, Key, RenderServer};

pub(super) struct LazyServer {
    check: Check,
    version: KubernetesVersion,
    running: Mutex<Option<Running>>,
    /// Renderers pass on only its words.
    failure: Mutex<Option<Cause>>,
}

struct Running {
    control_plane: ControlPlane,
    held: Key,
    /// What its log may quote.
    documents: Documents,
    offered: HashSet<ServedKind>,
}

impl Running {
    async fn supervise<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Cause> {
        let result = self.control_plane.servers().supervise(work).await;
        result.map_err(|error| checker::without_secrets(error, &self.documents).into())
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
    pub async fn take_failure(&self) -> Option<Cause> {
        self.failure.lock().await.take()
    }

    /// After one failure, nobody waits for the server again.
    async fn attempt<T>(&self, work: impl Future<Output = Result<T, Cause>>) -> Result<T, String> {
        let mut failure = self.failure.lock().await;
        match &*failure {
            Some(cause) => Err(cause.to_string()),
            None => work.await.map_err(|cause| failure.insert(cause).to_string()),
        }
    }

    /// Reads an object, because that takes both servers.
    async fn probe(&self) -> Result<(), Cause> {
        let slot = self.running.lock().await;
        let Some(running) = &*slot else { return Ok(()) };
        let servers = running.control_plane.servers();
        let default = cluster::namespaces().address("", Some("default"));
        running.supervise(servers.client.read(&default)).await.map(drop)
    }

    async fn prepare(&self, program: &Path, held: &Held, kinds: &[ServedKind]) -> Result<Connection, Cause> {
        let mut slot = self.running.lock().await;
        let running = match slot.take().filter(|running| running.held == held.key) {
            Some(running) => slot.insert(running),
            None => {
                let mut documents = Documents::default();
                documents.setting.documents.clone_from(&held.documents);
                let control_plane =
                    ControlPlane::holding(&self.check, self.version, async { Ok(documents.clone()) }).await?;
                slot.insert(Running { control_plane, held: held.key, documents, offered: HashSet::new() })
            }
        };
        let new: Vec<_> =
            kinds.iter().filter(|kind| running.offered.insert((*kind).clone())).cloned().collect();
        if !new.is_empty() {
            running.supervise(serve(&running.control_plane.servers().client, &new)).await?;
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
        held: &'a Held,
        kinds: &'a [ServedKind],
    ) -> BoxFuture<'a, Result<Connection, String>> {
        Box::pin(self.attempt(self.prepare(program, held, kinds)))
    }

    fn confirm_alive(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(self.attempt(self.probe()))
    }
}

/// Helm reads only discovery, so a CRD without a schema does, at a fraction of the cost.
async fn serve(client: &Client, kinds: &[ServedKind]) -> Result<(), Fault> {
    let crds = Resource::cluster_wide(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
    );
    let mut served = client.all_resources().await?;
    let mut awaited = Vec::new();
    for wanted in kinds {
        let GroupKind { group, kind } = &wanted.group_kind;
        let namesakes: Vec<_> =
            served.iter().filter(|resource| resource.group_kind() == wanted.group_kind).cloned().collect();
        let mut versions: BTreeSet<_> =
            namesakes.iter().filter_map(|resource| resource.api_version.rsplit('/').next()).collect();
        let is_reserved = group.ends_with(".k8s.io") && super::plan::is_built_in_group(group);
        let Some(new) =
            wanted.versions.iter().find(|version| !is_reserved && !versions.contains(version.as_str()))
        else {
            continue;
        };
        versions.extend(wanted.versions.iter().map(String::as_str));
        let (plural, namespaced) = namesakes
            .first()
            .map_or((&wanted.plural, wanted.namespaced), |known| (&known.plural, known.namespaced));
        // It would never be established.
        if served
            .iter()
            .any(|other| other.plural == *plural && other.group_kind().group == *group && other.kind != *kind)
        {
            continue;
        }
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let listed: Vec<_> = versions
            .iter()
            .map(|name| json!({"name": name, "served": true, "storage": name == new, "schema": schema}))
            .collect();
        let name = format!("{plural}.{group}");
        let crd = json!({
            "apiVersion": crds.api_version, "kind": crds.kind,
            "metadata": {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {"group": group, "scope": if namespaced { "Namespaced" } else { "Cluster" }, "names": {"kind": kind, "plural": plural}, "versions": listed},
        });
        if client
            .for_setup()
            .create(Method::ServerSide, &crds.address("", Some(&name)), &crd, Effect::Store)
            .await?
            .is_success()
        {
            let resource = if namespaced { Resource::namespaced } else { Resource::cluster_wide };
            served
                .extend(versions.iter().map(|version| resource(&format!("{group}/{version}"), kind, plural)));
            awaited.push((format!("{group}/{new}"), kind.clone()));
        }
    }
    let listed = || async {
        let all: HashSet<_> = client
            .all_resources()
            .await?
            .iter()
            .map(|resource| (resource.api_version.clone(), resource.kind.clone()))
            .collect();
        Ok(awaited.iter().all(|kind| all.contains(kind)).then_some(()))
    };
    client.poll("the CRDs that charts use to appear in discovery", listed).await
}
