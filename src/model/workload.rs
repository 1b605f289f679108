//! The kinds whose controllers make Pods, and the Pods and PersistentVolumeClaims that they would make.

use serde_json::{Value, json};

use super::diagnostic::Diagnostic;
use super::rule::Severity;
use crate::manifest::{FieldPath, GroupKind, LAST_APPLIED, Object, items, text};

/// As long as the longest hash that a controller puts in a name or label.
const HASH: &str = "5d4f7b9c86";
const TEMPLATE_HASH: &str = "pod-template-hash";
/// A CronJob's Jobs are named for their minute since 1970.
const MINUTE: &str = "29000000";
const MINUTE_AS_TIME: &str = "2025-02-19T21:20:00Z";
/// The server draws these letters at random, after a `generateName` and in the name of a Pod's token volume.
pub(crate) const RANDOM_SUFFIX: &str = "x7k2p";
/// The server cuts a longer `generateName`.
const MAX_NAME_PREFIX: usize = 58;
pub(crate) const UID: &str = "00000000-0000-4000-8000-000000000000";

/// The groups and kinds of the objects that are derived from a workload.
pub(crate) const DERIVED_KINDS: [(&str, &str); 3] =
    [("", "Pod"), ("", "PersistentVolumeClaim"), ("batch", "Job")];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Workload {
    Deployment,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
}

/// An object that a controller would create for a workload.
pub(crate) struct DerivedObject {
    pub object: Value,
    /// Where in the workload its `metadata` and `spec` are written.
    pub template: FieldPath,
    /// The user that creates it. Policies often exempt these ServiceAccounts.
    pub creator: &'static str,
}

impl Workload {
    pub fn of(group_kind: &GroupKind) -> Option<Self> {
        Some(match group_kind.as_strs() {
            ("apps", "Deployment") => Self::Deployment,
            ("apps", "ReplicaSet") => Self::ReplicaSet,
            ("", "ReplicationController") => Self::ReplicationController,
            ("apps", "StatefulSet") => Self::StatefulSet,
            ("apps", "DaemonSet") => Self::DaemonSet,
            ("batch", "Job") => Self::Job,
            ("batch", "CronJob") => Self::CronJob,
            _ => return None,
        })
    }

    pub fn template(self) -> FieldPath {
        FieldPath::of(if self == Self::CronJob { "spec.jobTemplate.spec.template" } else { "spec.template" })
    }

