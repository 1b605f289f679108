//! `-vv`: the `tracing` events of this crate, on standard error.

use std::io;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

use super::console::{Console, Verbosity};

/// Events of other crates are left out, since an HTTP client's may hold tokens and Secret values.
pub fn install(console: &Console) {
    if console.verbosity() != Verbosity::Debug {
        return;
    }
    let console = console.clone();
    let lines = tracing_subscriber::fmt::layer()
        .with_timer(uptime())
        .with_target(false)
        .with_level(false)
        .with_writer(move || EventWriter { console: console.clone(), text: Vec::new() });
    let own_events = Targets::new().with_target("dryrun", Level::DEBUG);
    let _ =
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(own_events));
}

/// Collects the text of one event, and prints it as one line when dropped.
struct EventWriter {
    console: Console,
    text: Vec<u8>,
}

impl io::Write for EventWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.text.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for EventWriter {
    fn drop(&mut self) {
        self.console.debug(String::from_utf8_lossy(&self.text).trim());
    }
}
