//! The findings that are given once for all the documents that they apply to.

use indexmap::IndexMap;

use crate::manifest::{FieldPath, GroupKind};
use crate::model::{Diagnostic, Rule, Skip, SkipReason};

/// Each finding with the indices of its desired documents, in input order.
#[derive(Default)]
pub(crate) struct GroupFindings(IndexMap<GroupFinding, Vec<usize>>);

#[derive(PartialEq, Eq, Hash)]
pub(super) enum GroupFinding {
    MissingCrd(GroupKind),
    DeletedCrd(GroupKind),
    IgnoredCrd(GroupKind),
    /// With the words for where the CRD may be.
    UnseenCrd(GroupKind, String),
    RejectedCrd(GroupKind),
    Aggregated(GroupKind),
    SkippedKind(GroupKind),
    SkippedBySource(Skip),
    EncryptedIdentity,
    Placeholders(SkipReason),
    AdmissionWebhooks,
    ConversionWebhooks,
    /// With the file, and whether the kind is taken to be namespaced.
    SchemaOnly(GroupKind, String, bool),
    /// With the reason why the Namespace may be defined unseen, and the words for where.
    UnseenNamespace(String, SkipReason, String),
}

impl GroupFindings {
    pub(super) fn add(&mut self, finding: GroupFinding, document: usize) {
        self.0.entry(finding).or_default().push(document);
    }

    pub(super) fn known(&self) -> impl Iterator<Item = &GroupFinding> {
        self.0.keys()
    }

    /// Each finding with those of its documents that `is_wanted` accepts, if there is one. A narrowed run must hear of
    /// a finding even if it leaves out the first document.
    pub fn among(&self, is_wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = (Diagnostic, Vec<usize>)> {
        self.0.iter().filter_map(move |(finding, documents)| {
            let documents: Vec<_> = documents.iter().copied().filter(|&index| is_wanted(index)).collect();
            (!documents.is_empty()).then(|| (finding.diagnostic(documents.len()).for_group(), documents))
        })
    }
}

impl GroupFinding {
    /// `None` if it is an error, not a note.
    pub fn reason(&self) -> Option<SkipReason> {
        Some(match self {
            Self::MissingCrd(_) | Self::DeletedCrd(_) => return None,
            Self::IgnoredCrd(_) | Self::UnseenCrd(..) => SkipReason::MissingCrd,
            Self::RejectedCrd(_) => SkipReason::EarlierError,
            Self::Aggregated(_) => SkipReason::AggregatedApi,
            Self::SkippedKind(_) => SkipReason::Excluded,
            Self::SkippedBySource(Skip { reason, .. }) | Self::Placeholders(reason) => *reason,
            Self::EncryptedIdentity => SkipReason::EncryptedValue,
            Self::AdmissionWebhooks | Self::ConversionWebhooks => SkipReason::Webhook,
            Self::SchemaOnly(..) => SkipReason::SchemaOnly,
            Self::UnseenNamespace(_, reason, _) => *reason,
        })
    }

    fn diagnostic(&self, count: usize) -> Diagnostic {
        let documents = if count == 1 { "1 document".to_owned() } else { format!("{count} documents") };
        let name = |kind: &GroupKind| format!("{} in {}", kind.kind, kind.group);
        let (kind, message) = match self {
            Self::MissingCrd(kind) => (Some(kind), format!("no CRD defines {} ({documents})", name(kind))),
            Self::DeletedCrd(kind) => (Some(kind), format!("the apply deletes the CRD of {}, and so every object of that kind ({documents})", name(kind))),
            Self::IgnoredCrd(kind) => (Some(kind), format!("skipped {documents}: no CRD defines {}", name(kind))),
            Self::UnseenCrd(kind, place) => (Some(kind), format!("skipped {documents}: the CRD of {} may be in {place}", name(kind))),
            Self::RejectedCrd(kind) => (Some(kind), format!("skipped {documents}: the CRD of {} was rejected", name(kind))),
            Self::Aggregated(kind) => (Some(kind), format!("skipped {documents}: {} is served by an APIService, which does not run here", name(kind))),
            Self::SkippedKind(kind) => (Some(kind), format!("skipped {documents} of kind {}, as --skip asks", kind.kind)),
            Self::SkippedBySource(skip) => (None, format!("skipped {documents}: {}", skip.explanation)),
            Self::SchemaOnly(kind, file, is_namespaced) => {
                let scope = if *is_namespaced { "namespaced" } else { "cluster-wide" };
                (Some(kind), format!("{} is known only from {file} ({documents}); a schema does not tell the scope, taken to be {scope}, nor which versions the cluster serves", name(kind)))
            }
            Self::UnseenNamespace(namespace, reason, place) => {
                let message = format!("nothing defines the Namespace {namespace}, but it may be in {place}");
                return Diagnostic::not_checked(*reason, message).about(namespace).on(FieldPath::of("metadata.namespace"));
            }
            Self::EncryptedIdentity => (None, format!("skipped {documents} whose kind or name SOPS has encrypted")),
            Self::Placeholders(SkipReason::UnknownVariable) => (None, format!("variables that are not in Git were replaced by placeholders ({documents}); --var supplies them")),
            Self::Placeholders(_) => (None, format!("values that SOPS has encrypted were replaced by placeholders ({documents})")),
            Self::AdmissionWebhooks => (None, format!("admission webhooks do not run unless --webhook names their Service, so what they would refuse or change is not checked ({documents})")),
            Self::ConversionWebhooks => (None, "conversion webhooks do not run unless --webhook names their Service, so each custom resource is checked only at its own version".to_owned()),
        };
        let diagnostic = match self.reason() {
            Some(reason) => Diagnostic::not_checked(reason, message),
            None => Diagnostic::new(Rule::UnknownKind, message)
                .on(FieldPath::of("kind"))
                .with_help([
                    "supply the CRD as an input or with --with PATH; `kubectl get crds -o yaml` prints those of a cluster",
                    "or name a catalogue such as datreeio/CRDs-catalog with --schemas DIR, or skip the kind with --ignore-missing-crds",
                ]),
        };
        diagnostic.about(&kind)
    }
}
