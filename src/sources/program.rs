//! Runs the user's own helm, kustomize, git and flux, for a bounded time.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Child;

use super::failure::{Failure, RenderResult};
use super::unredacted::Unredacted;
use crate::testenv::die_with_parent;

const MAX_OUTPUT_BYTES: usize = 256 << 20;

pub(crate) type ProgramResult<T> = Result<T, ProgramError>;

#[derive(Debug)]
pub(crate) enum ProgramError {
    /// The program ran to its end and refused its input, in these words.
    Refused(Unredacted),
    /// Anything else, in our own words.
    Failed(Failure),
}

/// It may hold Secret values.
pub(crate) struct ProgramOutput {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl From<Failure> for ProgramError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub(crate) fn find(name: &str) -> Option<PathBuf> {
    std::path::absolute(which::which(name).ok()?).ok()
}

/// `purpose` completes "… needs NAME on PATH".
pub(crate) fn require(name: &str, purpose: &str) -> RenderResult<PathBuf> {
    find(name).ok_or_else(|| Failure::Fatal(format!("{purpose} needs {name} on PATH")))
}

/// Like [`run`], for a question that the program may answer with an error. `None` is that answer.
pub(crate) async fn ask(command: Command, limit: Duration) -> RenderResult<Option<String>> {
    match run(command, limit).await {
        Ok(printed) => Ok(Some(printed)),
        Err(ProgramError::Failed(failure)) => Err(failure),
        Err(ProgramError::Refused(words)) => match words.redact("program", &Default::default(), &[]) {
            fatal @ Failure::Fatal(_) => Err(fatal),
            _ => Ok(None),
        },
    }
}

/// Returns the program's standard output.
pub(crate) async fn run(command: Command, limit: Duration) -> ProgramResult<String> {
    let name = name_of(&command);
    let ProgramOutput { status, stdout, stderr } = output(command, limit).await?;
    if status.success() {
        return Ok(stdout);
    }
    let words = error_text(&stderr).unwrap_or_else(|| format!("{name} failed: {status}"));
    Err(ProgramError::Refused(Unredacted::new(words).with_output(stdout)))
}

fn name_of(command: &Command) -> String {
    Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string()
}

/// Runs the program to its end, whatever its exit status.
pub(crate) async fn output(mut command: Command, limit: Duration) -> RenderResult<ProgramOutput> {
    let name = name_of(&command);
    tracing::debug!(program = name, "running");
    let cannot_run = |error| Failure::Fatal(format!("cannot run {name}: {error}"));
    let mut group = ProcessGroup::new();
    if group.id.is_none() {
        die_with_parent(&mut command);
    }
    let mut command = tokio::process::Command::from(command);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.process_group(group.id.unwrap_or(0)).kill_on_drop(true);
    let mut child = command.spawn().map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidInput | std::io::ErrorKind::ArgumentListTooLong => {
            Failure::broken("argument", &name, format!("{name} cannot be given such an argument: {error}"))
        }
        _ => cannot_run(error),
    })?;
    group.id = group.id.or(child.id().map(u32::cast_signed));
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let waiting = async {
        let status = child.wait().await.map_err(cannot_run)?;
        // The children of a killed program may keep its pipes open, so do not wait for the end of the output.
        if was_killed(status) { Err(Failure::Fatal(format!("{name} died ({status})"))) } else { Ok(status) }
    };
    let finishing = async { futures::try_join!(waiting, read(stdout, &name), read(stderr, &name)) };
    let too_slow =
        |_| Failure::Fatal(format!("{name} did not finish within {limit:?}; --timeout allows more"));
    let (status, stdout, stderr) = tokio::time::timeout(limit, finishing).await.map_err(too_slow)??;
    if was_interrupted(status, &stdout, &stderr) {
        return Err(Failure::Fatal(format!("{name} was stopped by a signal")));
    }
    // What a finished program leaves running on purpose, such as git's credential cache, may stay.
    group.id = None;
    Ok(ProgramOutput { status, stdout, stderr })
}

/// Whether a signal ended the program. A wrapper script reports that as 128 plus the signal's number.
pub(crate) fn was_killed(status: ExitStatus) -> bool {
    let signals = [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGABRT, Signal::SIGKILL, Signal::SIGTERM];
    status.code().is_none_or(|code| signals.iter().any(|signal| code == 128 + *signal as i32))
}

/// Whether the program caught a signal and then exited by itself.
///
/// On SIGQUIT, Go prints the signal and its stacks and exits with 2: <https://pkg.go.dev/os/signal>.
/// On SIGINT and SIGTERM, `helm template` prints a line on standard output, and may even exit with 0.
fn was_interrupted(status: ExitStatus, stdout: &str, stderr: &str) -> bool {
    let mut pairs = stderr.lines().zip(stderr.lines().skip(1));
    let is_cancellation = |line: &str| line.starts_with("Release ") && line.ends_with(" has been cancelled.");
    (status.code() == Some(2)
        && pairs.any(|(first, next)| first.starts_with("SIG") && next.starts_with("PC=")))
        || stdout.lines().any(is_cancellation)
}

/// The process group of one program and its children, such as git's ssh. Dropping it kills them all.
///
/// Its leader is a shell that waits for the end of a pipe from dryrun and then kills the group. That also works
/// when dryrun gets SIGKILL, and unlike [`die_with_parent`] it reaches grandchildren and works on macOS.
struct ProcessGroup {
    id: Option<i32>,
    /// `None` on a machine without a shell.
    _leader: Option<Child>,
}

impl ProcessGroup {
    fn new() -> Self {
        let mut shell = tokio::process::Command::new("/bin/sh");
        shell.args(["-c", "trap '' HUP INT QUIT TERM; read line; kill -s KILL 0"]).env_clear();
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let leader = shell.process_group(0).kill_on_drop(true).spawn().ok();
        Self { id: leader.as_ref().and_then(Child::id).map(u32::cast_signed), _leader: leader }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            let _ = killpg(Pid::from_raw(id), Signal::SIGKILL);
        }
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, name: &str) -> RenderResult<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let read = pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes).await;
        read.map_err(|error| Failure::Fatal(format!("cannot read from {name}: {error}")))?;
    }
    if bytes.len() > MAX_OUTPUT_BYTES {
        let message = format!("{name} printed more than {} MiB", MAX_OUTPUT_BYTES >> 20);
        return Err(Failure::broken("output-size", name, message));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The error on one line, without the warnings before it.
fn error_text(stderr: &str) -> Option<String> {
    let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let prefix =
        |line: &str| ["Error: ", "error: ", "fatal: ", "✗ "].into_iter().find(|word| line.starts_with(word));
    let first = lines.iter().position(|line| prefix(line).is_some()).unwrap_or_default();
    let wanted = lines[first..].iter().filter(|line| !line.starts_with("Use --debug flag"));
    let words: Vec<_> = wanted.map(|line| &line[prefix(line).map_or(0, str::len)..]).collect();
    (!words.is_empty()).then(|| words.join(" "))
}
