//! The API server of one check on one Kubernetes version. None runs until something must be asked of it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::{MappedMutexGuard, MutexGuard};

use super::identity::ServerIdentity;
use super::pool::{EqualServers, Pool};
use super::session::Session;
use crate::cache::Store;
use crate::check::Check;
use crate::error::RunError;
use crate::manifest::{GroupKind, Object};
use crate::model::DisabledApis;
use crate::plan::{ServerReuse, unused_apis};
use crate::testenv::{Binaries, KubernetesVersion, Servers, WebhookProgram, binaries};

pub(super) struct Server<'a> {
    pub check: &'a Check,
    pub version: KubernetesVersion,
    pub pool: &'a Pool,
    pub equal: Arc<EqualServers>,
    store: &'a Store,
}

impl<'a> Server<'a> {
    pub fn new(check: &'a Check, version: KubernetesVersion, pool: &'a Pool, store: &'a Store) -> Self {
        Self { check, version, pool, equal: pool.servers_for(check, version), store }
    }

    /// The same with the admission plugins that look other objects up turned off.
    pub fn with_check<'b>(&'b self, check: &'b Check) -> Server<'b> {
        Server::new(check, self.version, self.pool, self.store)
    }

    /// Fetches the binaries if need be.
    pub async fn identity(&self) -> Result<&ServerIdentity, RunError> {
        let (options, flags) = (&self.check.server.binaries, &self.check.server.apiserver_flags);
        let finding = || async {
            let cached = binaries::unverified(options, self.version)?;
            if let Some(known) =
                cached.and_then(|cached| ServerIdentity::remembered(&cached, flags, self.store))
            {
                return Ok(known);
            }
            let (binaries, flags, store) = (self.verify().await?, flags.clone(), self.store.clone());
            Ok(crate::blocking::run(move || ServerIdentity::of(&binaries, &flags, &store)).await)
        };
        self.equal.identity.get_or_try_init(finding).await
    }

    /// Where this server's answers are kept.
    pub async fn store(&self) -> Result<Store, RunError> {
        Ok(if self.identity().await?.is_lasting { self.store.clone() } else { Store::default() })
    }

    /// Hashes the binaries, once for all checks of a run.
    pub async fn verify(&self) -> Result<Binaries, RunError> {
        let mut verified = self.equal.verified.lock().await;
        Ok(match &*verified {
            Some(binaries) => binaries.clone(),
            None => verified
                .insert(Box::pin(Servers::provide_binaries(&self.check.server, self.version)).await?)
                .clone(),
        })
    }

    pub async fn start(&self, disabled: DisabledApis) -> Result<Session, RunError> {
        let binaries = self.binaries_to_start().await?;
        Ok(Box::pin(Session::start(self.check, &binaries, disabled)).await?)
    }

    pub async fn start_with_webhooks(&self, programs: &[WebhookProgram]) -> Result<Session, RunError> {
        let binaries = self.binaries_to_start().await?;
        Ok(Box::pin(Session::start_with_webhooks(self.check, &binaries, programs)).await?)
    }

    async fn binaries_to_start(&self) -> Result<Binaries, RunError> {
        self.equal.has_started.store(true, Ordering::Relaxed);
        let binaries = self.verify().await?;
        // The next start may be hours away.
        if self.pool.reuse == ServerReuse::Kept {
            self.equal.verified.lock().await.take();
        }
        Ok(binaries)
    }

    /// A server that holds nothing and lacks at most `disabled`. The caller may only read from it, and dry-run.
    pub async fn spare(&self, disabled: DisabledApis) -> Result<MappedMutexGuard<'_, Session>, RunError> {
        let mut spare = self.equal.spare.lock().await;
        let session = match self.usable(spare.take(), &disabled) {
            Some(session) => session,
            None => self.start(disabled).await?,
        };
        Ok(MutexGuard::map(spare, |spare| spare.insert(session)))
    }

    /// The same, for the caller to keep.
    pub async fn take_empty(&self, disabled: DisabledApis) -> Result<Session, RunError> {
        let spare = self.equal.spare.lock().await.take();
        match self.usable(spare, &disabled) {
            Some(session) => Ok(session),
            None => self.start(disabled).await,
        }
    }

    fn usable(&self, session: Option<Session>, disabled: &DisabledApis) -> Option<Session> {
        // Only `--watch` carries on after a server has died.
        let is_lost =
            |session: &Session| self.pool.reuse == ServerReuse::Kept && !session.servers.are_running();
        session.filter(|session| session.disabled.is_within(disabled) && !is_lost(session))
    }

    /// The APIs that a server for only these objects can start without.
    pub fn unused_apis(&self, objects: &[(GroupKind, &Object)]) -> DisabledApis {
        let Check { complete, server, .. } = self.check;
        let is_default = !complete && server.apiserver_flags.is_empty() && server.binaries.bin_dir.is_none();
        match is_default && self.pool.reuse == ServerReuse::OneRun {
            true => unused_apis(objects, self.version.minor()),
            false => DisabledApis::default(),
        }
    }
}
