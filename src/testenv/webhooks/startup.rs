//! Starts one webhook program, and waits until it listens.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use super::certificate::Certificate;
use super::listener::Search;
use super::process::ProgramProcess;
use super::program::WebhookProgram;
use crate::progress::{Event, Progress};

const PAUSE_WHILE_STARTING: Duration = Duration::from_millis(20);
const PAUSE_FOR_A_PORT: Duration = Duration::from_millis(500);

/// The system's words for `EADDRINUSE`, which Go, Python, Node.js and Rust all pass on.
const PORT_TAKEN: &str = "address already in use";
/// controller-runtime reads its namespace from a file that only a Pod has:
/// <https://github.com/kubernetes-sigs/controller-runtime/blob/main/pkg/leaderelection/leader_election.go>
const NO_ELECTION_NAMESPACE: &str = "unable to find leader election namespace";

pub(super) struct Startup<'a> {
    pub program: &'a WebhookProgram,
    pub certificate: &'a Certificate,
    /// The text of a kubeconfig.
    pub kubeconfig: &'a str,
    /// Whether an earlier program of this server has chosen its port itself.
    pub follows_fixed_port: bool,
    pub timeout: Duration,
    pub progress: &'a Progress,
}

impl Startup<'_> {
    /// Gives the process with its address, or with what it did instead of listening.
    ///
    /// An operator insists on its ports, which its copy in another run of dryrun may hold. So a program that
    /// finds a port taken is started again until the time is up.
    pub async fn run(self) -> io::Result<(ProgramProcess, Result<SocketAddr, String>)> {
        let (started, mut has_waited) = (Instant::now(), false);
        loop {
            let process = ProgramProcess::spawn(self.program, self.certificate, self.kubeconfig)?;
            let what = match self.await_listener(&process).await {
                Ok(address) => return Ok((process, Ok(address))),
                Err(what) => what,
            };
            let log = process.last_lines().join("\n").to_lowercase();
            let is_port_taken = process.exit_status().is_some() && log.contains(PORT_TAKEN);
            // A port that an earlier program of this run holds will not become free.
            if is_port_taken && !self.follows_fixed_port && started.elapsed() < self.timeout {
                if !std::mem::replace(&mut has_waited, true) {
                    let notice = format!("--webhook {}: waiting for a port that is taken", self.program);
                    self.progress.send(Event::Notice(&notice));
                }
                drop(process);
                tokio::time::sleep(PAUSE_FOR_A_PORT.max(started.elapsed() / 10)).await;
                continue;
            }
            let advice = if is_port_taken {
                "; a port that it needs is taken, so give it the free one in $DRYRUN_WEBHOOK_PORT"
            } else if log.contains(NO_ELECTION_NAMESPACE) {
                "; start it without leader election, which webhooks do not need"
            } else {
                ""
            };
            return Ok((process, Err(what + advice)));
        }
    }

    async fn await_listener(&self, process: &ProgramProcess) -> Result<SocketAddr, String> {
        let started = Instant::now();
        let mut search = Search {
            groups: process.groups(),
            offered: process.offered_port,
            client: self.certificate.client.clone(),
            others: Default::default(),
        };
        while started.elapsed() < self.timeout {
            let found;
            (found, search) = crate::blocking::run(move || (search.look(), search)).await;
            if let Some(status) = process.exit_status() {
                return Err(format!("ended before it listened ({status})"));
            } else if let Some(address) = found {
                return Ok(address);
            }
            tokio::time::sleep(PAUSE_WHILE_STARTING.max(started.elapsed() / 20)).await;
        }
        let others =
            search.others.iter().map(|(address, why)| format!("; on port {}: {why}", address.port()));
        Err(format!(
            "did not listen within {} s with the certificate in $DRYRUN_WEBHOOK_CERTS{}; --timeout sets the limit",
            self.timeout.as_secs_f32(),
            others.collect::<String>()
        ))
    }
}
