//! The options of a check that the plan depends on.

use crate::manifest::Object;
use crate::model::ServiceRef;

#[derive(Debug, Clone, Default)]
pub(crate) struct PlanOptions {
    /// The namespace of objects that name none.
    pub namespace: String,
    /// `--skip`
    pub skipped_kinds: Vec<String>,
    /// `--complete`
    pub is_complete: bool,
    pub ignores_missing_crds: bool,
    /// The server has the cluster's own range of Service IPs.
    pub has_cluster_service_range: bool,
    /// The Services that have a program from `--webhook`.
    pub webhook_services: Vec<ServiceRef>,
    pub install: InstallMode,
    pub reuse: ServerReuse,
}

/// How much of `--with` is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum InstallMode {
    /// Only what can change a verdict.
    #[default]
    Minimal,
    /// All of it, because another program will use the server.
    Full,
}

/// Whether the server will be asked about other documents later.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ServerReuse {
    #[default]
    OneRun,
    /// Other targets may use it.
    Shared,
    /// It stays up between the runs of `--watch`.
    Kept,
}

impl PlanOptions {
    /// `--skip` takes `Kind`, `Kind.group` or `apiVersion/Kind`.
    pub(super) fn skips(&self, object: &Object) -> bool {
        let Object { api_version, kind, .. } = object;
        self.skipped_kinds.iter().any(|skipped| {
            let spellings = [
                kind.clone(),
                format!("{kind}.{}", object.group_kind().group),
                format!("{api_version}/{kind}"),
            ];
            spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(skipped))
        })
    }
}
