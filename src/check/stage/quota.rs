//! Measures what objects take of ResourceQuotas.
//!
//! Dry runs do not add up, and real writes would cost one for each replica. So each quota gets a
//! twin in a scratch namespace with every limit at zero. The server refuses whatever counts
//! against the twin and says by how much, which leaves only the sums to us.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::caches::Canaries;
use super::pods;
use super::pods::Trial;
use crate::check::cluster;
use crate::check::cluster::Installation;
use crate::check::judge::Scope;
use crate::check::plan::{Extent, Standing, Subject};
use crate::manifest::{FieldPath, GroupKind, Quantity, items, text};
use crate::model::{Diagnostic, KindClass, ObjectRef, Rule, SkipReason, Workload, workload};
use crate::testenv::{ApiError, Effect};

const ACCOUNT_FIELDS: [&str; 2] = ["spec.serviceAccountName", "spec.serviceAccount"];

pub(super) type Amounts = BTreeMap<String, Quantity>;

#[derive(Default)]
pub(super) struct Meters {
    pub meters: Vec<Meter>,
    /// What the objects that the release leaves alone take.
    pub existing: Vec<Usage>,
}

pub(super) struct Meter {
    namespace: String,
    pub name: String,
    scratch: String,
    pub hard: Amounts,
}

/// What one object, or all replicas of it, take of one quota.
#[derive(Clone)]
pub(in crate::check) struct Usage {
    pub(super) meter: usize,
    pub(super) amounts: Amounts,
    /// What to point at if it does not fit.
    pub(super) path: FieldPath,
}

/// An object to be counted.
pub(super) struct Counted<'a> {
    address: &'a ObjectRef,
    object: Value,
    times: u64,
    /// The field that says how many times.
    count: FieldPath,
    template: FieldPath,
    /// It has a finding already, and lacks the defaults that admission would have given it.
    is_refused: bool,
}

impl<'a> Counted<'a> {
    /// The object itself, and what its controller would make of it.
    pub fn all(scope: Scope<'_>, subject: &'a Subject, object: &Value, trials: &'a [Trial]) -> Vec<Self> {
        let replicas = match subject.class {
            KindClass::Workload(workload) => workload.replicas(object),
            _ => 0,
        };
        // A StatefulSet's claims may be supplied as objects of their own, and count as such.
        let supplied = |claim: &Value| {
            let Some((stem, _)) = claim["metadata"]["name"]
                .as_str()
                .filter(|_| claim["kind"] != "Pod")
                .and_then(|name| name.rsplit_once('-'))
            else {
                return 0;
            };
            let first = workload::first_ordinal(object);
            let is_own = |name: &str| {
                let ordinal =
                    name.strip_prefix(stem).and_then(|rest| rest.strip_prefix('-')?.parse::<u64>().ok());
                ordinal.is_some_and(|ordinal| (first..first + replicas).contains(&ordinal))
            };
            let claims = scope.plan.scene.claims.iter();
            claims
                .filter(|(namespace, name)| {
                    subject.address.namespace.as_ref() == Some(namespace) && is_own(name)
                })
                .count() as u64
        };
        let count = FieldPath::of(match subject.class {
            KindClass::Workload(Workload::Job) => "spec.parallelism",
            KindClass::Workload(Workload::CronJob) => "spec.jobTemplate.spec.parallelism",
            _ => "spec.replicas",
        });
        let made = trials.iter().filter(|_| replicas > 0).map(|Trial { made, address, response }| Self {
            address,
            // The server's version has the defaults of any LimitRange.
            object: if response.is_success() { response.object() } else { made.object.clone() },
            times: replicas - supplied(&made.object),
            count: count.clone(),
            template: made.template.clone(),
            is_refused: !response.is_success(),
        });
        made.chain([Self {
            address: &subject.address,
            object: object.clone(),
            times: 1,
            count: count.clone(),
            template: FieldPath::default(),
            is_refused: false,
        }])
        .collect()
    }
}

impl Meters {
    pub async fn set_up(scope: Scope<'_>, canaries: &mut Canaries<'_>) -> Result<Self, ApiError> {
        let mut meters = Vec::new();
        let quotas = scope
            .plan
            .final_subjects()
            .filter(|subject| subject.class == KindClass::Quota && subject.address.path().is_some());
        for subject in quotas.collect::<Vec<_>>() {
            let stored = scope.cluster.client.read(&subject.address).await?.json();
            let Some(hard) =
                stored["spec"]["hard"].as_object().filter(|_| scope.plan.scene.extent == Extent::Needed)
            else {
                continue;
            };
            let (namespace, name) = (
                subject.address.namespace.clone().unwrap_or_default(),
                subject.address.name.clone().unwrap_or_default(),
            );
            let scratch = format!("dryrun-quota-{}", meters.len());
            scope.cluster.set_up_scratch_namespace(&scratch).await?;
            let twin = scope
                .cluster
                .set_up(&cluster::quotas(), &scratch, &name, json!({"spec": stored["spec"]}))
                .await?;
            let zero: Value = hard.keys().map(|resource| (resource.clone(), "0")).collect();
            scope
                .cluster
                .client
                .patch_as_controller(&twin, &json!({"status": {"hard": zero, "used": zero}}))
                .await?
                .expect_success()?;
            let hard = hard
                .iter()
                .filter_map(|(resource, limit)| Some((resource.clone(), limit.as_str()?.parse().ok()?)));
            meters.push(Meter { namespace, name, scratch, hard: hard.collect() });
        }
        if !meters.is_empty() {
            canaries.await_quotas().await?;
        }
        Ok(Self { meters, existing: Vec::new() })
    }

    pub fn cover(&self, address: &ObjectRef) -> bool {
        self.meters.iter().any(|meter| address.namespace.as_ref() == Some(&meter.namespace))
    }