    /// The user that creates the Pods.
    pub fn controller(self) -> &'static str {
        match self {
            Self::Deployment | Self::ReplicaSet => "system:serviceaccount:kube-system:replicaset-controller",
            Self::ReplicationController => "system:serviceaccount:kube-system:replication-controller",
            Self::StatefulSet => "system:serviceaccount:kube-system:statefulset-controller",
            Self::DaemonSet => "system:serviceaccount:kube-system:daemon-set-controller",
            Self::Job | Self::CronJob => "system:serviceaccount:kube-system:job-controller",
        }
    }

    /// How many Pods run at once. A DaemonSet counts as one, since the nodes are unknown.
    pub fn replicas(self, workload: &Value) -> u64 {
        let spec = &workload["spec"];
        let parallelism = |job: &Value| {
            let at_once = job["parallelism"].as_u64().unwrap_or(1);
            if job["suspend"] == true {
                0
            } else {
                at_once.min(job["completions"].as_u64().unwrap_or(at_once))
            }
        };
        match self {
            Self::DaemonSet => 1,
            Self::Job => parallelism(spec),
            Self::CronJob if spec["suspend"] == true => 0,
            Self::CronJob => parallelism(&spec["jobTemplate"]["spec"]),
            _ => spec["replicas"].as_u64().unwrap_or(1),
        }
    }

    /// How many Pods a Deployment may run beyond its replicas while it rolls out.
    pub fn max_surge(self, workload: &Value) -> u64 {
        let (replicas, strategy) = (self.replicas(workload), &workload["spec"]["strategy"]);
        if self != Self::Deployment || strategy["type"] == "Recreate" || replicas == 0 {
            return 0;
        }
        let surge = &strategy["rollingUpdate"]["maxSurge"];
        let percent = text(surge).trim_end_matches('%').parse().unwrap_or(25);
        surge.as_u64().unwrap_or(replicas.saturating_mul(percent).div_ceil(100))
    }

    /// `workload` must be one that the server returned, so that its shape is known.
    pub fn pod(self, workload: &Value) -> DerivedObject {
        let template = self.template();
        let written = template.get(workload).unwrap_or(&Value::Null);
        let name = name_of(workload);
        let (api_version, kind, owner) = match self {
            Self::Deployment => {
                ("apps/v1", "ReplicaSet", format!("{}-{HASH}", &name[..name.floor_char_boundary(242)]))
            }
            Self::CronJob => ("batch/v1", "Job", format!("{name}-{MINUTE}")),
            _ => (text(&workload["apiVersion"]), text(&workload["kind"]), name.to_owned()),
        };
        let mut pod = from_template("Pod", written, workload);
        pod["metadata"]["generateName"] = format!("{}-", &owner[..owner.floor_char_boundary(252)]).into();
        pod["metadata"]["ownerReferences"] = controlled_by(api_version, kind, &owner);
        match self {
            Self::Deployment => label(&mut pod, TEMPLATE_HASH, HASH),
            Self::ReplicaSet | Self::ReplicationController => {}
            Self::StatefulSet => statefulset_pod(&mut pod, workload),
            Self::DaemonSet => daemonset_pod(&mut pod),
            Self::Job => job_pod(&mut pod, &workload["spec"], &owner),
            Self::CronJob => job_pod(&mut pod, &workload["spec"]["jobTemplate"]["spec"], &owner),
        }
        DerivedObject { object: pod, template, creator: self.controller() }
    }

    /// The ReplicaSet or Job that owns the workload's Pods, and the user that creates it.
    pub fn intermediate_owner(self, workload: &Value) -> Option<(DerivedObject, &'static str)> {
        let pod = self.pod(workload).object;
        let (mut object, template, creator) = match self {
            Self::Deployment => (
                replica_set(workload),
                FieldPath::default(),
                "system:serviceaccount:kube-system:deployment-controller",
            ),
            Self::CronJob => (
                scheduled_job(workload),
                FieldPath::of("spec.jobTemplate"),
                "system:serviceaccount:kube-system:cronjob-controller",
            ),
            _ => return None,
        };
        let itself = &pod["metadata"]["ownerReferences"][0];
        (object["apiVersion"], object["metadata"]["name"]) =
            (itself["apiVersion"].clone(), itself["name"].clone());
        object["metadata"]["ownerReferences"] =
            controlled_by(text(&workload["apiVersion"]), text(&workload["kind"]), name_of(workload));
        Some((DerivedObject { object, template, creator }, creator))
    }

    /// The PersistentVolumeClaims of one Pod: from `volumeClaimTemplates`, and for ephemeral volumes.
    pub fn pvcs(self, workload: &Value) -> Vec<DerivedObject> {
        let mut pvcs = Vec::new();
        for (index, written) in items(&workload["spec"]["volumeClaimTemplates"]).iter().enumerate() {
            let mut object = from_template("PersistentVolumeClaim", written, workload);
            object["metadata"]["name"] = pvc_name(written, workload, first_ordinal(workload)).into();
            for (key, value) in workload["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten()
            {
                label(&mut object, key, text(value));
            }
            pvcs.push(DerivedObject {
                object,
                template: FieldPath::of("spec.volumeClaimTemplates").index(index),
                creator: self.controller(),
            });
        }
        let volumes = self.template().join(&FieldPath::of("spec.volumes"));
        for (path, volume) in volumes.children(volumes.get(workload).unwrap_or(&Value::Null)) {
            let template = FieldPath::of("ephemeral.volumeClaimTemplate");
            // A claim template replaces the volume of its name.
            let is_replaced = items(&workload["spec"]["volumeClaimTemplates"])
                .iter()
                .any(|claim| volume["name"] == name_of(claim));
            if let Some(written) = template.get(volume).filter(|_| !is_replaced) {
                pvcs.push(DerivedObject {
                    object: ephemeral_pvc(&self.pod(workload).object, text(&volume["name"]), written),
                    template: path.join(&template),
                    creator: "system:serviceaccount:kube-system:ephemeral-volume-controller",
                });
            }
        }
        pvcs
    }
}

