//! `dryrun --watch`

use std::io::{self, IsTerminal};
use std::time::Instant;

use anyhow::bail;
use dryrun::{Checker, Format};

use super::changes::{Changes, locate};
use super::console::Console;
use super::job::{self, Job};
use super::output::{self, Reader};
use super::{Status, check};

const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

pub async fn run(resolve: impl Fn() -> anyhow::Result<Job>, console: &Console) -> anyhow::Result<Status> {
    let mut changes = Changes::new()?;
    let mut job = resolve()?;
    let mut is_first = true;
    loop {
        let checks = job.checks_with_inputs()?;
        if checks.iter().any(job::reads_stdin) {
            bail!("--watch cannot read standard input again");
        }
        let mut checkers: Vec<_> = checks.iter().cloned().map(Checker::new).collect();
        let config = job.config.as_deref().map(locate);
        changes.ignored = job.output.paths().map(|path| locate(path)).collect();
        job = loop {
            // Watching starts before reading, so that no change falls between the two.
            changes.watch(checkers.iter().flat_map(Checker::watched_paths).chain(job.config.clone()))?;
            let started = Instant::now();
            let outcome = check::all(&checks, checkers.iter_mut().map(Checker::run)).await;
            // Rendering may have led to more files.
            changes.watch(checkers.iter().flat_map(Checker::watched_paths).chain(job.config.clone()))?;
            console.clear_bar();
            if job.output.format == Format::Text && io::stdout().is_terminal() {
                output::print(CLEAR_SCREEN)?;
            }
            match outcome.and_then(|reports| job.output.emit(reports, started.elapsed())) {
                Ok((status, Reader::Gone)) => return Ok(status),
                Ok(_) => {}
                Err(error) if is_first && !is_mendable(&error, &changes) => return Err(error),
                Err(error) => console.error(&error),
            }
            is_first = false;
            console.notice("watching for changes; Ctrl-C stops");
            let changed = changes.next().await;
            if changed.iter().any(|path| Some(path) == config.as_ref()) {
                match resolve() {
                    Ok(job) => break job,
                    Err(error) => console.error(&error),
                }
            }
        };
    }
}

/// An empty folder is worth watching; a misspelt path or a missing server is not.
fn is_mendable(error: &anyhow::Error, changes: &Changes) -> bool {
    let is_input =
        error.downcast_ref::<dryrun::Error>().is_some_and(|error| error.kind() == dryrun::ErrorKind::Input);
    is_input && changes.all_exist()
}
