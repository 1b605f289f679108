//! Resolves the objects that are on the cluster and are not checked, and pairs them with the desired ones.

use std::collections::HashMap;
use std::sync::Arc;

use super::actions::Decision;
use super::options::{InstallMode, PlanOptions};
use super::resolved_object::{ResolvedObject, Resolver};
use super::step::{LiveOrigin, PreviousVersion};
use super::unknown_kind;
use super::unknown_kind::UnknownKind;
use super::webhooks;
use crate::manifest::Content;
use crate::model::{
    ClusterState, Diagnostic, Disposition, Document, DocumentSet, Inputs, Inventory, LiveEntry, LiveSource,
    ObjectRef, Rule, SkipReason, StateIndex, UnitId, UnitState,
};

/// A live object before it is known whether it is stored.
pub(super) struct LiveCandidate {
    pub object: Arc<ResolvedObject>,
    pub index: StateIndex,
    pub origin: LiveOrigin,
    pub disposition: Disposition,
}

pub(super) struct LiveCandidates {
    pub objects: Vec<LiveCandidate>,
    /// One for each desired document.
    pub previous: Vec<PreviousVersion>,
    /// Notes on the documents that cannot be put on our server.
    pub notes: Vec<(Document, Diagnostic)>,
}

/// `resolver` knows the CRDs as they are before the apply.
pub(super) fn resolve_live(
    inputs: &Inputs,
    state: &ClusterState,
    decisions: &[Decision],
    resolver: &Resolver,
    options: &PlanOptions,
) -> LiveCandidates {
    let desired = &inputs.desired.documents;
    let mut live =
        LiveCandidates { objects: Vec::new(), previous: Vec::new(), notes: unreadable_documents(inputs) };
    let successors: HashMap<_, _> = state
        .desired
        .iter()
        .zip(decisions)
        .filter_map(|(entry, decision)| Some((entry.as_ref()?.live?, decision.outcome.as_ref().ok()?)))
        .collect();

    let mut versions = Vec::new();
    for (index, entry) in state.live.iter().enumerate() {
        let origin = LiveOrigin::Input(entry.source);
        versions.push(
            match resolve(
                &entry.document,
                successors.get(&index).map(|object| &***object),
                origin,
                resolver,
                options,
            ) {
                Ok(object) => {
                    live.notes.extend(webhooks::notes_for_other_programs(&entry.document, &object, options));
                    live.objects.push(LiveCandidate {
                        object,
                        index: StateIndex::Live(index),
                        origin,
                        disposition: entry.disposition,
                    });
                    PreviousVersion::Live(live.objects.len() - 1)
                }
                Err(Unstorable { reason, why }) => {
                    let blocked = blocked_upgrade(inputs, entry, resolver);
                    let why = why.filter(|_| blocked.is_none());
                    live.notes.extend(blocked.map(|error| (entry.document.clone(), error)));
                    live.notes.extend(
                        why.map(|why| (entry.document.clone(), origin.not_stored(&entry.id, reason, &why))),
                    );
                    PreviousVersion::Unavailable(reason)
                }
            },
        );
    }

    let is_skipped_kind = |document: &Document| {
        document.skip.is_none() && document.object().is_some_and(|object| options.skips(object))
    };
    for (index, document) in state
        .available(desired)
        .filter(|(index, document)| matches!(index, StateIndex::Desired(_)) && is_skipped_kind(document))
    {
        let origin = LiveOrigin::SkippedKind;
        let object = resolve(document, None, origin, resolver, options).ok();
        live.objects.extend(object.map(|object| LiveCandidate {
            object,
            index,
            origin,
            disposition: Disposition::Retained,
        }));
    }

    let unrendered_base = unrendered_units(inputs.base.as_ref());
    let previous = desired.iter().zip(&state.desired).map(|(document, entry)| {
        match entry.as_ref().and_then(|entry| entry.live) {
            Some(index) => versions[index],
            None => {
                let mut lineage = document.unit().into_iter().flat_map(|unit| unit.lineage());
                lineage
                    .find_map(|unit| unrendered_base.get(&unit.id))
                    .map_or(PreviousVersion::None, |reason| PreviousVersion::Unavailable(*reason))
            }
        }
    });
    LiveCandidates { previous: previous.collect(), ..live }
}

