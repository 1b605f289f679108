//! Puts the plan together.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::actions::{Decision, Unsent, decide_actions};
use super::cluster_state;
use super::group_findings::{GroupFinding, GroupFindings};
use super::live_objects::{LiveCandidates, resolve_live};
use super::options::PlanOptions;
use super::resolved_object::{ResolvedObject, Resolver};
use super::rest_mapper::{ParsedCrds, RestMapper};
use super::schedule::Requirements;
use super::setup::{ClusterSetup, SetupInputs, implicit_namespaces};
use super::step::{
    Action, ApplicableChecks, ApplyStep, LiveObject, PlannedDocument, PreviousVersion, StoreReason, Strategy,
};
use crate::manifest::ObjectId;
use crate::model::{
    ApplyEffect, CacheKey, ClusterState, DesiredEntry, Diagnostic, Discovery, Disposition, Document, Inputs,
    KindClass, SkipReason, StateIndex, UnrenderedUnits, Workload, is_engine_policy, objects_of,
};

/// Nothing changes a plan once it is built.
pub(crate) struct Plan {
    pub state: ClusterState,
    /// One for each desired document.
    pub documents: Vec<PlannedDocument>,
    pub live: Vec<LiveObject>,
    /// The objects that the cluster holds after the apply, and the hooks, as far as their kinds are known.
    pub on_cluster: Vec<Arc<ResolvedObject>>,
    /// Notes on the documents of `--with` and the base that cannot be used.
    pub notes: Vec<(Document, Diagnostic)>,
    pub group_findings: GroupFindings,
    pub setup: ClusterSetup,
}

/// A kind is unknown, and saying why takes [`Discovery::all`].
#[derive(Debug)]
pub(crate) struct NeedsAllResources;

pub(crate) fn build(
    inputs: &Inputs,
    discovery: &Discovery,
    options: &PlanOptions,
) -> Result<Plan, NeedsAllResources> {
    let (desired, crds, default_namespace) =
        (&inputs.desired.documents, &ParsedCrds::of(inputs), options.namespace.as_str());
    let before = RestMapper::new(discovery, crds, inputs.objects());
    let state = cluster_state::after_apply(inputs, &before, default_namespace);
    let known = state.available(desired).filter(|(_, document)| document.skip.is_none());
    let after = RestMapper::new(discovery, crds, known.filter_map(|(_, document)| document.object()));
    let has_unknown_kind = objects_of(desired).any(|object| after.find(object).is_none())
        || inputs.objects().any(|object| before.find(object).is_none());
    if has_unknown_kind && discovery.all.is_none() {
        return Err(NeedsAllResources);
    }

    let unrendered = UnrenderedUnits::of(&inputs.desired);
    let (decisions, mut group_findings) = decide_actions(
        &inputs.desired,
        &state,
        &Resolver { mapper: &after, crds, default_namespace },
        &unrendered,
        options,
    );
    let candidates = resolve_live(
        inputs,
        &state,
        &decisions,
        &Resolver { mapper: &before, crds, default_namespace },
        options,
    );
    let on_cluster = resolved_state(&state, desired, &decisions, &candidates);
    let submitted: Vec<_> =
        decisions.iter().filter_map(|decision| decision.outcome.as_deref().ok()).collect();
    let has_updates = candidates.objects.iter().any(|live| live.disposition == Disposition::Updated);
    let requirements = Requirements::of(&submitted, &on_cluster, has_updates, &after, options);

    let live = schedule_live(&state, &decisions, &candidates, &requirements);
    let implicit_namespaces = &implicit_namespaces(&inputs.desired.units);
    let mut setup = ClusterSetup::new(&SetupInputs {
        submitted: &submitted,
        live: &live,
        on_cluster: &on_cluster,
        requirements: &requirements,
        mapper: &after,
        unrendered: &unrendered,
        implicit_namespaces,
    });
    setup.keeps_admitted = inputs.objects().any(is_engine_policy);
    let planner = DocumentPlanner {
        requirements: &requirements,
        live: &live,
        setup: &setup,
        implicit_namespaces,
        quota_namespaces: quota_namespaces(&on_cluster),
        stored: stored_ids(&state, &decisions, &candidates, &requirements),
    };
    planner.note_unseen_namespaces(&decisions, &mut group_findings);
    let documents = decisions.into_iter().enumerate().map(|(index, decision)| {
        planner.plan(&desired[index], decision, state.desired[index].as_ref(), candidates.previous[index])
    });
    Ok(Plan {
        documents: documents.collect(),
        state,
        live,
        on_cluster,
        notes: candidates.notes,
        group_findings,
        setup,
    })
}

