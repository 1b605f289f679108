//! The webhook programs of one server: their start, the routes to them, and their end.

use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::Value;

use super::certificate::{Certificate, host_of};
use super::process::ProgramProcess;
use super::program::WebhookProgram;
use super::relay::{Relay, Route};
use super::startup::Startup;
use super::{probe, routing, stand_ins};
use crate::blocking::Background;
use crate::model::{ServiceRef, WebhookClient};
use crate::progress::Progress;
use crate::testenv::client::{ApiError, Client, Readiness};
use crate::testenv::error::ControlPlaneError;
use crate::testenv::servers::{ServerOptions, Servers};

/// Dropping this kills the programs. The server must have been started with [`ServerOptions::calls_webhooks`].
///
/// Store the CRDs, then [`start`](Self::start), store the configurations after [`route`](Self::route), and
/// [`await_configurations`](Self::await_configurations). Do all that, and what follows, in [`supervise`](Self::supervise).
pub(crate) struct Webhooks {
    backends: Vec<Backend>,
    pub(super) relay: Relay,
    client: Client,
    timeout: Duration,
    progress: Progress,
    /// The relay must answer while the caller's own runtime is blocked, as by a test that waits for kubectl.
    background: Background,
}

struct Backend {
    program: WebhookProgram,
    stand_in: ServiceRef,
    certificate: Certificate,
    kubeconfig: String,
    is_named: AtomicBool,
    /// Set once the program listens, or has failed to.
    process: OnceLock<ProgramProcess>,
}

impl Webhooks {
    /// Starts the relay, which admits nothing yet.
    pub fn new(
        servers: &Servers,
        programs: &[WebhookProgram],
        options: &ServerOptions,
    ) -> Result<Self, ControlPlaneError> {
        let backend = |(index, program): (usize, &WebhookProgram)| {
            let stand_in = stand_ins::service(&format!("program-{index}"));
            Ok(Backend {
                certificate: Certificate::generate([&program.service, &stand_in])
                    .map_err(|error| ControlPlaneError::Credentials(error.to_string()))?,
                kubeconfig: servers.kubeconfig(&program.service.namespace),
                program: program.clone(),
                stand_in,
                is_named: AtomicBool::new(false),
                process: OnceLock::new(),
            })
        };
        let background = Background::start()?;
        Ok(Self {
            backends: programs.iter().enumerate().map(backend).collect::<Result<_, ControlPlaneError>>()?,
            relay: background.within(|| Relay::listen(servers.folder()))?,
            client: servers.client.for_setup(),
            timeout: options.timeout,
            progress: options.progress.clone(),
            background,
        })
    }

    /// Leads the webhooks of a configuration or a CRD to their programs. Returns those that have none.
    pub fn route(&self, object: &mut Value) -> Vec<WebhookClient> {
        let mut clients = WebhookClient::all_in(object);
        clients.retain(|client| {
            let serves = |backend: &&Backend| {
                [&backend.program.service, &backend.stand_in].map(Some).contains(&client.service.as_ref())
            };
            let Some(backend) = self.backends.iter().find(serves) else { return true };
            backend.is_named.store(true, Ordering::Relaxed);
            routing::lead_to(object, client, &backend.stand_in, &backend.certificate.authority);
            false
        });
        clients
    }

    /// The first program that nothing was routed to.
    pub fn unnamed(&self) -> Option<&WebhookProgram> {
        self.backends.iter().find(|backend| !backend.is_named.load(Ordering::Relaxed)).map(|it| &it.program)
    }

