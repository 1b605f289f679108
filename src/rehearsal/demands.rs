//! The Pods that each workload wants, whether or not this run has found room for them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::checked_inputs::placing_placeholder;
use super::entry::Entry;
use super::fields::{node_name, pod_spec};
use super::history::History;
use super::objects::{has_ended, id_of};
use super::placement::{Cause, Change, Demand, ExclusiveClaim, Group, Replicas, Topology, eligible_nodes};
use super::progress::{Rollout, must_stay_available};
use super::snapshot::Snapshot;
use crate::manifest::{ObjectId, items, text};
use crate::model::StateIndex;
use crate::model::nodes::ZONE;

/// In input order. Each demand belongs to the workload at the same index.
#[derive(Default)]
pub(super) struct Demands {
    pub ids: Vec<ObjectId>,
    pub all: Vec<Demand>,
}

impl Demands {
    /// Left out are the workloads that no Node takes, and those about which too little is known.
    pub fn of(history: &History, snapshot: &Snapshot, rollouts: &[Rollout]) -> Self {
        let demands = rollouts.iter().filter_map(|rollout| {
            let entry = history.entry_of(rollout.object)?;
            let is_faulty = entry.document().is_none() && history.faulty_before.contains(&entry.id);
            (!is_faulty
                && !history.uncertain.contains_key(&entry.id)
                && placing_placeholder(entry).is_none())
            .then_some(())?;
            let order = match entry.index {
                StateIndex::Live(index) => (false, index),
                StateIndex::Desired(index) => (true, index),
            };
            Some((order, entry.id.clone(), demand(history, snapshot, rollout, entry)?))
        });
        let mut demands: Vec<_> = demands.collect();
        demands.sort_by_key(|(order, ..)| *order);
        let (ids, all) = demands.into_iter().map(|(_, id, demand)| (id, demand)).unzip();
        Self { ids, all }
    }
}

fn demand(history: &History, snapshot: &Snapshot, rollout: &Rollout, entry: &Entry) -> Option<Demand> {
    let (object, topology) = (rollout.object, &history.topology);
    let (spec, pods) =
        (&object["spec"], if rollout.current.is_empty() { &rollout.pods } else { &rollout.current });
    let mut pod = (*pods.first()?).clone();
    let written = entry.object.value();
    let node_name = node_name(&written);
    let runs_once =
        object["kind"] == "Job" || has_ended(&pod) || (entry.is_hook() && object["kind"] == "Pod");
    // A hook that has run, or a Job of the base, says nothing of the cluster as it is now.
    if runs_once
        && pods.iter().all(|pod| has_ended(pod))
        && (entry.is_hook()
            || entry.previous.is_some_and(|old| old.written.json == entry.object.written.json))
    {
        return None;
    }
    let strategy = &spec["updateStrategy"];
    let is_partial = rollout.current.is_empty()
        || spec["paused"] == true
        || strategy["type"] == "OnDelete"
        || strategy["rollingUpdate"]["partition"].as_u64() > Some(0);
    let replicas = match text(&object["kind"]) {
        "DaemonSet" => Replicas::OnEachNode,
        _ if runs_once => Replicas::Count(1),
        _ => Replicas::Count(spec["replicas"].as_u64().filter(|_| !is_partial).unwrap_or(pods.len() as u64)),
    };
    if replicas == Replicas::OnEachNode && pod["spec"]["affinity"].is_object() {
        // The controller has put the name of one Node in its place.
        pod["spec"]["affinity"]["nodeAffinity"] =
            spec["template"]["spec"]["affinity"]["nodeAffinity"].clone();
    }
    // Each Pod of a StatefulSet may have a volume of its own.
    let volumes = if spec["volumeClaimTemplates"].is_null() || replicas == Replicas::Count(1) {
        certain_volumes(snapshot, &pod)
    } else {
        Vec::new()
    };
    let nodes = match node_name {
        None => eligible_nodes(topology, &pod["spec"], &volumes).ok()?,
        Some(name) => vec![topology.find(name)?],
    };
    let claims = exclusive_claims(snapshot, pods, &written);
    let group = Group::new(pod, nodes, replicas, claims);
    let revision = |group: &Group| {
        let labels = &group.pod()["metadata"]["labels"];
        ["pod-template-hash", "controller-revision-hash"].map(|label| labels[label].clone())
    };
    let change = match history.before.get(&entry.id) {
        _ if runs_once => {
            Change::RunsOnce { is_last: entry.is_hook() || entry.id.group_kind.kind == "CronJob" }
        }
        None => Change::Added,
        Some(old) if revision(old) != revision(&group) => {
            let available = if entry.is_recreated { 0 } else { must_stay_available(object, group.count()) };
            Change::Updated { old: old.clone(), available }
        }
        Some(old) if old.count() < group.count() => Change::Updated { old: old.clone(), available: 0 },
        Some(_) => Change::Kept,
    };
    Some(Demand { group, change })
}

/// `pods` are those of the `written` workload.
fn exclusive_claims(snapshot: &Snapshot, pods: &[&Value], written: &Value) -> Vec<ExclusiveClaim> {
    let volumes = pod_spec(written).key("volumes").get(written).map(items).unwrap_or_default();
    let claims = pods.iter().flat_map(|pod| snapshot.claims_of(pod));
    let claims = claims.filter(|(_, claim)| claim["spec"]["accessModes"][0] == "ReadWriteOncePod");
    let claims = claims.map(|(volume, claim)| {
        let is_named =
            volumes.iter().any(|one| one["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]);
        (id_of(claim), (volume, !is_named))
    });
    let claims = BTreeMap::from_iter(claims).into_iter();
    claims
        .map(|(claim, (volume, is_from_template))| ExclusiveClaim { volume, claim, is_from_template })
        .collect()
}

/// A volume that was made in the zone of the Node that the scheduler happened to pick.
pub(super) fn is_placed_by_chance(claim: &Value) -> bool {
    let mut modes = items(&claim["spec"]["accessModes"]).iter();
    claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string()
        && !modes.any(|mode| text(mode).ends_with("Many"))
}

/// The Pod's bound volumes that are in the same place on every run, each with its name in the Pod.
pub(super) fn certain_volumes<'s>(snapshot: &'s Snapshot, pod: &Value) -> Vec<(String, &'s Value)> {
    let claims = snapshot.claims_of(pod).into_iter().filter(|(_, claim)| !is_placed_by_chance(claim));
    claims.filter_map(|(name, claim)| Some((name, snapshot.volume_of(claim)?))).collect()
}

/// For a workload that may no longer use a zone in which its old Pods may have got their volumes: the volume, and
/// whether it may use none of those zones.
pub(super) fn leaves_its_volume(
    topology: &Topology,
    snapshot: &Snapshot,
    demand: &Demand,
) -> Option<(Cause, bool)> {
    let Change::Updated { old, .. } = &demand.change else { return None };
    let (new_claims, mut old_claims) =
        (snapshot.claims_of(demand.group.pod()), snapshot.claims_of(old.pod()).into_iter());
    let (name, _) = old_claims
        .find(|(name, claim)| is_placed_by_chance(claim) && new_claims.iter().any(|(own, _)| own == name))?;
    let zones = |group: &Group| -> BTreeSet<_> {
        group
            .nodes()
            .iter()
            .filter_map(|&node| topology.nodes[node]["metadata"]["labels"][ZONE].as_str())
            .collect()
    };
    let (before, after) = (zones(old), zones(&demand.group));
    (!before.is_subset(&after)).then(|| (Cause::Volume(name), before.is_disjoint(&after)))
}