fn resolved_state(
    state: &ClusterState,
    desired: &[Document],
    decisions: &[Decision],
    live: &LiveCandidates,
) -> Vec<Arc<ResolvedObject>> {
    let unchecked: HashMap<_, _> = live.objects.iter().map(|live| (live.index, &live.object)).collect();
    let resolved = state.available(desired).filter_map(|(index, _)| match index {
        StateIndex::Desired(position) => {
            decisions[position].outcome.as_ref().ok().or(unchecked.get(&index).copied())
        }
        StateIndex::Live(_) => unchecked.get(&index).copied(),
    });
    resolved.cloned().collect()
}

/// The submitted documents that the cluster ends with, each with its index.
fn applied<'a>(
    state: &'a ClusterState,
    decisions: &'a [Decision],
) -> impl Iterator<Item = (usize, &'a ResolvedObject)> {
    let is_applied = |index: usize| {
        state.desired[index].as_ref().is_some_and(|entry| entry.effect == ApplyEffect::Applied)
    };
    decisions
        .iter()
        .enumerate()
        .filter(move |(index, _)| is_applied(*index))
        .filter_map(|(index, decision)| Some((index, decision.outcome.as_deref().ok()?)))
}

fn schedule_live(
    state: &ClusterState,
    decisions: &[Decision],
    candidates: &LiveCandidates,
    requirements: &Requirements,
) -> Vec<LiveObject> {
    let successors: HashMap<_, _> = applied(state, decisions)
        .filter_map(|(index, object)| Some((candidates.previous[index].index()?, object)))
        .collect();
    let live = candidates.objects.iter().enumerate().map(|(position, live)| LiveObject {
        object: live.object.clone(),
        index: live.index,
        origin: live.origin,
        disposition: live.disposition,
        storing: requirements.live_storing(live, successors.get(&position).copied()),
    });
    live.collect()
}

/// The desired objects that are written to etcd.
fn stored_ids(
    state: &ClusterState,
    decisions: &[Decision],
    candidates: &LiveCandidates,
    requirements: &Requirements,
) -> HashSet<ObjectId> {
    let stored = applied(state, decisions).filter_map(|(index, object)| {
        let previous = candidates.previous[index].index().map(|live| &*candidates.objects[live].object);
        requirements.strategy(object, previous).store_reason().and(object.reference.id())
    });
    stored.collect()
}

fn quota_namespaces(on_cluster: &[Arc<ResolvedObject>]) -> HashSet<String> {
    on_cluster
        .iter()
        .filter(|object| object.class == KindClass::Quota)
        .filter_map(|quota| quota.reference.namespace.clone())
        .collect()
}

struct DocumentPlanner<'a> {
    requirements: &'a Requirements<'a>,
    live: &'a [LiveObject],
    setup: &'a ClusterSetup,
    implicit_namespaces: &'a HashSet<&'a str>,
    quota_namespaces: HashSet<String>,
    stored: HashSet<ObjectId>,
}

