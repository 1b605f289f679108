//! A throwaway etcd and kube-apiserver on loopback.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::apiserver::{AdmissionProfile, Features};
use super::binaries::{Binaries, BinaryOptions, KubernetesVersion, Origin, Program};
use super::client::{ApiError, Client, Readiness};
use super::credentials::Credentials;
use super::error::ControlPlaneError;
use super::flag::{ApiserverFlag, Authorization};
use super::process::{Process, Tuning};
use super::workdir::Workdir;
use super::{apiserver, binaries, etcd, kubeconfig, machine};
use crate::model::{DisabledApis, User};
use crate::progress::{Event, Progress};

const PORT_ATTEMPTS: usize = 5;

/// Which server to start, and how.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ServerOptions {
    /// Where the binaries come from.
    pub binaries: BinaryOptions,
    /// Flags that make the server match a cluster.
    pub apiserver_flags: Vec<ApiserverFlag>,
    /// How long to wait for the server to start, and for each response.
    pub timeout: Duration,
    /// Receives the progress of downloads and phases.
    pub progress: Progress,
    pub(crate) authorization: Authorization,
    /// The admission webhook plugins are on. The server still reaches only what a relay admits.
    pub(crate) calls_webhooks: bool,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            binaries: BinaryOptions::default(),
            apiserver_flags: Vec::new(),
            timeout: Duration::from_secs(60),
            progress: Progress::default(),
            authorization: Authorization::default(),
            calls_webhooks: false,
        }
    }
}

/// The two running servers. Dropping this kills them and removes their folder.
pub(crate) struct Servers {
    // Fields drop in this order: the processes must be gone before their folder is.
    apiserver: Process,
    etcd: Process,
    pub(super) workdir: Arc<Workdir>,
    credentials: Credentials,
    port: u16,
    pub client: Client,
    pub origin: Origin,
}

impl Drop for Servers {
    /// Kills both before waiting for either, since the kernel takes a while to free a server's memory.
    fn drop(&mut self) {
        self.apiserver.kill();
        self.etcd.kill();
    }
}

impl Servers {
    /// Verifies the binaries of `version`, and fetches them first if need be.
    pub async fn provide_binaries(
        options: &ServerOptions,
        version: KubernetesVersion,
    ) -> Result<Binaries, ControlPlaneError> {
        if let Some(limit) = machine::open_file_limit().filter(|&limit| limit < machine::MIN_OPEN_FILES) {
            return Err(ControlPlaneError::OpenFiles(limit));
        }
        let binaries = binaries::provide(&options.binaries, version, options.timeout, &options.progress);
        Ok(options.progress.timed("binaries", binaries).await?)
    }

    /// Returns as soon as the server answers; see [`Readiness`] for what it can do by then.
    pub async fn start(
        binaries: &Binaries,
        options: &ServerOptions,
        lookups: AdmissionProfile,
        disabled: DisabledApis,
    ) -> Result<Self, ControlPlaneError> {
        let ServerOptions { authorization, calls_webhooks, .. } = *options;
        let features = Features { lookups, disabled, authorization, calls_webhooks };
        options.progress.timed("server start", Self::start_from(binaries, options, &features)).await
    }

    async fn start_from(
        binaries: &Binaries,
        options: &ServerOptions,
        features: &Features,
    ) -> Result<Self, ControlPlaneError> {
        let mut tuning = Tuning::On;
        let mut ports_tried = 1;
        loop {
            let servers = Self::launch(binaries, options, features, tuning)?;
            let Err(error) = servers.supervise(servers.client.wait_until(Readiness::Listening)).await else {
                return Ok(servers);
            };
            let refusing =
                [&servers.etcd, &servers.apiserver].into_iter().find(|process| process.refused_tuning());
            if let Some(process) = refusing {
                let notice =
                    format!("{} refused a tuning flag; starting again without them", process.program);
                options.progress.send(Event::Notice(&notice));
                tuning = Tuning::Off;
            } else if ports_tried < PORT_ATTEMPTS && servers.apiserver.found_its_port_taken() {
                ports_tried += 1;
            } else {
                return Err(error);
            }
        }
    }

