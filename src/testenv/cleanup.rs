//! A list of the processes and temporary folders in use, for a program that must exit without unwinding.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use shared_child::SharedChild;

/// Another thread may still be creating files in a folder while it is removed.
const REMOVAL_ATTEMPTS: usize = 5;

static IN_USE: Mutex<BTreeMap<u64, Entry>> = Mutex::new(BTreeMap::new());

enum Entry {
    Server(Arc<SharedChild>),
    ProcessGroup(Pid),
    Folder(PathBuf),
}

/// Keeps something on the list of [`clean_up_and_exit`]. Dropping this only takes it off the list.
pub(crate) struct Registration(u64);

impl Registration {
    pub(super) fn server(child: Arc<SharedChild>) -> Self {
        Self::new(Entry::Server(child))
    }

    /// Drop this as soon as the leader has been waited for, since its id may then be reused.
    pub fn process_group(leader: u32) -> Self {
        Self::new(Entry::ProcessGroup(Pid::from_raw(leader.cast_signed())))
    }

    pub fn folder(path: &Path) -> Self {
        Self::new(Entry::Folder(path.to_owned()))
    }

    fn new(entry: Entry) -> Self {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed);
        in_use().insert(key, entry);
        Self(key)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        in_use().remove(&self.0);
    }
}

fn in_use() -> MutexGuard<'static, BTreeMap<u64, Entry>> {
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills every process that this library started, removes its temporary folders, and exits with `code`.
///
/// Dropping a check or a control plane cleans up too. This is for a thread that handles signals, and cannot
/// wait for the thread that owns them.
pub fn clean_up_and_exit(code: i32) -> ! {
    // The lock is never released, so a thread that sees its server die blocks before it can report that.
    let entries = in_use();
    for entry in entries.values() {
        match entry {
            Entry::Server(child) => drop(child.kill().and_then(|()| child.wait())),
            Entry::ProcessGroup(leader) => killpg(*leader, Signal::SIGKILL).unwrap_or_default(),
            Entry::Folder(_) => {}
        }
    }
    for entry in entries.values() {
        if let Entry::Folder(path) = entry {
            let _ = (0..REMOVAL_ATTEMPTS).find(|_| std::fs::remove_dir_all(path).is_ok());
        }
    }
    std::process::exit(code)
}
