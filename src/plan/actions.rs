//! Decides for each desired document whether it is sent, skipped or rejected.

use std::collections::HashSet;
use std::sync::Arc;

use super::group_findings::{GroupFinding, GroupFindings};
use super::options::PlanOptions;
use super::resolved_object::{ResolvedObject, Resolver};
use super::unknown_kind;
use super::unknown_kind::UnknownKind;
use super::webhooks;
use crate::manifest::{FieldPath, GroupKind, Object, sops};
use crate::model::{
    ClusterState, Diagnostic, Disposition, Document, DocumentSet, KindClass, ObjectRef, OnGenerateName,
    OnMissingNamespace, Rule, Severity, SkipReason, UnitId, UnrenderedUnits,
};

pub(super) struct Decision {
    pub outcome: Result<Arc<ResolvedObject>, Unsent>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy)]
pub(super) enum Unsent {
    Skipped(SkipReason),
    Rejected,
}

pub(super) fn decide_actions(
    desired: &DocumentSet,
    state: &ClusterState,
    resolver: &Resolver,
    unrendered: &UnrenderedUnits,
    options: &PlanOptions,
) -> (Vec<Decision>, GroupFindings) {
    let defined_by = |wanted: &dyn Fn(&Document, &Object) -> bool| -> HashSet<GroupKind> {
        let objects = desired
            .documents
            .iter()
            .filter_map(|document| document.object().filter(|object| wanted(document, object)));
        objects.filter_map(|object| Some(resolver.crds.get(object)?.group_kind.clone())).collect()
    };
    let mut decider = Decider {
        skipped_crds: defined_by(&|document, _| {
            document.skip.as_ref().is_some_and(|skip| skip.reason != SkipReason::NotApplied)
        }),
        rejected_crds: defined_by(&|_, object| object.is_crd() && resolver.mapper.find(object).is_none()),
        deleted_crds: state
            .live
            .iter()
            .filter(|entry| entry.disposition == Disposition::Pruned)
            .filter_map(|entry| Some(resolver.crds.get(entry.document.object()?)?.group_kind.clone()))
            .collect(),
        resolver,
        unrendered,
        options,
        groups: GroupFindings::default(),
        index: 0,
        diagnostics: Vec::new(),
    };
    let decide = |(index, document): (usize, &Document)| {
        (decider.index, decider.diagnostics) = (index, document.diagnostics.clone());
        let outcome =
            document.object().ok_or(Unsent::Rejected).and_then(|object| decider.decide(document, object));
        Decision { outcome: outcome.map(Arc::new), diagnostics: std::mem::take(&mut decider.diagnostics) }
    };
    let decisions = desired.documents.iter().enumerate().map(decide).collect();
    (decisions, decider.groups)
}

struct Decider<'a> {
    resolver: &'a Resolver<'a>,
    unrendered: &'a UnrenderedUnits,
    options: &'a PlanOptions,
    /// The kinds whose CRD reaches the cluster, but not our server.
    skipped_crds: HashSet<GroupKind>,
    /// The kinds whose CRD is written in an API that is not served.
    rejected_crds: HashSet<GroupKind>,
    /// The kinds whose CRD the apply prunes.
    deleted_crds: HashSet<GroupKind>,
    groups: GroupFindings,
    /// The index and the diagnostics of the document in hand.
    index: usize,
    diagnostics: Vec<Diagnostic>,
}

