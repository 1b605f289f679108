//! What the checks of one invocation share: running servers, and the answers that they have given.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::OnceCell;

use super::identity::ServerIdentity;
use super::session::Session;
use crate::check::Check;
use crate::execute::Answer;
use crate::model::{CacheKey, DiscoverySnapshot};
use crate::plan::{ServerReuse, SharedContents};
use crate::testenv::{Binaries, KubernetesVersion};

pub(crate) struct Pool {
    pub reuse: ServerReuse,
    servers: Mutex<HashMap<String, Arc<EqualServers>>>,
    /// An answer stays for as long as the last run of some check uses it.
    pub(super) answers: Mutex<HashMap<CacheKey, Weak<Answer>>>,
    /// Held while the programs of `--webhook` run.
    pub(super) webhook_turn: tokio::sync::Mutex<()>,
}

/// The servers that have the same binaries and flags.
#[derive(Default)]
pub(super) struct EqualServers {
    pub identity: OnceCell<ServerIdentity>,
    pub snapshot: OnceCell<Arc<DiscoverySnapshot>>,
    pub verified: tokio::sync::Mutex<Option<Binaries>>,
    pub has_started: AtomicBool,
    /// It was started early, or for discovery, and holds nothing.
    pub spare: tokio::sync::Mutex<Option<Session>>,
    /// Checks wait for their turn on it, which takes less time than starting another.
    pub shared: tokio::sync::Mutex<Option<(Session, SharedContents)>>,
    /// Each holds the objects of one plan, and is listed with their digest. The last one was used last.
    pub dedicated: Mutex<VecDeque<(CacheKey, Session)>>,
}

impl Pool {
    pub fn new(reuse: ServerReuse) -> Self {
        Self { reuse, servers: Mutex::default(), answers: Mutex::default(), webhook_turn: Default::default() }
    }

    pub(super) fn servers_for(&self, check: &Check, version: KubernetesVersion) -> Arc<EqualServers> {
        let server = &check.server;
        let options =
            (version, check.complete, check.cache, &server.binaries, &server.apiserver_flags, server.timeout);
        let mut servers = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
        servers.entry(format!("{options:?}")).or_default().clone()
    }

    /// How many servers that are not shared may stay up for each kind. Each takes some 300 MB.
    pub(super) fn max_dedicated(&self) -> usize {
        match self.reuse {
            ServerReuse::OneRun => 0,
            ServerReuse::Shared => 1,
            ServerReuse::Kept => 3,
        }
    }
}
