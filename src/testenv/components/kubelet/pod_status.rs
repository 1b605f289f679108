//! The status that a kubelet would write if every container did at once what it should. Each is a merge patch.

use serde_json::{Value, json};

use crate::manifest::{items, text};
use crate::testenv::components::missing::Missing;
use crate::testenv::components::stand_in::now;

pub(super) struct Addresses {
    pub host: String,
    pub pod: String,
}

#[derive(Clone, Copy)]
enum ContainerState<'a> {
    Waiting { reason: &'static str, message: Option<&'a str> },
    Running,
    Completed,
}

/// A Pod that has all that it needs is running and ready, or has succeeded.
pub(super) fn started(pod: &Value, addresses: &Addresses) -> Value {
    let mut status = if runs_to_completion(pod) { succeeded(pod) } else { running(pod) };
    for (field, address) in [("hostIP", &addresses.host), ("podIP", &addresses.pod)] {
        status[field] = json!(address);
        status[format!("{field}s")] = json!([{"ip": address}]);
    }
    status
}

/// `None` if the Pod's status already says so.
pub(super) fn waiting(pod: &Value, missing: &Missing) -> Option<Value> {
    let message = Some(missing.message.as_str());
    let mut old = items(&pod["status"]["initContainerStatuses"])
        .iter()
        .chain(items(&pod["status"]["containerStatuses"]));
    if old.any(|container| container["state"]["waiting"]["message"].as_str() == message) {
        return None;
    }
    let init_containers = items(&pod["spec"]["initContainers"]);
    // Those before the one that waits have had their turn.
    let passed = missing.container.as_ref().map_or(0, |name| {
        init_containers.iter().take_while(|container| container["name"] != name.as_str()).count()
    });
    let is_initialized = passed == init_containers.len();
    let not_created = if is_initialized { "ContainerCreating" } else { "PodInitializing" };
    let mut status = status(pod, "Pending", |container, _| match &missing.container {
        _ if init_containers[..passed].contains(container) => after_start(container, true),
        Some(name) if container["name"] == name.as_str() => {
            ContainerState::Waiting { reason: "CreateContainerConfigError", message }
        }
        Some(_) => ContainerState::Waiting { reason: not_created, message: None },
        None => ContainerState::Waiting { reason: not_created, message },
    });
    set_condition(&mut status, "PodReadyToStartContainers", missing.container.is_some(), None);
    set_condition(&mut status, "Initialized", is_initialized, Some("ContainersNotInitialized"));
    set_ready(&mut status, false, "ContainersNotReady");
    Some(status)
}

/// A running Pod changes with its spec and its readiness gates. Whatever else a test writes to its status stays.
pub(super) fn updated(pod: &Value) -> Option<Value> {
    let (old, generation) = (&pod["status"], &pod["metadata"]["generation"]);
    let mut containers = items(&pod["spec"]["containers"]).iter().zip(items(&old["containerStatuses"]));
    let has_new_spec = containers.any(|(container, status)| container["image"] != status["image"])
        || old.get("observedGeneration").is_some_and(|observed| observed != generation);
    let follows_gates = items(&pod["spec"]["readinessGates"]).is_empty()
        || !holds(old, "ContainersReady")
        || holds(old, "Ready") == gates(pod).all(|gate| holds(old, gate));
    (has_new_spec || !follows_gates).then(|| running(pod))
}

/// The last status of a Pod that is deleted. `None` if it has ended already.
pub(super) fn stopped(pod: &Value) -> Option<Value> {
    match text(&pod["status"]["phase"]) {
        "Running" => Some(succeeded(pod)),
        "Pending" => Some(json!({"phase": "Failed"})),
        _ => None,
    }
}

/// Nothing tells whether a command ends, so this goes by what the Pod is for.
fn runs_to_completion(pod: &Value) -> bool {
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let is_annotated = |key: &str| metadata["annotations"][key].is_string();
    let is_task = items(&metadata["ownerReferences"]).iter().any(|owner| owner["kind"] == "Job")
        || is_annotated("helm.sh/hook")
        || is_annotated("argocd.argoproj.io/hook");
    // `helm --wait` expects each Pod of the release itself to become ready.
    let is_server = is_annotated("meta.helm.sh/release-name")
        || items(&spec["containers"]).iter().any(|container| container["readinessProbe"].is_object());
    spec["restartPolicy"] != "Always" && (is_task || !is_server)
}