/// A fault of a Pod is only a warning while the workload makes none.
pub(crate) fn for_replicas(diagnostic: Diagnostic, replicas: u64) -> Diagnostic {
    match replicas {
        0 => diagnostic
            .with_severity(Severity::Warning)
            .with_help(["no Pod is made until the workload is scaled up or resumed"]),
        _ => diagnostic,
    }
}

/// This searches the text, so it may say yes wrongly but never no.
pub(crate) fn may_have_pvc_templates(object: &Object) -> bool {
    object.json.contains("\"volumeClaimTemplate")
}

pub(crate) fn pvc_name(template: &Value, set: &Value, ordinal: u64) -> String {
    format!("{}-{}-{ordinal}", name_of(template), name_of(set))
}

/// Whether the StatefulSet would give a claim of this name to a Pod of any ordinal.
pub(crate) fn makes_pvc(set: &Value, name: &str) -> bool {
    let ordinal = name.rsplit_once('-').and_then(|(_, ordinal)| ordinal.parse().ok());
    let mut templates = items(&set["spec"]["volumeClaimTemplates"]).iter();
    ordinal.is_some_and(|ordinal| templates.any(|template| pvc_name(template, set, ordinal) == name))
}

pub(crate) fn first_ordinal(set: &Value) -> u64 {
    set["spec"]["ordinals"]["start"].as_u64().unwrap_or(0)
}

/// A name that the server could make from this `generateName`.
pub(crate) fn generated_name(prefix: &str) -> String {
    format!("{}{RANDOM_SUFFIX}", &prefix[..prefix.floor_char_boundary(MAX_NAME_PREFIX)])
}

fn controlled_by(api_version: &str, kind: &str, name: &str) -> Value {
    json!([{"apiVersion": api_version, "kind": kind, "name": name, "uid": UID, "controller": true, "blockOwnerDeletion": true}])
}

/// <https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/deployment/sync.go>
fn replica_set(deployment: &Value) -> Value {
    let spec = &deployment["spec"];
    let written = json!({
        "metadata": {"labels": spec["template"]["metadata"]["labels"], "annotations": deployment["metadata"]["annotations"]},
        "spec": {"replicas": spec["replicas"], "minReadySeconds": spec["minReadySeconds"], "selector": spec["selector"], "template": spec["template"]},
    });
    let mut set = from_template("ReplicaSet", &written, deployment);
    FieldPath::of("metadata.annotations").key(LAST_APPLIED).remove(&mut set);
    let replicas = Workload::Deployment.replicas(deployment);
    let most = replicas.saturating_add(Workload::Deployment.max_surge(deployment));
    for (key, number) in [("revision", 1), ("desired-replicas", replicas), ("max-replicas", most)] {
        set["metadata"]["annotations"][format!("deployment.kubernetes.io/{key}")] = number.to_string().into();
    }
    set["spec"]["selector"]["matchLabels"][TEMPLATE_HASH] = HASH.into();
    label(&mut set["spec"]["template"], TEMPLATE_HASH, HASH);
    label(&mut set, TEMPLATE_HASH, HASH);
    set
}

/// <https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/cronjob/utils.go>
fn scheduled_job(cron_job: &Value) -> Value {
    let mut job = from_template("Job", &cron_job["spec"]["jobTemplate"], cron_job);
    FieldPath::of("metadata.finalizers").remove(&mut job);
    job["metadata"]["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"] = MINUTE_AS_TIME.into();
    job
}

/// <https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/volume/ephemeral/controller.go>
fn ephemeral_pvc(pod: &Value, volume: &str, template: &Value) -> Value {
    let pod_name = pod["metadata"]["name"]
        .as_str()
        .map_or_else(|| generated_name(text(&pod["metadata"]["generateName"])), str::to_owned);
    let mut pvc = from_template("PersistentVolumeClaim", template, pod);
    pvc["metadata"]["name"] = format!("{pod_name}-{volume}").into();
    pvc["metadata"]["ownerReferences"] = controlled_by("v1", "Pod", &pod_name);
    pvc
}

