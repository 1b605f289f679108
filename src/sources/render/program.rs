//! Runs the user's own helm, kustomize, git and flux, for a bounded time.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::failure::{Failure, Outcome};

const MAX_OUTPUT_BYTES: usize = 256 << 20;

pub(in crate::sources) fn find(name: &str) -> Option<PathBuf> {
    std::path::absolute(which::which(name).ok()?).ok()
}

/// `purpose` completes "… needs NAME on PATH".
pub(in crate::sources) fn require(name: &str, purpose: &str) -> Outcome<PathBuf> {
    find(name).ok_or_else(|| Failure::Fatal(format!("{purpose} needs {name} on PATH")))
}

/// Returns its standard output. A refusal is in the program's own words.
pub(in crate::sources) async fn run(command: Command, limit: Duration) -> Outcome<String> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let cannot_run = |error| Failure::Fatal(format!("cannot run {name}: {error}"));
    let mut command = tokio::process::Command::from(command);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .kill_on_drop(true);
    let mut child = command.spawn().map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidInput | std::io::ErrorKind::ArgumentListTooLong => {
            Failure::Broken(format!("{name} cannot be given such an argument: {error}"))
        }
        _ => cannot_run(error),
    })?;
    let mut group = Group(child.id().map(|id| Pid::from_raw(id.cast_signed())));
    let finishing = async {
        let output = futures::try_join!(read(child.stdout.take(), &name), read(child.stderr.take(), &name))?;
        Ok((child.wait().await.map_err(cannot_run)?, output))
    };
    let too_slow =
        |_| Failure::Fatal(format!("{name} did not finish within {limit:?}; --timeout allows more"));
    let (status, (stdout, stderr)) = tokio::time::timeout(limit, finishing).await.map_err(too_slow)??;
    group.0 = None;
    match status.success() {
        true => Ok(stdout),
        // Killed, as for want of memory, which says nothing of the input.
        false if status.code().is_none() => Err(Failure::Fatal(format!("{name} died ({status})"))),
        false => Err(Failure::of(complaint(&stderr).unwrap_or_else(|| format!("{name} failed: {status}")))),
    }
}

/// Takes the program's own children with it, such as git's ssh.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = killpg(leader, Signal::SIGKILL);
        }
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, name: &str) -> Outcome<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let read = pipe.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes).await;
        read.map_err(|error| Failure::Fatal(format!("cannot read from {name}: {error}")))?;
    }
    match bytes.len() > MAX_OUTPUT_BYTES {
        true => Err(Failure::Broken(format!("{name} printed more than {} MiB", MAX_OUTPUT_BYTES >> 20))),
        false => Ok(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

/// The error without the warnings before it, on one line.
fn complaint(stderr: &str) -> Option<String> {
    let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let opening =
        |line: &str| ["Error: ", "error: ", "fatal: ", "✗ "].into_iter().find(|word| line.starts_with(word));
    let first = lines.iter().position(|line| opening(line).is_some()).unwrap_or_default();
    let wanted = lines[first..].iter().filter(|line| !line.starts_with("Use --debug flag"));
    let words: Vec<_> = wanted.map(|line| &line[opening(line).map_or(0, str::len)..]).collect();
    (!words.is_empty()).then(|| words.join(" "))
}