/// Helm maps each kind of the previous manifest before it upgrades a release.
fn blocked_upgrade(inputs: &Inputs, entry: &LiveEntry, resolver: &Resolver) -> Option<Diagnostic> {
    let document = &entry.document;
    let is_upgraded = document
        .unit()
        .is_none_or(|unit| inputs.desired.units.iter().any(|loaded| loaded.unit.id == unit.id));
    let is_in_manifest =
        entry.source == LiveSource::Base && matches!(document.apply.inventory, Inventory::Release { .. });
    let object = document.object().filter(|_| is_in_manifest && is_upgraded)?;
    let UnknownKind::Mistake(mistake) = unknown_kind::explain(resolver.mapper, object) else { return None };
    (mistake.rule == Rule::RemovedApi).then(|| {
        let message = format!(
            "Helm cannot upgrade the release, because its previous manifest holds {}: {}",
            entry.id, mistake.message
        );
        Diagnostic::new(Rule::RemovedApi, message)
            .about(&("previous-manifest", &entry.id))
            .for_group()
            .in_place_of(&mistake)
            .with_help(["repair the stored release first, with `helm mapkubeapis RELEASE`"])
    })
}

struct Unstorable {
    reason: SkipReason,
    /// `None` if no note is needed.
    why: Option<String>,
}

fn resolve(
    document: &Document,
    successor: Option<&ResolvedObject>,
    origin: LiveOrigin,
    resolver: &Resolver,
    options: &PlanOptions,
) -> Result<Arc<ResolvedObject>, Unstorable> {
    let unstorable = |why| Unstorable { reason: origin.skip_reason(), why };
    let object = document.object().ok_or(unstorable(None))?;
    let resource = resolver.mapper.find_stored(object).ok_or_else(|| {
        unstorable(match unknown_kind::explain(resolver.mapper, object) {
            UnknownKind::Mistake(diagnostic) => Some(diagnostic.message),
            UnknownKind::MissingCrd if options.install == InstallMode::Full => {
                Some("no CRD defines its kind".to_owned())
            }
            // Any desired object of the kind has a finding of its own.
            UnknownKind::MissingCrd | UnknownKind::Aggregated => None,
        })
    })?;
    let resolved = resolver.resolve(document, object, &resource);
    if resolved.reference.path().is_none()
        || !resolved.reference.namespace.as_deref().is_none_or(ObjectRef::fits_url)
    {
        return Err(unstorable(Some("its name or namespace cannot be part of a URL".to_owned())));
    }
    let changes_version = successor.is_some_and(|successor| successor.reference.resource != resource);
    if changes_version
        && resolver
            .mapper
            .crd(&resource.group_kind())
            .is_some_and(|crd| crd.lacks_conversion(&options.webhook_services) || crd.schema_file.is_some())
    {
        return Err(Unstorable {
            reason: SkipReason::Webhook,
            why: Some("its change of version may take a conversion webhook".to_owned()),
        });
    }
    Ok(Arc::new(resolved))
}

fn unrendered_units(base: Option<&DocumentSet>) -> HashMap<&UnitId, SkipReason> {
    let reasons = base.into_iter().flat_map(|base| &base.units).filter_map(|loaded| match loaded.state {
        UnitState::Rendered => None,
        UnitState::Failed => Some((&loaded.unit.id, SkipReason::InvalidBase)),
        UnitState::NotRendered(reason) => Some((&loaded.unit.id, reason)),
    });
    reasons.collect()
}

fn unreadable_documents(inputs: &Inputs) -> Vec<(Document, Diagnostic)> {
    let [_, existing, base] = inputs.parts();
    let documents = [(existing, LiveSource::With), (base, LiveSource::Base)].into_iter().flat_map(
        |(documents, source)| documents.iter().map(move |document| (document, LiveOrigin::Input(source))),
    );
    let notes =
        documents.filter(|(document, _)| document.object().is_none()).filter_map(|(document, origin)| {
            let error = document.diagnostics.iter().find(|diagnostic| diagnostic.is_error())?;
            let note = match document.parsed.content {
                Content::OtherYaml => Diagnostic::not_checked(
                    SkipReason::StrayFile,
                    format!("a document of {origin} is no Kubernetes object, and was left out"),
                ),
                _ => Diagnostic::not_checked(
                    origin.skip_reason(),
                    format!("a document of {origin} cannot be read, and was left out: {}", error.message),
                ),
            };
            Some((document.clone(), note.in_place_of(error)))
        });
    notes.collect()
}
