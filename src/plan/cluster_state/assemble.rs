//! Turns the timeline of each object into the cluster's state.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::pruning::{Prune, Pruning};
use super::timeline::{Start, Step, Timeline, Version, play};
use crate::manifest::{GroupKind, Object, ObjectId, ServedKind};
use crate::model::{
    ApplyEffect, ApplyPosition, ClusterState, Conflict, Deletion, DesiredEntry, Disposition, Document,
    Inputs, Inventory, LiveEntry, LiveSource, Occupant, OnRemoval, OnUpdate, SkipReason, StateIndex,
};
use crate::plan::removed_apis::is_built_in_group;
use crate::plan::rest_mapper::RestMapper;

/// All the documents of one object, each with its index.
#[derive(Default)]
struct Versions<'a> {
    with: Option<&'a Document>,
    base: Vec<(usize, &'a Document)>,
    desired: Vec<(usize, &'a Document)>,
}

/// `mapper` must know every CRD of the inputs, because it decides which kinds are namespaced.
pub(crate) fn after_apply(inputs: &Inputs, mapper: &RestMapper, default_namespace: &str) -> ClusterState {
    let [desired, existing, base] = inputs.parts();
    let identify = |document: &Document| mapper.id_of(document.object()?, default_namespace);
    let mut objects: IndexMap<ObjectId, Versions> = IndexMap::new();
    for (id, document) in existing
        .iter()
        .filter(|document| document.skip.is_none())
        .filter_map(|document| Some((identify(document)?, document)))
    {
        objects.entry(id).or_default().with = Some(document);
    }
    for (index, document) in base.iter().enumerate().filter(|(_, document)| document.skip.is_none()) {
        if let Some(id) = identify(document) {
            objects.entry(id).or_default().base.push((index, document));
        }
    }
    let mut state = ClusterState { desired: Vec::new(), live: Vec::new() };
    for (index, document) in desired.iter().enumerate() {
        let id = identify(document);
        if let Some(id) = &id {
            objects.entry(id.clone()).or_default().desired.push((index, document));
        }
        let effect = if id.is_none() && is_applicable(document, mapper) {
            ApplyEffect::Applied
        } else {
            ApplyEffect::Ignored
        };
        state.desired.push(document.object().map(|_| DesiredEntry {
            id,
            live: None,
            effect,
            is_transient: false,
            conflict: None,
        }));
    }
    let mut assembler = Assembler {
        desired,
        mapper,
        pruning: Pruning::new(&inputs.desired),
        state,
        containers: HashMap::new(),
    };
    let applied_at: HashMap<_, _> =
        objects.iter().filter_map(|(id, versions)| Some((id, assembler.add(id, versions)?))).collect();
    assembler.delete_contents(&applied_at);
    assembler.state
}

/// Whether its tool applies it, and the cluster can have its API. A custom resource's CRD may merely not be supplied.
fn is_applicable(document: &Document, mapper: &RestMapper) -> bool {
    let is_served =
        |object: &Object| !is_built_in_group(&object.group_kind().group) || mapper.find(object).is_some();
    document.object().is_some_and(is_served)
        && document.skip.as_ref().is_none_or(|skip| skip.reason != SkipReason::NotApplied)
}

/// What a Namespace or a CRD holds.
#[derive(PartialEq, Eq, Hash)]
enum Contents {
    InNamespace(String),
    OfKind(GroupKind),
}

struct Assembler<'a> {
    desired: &'a [Document],
    mapper: &'a RestMapper<'a>,
    pruning: Pruning<'a>,
    state: ClusterState,
    /// The Namespaces and CRDs that a known tool deletes, and when.
    containers: HashMap<Contents, (ObjectId, ApplyPosition)>,
}

/// The document of the base whose version its apply left on the cluster.
fn left_by_base<'a>(id: &ObjectId, base: &[(usize, &'a Document)]) -> Option<&'a Document> {
    let left = |may_be_gone: bool| {
        let documents: Vec<_> = base
            .iter()
            .copied()
            .filter(|(_, document)| (document.apply.on_removal == OnRemoval::MayBeGone) == may_be_gone)
            .collect();
        let Version::Applied(last) = play(id, Start::default(), &documents, Prune::No).version? else {
            return None;
        };
        documents.iter().find(|(index, _)| *index == last).map(|(_, document)| *document)
    };
    left(false).or_else(|| left(true))
}

