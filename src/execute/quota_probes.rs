//! Measures how much of each ResourceQuota an object takes.
//!
//! Dry runs do not add up, and real writes would cost one for each replica. So each quota gets a probe: a copy in a
//! scratch namespace with every limit at zero. The server refuses whatever counts against the probe and says by
//! how much, which leaves only the sums to us.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::Context;
use super::informers::InformerSync;
use super::resources;
use super::validate::{DerivedAttempt, Requester, choose_stand_ins, dry_run_pod};
use crate::manifest::{FieldPath, GroupKind, ObjectId, Quantity, items, text};
use crate::model::{
    Cause, Checked, Diagnostic, Disposition, FieldError, KindClass, ObjectRef, Rule, SkipReason, Workload,
    server_messages, workload,
};
use crate::plan::{ClusterSetup, InstallMode, ResolvedObject};
use crate::testenv::{ApiError, Effect};

const ACCOUNT_FIELDS: [&str; 2] = ["spec.serviceAccountName", "spec.serviceAccount"];

pub(super) type Amounts = BTreeMap<String, Quantity>;

/// By namespace.
#[derive(Default)]
pub(crate) struct QuotaProbes(pub(super) BTreeMap<String, NamespaceQuotas>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct NamespaceQuotas {
    pub probes: Vec<QuotaProbe>,
    /// What the objects take that the apply leaves as they are.
    pub retained: Vec<Usage>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct QuotaProbe {
    pub name: String,
    scratch_namespace: String,
    /// The limits of the real quota.
    pub hard: Amounts,
}

/// What one object, or all replicas of it, take of one quota.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Usage {
    /// An index into [`NamespaceQuotas::probes`].
    pub probe: usize,
    pub amounts: Amounts,
    /// The field to point at if it does not fit.
    pub path: FieldPath,
}

pub(super) struct Measurement {
    pub usage: Vec<Usage>,
    pub diagnostics: Vec<Diagnostic>,
    /// The result before the sums are compared with the limits.
    pub checked: Checked,
}

/// An object, or the Pods or PersistentVolumeClaims of a workload.
pub(super) struct CountedObject<'a> {
    reference: &'a ObjectRef,
    object: Value,
    copies: u64,
    /// The field to point at if it does not fit.
    path: FieldPath,
    template: FieldPath,
    /// The server refused it, so it lacks the defaults that admission would have given it.
    is_refused: bool,
}

/// `value` itself, and what its controller would make of it.
pub(super) fn counted_objects<'a>(
    setup: &ClusterSetup,
    object: &'a ResolvedObject,
    value: &Value,
    attempts: &'a [DerivedAttempt],
) -> Vec<CountedObject<'a>> {
    let (replicas, count) = match object.class {
        KindClass::Workload(workload @ Workload::Job) => (workload.replicas(value), "spec.parallelism"),
        KindClass::Workload(workload @ Workload::CronJob) => {
            (workload.replicas(value), "spec.jobTemplate.spec.parallelism")
        }
        KindClass::Workload(workload) => (workload.replicas(value), "spec.replicas"),
        _ => (0, ""),
    };
    // A StatefulSet's PersistentVolumeClaims may be supplied as objects of their own, and then count as such.
    let supplied = |pvc: &Value| {
        let Some((stem, _)) = pvc["metadata"]["name"]
            .as_str()
            .filter(|_| pvc["kind"] != "Pod")
            .and_then(|name| name.rsplit_once('-'))
        else {
            return 0;
        };
        let first = workload::first_ordinal(value);
        let ordinal = |name: &str| name.strip_prefix(stem)?.strip_prefix('-')?.parse::<u64>().ok();
        let in_namespace =
            setup.pvcs.iter().filter(|(namespace, _)| object.reference.namespace.as_ref() == Some(namespace));
        in_namespace
            .filter(|(_, name)| {
                ordinal(name).is_some_and(|ordinal| (first..first + replicas).contains(&ordinal))
            })
            .count() as u64
    };
    let derived =
        attempts.iter().filter(|_| replicas > 0).map(|DerivedAttempt { derived, reference, attempt }| {
            let copies = replicas - supplied(&derived.object);
            let is_admitted = attempt.response.is_success();
            CountedObject {
                reference,
                // The server's version has the defaults of any LimitRange.
                object: if is_admitted { attempt.response.object() } else { derived.object.clone() },
                copies,
                path: if copies > 1 { FieldPath::of(count) } else { derived.template.clone() },
                template: derived.template.clone(),
                is_refused: !is_admitted,
            }
        });
    let own = CountedObject {
        reference: &object.reference,
        object: value.clone(),
        copies: 1,
        path: FieldPath::default(),
        template: FieldPath::default(),
        is_refused: false,
    };
    derived.chain([own]).collect()
}