impl Decider<'_> {
    fn decide(&mut self, document: &Document, object: &Object) -> Result<ResolvedObject, Unsent> {
        if let Some(skip) = &document.skip {
            if !self.diagnostics.iter().any(Diagnostic::is_error) {
                self.add_to_group(GroupFinding::SkippedBySource(skip.clone()));
            }
            return Err(Unsent::Skipped(skip.reason));
        } else if self.options.skips(object) {
            return Err(self.skip(GroupFinding::SkippedKind(object.group_kind())));
        } else if sops::hides_identity(object) {
            return Err(self.skip(GroupFinding::EncryptedIdentity));
        } else if object.is_kustomize_input() {
            self.diagnostics.push(Diagnostic::not_checked(
                SkipReason::NotRendered,
                "skipped a kustomization; check what it builds with -k",
            ));
            return Err(Unsent::Skipped(SkipReason::NotRendered));
        }
        let resource =
            self.resolver.mapper.find(object).ok_or_else(|| self.unknown_kind(document, object))?;
        let resolved = self.resolver.resolve(document, object, &resource);
        self.check_namespace(&resolved)?;
        self.check_name(&resolved);
        self.note_limits(&resolved);
        Ok(resolved)
    }

    fn unknown_kind(&mut self, document: &Document, object: &Object) -> Unsent {
        let kind = object.group_kind();
        let finding = match unknown_kind::explain(self.resolver.mapper, object) {
            _ if self.rejected_crds.contains(&kind) => GroupFinding::RejectedCrd(kind),
            _ if self.deleted_crds.contains(&kind) && !self.options.ignores_missing_crds => {
                GroupFinding::DeletedCrd(kind)
            }
            UnknownKind::Mistake(diagnostic) => return self.reject(*diagnostic),
            UnknownKind::Aggregated => GroupFinding::Aggregated(kind),
            UnknownKind::MissingCrd if self.options.ignores_missing_crds => GroupFinding::IgnoredCrd(kind),
            UnknownKind::MissingCrd if self.skipped_crds.contains(&kind) => {
                GroupFinding::UnseenCrd(kind, "a document that was skipped".to_owned())
            }
            UnknownKind::MissingCrd => {
                match self.unrendered.could_provide(None, document.unit_id()) {
                    Some(units) => {
                        // One note for each kind is enough, although the units may differ from document to document.
                        let known = self.groups.known().find_map(|known| match known {
                            GroupFinding::UnseenCrd(other, place) if *other == kind => Some(place.clone()),
                            _ => None,
                        });
                        GroupFinding::UnseenCrd(kind, known.unwrap_or_else(|| units.to_string()))
                    }
                    None => GroupFinding::MissingCrd(kind),
                }
            }
        };
        self.skip(finding)
    }

    fn check_namespace(&mut self, object: &ResolvedObject) -> Result<(), Unsent> {
        let Some(namespace) = &object.reference.namespace else { return Ok(()) };
        let crd = self.resolver.mapper.crd(&object.reference.resource.group_kind());
        let is_scope_known = crd.is_none_or(|crd| crd.schema_file.is_none());
        let diagnostic = if object.written.namespace.is_none()
            && is_scope_known
            && object.apply.on_missing_namespace == OnMissingNamespace::Refuse
        {
            let (tool, field) = match object.unit.as_ref().is_some_and(UnitId::is_argo_cd) {
                true => ("Argo CD", "the Application's destination.namespace"),
                false => ("Flux", "the Kustomization's targetNamespace"),
            };
            let message =
                format!("metadata.namespace: the namespace is not specified, and {tool} has no default");
            Diagnostic::new(Rule::Server, message).with_help([format!("set it, or {field}")])
        } else if !ObjectRef::fits_url(namespace) {
            Diagnostic::new(
                Rule::Syntax,
                format!("metadata.namespace: Invalid value: {namespace:?}: it cannot be part of a URL"),
            )
        } else {
            return Ok(());
        };
        Err(self.reject(diagnostic.on(FieldPath::of("metadata.namespace"))))
    }

    fn check_name(&mut self, object: &ResolvedObject) {
        if object.written.name.is_some() || object.written.generate_name.is_none() {
            return;
        }
        let diagnostic = match object.apply.on_generate_name {
            OnGenerateName::Create => return,
            OnGenerateName::Unknown => Diagnostic::new(
                Rule::CreateOnly,
                "an object with generateName can be created, but apply refuses it",
            ),
            OnGenerateName::Refuse => Diagnostic::new(
                Rule::CreateOnly,
                "the object has only a generateName, and the tool that applies it needs a name",
            )
            .with_severity(Severity::Error),
        };
        self.diagnostics.push(diagnostic.on(FieldPath::of("metadata.generateName")));
    }

    /// Says what the server's verdict on `object` will not cover.
    fn note_limits(&mut self, object: &ResolvedObject) {
        for reason in object
            .placeholders
            .iter()
            .map(|placeholder| placeholder.reason)
            .collect::<std::collections::BTreeSet<_>>()
        {
            self.add_to_group(GroupFinding::Placeholders(reason));
        }
        let crd = self.resolver.mapper.crd(&object.reference.resource.group_kind()).or(object.crd.as_deref());
        if let Some(file) = crd.and_then(|crd| crd.schema_file.clone()) {
            let resource = &object.reference.resource;
            self.add_to_group(GroupFinding::SchemaOnly(resource.group_kind(), file, resource.namespaced));
        }
        let services = &self.options.webhook_services;
        if object.class == KindClass::Webhook {
            if services.is_empty() || !webhooks::clients(object).iter().all(|it| it.calls_one_of(services)) {
                self.add_to_group(GroupFinding::AdmissionWebhooks);
            }
        } else if crd.is_some_and(|crd| crd.lacks_conversion(services)) {
            self.add_to_group(GroupFinding::ConversionWebhooks);
        }
    }

    fn add_to_group(&mut self, finding: GroupFinding) {
        self.groups.add(finding, self.index);
    }

    fn skip(&mut self, finding: GroupFinding) -> Unsent {
        let unsent = finding.reason().map_or(Unsent::Rejected, Unsent::Skipped);
        self.add_to_group(finding);
        unsent
    }

    fn reject(&mut self, diagnostic: Diagnostic) -> Unsent {
        self.diagnostics.push(diagnostic);
        Unsent::Rejected
    }
}
