//! An HTTP CONNECT proxy on kube-apiserver's egress socket. It resolves no name, and dials only what it was told to admit.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixListener, UnixStream};

use crate::testenv::apiserver::EGRESS_SOCKET;

const MAX_HEAD_BYTES: u64 = 8 << 10;

#[derive(Clone)]
pub(super) struct Route {
    pub address: SocketAddr,
    /// The route ends when this file is gone, since another program may then take the port.
    pub while_exists: Option<PathBuf>,
}

/// The routes by `HOST:PORT`, or by `HOST` for every port.
#[derive(Clone, Default)]
pub(super) struct Relay(Arc<Mutex<HashMap<String, Route>>>);

impl Relay {
    /// Serves on the current runtime, for as long as that lasts. `folder` is that of the servers.
    pub fn listen(folder: &Path) -> io::Result<Self> {
        // The path of a socket may have only about 100 bytes, and TMPDIR can be longer.
        let listener = UnixListener::bind(folder.join(EGRESS_SOCKET)).or_else(|error| {
            let open = File::open(folder)?;
            UnixListener::bind(format!("/proc/self/fd/{}/{EGRESS_SOCKET}", open.as_raw_fd())).or(Err(error))
        })?;
        let relay = Self::default();
        let serving = relay.clone();
        tokio::spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((server, _)) => drop(tokio::spawn(serving.clone().serve(server))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
                }
            }
        });
        Ok(relay)
    }

    fn routes(&self) -> MutexGuard<'_, HashMap<String, Route>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn admit(&self, target: String, route: Route) {
        self.routes().insert(target, route);
    }

    pub fn has_route(&self, target: &str) -> bool {
        self.routes().contains_key(target)
    }

    pub fn close(&self, target: &str) {
        self.routes().remove(target);
    }

    fn address_for(&self, request_line: &str) -> Option<SocketAddr> {
        let (target, _) = request_line.strip_prefix("CONNECT ")?.split_once(' ')?;
        let (host, _) = target.rsplit_once(':')?;
        let route = [target, host].into_iter().find_map(|key| self.routes().get(key).cloned())?;
        route.while_exists.is_none_or(|file| file.exists()).then_some(route.address)
    }

    async fn serve(self, server: UnixStream) -> io::Result<()> {
        let mut server = BufReader::new(server);
        let mut head = (&mut server).take(MAX_HEAD_BYTES).lines();
        let request_line = head.next_line().await?.unwrap_or_default();
        while head.next_line().await?.is_some_and(|line| !line.is_empty()) {}
        let Some(address) = self.address_for(&request_line) else {
            return server.write_all(b"HTTP/1.1 403 no program of --webhook serves this\r\n\r\n").await;
        };
        let Ok(mut program) = TcpStream::connect(address).await else {
            return server.write_all(b"HTTP/1.1 502 the program does not listen\r\n\r\n").await;
        };
        program.set_nodelay(true)?;
        server.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        tokio::io::copy_bidirectional(&mut server, &mut program).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::{Relay, Route};

    #[test]
    fn only_an_admitted_target_has_an_address() {
        let (relay, address) = (Relay::default(), "127.0.0.1:9443".parse().unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        relay.admit("a.b.svc".into(), Route { address, while_exists: None });
        relay.admit("127.0.0.1:7".into(), Route { address, while_exists: Some(file.path().into()) });
        let ask = |target: &str| relay.address_for(&format!("CONNECT {target} HTTP/1.1"));
        assert_eq!(["a.b.svc:443", "a.b.svc:1", "127.0.0.1:7"].map(ask), [Some(address); 3]);
        assert_eq!(["127.0.0.1:9443", "a.b.svc", "x.a.b.svc:443", "localhost:7", ""].map(ask), [None; 5]);
        assert_eq!(relay.address_for("GET a.b.svc:443 HTTP/1.1"), None);
        drop(file);
        relay.close("a.b.svc");
        assert_eq!(["a.b.svc:443", "127.0.0.1:7"].map(ask), [None; 2]);
    }
}