fn from_template(kind: &str, template: &Value, workload: &Value) -> Value {
    let mut metadata = json!({"namespace": workload["metadata"]["namespace"]});
    for field in ["labels", "annotations", "finalizers"] {
        if let Some(value) = template["metadata"].get(field) {
            metadata[field] = value.clone();
        }
    }
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": template["spec"]})
}

fn statefulset_pod(pod: &mut Value, set: &Value) {
    let ordinal = first_ordinal(set);
    let name = format!("{}-{ordinal}", name_of(set));
    label(pod, "controller-revision-hash", &format!("{}-{HASH}", name_of(set)));
    label(pod, "statefulset.kubernetes.io/pod-name", &name);
    label(pod, "apps.kubernetes.io/pod-index", &ordinal.to_string());
    pod["metadata"]["name"] = name.as_str().into();
    pod["spec"]["hostname"] = name.into();
    pod["spec"]["subdomain"] = set["spec"]["serviceName"].clone();
    // The controller puts these volumes first. Here they come last, so that the written volumes keep their indices for findings.
    for template in items(&set["spec"]["volumeClaimTemplates"]) {
        let volume = json!({"name": name_of(template), "persistentVolumeClaim": {"claimName": pvc_name(template, set, ordinal)}});
        put(&mut pod["spec"]["volumes"], volume, &["name"]);
    }
}

fn daemonset_pod(pod: &mut Value) {
    label(pod, "controller-revision-hash", HASH);
    label(pod, "pod-template-generation", "1");
    let on_host_network = pod["spec"]["hostNetwork"] == true;
    let evicting = ["not-ready", "unreachable"].map(|taint| (taint, "NoExecute"));
    let repelling = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"]
        .into_iter()
        .chain(on_host_network.then_some("network-unavailable"));
    for (taint, effect) in evicting.into_iter().chain(repelling.map(|taint| (taint, "NoSchedule"))) {
        let toleration =
            json!({"key": format!("node.kubernetes.io/{taint}"), "operator": "Exists", "effect": effect});
        put(&mut pod["spec"]["tolerations"], toleration, &["key", "operator", "effect"]);
    }
    let this_node = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node"]}]});
    pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        json!({"nodeSelectorTerms": [this_node]});
}

fn job_pod(pod: &mut Value, job: &Value, job_name: &str) {
    const INDEX: &str = "batch.kubernetes.io/job-completion-index";
    if job["manualSelector"] != true {
        for prefix in ["", "batch.kubernetes.io/"] {
            label(pod, &format!("{prefix}job-name"), job_name);
            label(pod, &format!("{prefix}controller-uid"), UID);
        }
    }
    put(&mut pod["metadata"]["finalizers"], json!("batch.kubernetes.io/job-tracking"), &[]);
    if job["completionMode"] != "Indexed" {
        return;
    }
    label(pod, INDEX, "0");
    pod["metadata"]["annotations"][INDEX] = "0".into();
    if !job["backoffLimitPerIndex"].is_null() {
        pod["metadata"]["annotations"]["batch.kubernetes.io/job-index-failure-count"] = "0".into();
    }
    let stem = &job_name[..job_name.floor_char_boundary(MAX_NAME_PREFIX - "-0-".len())];
    pod["metadata"]["generateName"] = format!("{stem}-0-").into();
    pod["spec"]["hostname"] = format!("{job_name}-0").into();
    let variable = json!({"name": "JOB_COMPLETION_INDEX", "valueFrom": {"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}}});
    for list in ["initContainers", "containers"] {
        for container in pod["spec"].get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            if !items(&container["env"]).iter().any(|own| own["name"] == variable["name"]) {
                put(&mut container["env"], variable.clone(), &["name"]);
            }
        }
    }
}

/// Replaces the item that agrees on `keys`, or appends.
fn put(list: &mut Value, item: Value, keys: &[&str]) {
    let mut all = items(list).to_vec();
    let is_same = |old: &Value| {
        if keys.is_empty() { *old == item } else { keys.iter().all(|key| old[key] == item[key]) }
    };
    match all.iter().position(is_same) {
        Some(index) => all[index] = item,
        None => all.push(item),
    }
    *list = all.into();
}

fn label(object: &mut Value, key: &str, value: &str) {
    object["metadata"]["labels"][key] = value.into();
}

fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}