    pub async fn measure_setting(&mut self, scope: Scope<'_>) -> Result<(), ApiError> {
        // Every namespace has the ConfigMap kube-root-ca.crt and the ServiceAccount default.
        for (meter, resource) in (0..self.meters.len()).flat_map(|meter| {
            ["configmaps", "count/configmaps", "count/serviceaccounts"].map(|resource| (meter, resource))
        }) {
            let name = if resource.ends_with("configmaps") { "kube-root-ca.crt" } else { "default" };
            let is_supplied = |subject: &Subject| {
                let address = &subject.address;
                resource.ends_with(&address.resource.plural)
                    && address.name.as_deref() == Some(name)
                    && address.namespace.as_ref() == Some(&self.meters[meter].namespace)
            };
            if !scope.plan.final_subjects().any(is_supplied) {
                self.existing.push(Usage {
                    meter,
                    amounts: [(resource.to_owned(), Quantity::count(1))].into(),
                    path: FieldPath::default(),
                });
            }
        }
        let priors = &scope.plan.priors;
        let counts = |index: &usize| {
            priors[*index].standing == Standing::Stays && self.cover(&priors[*index].subject.address)
        };
        let indices = (0..priors.len()).filter(counts).collect();
        let usages =
            scope.cluster.each(indices, |index| self.measure_held(scope, &priors[index].subject)).await?;
        self.existing.extend(usages.into_iter().flat_map(|(_, usage)| usage));
        Ok(())
    }

    async fn measure_held(&self, scope: Scope<'_>, subject: &Subject) -> Result<Vec<Usage>, ApiError> {
        let client = scope.cluster.client.for_setup();
        let mut object = subject.held_body(&scope.plan.scene);
        let is_installed = matches!(
            scope.cluster.installation(&subject.address.resource.group_kind()),
            Some(Installation::Served { .. })
        );
        // A dump of a cluster lists Pods beside the workloads that stand for them.
        let is_controlled =
            items(&object["metadata"]["ownerReferences"]).iter().any(|owner| owner["controller"] == true);
        let is_finished = matches!(object["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
            || !object["status"]["completionTime"].is_null();
        if subject.class.runs_pods() && (is_controlled || is_finished) {
            return Ok(Vec::new());
        }
        if is_installed {
            scope.cluster.prepare_for_post(&subject.address.resource.group_kind()).await?;
        }
        let response = client.post(&subject.address, &object, Effect::DryRun).await?;
        let mut trials = Vec::new();
        if response.is_success() && subject.class.runs_pods() {
            object = response.object();
            if let KindClass::Workload(workload) = subject.class {
                // Its Pods run, whether or not their account was supplied.
                for field in ACCOUNT_FIELDS {
                    workload.template().join(&FieldPath::of(field)).remove(&mut object);
                }
                trials =
                    pods::try_all(&client, workload, &object, scope.plan.scene.pod_defaults.as_ref()).await?;
            }
        }
        Ok(self.measure(scope, Counted::all(scope, subject, &object, &trials)).await?.0)
    }

    /// Also returns the refusals that need no sum, such as a missing request.
    pub async fn measure(
        &self,
        scope: Scope<'_>,
        objects: Vec<Counted<'_>>,
    ) -> Result<(Vec<Usage>, Vec<Diagnostic>), ApiError> {
        let client = scope.cluster.client.for_setup();
        let (mut usages, mut diagnostics) = (Vec::new(), Vec::new());
        for Counted { address, mut object, times, count, template, is_refused } in objects {
            make_portable(&mut object);
            scope.cluster.prepare_for_post(&address.resource.group_kind()).await?;
            for (index, meter) in self.meters.iter().enumerate() {
                if address.namespace.as_ref() != Some(&meter.namespace) {
                    continue;
                }
                object["metadata"]["namespace"] = meter.scratch.as_str().into();
                let response = client
                    .post(&address.resource.address(&meter.scratch, None), &object, Effect::DryRun)
                    .await?;
                let message = response.refusal().unwrap_or_default().message;
                if let Some(amounts) = requested(&message, times) {
                    let path = if times > 1 { count.clone() } else { template.clone() };
                    usages.push(Usage { meter: index, amounts, path });
                } else if !is_refused && !response.is_success() && !response.is_already_exists() {
                    diagnostics.push(match message.find("failed quota: ") {
                        Some(at) => Diagnostic::new(Rule::Quota, &message[at..])
                            .on(template.join(&FieldPath::of("spec.containers"))),
                        None => Diagnostic::not_checked(
                            SkipReason::EarlierError,
                            format!("the server would not say what it takes of the quota {}", meter.name),
                        ),
                    });
                }
            }
        }
        Ok((usages, diagnostics))
    }
}

/// The amounts of `exceeded quota: NAME, requested: a=1,b=2, used: …`.
fn requested(message: &str, times: u64) -> Option<Amounts> {
    let (list, _) =
        message.split_once("exceeded quota: ")?.1.split_once(", requested: ")?.1.split_once(", used: ")?;
    let amount = |pair: &str| {
        let (resource, amount) = pair.split_once('=')?;
        Some((resource.to_owned(), amount.parse::<Quantity>().ok()?.times(times)))
    };
    list.split(',').map(amount).collect()
}

/// Takes off what ties an object to its own namespace or to its stored self.
fn make_portable(object: &mut Value) {
    let mut ties = ["metadata.uid", "metadata.resourceVersion"].map(FieldPath::of).to_vec();
    let class = KindClass::of(&GroupKind::of(text(&object["apiVersion"]), text(&object["kind"])));
    if class == KindClass::Pod {
        ties.extend(ACCOUNT_FIELDS.map(FieldPath::of));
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
