//! Finds the port on which a program serves its webhooks.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};

/// controller-runtime's `DefaultPort`.
const USUAL_PORT: u16 = 9443;
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Search {
    /// The program's process groups.
    pub groups: [u32; 2],
    /// The port in `DRYRUN_WEBHOOK_PORT`.
    pub offered: u16,
    pub client: Arc<ClientConfig>,
    /// The listeners that are not the webhook server, each with the reason. They are not asked again.
    pub others: BTreeMap<SocketAddr, String>,
}

impl Search {
    /// The listener that has the program's certificate, if there is one by now. Nothing but a handshake is sent.
    pub fn look(&mut self) -> Option<SocketAddr> {
        let loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let mut candidates = listeners_of(self.groups).unwrap_or_else(|| vec![loopback(USUAL_PORT)]);
        candidates.sort_by_key(|address| (address.port() != USUAL_PORT, *address));
        // A container runtime listens for its container, outside the process group.
        candidates.insert(0, loopback(self.offered));
        candidates.retain(|address| !self.others.contains_key(address));
        candidates.into_iter().find(|&address| match handshake(address, self.client.clone()) {
            Ok(()) => true,
            Err(error) => {
                if error.kind() == io::ErrorKind::InvalidData {
                    self.others.insert(address, error.to_string());
                }
                false
            }
        })
    }
}

fn handshake(address: SocketAddr, client: Arc<ClientConfig>) -> io::Result<()> {
    let mut stream = TcpStream::connect_timeout(&address, HANDSHAKE_LIMIT)?;
    stream.set_read_timeout(Some(HANDSHAKE_LIMIT))?;
    let name = ServerName::from(IpAddr::from(Ipv4Addr::LOCALHOST));
    let mut connection = ClientConnection::new(client, name).map_err(io::Error::other)?;
    connection.complete_io(&mut stream)?;
    connection.send_close_notify();
    let _ = connection.write_tls(&mut stream);
    Ok(())
}

/// The loopback addresses on which the processes of `groups` listen. `None` without Linux's /proc.
fn listeners_of(groups: [u32; 2]) -> Option<Vec<SocketAddr>> {
    let tables =
        fs::read_to_string("/proc/net/tcp").ok()? + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let processes = fs::read_dir("/proc").ok()?.flatten().map(|entry| entry.path());
    let files = processes.filter(|process| group_of(process).is_some_and(|group| groups.contains(&group)));
    let files = files.filter_map(|process| fs::read_dir(process.join("fd")).ok()).flatten().flatten();
    let open: HashSet<_> = files.filter_map(|file| fs::read_link(file.path()).ok()).collect();
    let own = tables.lines().filter_map(parse_listener);
    Some(
        own.filter(|(_, inode)| open.contains(Path::new(&format!("socket:[{inode}]"))))
            .map(|(it, _)| it)
            .collect(),
    )
}

fn group_of(process: &Path) -> Option<u32> {
    let stat = fs::read_to_string(process.join("stat")).ok()?;
    // The name, in parentheses, is followed by the state, the parent and the group.
    stat.rsplit_once(") ")?.1.split(' ').nth(2)?.parse().ok()
}

/// The address and the inode in a line of /proc/net/tcp or tcp6, if the socket listens on loopback:
/// <https://docs.kernel.org/networking/proc_net_tcp.html>
fn parse_listener(line: &str) -> Option<(SocketAddr, &str)> {
    const LISTEN: &str = "0A";
    let columns: Vec<_> = line.split_whitespace().collect();
    let [_, local, _, LISTEN, _, _, _, _, _, inode, ..] = columns[..] else { return None };
    let (host, port) = local.split_once(':')?;
    let mut bytes = hex::decode(host).ok()?;
    if cfg!(target_endian = "little") {
        bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    }
    let host = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(_) => Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    // Go listens on `[::]` for both families, and loopback may have no IPv6 address.
    let host = if host.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { host };
    host.is_loopback().then_some((SocketAddr::new(host, u16::from_str_radix(port, 16).ok()?), inode))
}

#[cfg(test)]
#[cfg(target_endian = "little")]
mod tests {
    use super::parse_listener;

    #[test]
    fn only_sockets_that_listen_on_loopback_count() {
        for (local, state, expected) in [
            ("0100007F:24E3", "0A", Some("127.0.0.1:9443")),
            ("00000000:1F91", "0A", Some("127.0.0.1:8081")),
            ("00000000000000000000000000000000:24E3", "0A", Some("127.0.0.1:9443")),
            ("00000000000000000000000001000000:24E3", "0A", Some("[::1]:9443")),
            ("0000000000000000FFFF00000100007F:24E3", "0A", Some("127.0.0.1:9443")),
            ("0100007F:24E3", "01", None),
            ("010200C0:24E3", "0A", None),
            ("local_address", "st", None),
        ] {
            let line =
                format!(" 0: {local} 00000000:0000 {state} 00000000:00000000 00:00000000 00000000 0 0 77 1");
            assert_eq!(parse_listener(&line), expected.map(|it| (it.parse().unwrap(), "77")), "{line}");
        }
    }
}
