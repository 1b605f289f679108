//! What a rehearsal applies, and in which order. Nothing here does I/O.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::entry::Entry;
use crate::manifest::ObjectId;
use crate::model::{
    AppliedBy, ApplyEffect, ApplyPosition, ClusterView, Deletion, Disposition, HelmRunner, KindClass,
    LiveSource, ObjectRef, OnUpdate, Operation, OrderEnforcement, Phase, StateIndex, UnitId,
};
use crate::plan::{LiveOrigin, Plan};
use crate::rules::RolloutFacts;

/// What a tool does before it next waits, or begins another phase.
#[derive(Clone, Default)]
pub(super) struct Batch<'a> {
    pub deleted_first: Vec<(ObjectRef, KindClass)>,
    pub applied: Vec<Entry<'a>>,
    pub pruned: Vec<(ObjectRef, KindClass)>,
    /// The next batch starts once these are ready.
    pub awaited: Vec<ObjectId>,
    /// The position of its last step.
    pub end: ApplyPosition,
}

/// The apply of one deploy unit, or of all plain files.
pub(super) struct Sequence<'a> {
    pub unit: Option<&'a UnitId>,
    /// The last one waits for nothing.
    pub batches: Vec<Batch<'a>>,
    /// How many batches have been applied.
    pub done: usize,
    /// It starts once each of these sequences has applied so many batches.
    pub after: Vec<(usize, usize)>,
    /// It also waits until these objects of other sequences are ready.
    pub after_ready: Vec<ObjectId>,
}

pub(super) struct ApplyOrder<'a> {
    /// What the cluster holds before the release.
    pub live: Vec<Entry<'a>>,
    pub sequences: Vec<Sequence<'a>>,
}

enum Step<'a> {
    DeleteFirst((ObjectRef, KindClass)),
    Apply(Entry<'a>),
    Prune((ObjectRef, KindClass)),
    Await(ObjectId),
}

impl<'a> ApplyOrder<'a> {
    pub fn new(
        view: ClusterView<'a>,
        plan: &'a Plan,
        rejected: &HashSet<usize>,
        facts: &RolloutFacts,
    ) -> Self {
        let mut steps = IndexMap::<_, Vec<_>>::new();
        for (index, step) in plan
            .steps()
            .filter(|(index, step)| step.effect != ApplyEffect::Ignored && !rejected.contains(index))
        {
            let Some(entry) = Entry::new(StateIndex::Desired(index), &step.object) else { continue };
            let entry = Entry {
                previous: plan.previous_of(step).map(|live| &*live.object),
                is_recreated: step.object.apply.on_update == OnUpdate::Recreate
                    || view.results[index].operation == Operation::Recreate,
                ..entry
            };
            steps.entry(step.object.unit.as_ref()).or_default().extend(steps_of(entry, view));
        }
        let mut live = Vec::new();
        for object in
            plan.live.iter().filter(|live| live.origin != LiveOrigin::Input(LiveSource::EarlierStep))
        {
            let Some(entry) = Entry::new(object.index, &object.object) else { continue };
            // A hook of the base has run to its end.
            if entry.is_hook() && entry.object.class.runs_pods() {
                continue;
            }
            if let StateIndex::Live(index) = object.index {
                let (steps, reference) = (
                    steps.entry(entry.object.unit.as_ref()).or_default(),
                    (entry.reference.clone(), entry.object.class),
                );
                if view.state.live[index].deletion == Some(Deletion::Reinstalled) {
                    steps.push((ApplyPosition::start_of(Phase::Uninstall), Step::DeleteFirst(reference)));
                } else if object.disposition == Disposition::Pruned {
                    steps.push((prune_position(steps), Step::Prune(reference)));
                }
            }
            live.push(entry);
        }
        let mut sequences: Vec<_> =
            steps.into_iter().map(|(unit, steps)| Sequence::of(unit, steps)).collect();
        order(&mut sequences, view, facts);
        Self { live, sequences }
    }

    /// The desired objects, in the order of each sequence.
    pub fn desired(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.sequences.iter().flat_map(|sequence| &sequence.batches).flat_map(|batch| &batch.applied)
    }

    /// The desired objects that have not been applied yet, each with its sequence.
    pub fn remaining(&self) -> impl Iterator<Item = (&Sequence<'a>, &Entry<'a>)> {
        self.sequences.iter().flat_map(|sequence| {
            let entries = sequence.batches[sequence.done..].iter().flat_map(|batch| &batch.applied);
            entries.map(move |entry| (sequence, entry))
        })
    }

    /// Whether the next batch of the sequence is due.
    pub fn is_due(&self, sequence: usize, is_ready: impl Fn(&ObjectId) -> bool) -> bool {
        let sequence = &self.sequences[sequence];
        sequence.done < sequence.batches.len()
            && sequence.after.iter().all(|&(other, batches)| self.sequences[other].done >= batches)
            && sequence.awaited().iter().all(is_ready)
            && (sequence.done > 0
                || sequence.after_ready.iter().all(|id| self.remaining().all(|(_, entry)| entry.id != *id)))
    }
}

