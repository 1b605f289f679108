//! `dryrun --watch`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::bail;
use dryrun::{Check, Checker, Format};

use super::console::Console;
use super::file_events::{FileEvents, locate};
use super::job::{self, Job};
use super::output::{self, Reader};
use super::{Status, check};

const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

/// A job, and the servers of its checks.
struct Watched {
    job: Job,
    checks: Vec<Check>,
    checkers: Vec<Checker>,
}

impl Watched {
    fn new(job: Job) -> anyhow::Result<Self> {
        let checks = job.checks_with_inputs()?;
        if checks.iter().any(job::reads_stdin) {
            bail!("--watch cannot read standard input again");
        }
        Ok(Self { checkers: checks.iter().cloned().map(Checker::new).collect(), checks, job })
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.checkers.iter().flat_map(Checker::watched_paths)
    }

    fn is_affected_by(&self, path: &Path) -> bool {
        let is_output = self.job.output.paths().any(|output| locate(output) == path);
        !is_output && self.checkers.iter().any(|checker| checker.is_affected_by(path))
    }

    /// An empty folder is worth watching; a misspelt path or a missing server is not.
    fn can_outlast(&self, error: &anyhow::Error) -> bool {
        let kind = error.downcast_ref::<dryrun::Error>().map(dryrun::Error::kind);
        kind == Some(dryrun::ErrorKind::Input) && self.paths().all(|path| path.exists())
    }
}

pub async fn run(resolve: impl Fn() -> anyhow::Result<Job>, console: &Console) -> anyhow::Result<Status> {
    let mut events = FileEvents::new()?;
    let mut watched = Watched::new(resolve()?)?;
    let mut is_first = true;
    loop {
        let deciding: Vec<_> = watched.job.deciding_paths().iter().map(|path| locate(path)).collect();
        let decides = |path: &Path| deciding.iter().any(|known| known == path);
        // Watching starts before reading, so that no change falls between the two.
        events.watch(watched.paths().chain(deciding.clone()))?;
        let started = Instant::now();
        let outcome = check::all(&watched.checks, watched.checkers.iter_mut().map(Checker::run)).await;
        // Reading may have led to more files.
        events.watch(watched.paths().chain(deciding.clone()))?;
        console.clear_bar();
        if watched.job.output.format == Format::Text && io::stdout().is_terminal() {
            output::print(CLEAR_SCREEN)?;
        }
        match outcome.and_then(|reports| watched.job.output.emit(reports, started.elapsed())) {
            Ok((status, Reader::Gone)) => return Ok(status),
            Ok(_) => {}
            Err(error) if is_first && !watched.can_outlast(&error) => return Err(error),
            Err(error) => console.error(&error),
        }
        is_first = false;
        // While the job cannot be resolved, a report by the old one would mislead.
        let mut is_stale = false;
        loop {
            console.notice("watching for changes; Ctrl-C stops");
            let changed = events.next(|path| decides(path) || watched.is_affected_by(path)).await;
            is_stale |= changed.iter().any(|path| decides(path));
            match is_stale.then(|| resolve().and_then(Watched::new)) {
                None => break,
                Some(Ok(new)) => break watched = new,
                Some(Err(error)) => console.error(&error),
            }
        }
    }
}
