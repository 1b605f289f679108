//! `dryrun PATH...`

use std::time::Instant;

use anyhow::Context;
use dryrun::{Check, Error, Report};
use futures::{StreamExt, TryStreamExt, stream};

use super::Status;
use super::console::Console;
use super::job::Job;

pub async fn run(job: &Job, console: &Console) -> anyhow::Result<Status> {
    let started = Instant::now();
    let checks = job.checks_with_inputs()?;
    let reports = all(&checks, checks.iter().map(Check::run)).await?;
    console.clear_bar();
    Ok(job.output.emit(reports, started.elapsed())?.0)
}

/// Awaits the run of each check, with about one server for each core at a time.
pub async fn all(
    checks: &[Check],
    runs: impl Iterator<Item = impl Future<Output = Result<Report, Error>>>,
) -> anyhow::Result<Vec<Report>> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let servers_each = checks.iter().map(|check| check.kubernetes.len()).max().unwrap_or(1).max(1);
    let named = checks.iter().zip(runs).map(async |(check, run)| match &check.target {
        Some(target) => run.await.with_context(|| format!("target {target}")),
        None => Ok(run.await?),
    });
    stream::iter(named).buffered((cores / servers_each).max(1)).try_collect().await
}