impl Assembler<'_> {
    /// Adds one object, and says when it is applied last.
    fn add(&mut self, id: &ObjectId, versions: &Versions) -> Option<ApplyPosition> {
        let left = left_by_base(id, &versions.base);
        let listed: Vec<_> = versions
            .base
            .iter()
            .map(|(_, document)| *document)
            .filter(|document| document.apply.inventory != Inventory::Unlisted)
            .collect();
        let successors: Vec<_> = versions.desired.iter().map(|(_, document)| *document).collect();
        let prune = listed
            .last()
            .map_or(Prune::No, |listed| self.pruning.of(listed, &successors, versions.with.is_some()));
        let is_uncertain = versions.with.is_none() && left.is_some_and(|left| left.apply.may_not_have_run());
        // A copy in `--with` may be written by hand, so its lack of `keep` says nothing.
        let kept = left.filter(|left| left.apply.on_removal == OnRemoval::Keep && !listed.is_empty());
        let start = Start { live: kept.or(versions.with).or(left), listed: &listed, is_uncertain };
        let applicable: Vec<_> = versions
            .desired
            .iter()
            .copied()
            .filter(|(_, document)| is_applicable(document, self.mapper))
            .collect();
        let timeline = play(id, start, &applicable, prune);

        // Of a hook and an ordinary object with one name, the ordinary one is checked as the update.
        let is_ordinary = |step: &&Step| self.desired[step.document].apply.hook.is_none();
        let chosen = timeline.steps.iter().rfind(is_ordinary).or(timeline.steps.last());
        let chosen =
            chosen.and_then(|chosen| timeline.steps.iter().find(|step| step.document == chosen.document));
        let earlier = chosen.and_then(|step| self.earlier_step(step));
        let disposition = match chosen {
            Some(step)
                if earlier.is_none()
                    && (step.continues_live
                        || (step.over.is_some() && !is_uncertain && prune != Prune::First)) =>
            {
                Disposition::Updated
            }
            Some(step) if is_uncertain && earlier.is_none() && self.is_patched_hook(step) => {
                Disposition::Updated
            }
            Some(_) => Disposition::Replaced,
            None if is_uncertain => Disposition::Unknown,
            None if timeline.version.is_none() => Disposition::Pruned,
            None if prune == Prune::Unknown && versions.with.is_none() && kept.is_none() => {
                Disposition::Unknown
            }
            None => Disposition::Retained,
        };
        // The base is what the same tool applied last, so an update or a delete goes over it. Otherwise `--with` knows better.
        let live = match (versions.with, left) {
            (Some(with), left) if left.is_none() || disposition == Disposition::Retained => {
                Some((with, LiveSource::With))
            }
            (_, left) => left.map(|left| (left, LiveSource::Base)),
        };
        let live = live.map(|(document, source)| {
            self.push_live(id, document, source, disposition, timeline.deletion.clone())
        });
        let previous = match earlier {
            Some(index) => Some(self.push_live(
                id,
                &self.desired[index],
                LiveSource::EarlierStep,
                Disposition::Updated,
                None,
            )),
            None => live.filter(|_| matches!(disposition, Disposition::Updated | Disposition::Retained)),
        };
        // A hook for another event is checked as if it ran, unless the cluster has its object.
        let idle = applicable
            .last()
            .filter(|_| live.is_none() || disposition == Disposition::Unknown)
            .map(|(index, _)| *index);
        let applied = chosen.map(|step| step.document).or(idle);
        self.record(versions, &timeline, applied, previous, live);
        self.note_container(
            id,
            start.live.or(successors.first().copied()),
            &timeline,
            listed.last().or(successors.first()).copied(),
        );
        timeline.applied_at
    }

    fn is_patched_hook(&self, step: &Step) -> bool {
        let options = &self.desired[step.document].apply;
        options.hook.is_some() && options.on_update == OnUpdate::Patch
    }

    /// The document of the same unit that has just created the object which `step` updates.
    fn earlier_step(&self, step: &Step) -> Option<usize> {
        let Version::Applied(index) = step.over? else { return None };
        let (earlier, later) = (&self.desired[index], &self.desired[step.document]);
        let is_known = [earlier, later].iter().all(|document| document.apply.inventory != Inventory::Unknown);
        let is_update = !step.continues_live && later.apply.on_update != OnUpdate::Recreate;
        (is_known && is_update && earlier.unit_id() == later.unit_id()).then_some(index)
    }

    fn push_live(
        &mut self,
        id: &ObjectId,
        document: &Document,
        source: LiveSource,
        disposition: Disposition,
        deletion: Option<Deletion>,
    ) -> usize {
        self.state.live.push(LiveEntry {
            document: document.clone(),
            id: id.clone(),
            source,
            disposition,
            deletion,
        });
        self.state.live.len() - 1
    }

    /// Fills in the entries of the desired documents. `applied` is the one that the cluster gets.
    fn record(
        &mut self,
        versions: &Versions,
        timeline: &Timeline,
        applied: Option<usize>,
        previous: Option<usize>,
        live: Option<usize>,
    ) {
        for &(index, _) in &versions.desired {
            let Some(entry) = &mut self.state.desired[index] else { continue };
            entry.live = previous;
            entry.is_transient = !matches!(timeline.version, Some(Version::Applied(_)));
            if applied == Some(index) {
                entry.effect = ApplyEffect::Applied;
            } else if timeline.steps.iter().any(|step| step.document == index) {
                entry.effect = ApplyEffect::Superseded;
            }
            entry.conflict = timeline.conflicts.iter().find(|(refused, ..)| *refused == index).map(
                |&(_, kind, version)| {
                    let occupant = match version {
                        Some(Version::Applied(other)) => Some(StateIndex::Desired(other)),
                        Some(Version::Live) => live.map(StateIndex::Live),
                        None => None,
                    };
                    Conflict { kind, with: occupant.map_or(Occupant::BuiltIn, Occupant::Document) }
                },
            );
        }
    }

    /// `owner` is a document of the tool that deletes the object. kubectl may never prune, so plain input does not count.
    fn note_container(
        &mut self,
        id: &ObjectId,
        document: Option<&Document>,
        timeline: &Timeline,
        owner: Option<&Document>,
    ) {
        let Some(at) = timeline
            .deleted_at
            .clone()
            .filter(|_| owner.is_some_and(|owner| owner.apply.inventory != Inventory::Unknown))
        else {
            return;
        };
        let contents = match id.group_kind.as_strs() {
            ("", "Namespace") => Some(Contents::InNamespace(id.name.clone())),
            _ => document
                .and_then(Document::object)
                .and_then(ServedKind::of)
                .map(|kind| Contents::OfKind(kind.group_kind)),
        };
        self.containers.extend(contents.map(|contents| (contents, (id.clone(), at))));
    }

    /// Deleting a Namespace or a CRD deletes all that it holds by then.
    fn delete_contents(&mut self, applied_at: &HashMap<&ObjectId, ApplyPosition>) {
        if self.containers.is_empty() {
            return;
        }
        let containers = &self.containers;
        let container_of = |id: &ObjectId| {
            let namespace =
                id.namespace.clone().and_then(|namespace| containers.get(&Contents::InNamespace(namespace)));
            namespace.or_else(|| containers.get(&Contents::OfKind(id.group_kind.clone())))
        };
        for entry in self.state.live.iter_mut().filter(|entry| entry.source != LiveSource::EarlierStep) {
            let Some((container, _)) = container_of(&entry.id) else { continue };
            entry.deletion.get_or_insert_with(|| Deletion::Contained(container.clone()));
            if matches!(entry.disposition, Disposition::Retained | Disposition::Unknown) {
                entry.disposition = Disposition::Pruned;
            }
        }
        for entry in self.state.desired.iter_mut().flatten() {
            let times = entry.id.as_ref().and_then(|id| Some((applied_at.get(id)?, &container_of(id)?.1)));
            entry.is_transient |= times.is_some_and(|(applied, deleted)| applied < deleted);
        }
    }
}
