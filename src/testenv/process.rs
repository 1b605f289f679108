//! One supervised server process.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use shared_child::SharedChild;
use tokio::sync::watch;

use super::child::die_with_parent;
use super::cleanup::Registration;
use super::error::ControlPlaneError;
use super::machine;
use super::workdir::{Workdir, log_name};

const TAIL_LINES: usize = 12;
const TAIL_LINE_BYTES: usize = 400;

pub(super) struct Invocation {
    pub flags: Vec<String>,
    /// Flags that only make the server faster.
    pub tuning: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
}

impl Invocation {
    /// For kube-controller-manager and kube-scheduler. With an empty PATH, no volume plugin finds a program to run.
    pub fn of_component(flags: Vec<String>) -> Self {
        let cores = machine::cores().to_string();
        let environment = vec![("PATH", String::new()), ("GOGC", "200".into()), ("GOMAXPROCS", cores)];
        Self { flags, tuning: Vec::new(), environment }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tuning {
    On,
    Off,
}

pub(super) struct Process {
    pub program: &'static str,
    child: Arc<SharedChild>,
    status: watch::Receiver<Option<ExitStatus>>,
    log: PathBuf,
    tuning: Vec<String>,
    _cleanup: Registration,
}

impl Process {
    pub fn spawn(
        program: &'static str,
        path: &Path,
        invocation: Invocation,
        tuning: Tuning,
        workdir: &Workdir,
    ) -> Result<Self, ControlPlaneError> {
        Self::spawn_command(program, Command::new(path), invocation, tuning, workdir)
    }

    /// `command` names the program, and may confine it.
    pub fn spawn_command(
        program: &'static str,
        mut command: Command,
        invocation: Invocation,
        tuning: Tuning,
        workdir: &Workdir,
    ) -> Result<Self, ControlPlaneError> {
        let tuning = if tuning == Tuning::On { invocation.tuning } else { Vec::new() };
        let log = workdir.create_log(program)?;
        let path = PathBuf::from(command.get_program());
        // Keys and tokens are in files, so the arguments can be logged.
        let arguments = [invocation.flags, tuning.clone()].concat();
        command.args(&arguments).current_dir(workdir.path());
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
            .map_err(|cause| ControlPlaneError::Spawn { path: path.clone(), cause })?;
        let log = workdir.path().join(log_name(program));
        let process =
            Self { program, _cleanup: Registration::server(child.clone()), child, status, log, tuning };
        tracing::debug!(pid = process.child.id(), "started {} {}", path.display(), arguments.join(" "));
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
    pub async fn exit_message(&self) -> String {
        let mut status = self.status.clone();
        match status.wait_for(Option::is_some).await.as_deref() {
            Ok(Some(status)) => format!("{} died ({status})", self.program),
            _ => format!("{} died", self.program),
        }
    }

    /// Whether the process ended because it does not know a tuning flag, or its value.
    pub fn refused_tuning(&self) -> bool {
        !self.is_running() && {
            let log = self.read_log();
            self.tuning.iter().any(|flag| refuses_flag(&log, flag))
        }
    }

    pub fn found_its_port_taken(&self) -> bool {
        !self.is_running() && self.has_logged("address already in use")
    }

    pub fn has_logged(&self, text: &str) -> bool {
        self.read_log().contains(text)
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

/// Looks for the refusal itself: etcd 3.5 and later log all their arguments on every start.
fn refuses_flag(log: &str, flag: &str) -> bool {
    let name = flag.trim_start_matches('-').split('=').next().unwrap_or_default();
    let refusals = [
        // Go's flag package, which etcd uses.
        format!("flag provided but not defined: -{name}"),
        format!("for flag -{name}:"),
        // spf13/pflag, which kube-apiserver uses.
        format!("unknown flag: --{name}"),
        format!("for \"--{name}\" flag:"),
        // kube-apiserver's own check of the names of admission plugins.
        format!("{name} plugin \""),
    ];
    refusals.iter().any(|refusal| log.contains(refusal))
}

/// Linux sends the parent-death signal when the spawning *thread* ends, so that thread must
/// outlive the child. That thread also waits for the child.
pub(super) fn spawn_on_own_thread(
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

#[cfg(test)]
mod tests {
    use super::refuses_flag;

    #[test]
    fn only_a_refusal_counts_as_one() {
        for (flag, log, expected) in [
            ("--unsafe-no-fsync", "flag provided but not defined: -unsafe-no-fsync", true),
            (
                "--heartbeat-interval=x",
                r#"invalid value "x" for flag -heartbeat-interval: parse error"#,
                true,
            ),
            ("--watch-cache=false", "Error: unknown flag: --watch-cache", true),
            (
                "--watch-cache=3",
                r#"Error: invalid argument "3" for "--watch-cache" flag: strconv.ParseBool"#,
                true,
            ),
            ("--unsafe-no-fsync", r#"{"msg":"Running: ","args":["etcd","--unsafe-no-fsync"]}"#, false),
            ("--profiling=false", "Flag --profiling has been deprecated", false),
            (
                "--profiling=false",
                "Error: unknown flag: --other\n      --profiling   Enable profiling",
                false,
            ),
        ] {
            assert_eq!(refuses_flag(log, flag), expected, "{log}");
        }
    }
}
