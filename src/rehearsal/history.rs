//! What a rehearsal has applied and decided so far.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::apply_order::ApplyOrder;
use super::entry::Entry;
use super::objects::{controller_of, id_of};
use super::placement::{Group, Topology};
use super::snapshot::Snapshot;
use crate::manifest::{GroupKind, ObjectId, text};
use crate::model::Diagnostic;

/// On the Job that stands for a CronJob's next run. Its value is the CronJob's name.
pub(super) const RUN_OF: &str = "dryrun.invalid/run-of";

pub(super) struct History<'a> {
    pub apply_order: ApplyOrder<'a>,
    pub topology: Topology,
    /// The version in effect of each workload, Pod and claim.
    pub applied: BTreeMap<ObjectId, Entry<'a>>,
    /// The Pods that each workload had when the base had settled.
    pub before: HashMap<ObjectId, Group>,
    /// The workloads that could not run even then.
    pub faulty_before: HashSet<ObjectId>,
    /// Those of them that had a Pod which no Node would take.
    pub unschedulable_before: HashSet<ObjectId>,
    /// The Pods of these are started whatever stands in their way. Each has the finding that says so, if one is due.
    pub uncertain: BTreeMap<ObjectId, Option<Diagnostic>>,
    /// These have had a Pod refused for a reason that another placement may cure. Each has a warning if no simulation can tell.
    pub placement_dependent: BTreeMap<ObjectId, Option<Diagnostic>>,
    /// The ResourceQuotas that several workloads have used up together.
    pub exceeded_quotas: BTreeSet<ObjectId>,
    /// The scheduler has refused a Pod because of other Pods.
    pub is_crowded: bool,
    /// The real helm renders the chart itself, so a name with a random part is not the one that was checked.
    pub renamed: HashMap<ObjectId, ObjectId>,
}

impl<'a> History<'a> {
    pub fn new(apply_order: ApplyOrder<'a>, topology: Topology) -> Self {
        Self {
            apply_order,
            topology,
            applied: BTreeMap::new(),
            before: HashMap::new(),
            faulty_before: HashSet::new(),
            unschedulable_before: HashSet::new(),
            uncertain: BTreeMap::new(),
            placement_dependent: BTreeMap::new(),
            exceeded_quotas: BTreeSet::new(),
            is_crowded: false,
            renamed: HashMap::new(),
        }
    }

    pub fn record(&mut self, entry: &Entry<'a>) {
        if entry.is_followed() {
            self.uncertain.remove(&entry.id);
            self.applied.insert(entry.id.clone(), entry.clone());
        }
    }

    /// The identity of the document that a stored object stands for.
    pub fn identify(&self, object: &Value) -> ObjectId {
        let id = id_of(object);
        match object["metadata"]["annotations"][RUN_OF].as_str() {
            Some(name) => {
                ObjectId { group_kind: GroupKind::new("batch", "CronJob"), name: name.to_owned(), ..id }
            }
            None => self.renamed.get(&id).cloned().unwrap_or(id),
        }
    }

    pub fn entry_of(&self, object: &Value) -> Option<&Entry<'a>> {
        self.applied.get(&self.identify(object))
    }

    /// Pairs each workload that no document names with the document of the chart whose name is most like its own.
    pub fn match_names(&mut self, snapshot: &Snapshot, chart: usize) {
        let documents = self.apply_order.sequences[chart].batches.iter().flat_map(|batch| &batch.applied);
        let documents: Vec<_> =
            documents.filter(|entry| entry.object.class.runs_pods()).map(|entry| &entry.id).collect();
        let known: BTreeSet<_> =
            self.apply_order.live.iter().chain(self.apply_order.desired()).map(|entry| &entry.id).collect();
        for kind in ["Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"] {
            let stored = snapshot.all(kind).iter().filter(|object| controller_of(object).is_none());
            for id in stored
                .filter(|object| text(&object["metadata"]["annotations"][RUN_OF]).is_empty())
                .map(id_of)
                .filter(|id| !known.contains(id))
            {
                let alike = documents
                    .iter()
                    .filter(|own| (&own.group_kind, &own.namespace) == (&id.group_kind, &id.namespace));
                let shared = |own: &&&ObjectId| {
                    own.name.bytes().zip(id.name.bytes()).take_while(|(a, b)| a == b).count()
                };
                if let Some(document) = alike.max_by_key(shared) {
                    self.renamed.insert(id, (*document).clone());
                }
            }
        }
    }

    /// Whether `later` has yet to be applied, and that happens only once `waiting` is ready.
    pub fn holds_back(&self, waiting: &ObjectId, is_wanted: impl Fn(&Entry) -> bool) -> Option<&Entry<'a>> {
        let mut held =
            self.apply_order.remaining().filter(|(sequence, _)| sequence.awaited().contains(waiting));
        held.find(|(_, entry)| is_wanted(entry)).map(|(_, entry)| entry)
    }

    pub fn is_awaited(&self, id: &ObjectId) -> bool {
        self.apply_order.sequences.iter().any(|sequence| sequence.awaited().contains(id))
    }
}
