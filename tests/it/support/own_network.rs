//! Gives a test a network namespace of its own, in which the only listeners are those that it starts.

use std::process::Command;

use super::Outcome;

const IN_NAMESPACE: &str = "DRYRUN_TEST_HAS_OWN_NETWORK";
/// Brings loopback up, which is down in a new network namespace, and runs its arguments.
const WITH_LOOPBACK: &str = "import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 0x41))
os.execv(sys.argv[1], sys.argv[1:])";

/// Runs the calling test again under `unshare -n`, unless this is that run. Says whether it did.
pub fn ran_in_own_network() -> bool {
    if std::env::var_os(IN_NAMESPACE).is_some() {
        return false;
    }
    let mut command = Command::new("unshare");
    command.args(["-r", "-n", "python3", "-c", WITH_LOOPBACK]).arg(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(IN_NAMESPACE, "1");
    Outcome::of(&mut command).exits(0).says("1 passed");
    true
}
