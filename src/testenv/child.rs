//! Ties the life of a child process to ours.

use std::process::Command;

/// Makes the kernel kill the child when dryrun ends, even by SIGKILL. Only Linux can do this.
///
/// The signal is sent when the *thread* that spawned the child ends, so that thread must outlive the child.
#[cfg(target_os = "linux")]
pub(crate) fn die_with_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use nix::sys::{prctl, signal::Signal};
    use nix::unistd::{getpid, getppid};

    let parent = getpid();
    let arm = move || {
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        // The parent may have died before the signal was armed.
        if getppid() == parent { Ok(()) } else { Err(nix::Error::ESRCH.into()) }
    };
    // SAFETY: the closure makes two async-signal-safe system calls and allocates nothing.
    unsafe { command.pre_exec(arm) };
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn die_with_parent(_: &mut Command) {}

/// Makes the child's allocations fail beyond `bytes`. Only Linux counts the memory that Go maps.
pub(crate) fn limit_memory(command: &mut Command, bytes: u64) {
    use nix::sys::resource::{Resource, setrlimit};

    // It fails only if the limit is lower already.
    let limit = move || setrlimit(Resource::RLIMIT_DATA, bytes, bytes).or(Ok(()));
    // SAFETY: the closure makes one async-signal-safe system call and allocates nothing.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, limit) };
}
