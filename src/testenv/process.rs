//! One supervised server process.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use shared_child::SharedChild;
use tokio::sync::watch;

use super::binaries::Program;
use super::child::die_with_parent;
use super::servers::ControlPlaneError;
use super::workdir::{Workdir, log_name};

const TAIL_LINES: usize = 12;
const TAIL_LINE_BYTES: usize = 400;

pub(super) struct Invocation {
    pub flags: Vec<String>,
    /// Flags that only make it faster.
    pub tuning: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tuning {
    On,
    Off,
}

pub(super) struct Process {
    pub program: Program,
    child: Arc<SharedChild>,
    status: watch::Receiver<Option<ExitStatus>>,
    log: PathBuf,
    tuning: Vec<String>,
}

impl Process {
    pub fn spawn(
        program: Program,
        path: &Path,
        invocation: Invocation,
        tuning: Tuning,
        workdir: &Workdir,
    ) -> Result<Self, ControlPlaneError> {
        let tuning = if tuning == Tuning::On { invocation.tuning } else { Vec::new() };
        let log = workdir.create_log(program)?;
        let mut command = Command::new(path);
        command.args(invocation.flags).args(&tuning).current_dir(workdir.path());
        // No proxy, kubeconfig or ETCD_* setting of the user's may reach the servers.
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs(invocation.environment);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        // Ctrl-C is for dryrun, or for the command under `exec`, to act on.
        command.process_group(0);
        die_with_parent(&mut command);

        let (child, status) = spawn_on_own_thread(command)
            .map_err(|cause| ControlPlaneError::Spawn { path: path.to_owned(), cause })?;
        let process = Self { program, child, status, log: workdir.path().join(log_name(program)), tuning };
        workdir.record_pid(program, process.child.id())?;
        Ok(process)
    }

    /// SIGKILL, because after SIGTERM kube-apiserver can linger for minutes.
    pub fn kill(&self) {
        let _ = self.child.kill();
    }

    pub fn is_running(&self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for the process to end, and says how it did.
    pub async fn ending(&self) -> String {
        let mut status = self.status.clone();
        match status.wait_for(Option::is_some).await.as_deref() {
            Ok(Some(status)) => format!("{} died ({status})", self.program),
            _ => format!("{} died", self.program),
        }
    }

    pub fn refused_tuning(&self) -> bool {
        let log = self.read_log();
        let names =
            |flag: &String| log.contains(flag.trim_start_matches('-').split('=').next().unwrap_or(flag));
        !self.is_running() && self.tuning.iter().any(names) && self.was_not_killed()
    }

    /// A server that runs well may log its flags too.
    fn was_not_killed(&self) -> bool {
        matches!(self.child.try_wait(), Ok(Some(status)) if status.code().is_some())
    }

    pub fn lost_its_port(&self) -> bool {
        !self.is_running() && self.read_log().contains("address already in use")
    }

    pub fn log_tail(&self) -> String {
        let log = self.read_log();
        // A healthy start logs hundreds of these, for connections that it closes itself.
        let is_noise = |line: &&str| line.contains("grpc: addrConn") && line.contains("canceled");
        let mut lines: Vec<_> = log.lines().rev().filter(|line| !is_noise(line)).take(TAIL_LINES).collect();
        lines.reverse();
        let lines =
            lines.iter().map(|line| format!("\n  {}", &line[..line.floor_char_boundary(TAIL_LINE_BYTES)]));
        format!("\nThe end of {}'s log:{}", self.program, lines.collect::<String>())
    }

    fn read_log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}

/// Linux sends the parent-death signal when the spawning *thread* ends, so that thread must
/// outlive the child. It might as well be the one that waits for it.
fn spawn_on_own_thread(
    mut command: Command,
) -> io::Result<(Arc<SharedChild>, watch::Receiver<Option<ExitStatus>>)> {
    let (spawned, outcome) = mpsc::channel();
    let (ended, status) = watch::channel(None);
    std::thread::Builder::new().spawn(move || {
        let child = spawn_when_free(&mut command).map(Arc::new);
        drop(command);
        let handle = child.as_ref().ok().cloned();
        let _ = spawned.send(child);
        if let Some(child) = handle {
            let _ = ended.send(child.wait().ok());
        }
    })?;
    Ok((outcome.recv().map_err(io::Error::other)??, status))
}

/// A binary that was just written is busy while another thread's fork still holds it open.
fn spawn_when_free(command: &mut Command) -> io::Result<SharedChild> {
    for _ in 0..50 {
        match SharedChild::spawn(command) {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(20))
            }
            outcome => return outcome,
        }
    }
    SharedChild::spawn(command)
}
