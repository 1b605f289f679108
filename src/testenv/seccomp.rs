//! Takes system calls away from a child process and its children. Only Linux can do this.

use std::process::Command;

/// Makes the kernel refuse every socket, also on loopback.
#[cfg(target_os = "linux")]
pub(crate) fn deny_network(command: &mut Command) -> std::io::Result<()> {
    // An io_uring can open sockets without the system call for it.
    deny(command, &[nix::libc::SYS_socket, nix::libc::SYS_io_uring_setup])
}

/// Makes the kernel refuse the one call by which a Go program removes files and folders.
#[cfg(target_os = "linux")]
pub(super) fn deny_removing_files(command: &mut Command) -> std::io::Result<()> {
    deny(command, &[nix::libc::SYS_unlinkat])
}

#[cfg(target_os = "linux")]
fn deny(command: &mut Command, calls: &[i64]) -> std::io::Result<()> {
    use std::io::Error;
    use std::os::unix::process::CommandExt;

    use nix::libc;
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let refused = calls.iter().map(|&call| (call, Vec::new())).collect();
    let architecture = std::env::consts::ARCH.try_into().map_err(Error::other)?;
    let refusal = SeccompAction::Errno(libc::EACCES.cast_unsigned());
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal, architecture);
    let program = filter.and_then(BpfProgram::try_from).map_err(Error::other)?;
    let install = move || seccompiler::apply_filter(&program).map_err(|_| Error::last_os_error());
    // SAFETY: the closure makes two async-signal-safe system calls and allocates nothing.
    unsafe { command.pre_exec(install) };
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn deny_network(_: &mut Command) -> std::io::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn deny_removing_files(_: &mut Command) -> std::io::Result<()> {
    Ok(())
}
