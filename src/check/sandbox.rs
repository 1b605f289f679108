//! A control plane for somebody else's client.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::plan::{Extent, Lifetime};
use super::session::Session;
use super::{Check, server_logs};
use crate::error::{Error, RunError};
use crate::model::{Finding, Inputs};
use crate::sources::{FileCache, Input};
use crate::testenv::{KubernetesVersion, Readiness, ServerOptions, Servers};

/// Which [`ControlPlane`] to start, and what it holds at first.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ControlPlaneOptions {
    /// The version.
    pub kubernetes: KubernetesVersion,
    /// How the servers are started.
    pub server: ServerOptions,
    /// Objects to store, such as the CRDs of an operator.
    pub with: Vec<Input>,
    /// Globs of paths to leave out of `with`.
    pub exclude: Vec<String>,
    /// The namespace of objects that name none, and of the kubeconfig; otherwise `default`.
    pub namespace: Option<String>,
    /// Refuse objects whose Namespace, ServiceAccount or class is missing, as a real cluster does.
    pub complete: bool,
}

/// A real kube-apiserver and etcd on loopback, with no controllers and no nodes.
///
/// Dropping it kills both and removes all that they stored.
pub struct ControlPlane {
    session: Session,
    client: kube::Client,
    kubeconfig: PathBuf,
    notes: Vec<Finding>,
}

impl ControlPlane {
    /// Starts the servers, fetching them first if need be, and stores `options.with`.
    ///
    /// # Errors
    ///
    /// When there are no binaries, a path cannot be read, or the servers do not start.
    pub async fn start(options: ControlPlaneOptions) -> Result<Self, Error> {
        let ControlPlaneOptions { kubernetes, server, with, exclude, namespace, complete } = options;
        let mut check = Check { server, with, exclude, complete, ..Check::new(Vec::<Input>::new()) };
        if let Some(namespace) = namespace {
            check.namespace = namespace;
        }
        Ok(Self::start_for(&check, kubernetes).await?)
    }

    async fn start_for(check: &Check, version: KubernetesVersion) -> Result<Self, RunError> {
        let (sources, files) = (check.sources(), FileCache::default());
        sources.check_paths()?;
        let reading = async { Ok::<_, RunError>(sources.load(&files).await?) };
        Self::holding(check, version, reading).await
    }

    pub(super) async fn holding(
        check: &Check,
        version: KubernetesVersion,
        reading: impl Future<Output = Result<Inputs, RunError>>,
    ) -> Result<Self, RunError> {
        let (documents, mut session) =
            futures::try_join!(reading, async { Ok(Session::start(check, version).await?) })?;
        let storing = async {
            let plan = session.plan(check, &documents, Extent::Whole, Lifetime::Kept).await?;
            session.run(check, &documents, &plan).await
        };
        let notes = storing.await.map_err(|error| server_logs::without_secrets(error, &documents))?.findings;
        let servers = &session.servers;
        servers.supervise(servers.client.wait_until(Readiness::Judging)).await?;
        Ok(Self {
            client: servers.kube_client()?,
            kubeconfig: servers.write_kubeconfig(&check.namespace)?,
            notes,
            session,
        })
    }

    pub(super) fn servers(&self) -> &Servers {
        &self.session.servers
    }

    /// A client with every right.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// A kubeconfig for kubectl, Helm or any other program. It lasts as long as this value.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A command whose environment leads `program` to this server, and to no other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        // These would win over KUBECONFIG, and send the program to a real cluster.
        let overrides = |name: &str| {
            name.starts_with("HELM_KUBE")
                || name.starts_with("KUBERNETES_SERVICE_")
                || name == "KUBERNETES_MASTER"
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| overrides(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        let direct = ["NO_PROXY", "no_proxy"]
            .iter()
            .filter_map(|name| std::env::var(name).ok())
            .find(|hosts| !hosts.is_empty());
        let direct = direct.map_or_else(
            || "127.0.0.1".to_owned(),
            |hosts| if hosts == "*" { hosts } else { format!("{hosts},127.0.0.1") },
        );
        command.env("NO_PROXY", &direct).env("no_proxy", &direct);
        command
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECACHEDIR", self.session.servers.folder().join("kubectl-cache"));
        command
    }

    /// The server's version, such as `1.34.3`.
    pub fn version(&self) -> &str {
        &self.session.version
    }

    /// One note for each object of [`ControlPlaneOptions::with`] that could not be stored.
    pub fn notes(&self) -> &[Finding] {
        &self.notes
    }
}
