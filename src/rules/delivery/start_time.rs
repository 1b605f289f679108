//! How long the Pods of a workload take to be ready, as far as its manifest decides that.

use std::time::Duration;

use serde_json::Value;

use crate::manifest::FieldPath;
use crate::model::{Probe, ProbeKind, Workload};
use crate::rules::cluster::{Cluster, PodSet};

pub(super) struct StartTime {
    pub duration: Duration,
    /// The field that contributes most, and a phrase that says how the time comes about.
    pub field: FieldPath,
    pub cause: String,
}

/// What a workload's manifest says of its start.
pub(super) struct StartupSettings {
    /// The longest delay before a first readiness or startup probe.
    delay: Option<(u64, FieldPath)>,
    /// The longest that a startup probe lets a container take.
    allowance: Option<(u64, FieldPath)>,
    min_ready_seconds: u64,
    /// How many Pods start one after another.
    in_sequence: u64,
    /// The base has the same Pod template, so this apply starts no Pod.
    pub is_running: bool,
}

impl StartupSettings {
    /// `None` for Pods that are awaited until they end, whatever their probes say.
    pub fn of(cluster: &Cluster, pods: &PodSet) -> Option<Self> {
        if matches!(pods.workload, Some(Workload::Job | Workload::CronJob))
            || pods.owner.document.apply.hook.is_some()
        {
            return None;
        }
        let value = pods.owner.written.value();
        let known = |dotted: &str| {
            let field = FieldPath::of(dotted);
            field.get(&value).filter(|_| pods.owner.knows(&field)).unwrap_or(&Value::Null)
        };
        let earlier = cluster.live_version(pods.owner).and_then(|live| Some(live.document.object()?.value()));
        let is_ordered = pods.workload == Some(Workload::StatefulSet)
            && value["spec"].get("podManagementPolicy").is_none_or(|policy| policy == "OrderedReady");
        let replicas = known("spec.replicas").as_u64().unwrap_or(1);
        // An update leaves the Pods below the partition alone.
        let kept =
            known("spec.updateStrategy.rollingUpdate.partition").as_u64().filter(|_| earlier.is_some());
        let template = pods.template();
        Some(Self {
            delay: longest(pods, &[ProbeKind::Readiness, ProbeKind::Startup], |probe| {
                probe.initial_delay_seconds
            }),
            allowance: longest(pods, &[ProbeKind::Startup], |probe| {
                let probing = probe.period_seconds.saturating_mul(probe.failure_threshold);
                probing.saturating_add(probe.initial_delay_seconds)
            }),
            min_ready_seconds: (known("spec.minReadySeconds").as_u64())
                .filter(|_| pods.workload == Some(Workload::Deployment))
                .unwrap_or(0),
            in_sequence: if is_ordered { replicas.saturating_sub(kept.unwrap_or(0)) } else { 1 },
            is_running: earlier.is_some_and(|earlier| template.get(&earlier) == template.get(&value)),
        })
    }

    /// The least time. Helm 3's test of health counts ready Pods, and so does not wait for `minReadySeconds`.
    pub fn least(&self, waits_as_helm3: bool) -> Option<StartTime> {
        let min_ready = if waits_as_helm3 { 0 } else { self.min_ready_seconds };
        let (delay, probe) = self.delay.clone().unwrap_or_default();
        let mut causes = Vec::new();
        if delay > 0 {
            let each = match self.in_sequence {
                1 => String::new(),
                count => format!(" for each of {count} Pods in turn"),
            };
            causes.push(format!("{delay}s before the first probe{each}"));
        }
        causes.extend((min_ready > 0).then(|| format!("{min_ready}s of minReadySeconds")));
        let seconds = delay.saturating_mul(self.in_sequence).saturating_add(min_ready);
        (seconds > 0).then(|| StartTime {
            duration: Duration::from_secs(seconds),
            field: match delay >= min_ready {
                true => probe.key("initialDelaySeconds"),
                false => FieldPath::of("spec.minReadySeconds"),
            },
            cause: causes.join(", and "),
        })
    }

    /// The time that a startup probe allows for one Pod.
    pub fn allowed(&self) -> Option<StartTime> {
        self.allowance.clone().map(|(seconds, field)| StartTime {
            duration: Duration::from_secs(seconds),
            field,
            cause: "its startup probe".to_owned(),
        })
    }
}

/// The greatest `seconds` of the probes of these kinds, with that probe's place.
fn longest(pods: &PodSet, kinds: &[ProbeKind], seconds: impl Fn(&Probe) -> u64) -> Option<(u64, FieldPath)> {
    let probes = pods.pod.containers.iter().flat_map(|container| {
        let probes = kinds.iter().filter_map(|kind| container.probe(*kind));
        probes.map(move |probe| (container, probe))
    });
    let placed = probes.filter(|(_, probe)| seconds(probe) > 0).filter_map(|(container, probe)| {
        let field = pods.path_of(container)?.key(probe.kind.field());
        let timing = ["initialDelaySeconds", "periodSeconds", "failureThreshold"];
        timing.iter().all(|key| pods.owner.knows(&field.key(key))).then(|| (seconds(probe), field))
    });
    placed.max_by_key(|(seconds, _)| *seconds)
}
