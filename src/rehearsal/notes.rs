//! The `not-checked` notes that say what a rehearsal has assumed or left out.

use serde_json::Value;

use super::assumed_objects::absent_classes;
use super::checked_inputs::{CheckedInputs, is_placed_by_policy, placing_placeholder};
use super::entry::Entry;
use super::fields;
use super::objects::condition;
use super::placement::Topology;
use super::progress::{Rollout, is_idle_job};
use super::wording::note;
use crate::manifest::{FieldPath, text};
use crate::model::nodes::is_ready;
use crate::model::{ClusterView, Diagnostic, Finding, KindClass};
use crate::rules::is_custom_resource;

/// What the rehearsal took for granted about an object.
pub(super) fn assumptions(checked: &CheckedInputs, entry: &Entry, entries: &[&Entry]) -> Vec<Diagnostic> {
    let absent = checked.facts_of(entry).absent.iter().map(|(need, maker)| {
        let message = match maker {
            Some(maker) => format!("its Pods wait for {}, which an operator may make for {maker}; the rehearsal went on as if it had", need.id),
            None => format!("its Pods wait for {}, which is not among the inputs; the rehearsal went on as if it were", need.id),
        };
        note("absent", message, need.field.clone())
    });
    let classes = absent_classes(entry, entries).into_iter().filter(|_| !checked.view.is_complete);
    let classes = classes.map(|(field, id)| {
        note(
            "absent",
            format!("{id} is not among the inputs, so the rehearsal took its volumes to reach every Node"),
            field,
        )
    });
    let placeholder = placing_placeholder(entry).map(|placeholder| {
        note(
            "placeholder",
            "its scheduling was not rehearsed, because the real value of this field is unknown",
            placeholder.path.clone(),
        )
    });
    let mutated = is_placed_by_policy(entry).then(|| {
        let message = "its Pods were scheduled as written, although a policy of Kyverno changes what they request or where they may go";
        note("mutated", message, fields::template(&entry.object.value()))
    });
    absent.chain(classes).chain(placeholder).chain(mutated).collect()
}

/// The note for a workload of whose present template the rehearsal has seen no Pod.
pub(super) fn without_pods(entry: &Entry, rollout: Option<&Rollout>) -> Option<Diagnostic> {
    let (object, KindClass::Workload(_)) = (entry.object.value(), entry.object.class) else { return None };
    let spec = &object["spec"];
    let has_failed = |job: &Value| condition(job, "Failed")["status"] == "True";
    let (why, field) = match text(&object["kind"]) {
        "CronJob" if spec["suspend"] == true || is_idle_job(&spec["jobTemplate"]["spec"]) => {
            ("it is suspended", "spec.suspend")
        }
        "Job" if is_idle_job(spec) => ("it is suspended, or left to another controller", "spec.suspend"),
        "Job" if rollout.is_some_and(|rollout| has_failed(rollout.object)) => {
            ("its deadline passed first", "spec.activeDeadlineSeconds")
        }
        "Job" | "CronJob" => return None,
        _ if rollout.is_none_or(|rollout| !rollout.current.is_empty()) => return None,
        _ if spec["paused"] == true => ("it is paused", "spec.paused"),
        _ if spec["replicas"] == 0 => ("it has no replicas", "spec.replicas"),
        _ if rollout.is_some_and(|rollout| !rollout.pods.is_empty()) => {
            ("its update strategy leaves the old Pods in place", "spec.updateStrategy")
        }
        "DaemonSet" => (
            "its selector, affinity and tolerations fit none of the Nodes",
            "spec.template.spec.nodeSelector",
        ),
        _ => return None,
    };
    let field = fields::first_written(&object, [FieldPath::of(field)]).unwrap_or(fields::template(&object));
    Some(note("idle", format!("no Pod of its template was rehearsed, because {why}"), field))
}

/// For a DaemonSet that tolerates a Node which is not ready.
pub(super) fn on_unready_node(entry: &Entry, rollout: &Rollout, topology: &Topology) -> Option<Diagnostic> {
    let nodes = rollout.current.iter().filter_map(|pod| topology.find(text(&pod["spec"]["nodeName"])));
    let name = topology.name(nodes.filter(|&node| !is_ready(&topology.nodes[node])).min()?);
    let message = format!(
        "its Pod on {name} would not start while that Node is not ready; the rehearsal went on as if it were"
    );
    Some(note("node", message, fields::pod_spec(&entry.object.value()).key("tolerations")))
}

pub(super) fn on_made_nodes() -> Finding {
    let message =
        "--with holds no Nodes, so the rehearsal used roomy ones that were made to suit the manifests";
    let help = "to rehearse on the cluster's own, pass the output of `kubectl get nodes -o yaml` with --with";
    note("nodes", message, FieldPath::default()).with_help([help]).into_finding(None)
}

pub(super) fn on_imitated_helm(why: &str) -> Finding {
    let message = format!("{why}, so the rehearsal applied the chart's objects itself, in Helm's order");
    note("helm", message, FieldPath::default()).into_finding(None)
}

/// A note for each custom resource that looks like a workload.
pub(crate) fn on_operators(view: ClusterView) -> Vec<(usize, Diagnostic)> {
    const SIGNS: [&str; 6] =
        ["template.spec.containers", "podTemplate", "containers", "replicas", "instances", "nodeSelector"];
    let custom = view.desired_objects().filter(|(_, _, object, _)| is_custom_resource(object));
    let notes = custom.filter_map(|(index, _, object, _)| {
        fields::first_written(&object.value()["spec"], SIGNS.map(FieldPath::of))?;
        let message = "its Pods were not rehearsed, because an operator makes them";
        Some((index, note("operator", message, FieldPath::default())))
    });
    notes.collect()
}
