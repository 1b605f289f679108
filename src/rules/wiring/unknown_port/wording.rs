//! The help of `unknown-port`.

use indexmap::IndexSet;

/// Such as `of named ports, it has: http, metrics`.
pub(super) fn known_ports(holder: &str, ports: impl IntoIterator<Item = String>) -> String {
    let ports = Vec::from_iter(IndexSet::<_>::from_iter(ports));
    if ports.is_empty() { format!("{holder} none") } else { format!("{holder}: {}", ports.join(", ")) }
}