impl DocumentPlanner<'_> {
    fn plan(
        &self,
        document: &Document,
        decision: Decision,
        entry: Option<&DesiredEntry>,
        previous: PreviousVersion,
    ) -> PlannedDocument {
        let Decision { outcome, mut diagnostics } = decision;
        let namespace = entry.and_then(|entry| entry.id.as_ref()?.namespace.as_ref());
        let applicable = ApplicableChecks {
            update: previous != PreviousVersion::None,
            pods: document.object().is_some_and(|object| Workload::of(&object.group_kind()).is_some()),
            quota: namespace.is_some_and(|namespace| self.quota_namespaces.contains(namespace)),
        };
        let action = match outcome {
            Err(Unsent::Rejected) => Action::Reject,
            Err(Unsent::Skipped(reason)) => Action::Skip(reason),
            Ok(object) => {
                let step =
                    self.step(object, entry.map_or(ApplyEffect::Applied, |entry| entry.effect), previous);
                let note = "policies checked this change only as a create, since it is stored before they are in force";
                diagnostics.extend(
                    step.hides_update_from_policies
                        .then(|| Diagnostic::not_checked(SkipReason::StoredBeforePolicies, note)),
                );
                Action::Submit(Box::new(step))
            }
        };
        PlannedDocument { action, diagnostics, applicable }
    }

    fn step(&self, object: Arc<ResolvedObject>, effect: ApplyEffect, previous: PreviousVersion) -> ApplyStep {
        let live = previous.index().map(|index| &self.live[index]);
        let strategy = match effect {
            ApplyEffect::Applied => self.requirements.strategy(&object, live.map(|live| &*live.object)),
            ApplyEffect::Ignored => Strategy::CreateOnly,
            ApplyEffect::Superseded => {
                let stays = live.is_some_and(|live| live.disposition == Disposition::Retained);
                if stays || object.reference.id().is_some_and(|id| self.stored.contains(&id)) {
                    Strategy::CreateOnly
                } else {
                    Strategy::DryRun
                }
            }
        };
        ApplyStep {
            hides_update_from_policies: live.is_some_and(|live| {
                self.requirements.hides_update_from_policies(strategy, &object, &live.object)
            }),
            object,
            previous,
            effect,
            strategy,
        }
    }

    /// Under `--complete` a missing Namespace is an error, unless a unit that was not rendered could hold it.
    fn note_unseen_namespaces(&self, decisions: &[Decision], findings: &mut GroupFindings) {
        // One note for each Namespace is enough, although the units may differ from document to document.
        let mut noted = HashMap::new();
        for (index, decision) in decisions.iter().enumerate() {
            if let Ok(object) = &decision.outcome
                && let Some(namespace) = &object.reference.namespace
                && self.setup.stand_in_namespaces.contains(namespace)
                && !self.implicit_namespaces.contains(namespace.as_str())
                && let Some(units) =
                    self.setup.unrendered.could_provide(Some(namespace), object.unit.as_ref())
            {
                let (reason, place) =
                    noted.entry(namespace).or_insert_with(|| (units.reason(), units.to_string()));
                findings.add(GroupFinding::UnseenNamespace(namespace.clone(), *reason, place.clone()), index);
            }
        }
    }
}

impl Plan {
    /// The documents that go to the server, with their indices.
    pub fn steps(&self) -> impl Iterator<Item = (usize, &ApplyStep)> {
        (0..self.documents.len()).filter_map(|index| Some((index, self.step(index)?)))
    }

    pub fn step(&self, document: usize) -> Option<&ApplyStep> {
        match &self.documents[document].action {
            Action::Submit(step) => Some(step),
            Action::Skip(_) | Action::Reject => None,
        }
    }

    /// The file of `--schemas` that stands for the CRD of the document's kind.
    pub fn schema_file_of(&self, document: &Document) -> Option<&str> {
        let kind = document.object()?.group_kind();
        let mut crds = self.live.iter().filter_map(|live| live.object.crd.as_deref());
        crds.find(|crd| crd.group_kind == kind)?.schema_file.as_deref()
    }

    pub fn previous_of(&self, step: &ApplyStep) -> Option<&LiveObject> {
        Some(&self.live[step.previous.index()?])
    }

    /// The objects that may be written to etcd, and why.
    pub fn stored_objects(&self) -> impl Iterator<Item = (&ResolvedObject, StoreReason)> {
        let live = self.live.iter().filter_map(|live| Some((&*live.object, live.storing?.reason)));
        live.chain(self.steps().filter_map(|(_, step)| Some((&*step.object, step.strategy.store_reason()?))))
    }

    /// Plans with the same digest leave the server in the same state.
    pub fn server_state(&self) -> CacheKey {
        // The desired version of a PersistentVolumeClaim decides which StorageClass its live version is given.
        let changes_state = |step: &&ApplyStep| {
            step.strategy.store_reason().is_some()
                || (step.previous.index().is_some() && step.object.class == KindClass::Pvc)
        };
        let stored: Vec<_> = self.steps().map(|(_, step)| step).filter(changes_state).collect();
        let versions: Vec<_> = self
            .steps()
            .filter_map(|(_, step)| Some((step.previous.index()?, &step.object.reference)))
            .collect();
        CacheKey::of(&(&self.live, stored, versions, &self.setup))
    }
}