    /// Starts the programs one by one, and waits until each listens.
    pub async fn start(&self) -> Result<(), ApiError> {
        if self.backends.is_empty() {
            return Ok(());
        }
        self.client.wait_until(Readiness::Validating).await?;
        stand_ins::store_namespace(&self.client).await?;
        let mut follows_fixed_port = false;
        for backend in &self.backends {
            let Backend { program, certificate, kubeconfig, .. } = backend;
            stand_ins::store_service(&self.client, &backend.stand_in).await?;
            let startup = Startup {
                program,
                certificate,
                kubeconfig,
                follows_fixed_port,
                timeout: self.timeout,
                progress: &self.progress,
            };
            let failed =
                |what: String| ApiError::Webhook(format!("the program of --webhook {program} {what}"));
            let started = self.progress.timed("webhook start", startup.run()).await;
            let (process, address) =
                started.map_err(|error| failed(format!("cannot be started: {error}")))?;
            let process = backend.process.get_or_init(|| process);
            let address = address.map_err(failed)?;
            follows_fixed_port |= address.port() != process.offered_port;
            let (relay, host, mut status) =
                (self.relay.clone(), host_of(&backend.stand_in), process.status.clone());
            relay.admit(host.clone(), Route { address, while_exists: None });
            self.background.spawn(async move {
                let _ = status.wait_for(Option::is_some).await;
                relay.close(&host);
            });
        }
        Ok(())
    }

    /// Waits until the server calls the configurations that are stored by now, and no longer those that were deleted.
    pub async fn await_configurations(&self) -> Result<(), ApiError> {
        if self.backends.is_empty() { Ok(()) } else { probe::await_configurations(&self.client).await }
    }

    /// Like [`Servers::supervise`]. The result counts only if the programs still run afterwards, and an error has their logs.
    pub async fn supervise<T>(
        &self,
        servers: &Servers,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ControlPlaneError> {
        let outcome = servers.supervise(async {
            let outcome = tokio::select! {
                death = self.next_death() => return Ok(Err(death)),
                outcome = work => outcome,
            };
            match outcome {
                Err(error @ ApiError::Transport(_)) => Err(error),
                Err(error @ ApiError::Webhook(_)) => Ok(Err(error.to_string())),
                Err(error) => {
                    // A broken connection is noticed a moment before the death that caused it.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    match self.backends.iter().any(|backend| backend.process.get().is_some()) {
                        true => {
                            Ok(Err(self.death().unwrap_or_else(|| self.with_real_names(error.to_string()))))
                        }
                        false => Err(error),
                    }
                }
                Ok(result) => Ok(self.death().map_or(Ok(result), Err)),
            }
        });
        outcome.await?.map_err(|problem| ControlPlaneError::Server { problem, logs: self.logs() })
    }

    fn death(&self) -> Option<String> {
        self.backends.iter().find_map(|it| Some(died(&it.program, it.process.get()?.exit_status()?)))
    }

    /// Waits until a program that runs by now has ended, and says how.
    fn next_death(&self) -> impl Future<Output = String> + use<> {
        let ends = self.backends.iter().filter_map(|backend| {
            let (program, mut status) = (backend.program.clone(), backend.process.get()?.status.clone());
            Some(async move { Some(died(&program, (*status.wait_for(Option::is_some).await.ok()?)?)) })
        });
        let mut ends: FuturesUnordered<_> = ends.collect();
        async move {
            match ends.next().await.flatten() {
                Some(death) => death,
                None => std::future::pending().await,
            }
        }
    }

    fn with_real_names(&self, message: String) -> String {
        let rename =
            |text: String, it: &Backend| text.replace(&host_of(&it.stand_in), &host_of(&it.program.service));
        self.backends.iter().fold(message, rename)
    }

    fn logs(&self) -> String {
        let tails = self.backends.iter().filter_map(|Backend { program, process, .. }| {
            let lines: String =
                process.get()?.last_lines().iter().map(|line| format!("\n  {line}")).collect();
            Some(match lines.is_empty() {
                true => format!("\nThe program of {program} wrote nothing."),
                false => format!("\nThe end of the log of {program}:{lines}"),
            })
        });
        tails.collect::<Vec<_>>().join("\n")
    }
}

fn died(program: &WebhookProgram, status: ExitStatus) -> String {
    format!("the program of --webhook {program} died ({status})")
}