impl<'a> Sequence<'a> {
    fn of(unit: Option<&'a UnitId>, mut steps: Vec<(ApplyPosition, Step<'a>)>) -> Self {
        let is_wait = |step: &Step| matches!(step, Step::Await(_));
        steps.sort_by(|(a, first), (b, second)| a.cmp(b).then(is_wait(first).cmp(&is_wait(second))));
        let (mut batches, mut batch) = (Vec::new(), Batch::default());
        for (number, (position, step)) in steps.into_iter().enumerate() {
            if (!batch.awaited.is_empty() && !is_wait(&step))
                || (number > 0 && position.phase != batch.end.phase)
            {
                batches.push(std::mem::take(&mut batch));
            }
            batch.end = position;
            match step {
                Step::DeleteFirst(reference) if batch.applied.is_empty() => {
                    batch.deleted_first.push(reference)
                }
                Step::DeleteFirst(reference) | Step::Prune(reference) => batch.pruned.push(reference),
                Step::Apply(entry) => batch.applied.push(entry),
                Step::Await(id) => batch.awaited.push(id),
            }
        }
        batches.extend([batch, Batch { end: ApplyPosition::end_of(Phase::End), ..Batch::default() }]);
        Self { unit, batches, done: 0, after: Vec::new(), after_ready: Vec::new() }
    }

    /// What it waits for now.
    pub fn awaited(&self) -> &[ObjectId] {
        self.done.checked_sub(1).map_or(&self.after_ready, |last| &self.batches[last].awaited)
    }
}

fn steps_of<'a>(entry: Entry<'a>, view: ClusterView) -> Vec<(ApplyPosition, Step<'a>)> {
    let (options, mut steps) = (&entry.object.apply, Vec::new());
    // A chart is rehearsed with `--wait`, which does not wait for Jobs.
    let is_waited_for_by_helm = matches!(view.document(entry.index).applied_by(), AppliedBy::Helm { run, .. } if run.runner == HelmRunner::Cli)
        && !entry.is_hook()
        && !matches!(entry.id.group_kind.kind.as_str(), "Job" | "CronJob");
    for application in &options.applications {
        // kubectl applies everything at once, whatever the annotations say to other tools.
        if options.order == OrderEnforcement::Possible {
            return vec![(ApplyPosition::default(), Step::Apply(entry))];
        }
        let awaited_at = application
            .awaited_at
            .clone()
            .or_else(|| is_waited_for_by_helm.then(|| ApplyPosition::end_of(Phase::Main)));
        steps.push((application.at.clone(), Step::Apply(entry.clone())));
        steps
            .extend(awaited_at.filter(|_| entry.is_followed()).map(|at| (at, Step::Await(entry.id.clone()))));
        steps.extend(
            application
                .deleted_at
                .clone()
                .map(|at| (at, Step::DeleteFirst((entry.reference.clone(), entry.object.class)))),
        );
    }
    steps
}

/// Tools prune before they wait for the ordinary objects, so the new Pods can have the room of the pruned ones.
fn prune_position(steps: &[(ApplyPosition, Step)]) -> ApplyPosition {
    let waits = steps.iter().filter(|(at, step)| at.phase == Phase::Main && matches!(step, Step::Await(_)));
    waits.map(|(at, _)| at.clone()).min().unwrap_or(ApplyPosition::end_of(Phase::Main))
}

/// Flux orders units by `dependsOn` and health checks. An Argo CD Application starts once its parent has applied it.
fn order(sequences: &mut [Sequence], view: ClusterView, facts: &RolloutFacts) {
    let positions: HashMap<_, _> =
        sequences.iter().zip(0..).filter_map(|(own, at)| Some((own.unit?, at))).collect();
    for (later, earlier) in &facts.unit_order {
        if let Some((&later, &earlier)) = positions.get(later).zip(positions.get(earlier)) {
            let batches = sequences[earlier].batches.len();
            sequences[later].after.push((earlier, batches));
        }
    }
    for (index, document, object, entry) in view.desired_objects() {
        let held_up =
            facts.objects.get(&StateIndex::Desired(index)).into_iter().flat_map(|facts| &facts.holds_up);
        for &later in held_up.filter_map(|unit| positions.get(unit)) {
            sequences[later].after_ready.extend(entry.id.clone());
        }
        let child =
            UnitId::of(object).filter(UnitId::is_argo_cd).and_then(|child| positions.get(&child).copied());
        let parent = document.unit_id().and_then(|parent| positions.get(parent).copied());
        if let (Some(child), Some(parent), Some(application)) =
            (child, parent, document.apply.applications.first())
            && document
                .unit()
                .is_some_and(|unit| unit.lineage().all(|unit| Some(&unit.id) != sequences[child].unit))
        {
            let batches = &sequences[parent].batches;
            let earlier = batches.iter().take_while(|batch| batch.end < application.at).count();
            let needed = batches.len().min(earlier + 1);
            sequences[child].after.push((parent, needed));
        }
    }
}
