//! Reads from a snapshot whether each workload is done, still moving, or waiting, and for what. Nothing here does I/O.

use serde_json::Value;

use super::objects::{condition, controller_of, has_ended};
use super::snapshot::Snapshot;
use crate::manifest::{items, text};

/// A workload that nothing owns, a bare Pod, or a PersistentVolumeClaim.
pub(super) struct Rollout<'s> {
    pub object: &'s Value,
    pub pods: Vec<&'s Value>,
    /// Those of `pods` that are of its present template.
    pub current: Vec<&'s Value>,
    pub state: State<'s>,
}

pub(super) enum State<'s> {
    Done,
    /// A controller, the scheduler or a stand-in has its next step to take.
    Moving,
    /// The list is never empty. An item may be out of date, until `recheck` says otherwise.
    Waiting(Vec<Wait<'s>>),
}

#[derive(Clone, Copy)]
pub(super) enum Wait<'s> {
    /// The scheduler has refused this Pod.
    Unscheduled(&'s Value),
    /// This Pod has a scheduling gate, or is for another scheduler.
    Gated(&'s Value),
    /// This Pod has a Node, and has not started.
    Unstarted(&'s Value),
    /// This controller lacks a Pod, or this Deployment a ReplicaSet.
    Uncreated(&'s Value),
    /// This claim has no volume.
    Unbound(&'s Value),
    /// This claim gets a volume only once a Pod that uses it is scheduled.
    Unused(&'s Value),
}

impl<'s> Rollout<'s> {
    pub fn waits(&self) -> &[Wait<'s>] {
        if let State::Waiting(waits) = &self.state { waits } else { &[] }
    }
}

pub(super) fn rollouts(snapshot: &Snapshot) -> Vec<Rollout<'_>> {
    let kinds =
        ["Deployment", "StatefulSet", "DaemonSet", "Job", "ReplicaSet", "ReplicationController", "Pod"];
    let workloads =
        kinds.iter().flat_map(|kind| snapshot.all(kind)).filter(|object| controller_of(object).is_none());
    let claims = snapshot.all("PersistentVolumeClaim").iter().map(|claim| Rollout {
        object: claim,
        pods: Vec::new(),
        current: Vec::new(),
        state: claim_state(snapshot, claim),
    });
    workloads.map(|workload| rollout(snapshot, workload)).chain(claims).collect()
}

fn rollout<'s>(snapshot: &'s Snapshot, object: &'s Value) -> Rollout<'s> {
    let (spec, status) = (&object["spec"], &object["status"]);
    let pods = match text(&object["kind"]) {
        "Deployment" => return deployment(snapshot, object),
        "Pod" => vec![object],
        _ => snapshot.children(object, "Pod"),
    };
    let with_label = |key: &str, value: &Value| {
        pods.iter().copied().filter(|pod| pod["metadata"]["labels"][key] == *value).collect()
    };
    let (strategy, mut current) = (&spec["updateStrategy"], pods.clone());
    let is_complete = match text(&object["kind"]) {
        "StatefulSet" => {
            current = with_label("controller-revision-hash", &status["updateRevision"]);
            let to_update =
                count(&spec["replicas"]).saturating_sub(count(&strategy["rollingUpdate"]["partition"]));
            has_replicas(object, &pods)
                && (strategy["type"] == "OnDelete" || current.len() as u64 >= to_update)
        }
        "DaemonSet" => {
            current = with_label(
                "pod-template-generation",
                &object["metadata"]["annotations"]["deprecated.daemonset.template.generation"],
            );
            let wanted = count(&status["desiredNumberScheduled"]);
            [pods.len() as u64, count(&status["numberAvailable"])] == [wanted; 2]
                && (strategy["type"] == "OnDelete" || count(&status["updatedNumberScheduled"]) == wanted)
        }
        "Job" => {
            let has_ended =
                ["Complete", "Failed"].iter().any(|end| condition(object, end)["status"] == "True");
            // The controller takes a second to count its Pods.
            let succeeded = pods.iter().filter(|pod| pod["status"]["phase"] == "Succeeded").count() as u64;
            if has_ended
                || is_idle_job(spec)
                || spec["completions"].as_u64().is_some_and(|wanted| succeeded >= wanted)
            {
                return Rollout { object, pods, current, state: State::Done };
            }
            false
        }
        "Pod" => true,
        _ => has_replicas(object, &pods),
    };
    let is_observed = matches!(text(&object["kind"]), "Job" | "Pod") || is_observed(object);
    let state = match waits_of(&pods).filter(|_| is_observed) {
        None => State::Moving,
        Some(waits) if !waits.is_empty() => State::Waiting(waits),
        Some(_) if is_complete => State::Done,
        Some(_) => State::Waiting(vec![Wait::Uncreated(object)]),
    };
    Rollout { object, pods, current, state }
}

/// Whether the Job controller makes no Pod for a Job of this `spec`.
pub(super) fn is_idle_job(spec: &Value) -> bool {
    idling_field(spec).is_some()
}

/// The field of a Job's `spec` that keeps the Job controller from making Pods.
pub(super) fn idling_field(spec: &Value) -> Option<&'static str> {
    let has_other_manager =
        spec["managedBy"].as_str().is_some_and(|own| own != "kubernetes.io/job-controller");
    let fields = [
        ("suspend", spec["suspend"] == true),
        ("parallelism", spec["parallelism"] == 0),
        ("managedBy", has_other_manager),
    ];
    fields.into_iter().find_map(|(field, is_idling)| is_idling.then_some(field))
}

/// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/controller/deployment/rolling.go>
fn deployment<'s>(snapshot: &'s Snapshot, object: &'s Value) -> Rollout<'s> {
    let (spec, status, sets) = (&object["spec"], &object["status"], snapshot.children(object, "ReplicaSet"));
    let without_hash = |workload: &Value| {
        let mut template = workload["spec"]["template"].clone();
        template["metadata"]["labels"]["pod-template-hash"] = Value::Null;
        template
    };
    let newest = sets.iter().find(|set| without_hash(set) == without_hash(object)).copied();
    let current = newest.map(|set| snapshot.children(set, "Pod")).unwrap_or_default();
    let pods: Vec<_> = sets.iter().flat_map(|set| snapshot.children(set, "Pod")).collect();
    let state = || {
        let mut waits = waits_of(&pods).filter(|_| is_observed(object))?;
        for set in &sets {
            let own = snapshot.children(set, "Pod");
            let (wanted, ready) =
                (count(&set["spec"]["replicas"]), own.iter().filter(|pod| is_ready(pod)).count());
            let active = own.iter().filter(|pod| !has_ended(pod)).count() as u64;
            (is_observed(set)
                && active <= wanted
                && count(&set["status"]["availableReplicas"]) == ready as u64)
                .then_some(())?;
            waits.extend((active < wanted).then_some(Wait::Uncreated(set)));
        }
        let available: u64 = sets.iter().map(|set| count(&set["status"]["availableReplicas"])).sum();
        let old: u64 =
            sets.iter().filter(|set| Some(**set) != newest).map(|set| count(&set["spec"]["replicas"])).sum();
        let is_paused = spec["paused"] == true;
        if condition(object, "Progressing")["reason"] == "ReplicaSetCreateError" && newest.is_none() {
            return Some(State::Waiting(vec![Wait::Uncreated(object)]));
        }
        let may_scale_down =
            old > 0 && available > must_stay_available(object, count(&spec["replicas"])) && !is_paused;
        (count(&status["availableReplicas"]) == available && !may_scale_down).then_some(())?;
        let is_complete =
            old == 0 && [available, count(&status["updatedReplicas"])] == [count(&spec["replicas"]); 2];
        match waits.is_empty() {
            true => (is_complete || is_paused).then_some(State::Done),
            false => Some(State::Waiting(waits)),
        }
    };
    let state = state().unwrap_or(State::Moving);
    Rollout { object, pods, current, state }
}

/// How many of its `replicas` must be available at every moment of a rollout. It is 0 for a workload that stops an
/// old Pod before it starts the successor.
pub(super) fn must_stay_available(workload: &Value, replicas: u64) -> u64 {
    let strategy = &workload["spec"]["strategy"]["rollingUpdate"];
    let hundredths = |value: &Value| match value.as_str() {
        Some(percent) => percent.trim_end_matches('%').parse::<u64>().unwrap_or(0) * replicas,
        None => count(value) * 100,
    };
    if workload["kind"] == "DaemonSet" {
        let update = &workload["spec"]["updateStrategy"];
        let surges = update["type"] != "OnDelete" && hundredths(&update["rollingUpdate"]["maxSurge"]) > 0;
        return if surges { replicas } else { 0 };
    }
    // `maxUnavailable` rounds down and `maxSurge` up. If both are 0, one Pod may be unavailable.
    let unavailable = (hundredths(&strategy["maxUnavailable"]) / 100)
        .max(u64::from(hundredths(&strategy["maxSurge"]) == 0));
    if strategy.is_object() { replicas.saturating_sub(unavailable) } else { 0 }
}

/// `None` if one of the Pods is about to change.
fn waits_of<'s>(pods: &[&'s Value]) -> Option<Vec<Wait<'s>>> {
    let mut waits = Vec::new();
    for &pod in pods {
        let spec = &pod["spec"];
        pod["metadata"]["deletionTimestamp"].is_null().then_some(())?;
        if has_ended(pod) || is_ready(pod) {
            continue;
        }
        let is_refused = condition(pod, "PodScheduled")["reason"] == "Unschedulable";
        waits.push(match () {
            () if spec["nodeName"].is_string() => Wait::Unstarted(pod),
            () if !items(&spec["schedulingGates"]).is_empty()
                || spec["schedulerName"] != "default-scheduler" =>
            {
                Wait::Gated(pod)
            }
            // A nominated Node is one on which other Pods are being preempted for it.
            () if is_refused && pod["status"]["nominatedNodeName"].is_null() => Wait::Unscheduled(pod),
            () => return None,
        });
    }
    Some(waits)
}