fn running(pod: &Value) -> Value {
    let mut status = status(pod, "Running", after_start);
    set_condition(&mut status, "PodReadyToStartContainers", true, None);
    set_condition(&mut status, "Initialized", true, None);
    // The controller that would open a gate does not run here. A gate that somebody has closed stays closed.
    for gate in gates(pod).filter(|gate| condition(&pod["status"], gate).is_none()) {
        set_condition(&mut status, gate, true, None);
    }
    set_condition(&mut status, "ContainersReady", true, None);
    let is_ready = gates(pod).all(|gate| holds(&status, gate));
    set_condition(&mut status, "Ready", is_ready, Some("ReadinessGatesNotReady"));
    status
}

/// An init container ends, unless it is a sidecar.
fn after_start(container: &Value, is_init: bool) -> ContainerState<'static> {
    let is_done = is_init && container["restartPolicy"] != "Always";
    if is_done { ContainerState::Completed } else { ContainerState::Running }
}

fn succeeded(pod: &Value) -> Value {
    let mut status = status(pod, "Succeeded", |_, _| ContainerState::Completed);
    set_condition(&mut status, "PodReadyToStartContainers", false, None);
    set_condition(&mut status, "Initialized", true, None);
    set_ready(&mut status, false, "PodCompleted");
    status
}

/// `state` is given each container, and whether it is an init container.
fn status<'a>(pod: &Value, phase: &str, state: impl Fn(&Value, bool) -> ContainerState<'a>) -> Value {
    let (old, now) = (&pod["status"], now());
    let statuses = |list: &str, is_init: bool| -> Vec<Value> {
        let containers = items(&pod["spec"][list]).iter();
        containers
            .map(|container| container_status(container, state(container, is_init), is_init, &now))
            .collect()
    };
    let mut status = json!({
        "phase": phase,
        "observedGeneration": pod["metadata"]["generation"],
        "startTime": old["startTime"].as_str().unwrap_or(&now),
        "conditions": items(&old["conditions"]),
        "initContainerStatuses": statuses("initContainers", true),
        "containerStatuses": statuses("containers", false),
    });
    set_condition(&mut status, "PodScheduled", true, None);
    status
}

fn container_status(container: &Value, state: ContainerState, is_init: bool, now: &str) -> Value {
    let (is_started, is_ready, state) = match state {
        ContainerState::Waiting { reason, message } => {
            (false, false, json!({"waiting": {"reason": reason, "message": message.unwrap_or_default()}}))
        }
        ContainerState::Running => (true, true, json!({"running": {"startedAt": now}})),
        ContainerState::Completed => {
            let ended = json!({"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now});
            (false, is_init && container["restartPolicy"] != "Always", json!({"terminated": ended}))
        }
    };
    json!({
        "name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0,
        "started": is_started, "ready": is_ready, "state": state,
    })
}

fn gates(pod: &Value) -> impl Iterator<Item = &str> {
    items(&pod["spec"]["readinessGates"]).iter().map(|gate| text(&gate["conditionType"]))
}

fn condition<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    items(&status["conditions"]).iter().find(|condition| condition["type"] == name)
}

fn holds(status: &Value, name: &str) -> bool {
    condition(status, name).is_some_and(|condition| condition["status"] == "True")
}

fn set_ready(status: &mut Value, is_ready: bool, why_not: &str) {
    for name in ["ContainersReady", "Ready"] {
        set_condition(status, name, is_ready, Some(why_not));
    }
}

/// A condition that keeps its value keeps its time, from which `minReadySeconds` counts.
fn set_condition(status: &mut Value, name: &str, is_true: bool, why_not: Option<&str>) {
    let value = if is_true { "True" } else { "False" };
    let unchanged = condition(status, name).filter(|old| old["status"] == value);
    let since = unchanged.map_or_else(|| now().into(), |old| old["lastTransitionTime"].clone());
    let mut new = json!({"type": name, "status": value, "lastTransitionTime": since});
    if let Some(reason) = why_not.filter(|_| !is_true) {
        new["reason"] = reason.into();
    }
    let others = items(&status["conditions"]).iter().filter(|old| old["type"] != name);
    status["conditions"] = others.cloned().chain([new]).collect();
}