    fn launch(
        binaries: &Binaries,
        options: &ServerOptions,
        features: &Features,
        tuning: Tuning,
    ) -> Result<Self, ControlPlaneError> {
        let workdir = Arc::new(Workdir::create()?);
        let etcd =
            Process::spawn(Program::Etcd.name(), &binaries.etcd, etcd::invocation(), tuning, &workdir)?;
        let credentials = Credentials::generate()?;
        let port = apiserver::free_port().map_err(ControlPlaneError::Port)?;
        let invocation =
            apiserver::prepare(&workdir, &credentials, port, features, &options.apiserver_flags)?;
        let apiserver = Process::spawn(
            Program::KubeApiserver.name(),
            &binaries.kube_apiserver,
            invocation,
            tuning,
            &workdir,
        )?;
        let kube = credentials.client(port, Client::tune)?;
        let client = Client::new(kube, options.timeout, machine::cores());
        Ok(Self { apiserver, etcd, workdir, credentials, port, client, origin: binaries.origin })
    }

    /// Runs `work`, unless a server dies first. Its result counts only if both servers still run afterwards.
    pub async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ControlPlaneError> {
        let death = || async {
            tokio::select! {
                message = self.apiserver.exit_message() => message,
                message = self.etcd.exit_message() => message,
            }
        };
        let problem = tokio::select! {
            biased;
            message = death() => message,
            outcome = work => match outcome {
                Ok(result) if self.are_running() => return Ok(result),
                Ok(_) => death().await,
                // A broken connection is noticed a moment before the death that caused it.
                Err(error) => tokio::time::timeout(Duration::from_millis(100), death()).await.unwrap_or_else(|_| error.to_string()),
            },
        };
        let advice = "; the temporary folder is full or nearly so, so make room or point TMPDIR at another";
        let problem = if self.workdir.is_disk_nearly_full() { problem + advice } else { problem };
        let logs = format!("{}\n{}", self.apiserver.log_tail(), self.etcd.log_tail());
        Err(ControlPlaneError::Server { problem, logs })
    }

    pub fn are_running(&self) -> bool {
        self.apiserver.is_running() && self.etcd.is_running()
    }

    /// A client with kube's usual settings, for callers of the library.
    pub fn kube_client(&self) -> Result<kube::Client, ControlPlaneError> {
        self.credentials.client(self.port, |_| ())
    }

    /// The text of a kubeconfig with every right.
    pub(super) fn kubeconfig(&self, namespace: &str) -> String {
        self.credentials.kubeconfig(self.port, namespace)
    }

    pub fn write_kubeconfig(&self, namespace: &str) -> Result<PathBuf, ControlPlaneError> {
        self.write_named_kubeconfig("kubeconfig", namespace)
    }

    pub(super) fn write_named_kubeconfig(
        &self,
        name: &str,
        namespace: &str,
    ) -> Result<PathBuf, ControlPlaneError> {
        self.workdir.write(name, &self.kubeconfig(namespace))?;
        Ok(self.folder().join(name))
    }

    /// The same, but every request impersonates `user`.
    pub fn write_kubeconfig_as(&self, user: &User, namespace: &str) -> Result<PathBuf, ControlPlaneError> {
        self.workdir
            .write("kubeconfig-as", &self.credentials.kubeconfig_as(Some(user), self.port, namespace))?;
        Ok(self.folder().join("kubeconfig-as"))
    }

    /// A command whose environment leads `program` to this server, and to no other.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, kubeconfig: &Path) -> std::process::Command {
        let mut command = std::process::Command::new(program);
        kubeconfig::use_only(&mut command, kubeconfig, &self.folder().join("kubectl-cache"));
        command
    }

    /// A folder that only this user can read. It is removed with the servers.
    pub fn folder(&self) -> &Path {
        self.workdir.path()
    }
}
