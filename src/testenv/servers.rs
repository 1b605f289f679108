//! A throwaway etcd and kube-apiserver on loopback.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::apiserver::{AdmissionProfile, DisabledApis, Features};
use super::binaries::{Binaries, BinariesError, BinaryOptions, KubernetesVersion, Origin, Program};
use super::client::{ApiError, Client, Readiness};
use super::credentials::Credentials;
use super::flag::ApiserverFlag;
use super::process::{Process, Tuning};
use super::workdir::Workdir;
use super::{apiserver, binaries, etcd, machine, workdir};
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
    /// How long to wait for the server to start, and for any one answer.
    pub timeout: Duration,
    /// Who is told of downloads and phases.
    pub progress: Progress,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            binaries: BinaryOptions::default(),
            apiserver_flags: Vec::new(),
            timeout: Duration::from_secs(60),
            progress: Progress::default(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ControlPlaneError {
    #[error(transparent)]
    Binaries(#[from] BinariesError),
    #[error("cannot set up a private folder in {}: {cause}; point TMPDIR at another", workdir::parent().display())]
    Workdir { cause: io::Error },
    #[error("cannot make credentials for the server: {0}")]
    Credentials(String),
    #[error("the open-file limit is {0}, and the servers need at least {min}; raise it with `ulimit -n`", min = machine::MIN_OPEN_FILES)]
    OpenFiles(u64),
    #[error("cannot find a free port on 127.0.0.1: {0}")]
    Port(io::Error),
    #[error("cannot start {}: {cause}", path.display())]
    Spawn { path: PathBuf, cause: io::Error },
    #[error("cannot make a client for the server: {0}")]
    Client(#[from] Box<kube::Error>),
    #[error("{problem}\n{logs}")]
    Server { problem: String, logs: String },
}

impl From<io::Error> for ControlPlaneError {
    fn from(cause: io::Error) -> Self {
        Self::Workdir { cause }
    }
}

/// The two running servers. Dropping this kills them and removes their folder.
pub(crate) struct Servers {
    // Fields drop in this order: the processes must be gone before their folder is.
    apiserver: Process,
    etcd: Process,
    workdir: Workdir,
    credentials: Credentials,
    port: u16,
    pub client: Client,
    pub origin: Origin,
}

impl Drop for Servers {
    /// Both at once, since the kernel takes a while to free each.
    fn drop(&mut self) {
        self.apiserver.kill();
        self.etcd.kill();
    }
}

impl Servers {
    /// `disabled` is awaited once the binaries are verified.
    /// Returns as soon as the server answers; see [`Readiness`] for what it can do by then.
    pub async fn start(
        options: &ServerOptions,
        version: KubernetesVersion,
        lookups: AdmissionProfile,
        disabled: impl Future<Output = DisabledApis>,
    ) -> Result<Self, ControlPlaneError> {
        machine::check_open_files()?;
        let progress = &options.progress;
        let binaries = binaries::provide(&options.binaries, version, options.timeout, progress);
        let binaries = progress.timed("binaries", binaries).await?;
        let features = Features { lookups, disabled: disabled.await };
        progress.timed("server start", Self::start_from(&binaries, options, &features)).await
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
            let refuser =
                [&servers.etcd, &servers.apiserver].into_iter().find(|process| process.refused_tuning());
            if let Some(process) = refuser {
                let notice =
                    format!("{} refused a tuning flag; starting again without them", process.program);
                options.progress.send(Event::Notice(&notice));
                tuning = Tuning::Off;
            } else if ports_tried < PORT_ATTEMPTS && servers.apiserver.lost_its_port() {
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
        let workdir = Workdir::create()?;
        let etcd = Process::spawn(Program::Etcd, &binaries.etcd, etcd::invocation(), tuning, &workdir)?;
        let credentials = Credentials::generate()?;
        let port = apiserver::free_port().map_err(ControlPlaneError::Port)?;
        let invocation =
            apiserver::prepare(&workdir, &credentials, port, features, &options.apiserver_flags)?;
        let apiserver =
            Process::spawn(Program::KubeApiserver, &binaries.kube_apiserver, invocation, tuning, &workdir)?;
        let kube = credentials.client(port, Client::tune)?;
        let client = Client::new(kube, options.timeout, machine::cores());
        Ok(Self { apiserver, etcd, workdir, credentials, port, client, origin: binaries.origin })
    }

    /// Runs `work`, unless a server dies first. A result stands only if both outlived it.
    pub async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ControlPlaneError> {
        let death = || async {
            tokio::select! {
                ending = self.apiserver.ending() => ending,
                ending = self.etcd.ending() => ending,
            }
        };
        let problem = tokio::select! {
            biased;
            ending = death() => ending,
            outcome = work => match outcome {
                Ok(result) if self.are_running() => return Ok(result),
                Ok(_) => death().await,
                // A broken connection is noticed a moment before the death that caused it.
                Err(fault) => tokio::time::timeout(Duration::from_millis(100), death()).await.unwrap_or_else(|_| fault.to_string()),
            },
        };
        let advice = "; the temporary folder is full or nearly so, so make room or point TMPDIR at another";
        let problem = if self.workdir.is_short_of_room() { problem + advice } else { problem };
        let logs = format!("{}\n{}", self.apiserver.log_tail(), self.etcd.log_tail());
        Err(ControlPlaneError::Server { problem, logs })
    }

    fn are_running(&self) -> bool {
        self.apiserver.is_running() && self.etcd.is_running()
    }

    /// A client with kube's usual settings, for callers of the library.
    pub fn kube_client(&self) -> Result<kube::Client, ControlPlaneError> {
        self.credentials.client(self.port, |_| ())
    }

    pub fn write_kubeconfig(&self, namespace: &str) -> Result<PathBuf, ControlPlaneError> {
        self.workdir.write("kubeconfig", &self.credentials.kubeconfig(self.port, namespace))?;
        Ok(self.folder().join("kubeconfig"))
    }

    /// Private, and removed with the servers.
    pub fn folder(&self) -> &Path {
        self.workdir.path()
    }
}
