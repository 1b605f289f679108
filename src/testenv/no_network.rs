//! Keeps a child process off the network.

use std::process::Command;

/// Makes the kernel refuse the child and its children every socket, also on loopback. Only Linux can do this.
#[cfg(target_os = "linux")]
pub(crate) fn deny_network(command: &mut Command) -> std::io::Result<()> {
    use std::io::Error;
    use std::os::unix::process::CommandExt;

    use nix::libc;
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    // An io_uring can open sockets without the system call for it.
    let refused = [libc::SYS_socket, libc::SYS_io_uring_setup].map(|call| (call, Vec::new()));
    let architecture = std::env::consts::ARCH.try_into().map_err(Error::other)?;
    let refusal = SeccompAction::Errno(libc::EACCES.cast_unsigned());
    let filter = SeccompFilter::new(refused.into(), SeccompAction::Allow, refusal, architecture);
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
