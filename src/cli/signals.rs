//! The signals that ask a program to end.

use nix::sys::signal::Signal;
use tokio::signal::unix::{self, SignalKind};

use super::Status;

const ENDINGS: [Signal; 4] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];

pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        let listen = |signal| Ok((signal, unix::signal(SignalKind::from_raw(signal as i32))?));
        ENDINGS.into_iter().map(listen).collect::<Result<_, _>>().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        let arrivals =
            self.0.iter_mut().map(|(signal, stream)| Box::pin(async { (*signal, stream.recv().await) }));
        futures::future::select_all(arrivals).await.0.0
    }

    /// Drops `work` at the first signal, which kills its servers and removes their folder.
    pub async fn interrupt(
        &mut self,
        work: impl Future<Output = anyhow::Result<Status>>,
    ) -> anyhow::Result<Status> {
        tokio::select! {
            biased;
            signal = self.next() => Ok(Status::Signal(signal as i32)),
            status = work => status,
        }
    }
}
