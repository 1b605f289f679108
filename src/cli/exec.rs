//! `dryrun exec -- CMD`

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;

use anyhow::{anyhow, bail};
use dryrun::{ControlPlane, ControlPlaneOptions};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};

use super::console::Console;
use super::exit_status::ExitStatus;
use super::run_config::RunConfig;
use super::signals::Signals;

pub async fn run(
    config: RunConfig,
    arguments: &[OsString],
    controllers: bool,
    mut signals: Signals,
    console: &Console,
) -> anyhow::Result<ExitStatus> {
    let mut options = options(config)?;
    options.controllers = controllers;
    let has_programs = !options.webhooks.is_empty();
    let control_plane = tokio::select! {
        signal = signals.next() => return Ok(ExitStatus::Signal(signal as i32)),
        started = ControlPlane::start(options) => started?,
    };
    console.clear_bar();
    for note in control_plane.notes() {
        let file = note.location.as_ref().map(|location| format!("{}: ", location.file)).unwrap_or_default();
        console.notice(&format!("{file}{}", note.message));
    }

    // The command decides what a signal means, and the server stays up until the command has ended.
    if let Some(signal) = signals.stop_ending_the_program() {
        return Ok(ExitStatus::Signal(signal as i32));
    }
    tracing::debug!("starting {}", arguments[0].display());
    let mut command = tokio::process::Command::from(control_plane.command(&arguments[0]));
    let mut child = match command.args(&arguments[1..]).spawn() {
        Ok(child) => child,
        Err(error) => {
            console.error(&anyhow!("cannot run {}: {error}", arguments[0].display()));
            // A shell gives the same statuses.
            return Ok(ExitStatus::Command(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    let (mut failure, mut has_failed) = (std::pin::pin!(control_plane.failure()), false);
    loop {
        tokio::select! {
            biased;
            // The command goes on, since it may have to clean up, but its success no longer counts.
            error = &mut failure, if !has_failed => {
                console.error(&error.into());
                has_failed = true;
            }
            status = child.wait() => {
                let status = status?;
                // Without its webhook, the command is bound to fail, which then says nothing about it.
                if has_failed && (status.success() || has_programs) {
                    return Ok(ExitStatus::CouldNotCheck);
                }
                let Some(code) = status.code() else { return Ok(ExitStatus::Signal(status.signal().unwrap_or_default())) };
                return Ok(after_webhooks(code, &control_plane, has_programs, console).await);
            }
            signal = signals.next() => {
                if let Some(pid) = child.id().filter(|_| !came_from_terminal(signal)) {
                    let _ = kill(Pid::from_raw(pid as i32), signal);
                }
            }
        }
    }
}

/// The command's own status, unless a program of `--webhook` has died or was never called.
async fn after_webhooks(
    code: i32,
    control_plane: &ControlPlane,
    has_programs: bool,
    console: &Console,
) -> ExitStatus {
    let error = control_plane.sync_webhooks().await.err().filter(|_| has_programs);
    // A command that failed may not have got as far as storing its webhooks.
    let Some(error) = error.filter(|error| code == 0 || error.kind() != dryrun::ErrorKind::Options) else {
        return ExitStatus::Command(code);
    };
    console.error(&error.into());
    ExitStatus::CouldNotCheck
}

/// Whether the command runs in a Go module that can use envtest. Elsewhere, webhooks stay exactly as they are stored.
fn is_in_operator_module() -> bool {
    let folder = std::env::current_dir().unwrap_or_default();
    let module = folder.ancestors().find_map(|folder| std::fs::read_to_string(folder.join("go.mod")).ok());
    module.is_some_and(|module| module.contains("sigs.k8s.io/controller-runtime"))
}

fn options(config: RunConfig) -> anyhow::Result<ControlPlaneOptions> {
    let Ok([check]) = <[_; 1]>::try_from(config.checks) else { bail!("exec takes one target") };
    if check.kubernetes.len() > 1 {
        bail!("exec starts one server, so --kubernetes must name one version");
    }
    let mut options = ControlPlaneOptions::default();
    options.kubernetes = check.kubernetes.first().copied().unwrap_or_default();
    options.server = check.server;
    options.with = check.with;
    options.exclude = check.exclude;
    options.namespace = Some(check.namespace);
    options.complete = check.complete;
    options.webhooks = check.webhooks;
    options.envtest_webhooks = is_in_operator_module();
    options.user = check.user;
    Ok(options)
}

/// A terminal sends Ctrl-C to the command as well, and a second one often means "do not clean up".
fn came_from_terminal(signal: Signal) -> bool {
    matches!(signal, Signal::SIGINT | Signal::SIGQUIT)
        && tcgetpgrp(io::stdin()).is_ok_and(|group| group == getpgrp())
}
