//! A throwaway API server for the user's own tests and programs, as envtest gives in Go.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::check::Check;
use crate::error::{Error, RunError};
use crate::model::{Finding, User};
use crate::pipeline::{Session, without_secrets};
use crate::sources::{FileCache, Input};
use crate::testenv::{ApiserverFlag, Authorization, KubernetesVersion, ServerOptions, Servers};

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
    /// Refuse objects whose Namespace, ServiceAccount, PriorityClass or RuntimeClass is missing, as a real cluster does.
    pub complete: bool,
    /// Whom [`ControlPlane::kubeconfig`] impersonates. It turns RBAC on, as the flag `authorization-mode=RBAC` does.
    pub user: Option<User>,
}

/// A real kube-apiserver and etcd on loopback, with no controllers and no nodes.
///
/// Dropping it kills both and removes all that they stored.
pub struct ControlPlane {
    session: Session,
    client: kube::Client,
    kubeconfig: PathBuf,
    version: String,
    notes: Vec<Finding>,
}

impl ControlPlane {
    /// Starts the servers, fetching them first if need be, and stores `options.with`.
    ///
    /// # Errors
    ///
    /// When there are no binaries, a path cannot be read, or the servers do not start.
    pub async fn start(options: ControlPlaneOptions) -> Result<Self, Error> {
        let ControlPlaneOptions { kubernetes, server, with, exclude, namespace, complete, user } = options;
        let mut check = Check { server, with, exclude, complete, user, ..Check::new(Vec::<Input>::new()) };
        if let Some(namespace) = namespace {
            check.namespace = namespace;
        }
        let asked = check.server.apiserver_flags.iter().filter_map(ApiserverFlag::authorization).next_back();
        check.server.authorization =
            asked.or(check.user.as_ref().map(|_| Authorization::Rbac)).unwrap_or_default();
        Ok(Self::start_for(&check, kubernetes).await?)
    }

    async fn start_for(check: &Check, version: KubernetesVersion) -> Result<Self, RunError> {
        let (spec, files) = (check.input_spec(), FileCache::default());
        spec.check_paths()?;
        let reading = async { Ok::<_, RunError>(spec.load(&files).await?) };
        let starting = async {
            let binaries = Servers::provide_binaries(&check.server, version).await?;
            Ok(Session::start(check, &binaries, Default::default()).await?)
        };
        let (inputs, mut session) = futures::try_join!(reading, starting)?;
        let (version, notes) =
            session.install_all(check, &inputs).await.map_err(|error| without_secrets(error, &inputs))?;
        let servers = &session.servers;
        Ok(Self {
            client: servers.kube_client()?,
            kubeconfig: match &check.user {
                Some(user) => servers.write_kubeconfig_as(user, &check.namespace)?,
                None => servers.write_kubeconfig(&check.namespace)?,
            },
            version,
            notes,
            session,
        })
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
        self.session.servers.command(program, &self.kubeconfig)
    }

    /// The server's version, such as `1.34.3`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// One note for each object of [`ControlPlaneOptions::with`] that could not be stored.
    pub fn notes(&self) -> &[Finding] {
        &self.notes
    }
}
