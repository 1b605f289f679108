//! The workloads for which no placement has room.

use std::collections::BTreeMap;

use crate::manifest::ObjectId;
use crate::model::Diagnostic;
use crate::rehearsal::demands::{Demands, leaves_its_volume};
use crate::rehearsal::entry::Entry;
use crate::rehearsal::history::History;
use crate::rehearsal::placement::{Cause, Moment, impossible, kubelet_refusal};
use crate::rehearsal::progress::Rollout;
use crate::rehearsal::snapshot::Snapshot;
use crate::rehearsal::{fields, wording};

pub(super) fn without_room(
    history: &History,
    snapshot: &Snapshot,
    rollouts: &[Rollout],
) -> BTreeMap<ObjectId, (Cause, Diagnostic)> {
    let mut all: BTreeMap<_, _> =
        rollouts.iter().filter_map(|rollout| refused_by_kubelet(history, rollout)).collect();
    // A shortage is an error only once the real scheduler has refused a Pod, or for a Pod that it never sees.
    let is_certain = |entry: &Entry| history.is_crowded || names_its_node(entry);
    if !history.applied.values().any(is_certain) {
        return all;
    }
    let (demands, topology) = (Demands::of(history, snapshot, rollouts), &history.topology);
    for unplaceable in impossible(topology, &demands.all) {
        let (entry, shortage) = (&history.applied[&demands.ids[unplaceable.demand]], unplaceable.shortage);
        if !is_certain(entry) {
            continue;
        }
        let mut found = wording::lacks_room(entry, topology, unplaceable.moment, &shortage.cause);
        found.help.insert(0, shortage.why);
        all.insert(entry.id.clone(), (shortage.cause, found));
    }
    for (id, demand) in demands.ids.iter().zip(&demands.all) {
        if let Some((cause, true)) =
            leaves_its_volume(topology, snapshot, demand).filter(|_| history.is_crowded)
        {
            let found = wording::lacks_room(&history.applied[id], topology, Moment::AtEnd, &cause);
            let help = "its volume is in a zone of the old Pods, and the new ones may use none of those";
            all.insert(id.clone(), (cause, found.with_help([help])));
        }
    }
    all
}

fn names_its_node(entry: &Entry) -> bool {
    entry.document().is_some()
        && entry.object.written.json.contains("nodeName")
        && fields::node_name(&entry.object.value()).is_some()
}

/// The stand-in for the kubelet starts every Pod that has a Node, so a real kubelet's refusal is worked out here.
fn refused_by_kubelet(history: &History, rollout: &Rollout) -> Option<(ObjectId, (Cause, Diagnostic))> {
    let entry = history.entry_of(rollout.object)?;
    (names_its_node(entry) && !history.uncertain.contains_key(&entry.id)).then_some(())?;
    let (written, topology) = (entry.object.value(), &history.topology);
    let name = fields::node_name(&written)?;
    let cause = kubelet_refusal(&topology.nodes[topology.find(name)?], &rollout.current.first()?["spec"])?;
    let why = match cause {
        Cause::Taint => "has a NoExecute taint that it does not tolerate",
        _ => "does not match its node affinity/selector",
    };
    let reason = format!("it names the Node {name}, which {why}, so the kubelet refuses it");
    let found = wording::unschedulable(entry, topology, &cause, &reason);
    Some((entry.id.clone(), (cause, found)))
}
