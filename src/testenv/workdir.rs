//! The private folder of one run, and the removal of the folders that killed runs left behind.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::sys::statvfs::statvfs;
use nix::unistd::{Pid, geteuid};
use tempfile::TempDir;

use super::cleanup::Registration;

const PREFIX: &str = "dryrun-";
const PID_SUFFIX: &str = ".pid";

/// etcd reserves its log in pieces of this size.
const ETCD_SEGMENT_BYTES: u128 = 64_000_000;

/// Written once the folder is locked, so that only folders made by dryrun are ever removed.
const MARKER: &str = ".dryrun-workdir";

pub(crate) struct Workdir {
    folder: TempDir,
    _cleanup: Registration,
    /// The kernel releases this lock however the process ends, so an unlocked folder belongs to a dead run.
    _lock: File,
}

impl Workdir {
    pub fn create() -> io::Result<Self> {
        let parent = std::path::absolute(parent())?;
        remove_abandoned(&parent);
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let cleanup = Registration::folder(folder.path());
        let lock = File::open(folder.path())?;
        // Without locks, as on some network file systems, no later run removes the folder.
        let locked = lock.lock().is_ok();
        let workdir = Self { folder, _cleanup: cleanup, _lock: lock };
        if locked {
            workdir.write(MARKER, "")?;
        }
        Ok(workdir)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A server that dies of a full disk may be unable to log why.
    pub(super) fn is_disk_nearly_full(&self) -> bool {
        statvfs(self.path()).is_ok_and(|disk| {
            u128::from(disk.blocks_available()) * u128::from(disk.fragment_size()) < ETCD_SEGMENT_BYTES
        })
    }

    /// Whether `path` is in the folder of any run.
    pub fn holds(path: &Path) -> bool {
        let parent = parent().canonicalize().unwrap_or_default();
        let name = path.strip_prefix(parent).ok().and_then(|below| below.iter().next());
        name.is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
    }

    pub fn write(&self, name: &str, contents: &str) -> io::Result<()> {
        self.create_file(name)?.write_all(contents.as_bytes())
    }

    fn create_file(&self, name: &str) -> io::Result<File> {
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(self.path().join(name))
    }

    /// The process inherits the lock with its output, so the lock shows whether it still lives.
    pub(super) fn create_log(&self, program: &str) -> io::Result<File> {
        let log = self.create_file(&log_name(program))?;
        let _ = log.try_lock();
        Ok(log)
    }

    /// Removes the files of a process that has ended, so that another can take its name.
    pub(super) fn forget(&self, program: &str) {
        for name in [log_name(program), pid_name(program)] {
            let _ = fs::remove_file(self.path().join(name));
        }
    }

    pub(super) fn record_pid(&self, program: &str, pid: u32) -> io::Result<()> {
        self.write(&pid_name(program), &pid.to_string())
    }
}

/// An empty TMPDIR counts as none.
pub(super) fn parent() -> PathBuf {
    Some(std::env::temp_dir())
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or_else(|| "/tmp".into())
}

pub(super) fn log_name(program: &str) -> String {
    format!("{program}.log")
}

fn pid_name(program: &str) -> String {
    format!("{program}{PID_SUFFIX}")
}

fn remove_abandoned(parent: &Path) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let _ = remove_if_abandoned(&entry.path());
    }
}

fn remove_if_abandoned(folder: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(folder)?;
    if !metadata.is_dir() || metadata.uid() != geteuid().as_raw() || !folder.join(MARKER).exists() {
        return Ok(());
    }
    let lock = File::open(folder)?;
    lock.try_lock()?;
    for file in fs::read_dir(folder)?.flatten() {
        if let Some(program) = file.file_name().to_string_lossy().strip_suffix(PID_SUFFIX) {
            let _ = kill_orphan(folder, program);
        }
    }
    fs::remove_dir_all(folder)
}

/// Only Linux kills the servers together with a killed dryrun.
fn kill_orphan(folder: &Path, program: &str) -> io::Result<()> {
    let log = File::open(folder.join(log_name(program)))?;
    let pid = fs::read_to_string(folder.join(pid_name(program)))?.parse().ok().filter(|&pid| pid > 1);
    // A run in another container may share the folder, but its process ids mean nothing here.
    let is_ours = |pid: &i32| {
        !cfg!(target_os = "linux") || fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd == folder)
    };
    if let (Err(fs::TryLockError::WouldBlock), Some(pid)) = (log.try_lock(), pid.filter(is_ours)) {
        kill(Pid::from_raw(pid), Signal::SIGKILL)?;
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}
