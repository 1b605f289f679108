//! Plays an apply through for one object: each create, update and delete, in the tool's order.

use super::adoption::{adopts, is_built_in};
use super::pruning::Prune;
use crate::manifest::ObjectId;
use crate::model::{
    Adoption, ApplyPosition, ConflictKind, Deletion, Document, Inventory, KindClass, OnAppearance, OnRemoval,
    OnUpdate, Ownership, Phase,
};
use crate::plan::removed_apis::is_built_in_group;

/// The version of the object that the cluster holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    /// The one from before the apply.
    Live,
    /// That of the document with this index.
    Applied(usize),
}

/// What the cluster holds before the apply.
#[derive(Clone, Copy, Default)]
pub(super) struct Start<'a> {
    /// The object's metadata as the tool will find it.
    pub live: Option<&'a Document>,
    /// The base's documents that their tool has listed as its own.
    pub listed: &'a [&'a Document],
    /// A hook of the base may have left the object. What fails because of it is only a warning.
    pub is_uncertain: bool,
}

/// One document that was applied.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub document: usize,
    /// The version that it found.
    pub over: Option<Version>,
    /// Whether the object is still the one from before the apply, and not a new one of its name.
    pub continues_live: bool,
}

#[derive(Default)]
pub(super) struct Timeline {
    pub steps: Vec<Step>,
    /// What the cluster holds at the end.
    pub version: Option<Version>,
    /// Why the live object is deleted.
    pub deletion: Option<Deletion>,
    /// The last points at which the object is deleted and applied.
    pub deleted_at: Option<ApplyPosition>,
    pub applied_at: Option<ApplyPosition>,
    /// The documents that the tool refuses, each with what was in its way. `None` is a built-in object.
    pub conflicts: Vec<(usize, ConflictKind, Option<Version>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    LookUp(usize),
    Apply(usize),
    DeleteHook,
    Prune,
}

/// `documents` are the object's versions, each with its index.
pub(super) fn play(id: &ObjectId, start: Start, documents: &[(usize, &Document)], prune: Prune) -> Timeline {
    let mut player = Player {
        start,
        documents,
        timeline: Timeline {
            version: start.live.filter(|_| !start.is_uncertain).map(|_| Version::Live),
            ..Timeline::default()
        },
        known_to: Vec::new(),
        prune,
    };
    if prune == Prune::Race && start.live.is_some_and(|live| live.apply.on_removal != OnRemoval::Keep) {
        player.timeline.deletion = Some(Deletion::Moved);
    }
    for (_, position, event) in events(documents, prune) {
        match event {
            Event::LookUp(index) => player.look_up(id, index),
            Event::Apply(index) => player.apply(index, position),
            Event::DeleteHook => player.delete(Deletion::Recreated, position),
            Event::Prune
                if player.current().is_some_and(|current| current.apply.on_removal == OnRemoval::Keep) => {}
            Event::Prune if prune == Prune::First => player.delete(Deletion::Reinstalled, position),
            Event::Prune => player.delete(Deletion::Pruned, position),
        }
    }
    player.timeline
}

/// Skipped documents come last, so that they count only where no other creates the object.
fn events(documents: &[(usize, &Document)], prune: Prune) -> Vec<(bool, ApplyPosition, Event)> {
    let mut events = Vec::new();
    for &(index, document) in documents {
        for application in &document.apply.applications {
            let mut add = |at: Option<&ApplyPosition>, event| {
                events.extend(at.map(|at| (document.skip.is_some(), at.clone(), event)))
            };
            add(application.looked_up_at.as_ref(), Event::LookUp(index));
            add(Some(&application.at), Event::Apply(index));
            add(application.deleted_at.as_ref(), Event::DeleteHook);
        }
    }
    match prune {
        Prune::First => events.push((false, ApplyPosition::start_of(Phase::Uninstall), Event::Prune)),
        Prune::Last => events.push((false, ApplyPosition::start_of(Phase::Prune), Event::Prune)),
        Prune::No | Prune::Unknown | Prune::Race => {}
    }
    events.sort();
    events
}

struct Player<'a> {
    start: Start<'a>,
    documents: &'a [(usize, &'a Document)],
    prune: Prune,
    timeline: Timeline,
    /// The documents whose tool has listed or found the object, and so is ready to update it.
    known_to: Vec<usize>,
}

