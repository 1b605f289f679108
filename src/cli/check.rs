//! `dryrun PATH...`

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::anyhow;
use dryrun::{Batch, Check, Error, FailedRun, Report};
use futures::{StreamExt, stream};

use super::charts;
use super::console::Console;
use super::exit_status::ExitStatus;
use super::run_config::{NO_INPUT, RunConfig};

pub async fn run(config: &RunConfig, console: &Console) -> anyhow::Result<ExitStatus> {
    let started = Instant::now();
    let checks = config.checks_with_inputs()?;
    if checks.is_empty() {
        console.notice("no chart differs from the base");
    }
    let results = match &checks[..] {
        // A server for one check starts with only the APIs that it uses.
        [only] => run_all(&checks, [only.run()].into_iter(), |_, _| ()).await,
        _ => {
            let (batch, ended) = (Batch::new(), Cell::new(0));
            let announce = |check: &Check, result: &anyhow::Result<Report>| {
                ended.set(ended.get() + 1);
                let name = check.target.as_deref().unwrap_or("the inputs");
                console.notice(&format!(
                    "[{}/{}] {name}: {}",
                    ended.get(),
                    checks.len(),
                    outcome(config, result)
                ));
            };
            run_all(&checks, checks.iter().map(|check| batch.run(check)), announce).await
        }
    };
    console.clear_bar();
    let reports = into_reports(&checks, results, console)?;
    Ok(config.output.emit(reports, started.elapsed())?.0)
}

fn outcome(config: &RunConfig, result: &anyhow::Result<Report>) -> String {
    let Ok(report) = result else { return "could not be checked".to_owned() };
    let verdict = if config.output.fails(report) { "failed" } else { "passed" };
    format!("{verdict} ({:.1} s)", report.elapsed.as_secs_f32())
}

/// Awaits the run of each check, with about one server for each core at a time. The results are in the checks' order.
pub async fn run_all(
    checks: &[Check],
    runs: impl Iterator<Item = impl Future<Output = Result<Report, Error>>>,
    on_end: impl Fn(&Check, &anyhow::Result<Report>),
) -> Vec<anyhow::Result<Report>> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let servers_each = checks.iter().map(|check| check.kubernetes.len()).max().unwrap_or(1).max(1);
    let runs = checks.iter().zip(runs).enumerate().map(async |(index, (check, run))| {
        let result =
            if check.inputs.is_empty() { Err(anyhow!(NO_INPUT)) } else { run.await.map_err(Into::into) };
        on_end(check, &result);
        (index, result)
    });
    let results: BTreeMap<_, _> =
        stream::iter(runs).buffer_unordered((cores / servers_each).max(1)).collect().await;
    results.into_values().collect()
}

/// One report for each check. The error of a check is printed, and becomes a failed run in its report.
/// If nothing at all could be checked there is no report, and the last error is returned unprinted.
pub fn into_reports(
    checks: &[Check],
    results: Vec<anyhow::Result<Report>>,
    console: &Console,
) -> anyhow::Result<Vec<Report>> {
    let (mut reports, mut errors) = (Vec::new(), Vec::new());
    for (check, result) in checks.iter().zip(results) {
        reports.push(result.unwrap_or_else(|error| {
            let mut report = Report::default();
            let mut failed = FailedRun::new(check.target.clone(), format!("{error:#}"));
            failed.file = charts::description_of(check);
            report.failed_runs.push(failed);
            errors.push(match &check.target {
                Some(target) => error.context(format!("target {target}")),
                None => error,
            });
            report
        }));
    }
    let fatal = errors.pop_if(|_| reports.iter().all(|report| report.runs.is_empty()));
    errors.iter().for_each(|error| console.error(error));
    fatal
        .or_else(|| unknown_unit(checks, &reports))
        .or_else(|| unnamed_webhook(checks, &reports))
        .map_or(Ok(reports), Err)
}

/// One target may lack a unit of `--only`, but not all of them.
fn unknown_unit(checks: &[Check], reports: &[Report]) -> Option<anyhow::Error> {
    // `--changed` has dropped the checks of the unchanged charts of `--chart-dirs`, and the name may be one of theirs.
    if checks.iter().any(|check| check.changed && charts::description_of(check).is_some()) {
        return None;
    }
    let is_unknown = |name: &&String| reports.iter().all(|report| report.unknown_units.contains(name));
    let name = checks.first()?.only.iter().find(is_unknown)?;
    Some(anyhow!("--only {name}: no target has a deploy unit of this name; --list units shows them"))
}

/// One target may have no use for a program of `--webhook`, but not all of them.
fn unnamed_webhook(checks: &[Check], reports: &[Report]) -> Option<anyhow::Error> {
    let is_unnamed =
        |service: &String| reports.iter().all(|report| report.unnamed_webhooks.contains(service));
    let service = checks.first()?.webhooks.iter().map(ToString::to_string).find(is_unnamed)?;
    Some(anyhow!("--webhook {service}: no webhook configuration or CRD of any target names this Service"))
}
