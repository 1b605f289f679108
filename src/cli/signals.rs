//! The signals that ask a program to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::signal::unix::{self, SignalKind};
use tokio::sync::mpsc;

use super::exit_status::ExitStatus;

const HANDLED: [Signal; 4] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];

/// How long the main thread gets to end the run by itself.
const GRACE_PERIOD: Duration = Duration::from_millis(300);

/// Receives signals on a thread of its own, which ends the program if the main thread is computing or blocked.
pub struct Signals {
    received: mpsc::UnboundedReceiver<Signal>,
    ends_program: Arc<AtomicBool>,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let mut streams = Vec::new();
        for signal in HANDLED {
            let _context = runtime.enter();
            streams.push((signal, unix::signal(SignalKind::from_raw(signal as i32))?));
        }
        let (sender, received) = mpsc::unbounded_channel();
        let signals = Self { received, ends_program: Arc::new(AtomicBool::new(true)) };
        let ends_program = signals.ends_program.clone();
        std::thread::Builder::new().spawn(move || {
            loop {
                let arrivals = streams
                    .iter_mut()
                    .map(|(signal, stream)| Box::pin(async { (*signal, stream.recv().await) }));
                let ((signal, _), ..) = runtime.block_on(futures::future::select_all(arrivals));
                let _ = sender.send(signal);
                if ends_program.load(Ordering::SeqCst) {
                    std::thread::sleep(GRACE_PERIOD);
                    dryrun::clean_up_and_exit(ExitStatus::Signal(signal as i32).code());
                }
            }
        })?;
        Ok(signals)
    }

    pub async fn next(&mut self) -> Signal {
        match self.received.recv().await {
            Some(signal) => signal,
            None => std::future::pending().await,
        }
    }

    /// From now on a signal only reaches [`Signals::next`]. Returns one that arrived before.
    pub fn stop_ending_the_program(&mut self) -> Option<Signal> {
        self.ends_program.store(false, Ordering::SeqCst);
        self.received.try_recv().ok()
    }

    /// Drops `work` at the first signal, which kills its servers and removes their folder.
    pub async fn interrupt(
        &mut self,
        work: impl Future<Output = anyhow::Result<ExitStatus>>,
    ) -> anyhow::Result<ExitStatus> {
        let status = tokio::select! {
            biased;
            signal = self.next() => return Ok(ExitStatus::Signal(signal as i32)),
            status = work => status,
        };
        // A signal may have arrived while `work` ran to its end without yielding.
        self.received.try_recv().map_or(status, |signal| Ok(ExitStatus::Signal(signal as i32)))
    }
}
