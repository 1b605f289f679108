//! One running webhook program, with all the processes that it starts.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use shared_child::SharedChild;
use tokio::sync::watch;

use super::certificate::Certificate;
use super::program::WebhookProgram;
use crate::testenv::cleanup::Registration;
use crate::testenv::process::spawn_on_own_thread;
use crate::testenv::workdir::{Workdir, log_name};
use crate::testenv::{apiserver, kubeconfig};

const SHELL: &str = "/bin/sh";
const LOG: &str = "webhook";
const TAIL_LINES: usize = 20;
const TAIL_BYTES: u64 = 256 << 10;

/// Leads the process group, and kills it once its input closes, which happens however dryrun ends. The kernel's
/// parent-death signal would reach only `go run` or a script, and not the server that it has started.
const GROUP_LEADER: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

pub(super) struct ProgramProcess {
    // Fields drop in this order: the processes must be gone before their folder is.
    group: ProcessGroup,
    child: Arc<SharedChild>,
    pub status: watch::Receiver<Option<ExitStatus>>,
    pub offered_port: u16,
    workdir: Workdir,
}

impl ProgramProcess {
    /// `kubeconfig` is the text of one.
    pub fn spawn(program: &WebhookProgram, certificate: &Certificate, kubeconfig: &str) -> io::Result<Self> {
        let (workdir, offered_port) = (Workdir::create()?, apiserver::free_port()?);
        let folder = workdir.path();
        workdir.write("kubeconfig", kubeconfig)?;
        let mut command = Command::new(SHELL);
        command.arg("-c").arg(&program.command);
        kubeconfig::use_only(&mut command, &folder.join("kubeconfig"), &folder.join("kubectl-cache"));
        command
            .env("TMPDIR", folder)
            .env("DRYRUN_WEBHOOK_CERTS", certificate.write_below(folder)?)
            .env("DRYRUN_WEBHOOK_PORT", offered_port.to_string())
            .env("POD_NAMESPACE", &program.service.namespace);
        let (log, group) = (workdir.create_log(LOG)?, ProcessGroup::create()?);
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(group.id().cast_signed());
        let (child, status) = spawn_on_own_thread(command)?;
        tracing::debug!(pid = child.id(), "started the program of --webhook {program}");
        Ok(Self { group, child, status, offered_port, workdir })
    }

    /// The process groups that it can be in. A command such as `timeout` makes one of its own.
    pub fn groups(&self) -> [u32; 2] {
        [self.group.id(), self.child.id()]
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Whole lines, since a Secret's value can be masked only if it is not cut.
    pub fn last_lines(&self) -> Vec<String> {
        let read = || {
            let (mut log, mut bytes) = (File::open(self.workdir.path().join(log_name(LOG)))?, Vec::new());
            let start = log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
            log.take(TAIL_BYTES).read_to_end(&mut bytes)?;
            let text = String::from_utf8_lossy(&bytes);
            let lines: Vec<_> = text.lines().skip(usize::from(start > 0)).map(str::to_owned).collect();
            io::Result::Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec())
        };
        read().unwrap_or_default()
    }
}

impl Drop for ProgramProcess {
    fn drop(&mut self) {
        // Once it has ended, its id may be that of another process.
        if self.exit_status().is_none() {
            let _ = killpg(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGKILL);
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

struct ProcessGroup {
    leader: Child,
    cleanup: Option<Registration>,
}

impl ProcessGroup {
    fn create() -> io::Result<Self> {
        let mut command = Command::new(SHELL);
        command.args(["-c", GROUP_LEADER]).env_clear().process_group(0);
        let leader = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { cleanup: Some(Registration::process_group(leader.id())), leader })
    }

    fn id(&self) -> u32 {
        self.leader.id()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // The id cannot be reused until the leader has been waited for.
        let _ = killpg(Pid::from_raw(self.id().cast_signed()), Signal::SIGKILL);
        self.cleanup.take();
        let _ = self.leader.wait();
    }
}