impl<'a> Player<'a> {
    fn document(&self, index: usize) -> &'a Document {
        self.documents[self.documents.partition_point(|(other, _)| *other < index)].1
    }

    fn current(&self) -> Option<&'a Document> {
        match self.timeline.version? {
            Version::Live => self.start.live,
            Version::Applied(index) => Some(self.document(index)),
        }
    }

    /// The current version, or the live one that may still be there.
    fn possible_version(&self) -> Option<Version> {
        let is_untouched = self.timeline.steps.is_empty() && self.start.is_uncertain;
        self.timeline.version.or(is_untouched.then_some(Version::Live))
    }

    fn look_up(&mut self, id: &ObjectId, index: usize) {
        let document = self.document(index);
        let is_own = |listed: &&Document| {
            listed.apply.inventory == Inventory::Unknown
                || listed.unit().is_none()
                || listed.unit_id() == document.unit_id()
        };
        let is_listed = self.prune != Prune::First && self.start.listed.iter().any(is_own);
        let version = self.possible_version();
        // Helm 3 patches a second copy of an adopted object against the first one's result, and so clears its
        // resourceVersion. Only the built-in kinds can be updated without one.
        let needs_version =
            !is_built_in_group(&id.group_kind.group) || KindClass::of(&id.group_kind) == KindClass::Crd;
        let is_adoptable =
            (version.is_some() || is_built_in(id)) && (self.known_to.is_empty() || !needs_version);
        if is_listed || is_adoptable {
            self.known_to.push(index);
        }
        let found = version.and(self.current().or(self.start.live)).and_then(Document::object);
        let is_refused = match found {
            Some(found) => !adopts(&document.apply.adoption, found),
            None => is_built_in(id) && document.apply.adoption != Adoption::Any,
        };
        if is_refused && !is_listed && document.skip.is_none() {
            self.timeline.conflicts.push((index, ConflictKind::NotAdopted, version));
        }
    }

    fn apply(&mut self, index: usize, position: ApplyPosition) {
        let (document, over) = (self.document(index), self.timeline.version);
        let options = &document.apply;
        let has_appeared = options.on_appearance == OnAppearance::Refuse && !self.known_to.contains(&index);
        let is_refused = options.on_update == OnUpdate::Refuse || has_appeared;
        if let Some(version) = self.possible_version().filter(|_| is_refused && document.skip.is_none()) {
            self.timeline.conflicts.push((index, ConflictKind::AlreadyExists, Some(version)));
        }
        let gives_way = options.ownership == Ownership::Shared && matches!(over, Some(Version::Applied(_)));
        if over.is_some()
            && (is_refused || gives_way || options.on_update == OnUpdate::Leave || document.skip.is_some())
        {
            return;
        }
        let continues_live = self.continues_live();
        if options.on_update == OnUpdate::Recreate {
            self.delete(Deletion::Recreated, position.clone());
        }
        self.timeline.steps.push(Step { document: index, over, continues_live });
        (self.timeline.version, self.timeline.applied_at) = (Some(Version::Applied(index)), Some(position));
    }

    fn continues_live(&self) -> bool {
        let was_there = self.start.live.is_some() && !self.start.is_uncertain;
        was_there && self.timeline.deleted_at.is_none()
    }

    fn delete(&mut self, cause: Deletion, position: ApplyPosition) {
        if self.timeline.version.is_none() {
            return;
        }
        if self.continues_live() || (cause == Deletion::Pruned && self.timeline.deletion.is_some()) {
            self.timeline.deletion = Some(cause);
        }
        (self.timeline.version, self.timeline.deleted_at) = (None, Some(position));
    }
}