fn claim_state<'s>(snapshot: &'s Snapshot, claim: &'s Value) -> State<'s> {
    let metadata = &claim["metadata"];
    let waits_for_pod =
        snapshot.class_of(claim).is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer");
    let provisioner = metadata["annotations"]["volume.kubernetes.io/storage-provisioner"].as_str();
    let is_being_provisioned = provisioner.is_some_and(|name| name != "kubernetes.io/no-provisioner");
    match () {
        () if claim["status"]["phase"] != "Pending" || metadata["deletionTimestamp"].is_string() => {
            State::Done
        }
        () if is_being_provisioned && claim["spec"]["volumeName"].is_null() => State::Moving,
        () if waits_for_pod && claim["spec"]["volumeName"].is_null() => {
            State::Waiting(vec![Wait::Unused(claim)])
        }
        () => State::Waiting(vec![Wait::Unbound(claim)]),
    }
}

fn has_replicas(workload: &Value, pods: &[&Value]) -> bool {
    let active = pods.iter().filter(|pod| !has_ended(pod)).count() as u64;
    [active, count(&workload["status"]["availableReplicas"])] == [count(&workload["spec"]["replicas"]); 2]
}

fn is_observed(workload: &Value) -> bool {
    count(&workload["status"]["observedGeneration"]) >= count(&workload["metadata"]["generation"])
}

fn is_ready(pod: &Value) -> bool {
    condition(pod, "Ready")["status"] == "True"
}

fn count(number: &Value) -> u64 {
    number.as_u64().unwrap_or(0)
}