impl QuotaProbes {
    pub(super) async fn set_up(
        context: Context<'_>,
        informers: &mut InformerSync<'_>,
    ) -> Result<Self, ApiError> {
        let (plan, cluster) = (context.plan, context.cluster);
        let mut probes = Self::default();
        let quotas: Vec<_> = plan
            .on_cluster
            .iter()
            .filter(|object| {
                object.class == KindClass::Quota
                    && object.reference.path().is_some()
                    && plan.setup.install == InstallMode::Minimal
            })
            .collect();
        for (number, quota) in quotas.into_iter().enumerate() {
            let stored = cluster.client.read(&quota.reference).await?.json();
            let Some(hard) = stored["spec"]["hard"].as_object() else { continue };
            let (namespace, name) = (
                quota.reference.namespace.clone().unwrap_or_default(),
                quota.reference.name.clone().unwrap_or_default(),
            );
            let scratch_namespace = format!("dryrun-quota-{number}");
            cluster.set_up_scratch_namespace(&scratch_namespace).await?;
            let probe = cluster
                .set_up(&resources::quotas(), &scratch_namespace, &name, json!({"spec": stored["spec"]}))
                .await?;
            let zero: Value = hard.keys().map(|resource| (resource.clone(), "0")).collect();
            cluster
                .client
                .patch_as_controller(&probe, &json!({"status": {"hard": zero, "used": zero}}))
                .await?
                .expect_success()?;
            let hard = hard
                .iter()
                .map(|(resource, limit)| Ok((resource.clone(), quantity(text(limit))?)))
                .collect::<Result<_, ApiError>>()?;
            probes.0.entry(namespace).or_default().probes.push(QuotaProbe { name, scratch_namespace, hard });
        }
        if !probes.0.is_empty() {
            informers.await_quotas().await?;
        }
        for quota in plan.on_cluster.iter().filter(|object| object.class == KindClass::Quota) {
            probes.0.entry(quota.reference.namespace.clone().unwrap_or_default()).or_default();
        }
        Ok(probes)
    }

    fn in_namespace_of(&self, reference: &ObjectRef) -> &[QuotaProbe] {
        let quotas = reference.namespace.as_ref().and_then(|namespace| self.0.get(namespace));
        quotas.map_or(&[], |quotas| &quotas.probes)
    }

    pub(super) fn cover(&self, reference: &ObjectRef) -> bool {
        !self.in_namespace_of(reference).is_empty()
    }

    pub(super) async fn measure_retained(&mut self, context: Context<'_>) -> Result<(), ApiError> {
        // Controllers put these two objects into every namespace.
        const IN_EVERY_NAMESPACE: [(KindName, &[&str]); 2] = [
            (("ConfigMap", "kube-root-ca.crt"), &["configmaps", "count/configmaps"]),
            (("ServiceAccount", "default"), &["count/serviceaccounts"]),
        ];
        type KindName = (&'static str, &'static str);
        for (namespace, quotas) in &mut self.0 {
            for ((kind, name), counted) in IN_EVERY_NAMESPACE {
                let id = Some(ObjectId {
                    group_kind: GroupKind::new("", kind),
                    namespace: Some(namespace.clone()),
                    name: name.to_owned(),
                });
                if !context
                    .plan
                    .on_cluster
                    .iter()
                    .any(|object| object.written.kind == kind && object.reference.id() == id)
                {
                    let amounts: Amounts =
                        counted.iter().map(|resource| ((*resource).to_owned(), Quantity::count(1))).collect();
                    let usage = |probe| Usage { probe, amounts: amounts.clone(), path: FieldPath::default() };
                    quotas.retained.extend((0..quotas.probes.len()).map(usage));
                }
            }
        }
        let live = &context.plan.live;
        let counts = |index: &usize| {
            live[*index].disposition == Disposition::Retained
                // The Pods of an earlier hook have finished.
                && !(live[*index].object.class.runs_pods() && live[*index].object.apply.hook.is_some())
                && self.cover(&live[*index].object.reference)
                && live[*index].object.unknown_usage().is_none()
        };
        let usages = context
            .cluster
            .each((0..live.len()).filter(counts).collect(), |index| {
                self.measure_live(
                    context,
                    &live[index].object,
                    context.plan.setup.live_body(&live[index].object),
                )
            })
            .await?;
        for (index, usage) in usages {
            let namespace = live[index].object.reference.namespace.clone().unwrap_or_default();
            self.0.entry(namespace).or_default().retained.extend(usage);
        }
        Ok(())
    }

