//! What every part of an execution works with.

use super::cluster::Cluster;
use crate::plan::{Plan, ResolvedObject, StoreReason};
use crate::progress::Progress;

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub plan: &'a Plan,
    pub cluster: &'a Cluster,
    pub progress: &'a Progress,
    /// `--diff`
    pub wants_diff: bool,
    /// `--defaulted`
    pub wants_defaulted: bool,
}

impl Context<'_> {
    /// Whether the server's version of an object before its update is needed.
    pub(super) fn wants_before(self) -> bool {
        self.wants_diff || self.plan.setup.keeps_admitted
    }

    /// Tells `-vv` that an object is written to etcd, and why.
    pub(super) fn log_store(self, object: &ResolvedObject, reason: StoreReason) {
        if let Some(id) = object.reference.id() {
            tracing::debug!("storing {}, because {reason}", self.cluster.client.loggable(&id.to_string()));
        }
    }
}
