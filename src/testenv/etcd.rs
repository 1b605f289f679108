//! How etcd is started.

use super::process::Invocation;

/// A Unix socket in the private folder, since any local user could read a TCP port.
/// It is relative, since socket paths are limited to about 100 bytes.
pub(super) const URL: &str = "unix://etcd:0";
const PEER_URL: &str = "unix://peer:0";

pub(super) fn invocation() -> Invocation {
    Invocation {
        flags: vec![
            "--data-dir=etcd-data".into(),
            format!("--listen-client-urls={URL}"),
            format!("--advertise-client-urls={URL}"),
            format!("--listen-peer-urls={PEER_URL}"),
            format!("--initial-advertise-peer-urls={PEER_URL}"),
            format!("--initial-cluster=default={PEER_URL}"),
        ],
        tuning: ["--unsafe-no-fsync", "--heartbeat-interval=1", "--election-timeout=5"]
            .map(String::from)
            .into(),
        environment: Vec::new(),
    }
}