    /// What `value`, a version of `object`, takes while it runs.
    pub(super) async fn measure_live(
        &self,
        context: Context<'_>,
        object: &ResolvedObject,
        mut value: Value,
    ) -> Result<Vec<Usage>, ApiError> {
        let client = context.cluster.client.for_setup();
        // A dump of a cluster lists Pods beside the workloads that own them.
        let is_controlled =
            items(&value["metadata"]["ownerReferences"]).iter().any(|owner| owner["controller"] == true);
        let is_finished = matches!(value["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
            || !value["status"]["completionTime"].is_null();
        if object.class.runs_pods() && (is_controlled || is_finished) {
            return Ok(Vec::new());
        }
        let requester = Requester { client: client.clone(), ..Requester::new(context, object) };
        value = choose_stand_ins(&requester, object, value).await?.value;
        let mut attempts = Vec::new();
        if object.class.runs_pods()
            && let response = client.post(&object.reference, &value, Effect::DryRun).await?
            && response.is_success()
        {
            value = response.object();
            if let KindClass::Workload(workload) = object.class {
                // Its Pods run, whether or not their ServiceAccount was supplied.
                for field in ACCOUNT_FIELDS {
                    workload.template().join(&FieldPath::of(field)).remove(&mut value);
                }
                attempts = dry_run_pod(&requester, Some(&client), workload, &value).await?;
            }
        }
        Ok(self
            .measure(context, counted_objects(&context.plan.setup, object, &value, &attempts))
            .await?
            .usage)
    }

    pub(super) async fn measure(
        &self,
        context: Context<'_>,
        objects: Vec<CountedObject<'_>>,
    ) -> Result<Measurement, ApiError> {
        let client = context.cluster.client.for_setup();
        let mut measurement =
            Measurement { usage: Vec::new(), diagnostics: Vec::new(), checked: Checked::Passed };
        for mut counted in objects {
            make_portable(&mut counted.object);
            let resource = &counted.reference.resource;
            context.cluster.prepare_for_post(&resource.group_kind()).await?;
            for (index, probe) in self.in_namespace_of(counted.reference).iter().enumerate() {
                counted.object["metadata"]["namespace"] = probe.scratch_namespace.as_str().into();
                let response = client
                    .post(&resource.object(&probe.scratch_namespace, None), &counted.object, Effect::DryRun)
                    .await?;
                if let Some(error) = response.errors(&counted.object).first() {
                    measurement.add(&counted, index, probe, error)?;
                }
            }
        }
        Ok(measurement)
    }
}

impl Measurement {
    /// Adds the server's refusal of `counted` in the namespace of `probe`.
    fn add(
        &mut self,
        counted: &CountedObject,
        index: usize,
        probe: &QuotaProbe,
        error: &FieldError,
    ) -> Result<(), ApiError> {
        let checked = match &error.cause {
            Cause::QuotaExceeded(requested) => {
                let amounts = requested
                    .iter()
                    .map(|(resource, amount)| Ok((resource.clone(), quantity(amount)?.times(counted.copies))))
                    .collect::<Result<_, ApiError>>()?;
                self.usage.push(Usage { probe: index, amounts, path: counted.path.clone() });
                Checked::Passed
            }
            _ if counted.is_refused => Checked::NotChecked(SkipReason::EarlierError),
            Cause::QuotaNeedsRequest => {
                let diagnostic = Diagnostic::from_error(
                    Rule::Quota,
                    error,
                    server_messages::without_object_name(&error.message),
                );
                self.diagnostics
                    .push(diagnostic.on(counted.template.join(&FieldPath::of("spec.containers"))));
                Checked::Failed
            }
            _ => {
                let message =
                    format!("the server would not say how much of the quota {} the object takes", probe.name);
                self.diagnostics
                    .push(Diagnostic::not_checked(SkipReason::QuotaUnmeasured, message).about(&probe.name));
                Checked::NotChecked(SkipReason::QuotaUnmeasured)
            }
        };
        self.checked = self.checked.and(checked);
        Ok(())
    }
}

/// A quantity that cannot be read must not pass for no limit, or for no usage.
fn quantity(printed: &str) -> Result<Quantity, ApiError> {
    printed.parse().map_err(|_| ApiError::Unexpected(format!("the quantity {printed:?}")))
}

/// Removes what ties an object to its own namespace or to its stored version.
fn make_portable(object: &mut Value) {
    let mut ties = ["metadata.uid", "metadata.resourceVersion"].map(FieldPath::of).to_vec();
    let class = KindClass::of(&GroupKind::of(text(&object["apiVersion"]), text(&object["kind"])));
    if class == KindClass::Pod {
        ties.extend(ACCOUNT_FIELDS.map(FieldPath::of));
    }
    if class == KindClass::Workload(Workload::Job) && object["spec"]["manualSelector"] != true {
        // The server has made these from the Job's uid.
        ties.push(FieldPath::of("spec.selector"));
        let labels = FieldPath::of("spec.template.metadata.labels");
        ties.extend(["controller-uid", "batch.kubernetes.io/controller-uid"].map(|label| labels.key(label)));
    }
    if class == KindClass::Service {
        ties.extend(["spec.clusterIP", "spec.clusterIPs", "spec.healthCheckNodePort"].map(FieldPath::of));
        // Without automatic node ports only the numbered ones count, so the copy gets as many automatic ones.
        let spec = &mut object["spec"];
        let numbered: Vec<_> = items(&spec["ports"])
            .iter()
            .filter(|port| port["nodePort"].as_u64() > Some(0))
            .cloned()
            .collect();
        if spec["allocateLoadBalancerNodePorts"] == false && !numbered.is_empty() {
            (spec["allocateLoadBalancerNodePorts"], spec["ports"]) = (true.into(), numbered.into());
        }
        ties.extend(
            (0..items(&spec["ports"]).len())
                .map(|index| FieldPath::of("spec.ports").index(index).key("nodePort")),
        );
    }
    for path in ties {
        path.remove(object);
    }
}
