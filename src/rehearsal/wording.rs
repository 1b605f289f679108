//! The findings of a rehearsal. None holds a Pod's name, or a number that differs from run to run.

use std::collections::BTreeSet;

use serde_json::Value;

use super::controller_messages::reason_for;
use super::entry::Entry;
use super::fields;
use super::placement::{Cause, Moment, Topology, untolerated_taints};
use crate::manifest::{FieldPath, text};
use crate::model::{Diagnostic, Rule, Severity, SkipReason};

const MAX_LISTED: usize = 5;

/// `kind` tells the notes on one field apart.
pub(super) fn note(kind: &str, message: impl Into<String>, field: FieldPath) -> Diagnostic {
    Diagnostic::not_checked(SkipReason::Rehearsal, message).about(&kind).on(field)
}

/// `reasons` are in the scheduler's words.
pub(super) fn unschedulable(entry: &Entry, topology: &Topology, cause: &Cause, reasons: &str) -> Diagnostic {
    let field = fields::of_cause(&entry.object.value(), cause, topology);
    Diagnostic::new(Rule::Unschedulable, format!("a Pod cannot be scheduled: {reasons}")).on(field)
}

/// What the scheduler's reason leaves out. `spec` is that of the Pod.
pub(super) fn what_nodes_have(topology: &Topology, spec: &Value, cause: &Cause) -> Option<String> {
    let (what, values) = match cause {
        Cause::Taint => {
            ("the Nodes that it selects have these taints".to_owned(), untolerated_taints(topology, spec))
        }
        Cause::NodeSelector(key) => {
            let values: BTreeSet<_> =
                topology.nodes.iter().filter_map(|node| node["metadata"]["labels"][key].as_str()).collect();
            if values.is_empty() {
                return Some(format!("no Node has the label {key}"));
            } else if values.contains(text(&spec["nodeSelector"][key])) {
                return Some("no Node has all of its labels".to_owned());
            }
            (format!("the Nodes have these values of {key}"), values.into_iter().map(str::to_owned).collect())
        }
        _ => return None,
    };
    let more = if values.len() > MAX_LISTED { ", ..." } else { "" };
    Some(format!("{what}: {}{more}", Vec::from_iter(values.into_iter().take(MAX_LISTED)).join(", ")))
}

pub(super) fn lacks_room(entry: &Entry, topology: &Topology, moment: Moment, cause: &Cause) -> Diagnostic {
    let (object, reason) = (entry.object.value(), reason_for(cause));
    if moment == Moment::AtEnd {
        return unschedulable(entry, topology, cause, &reason);
    }
    let message = format!("the rollout cannot finish: {NO_ROOM_FOR_A_SURGE}: {reason}");
    let stalled = Diagnostic::new(Rule::Stalled, message).on(fields::of_cause(&object, cause, topology));
    let stalled = stalled.with_help([room_for_a_surge(entry)]);
    match fields::first_written(&object, ["spec.strategy", "spec.updateStrategy"].map(FieldPath::of)) {
        Some(strategy) => stalled.also_at(entry.index, strategy, "the strategy"),
        None => stalled,
    }
}

const NO_ROOM_FOR_A_SURGE: &str =
    "no old Pod may stop before a new one is ready, and the new one finds no Node: FailedScheduling";

pub(super) fn room_for_a_surge(entry: &Entry) -> &'static str {
    match entry.id.group_kind.kind.as_str() {
        "DaemonSet" => "use maxUnavailable instead of maxSurge, so that an old Pod stops first",
        _ => "raise strategy.rollingUpdate.maxUnavailable, so that an old Pod stops first",
    }
}

/// For a workload that fits under some placements and not under others.
pub(super) fn may_lack_room(entry: &Entry, topology: &Topology, moment: Moment, cause: &Cause) -> Diagnostic {
    let mut found = lacks_room(entry, topology, moment, cause).with_severity(Severity::Warning);
    found.message = match moment {
        Moment::AtEnd => format!("a Pod may find no Node: {}", reason_for(cause)),
        Moment::DuringRollout => {
            format!("the rollout may stall: {NO_ROOM_FOR_A_SURGE}: {}", reason_for(cause))
        }
    };
    found.with_help(["it depends on the Nodes that the scheduler picks, and on the order of the Pods"])
}

pub(super) fn stalled(message: String, field: FieldPath) -> Diagnostic {
    Diagnostic::new(Rule::Stalled, message).on(field)
}

pub(super) fn as_warning(found: Diagnostic, why: String) -> Diagnostic {
    found.with_severity(Severity::Warning).with_help([why])
}

/// What to call the object in "… cannot finish".
pub(super) fn activity(entry: &Entry) -> &'static str {
    match entry.id.group_kind.kind.as_str() {
        _ if entry.is_hook() => "the hook",
        "Job" | "CronJob" => "the Job",
        "PersistentVolumeClaim" => "the binding of the claim",
        _ => "the rollout",
    }
}

pub(super) fn exceeds_shared_quota(name: &str) -> Diagnostic {
    let message = format!("a rollout in this namespace cannot finish: FailedCreate: exceeded quota: {name}");
    stalled(message, FieldPath::of("spec.hard"))
        .with_help(["which one depends on the order in which Pods are made"])
}
