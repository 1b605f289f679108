//! Waits until the admission plugins have seen what was stored.
//!
//! The plugins read from informers that lag behind a write, and nothing reports their state. But an informer
//! takes changes in order, so once a probe object that was stored last takes effect, all earlier objects have too.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::{pvcs, resources};
use crate::model::{ApplyMethod, Cause, PolicyKind, Resource};
use crate::plan::Informer;
use crate::testenv::{ApiError, Client, Effect, Response, SCRATCH_LABEL};

/// The name of the probe objects and of their namespace.
const PROBE: &str = "dryrun-canary";

pub(super) struct InformerSync<'a> {
    cluster: &'a Cluster,
    client: Client,
    has_namespace: bool,
    /// Makes each probe object differ from those before it.
    round: u32,
}

impl<'a> InformerSync<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, client: cluster.client.for_setup(), has_namespace: false, round: 0 }
    }

    async fn ensure_namespace(&mut self) -> Result<(), ApiError> {
        if !std::mem::replace(&mut self.has_namespace, true) {
            self.cluster.set_up_scratch_namespace(PROBE).await?;
        }
        Ok(())
    }

    pub async fn await_informers(&mut self, informers: &BTreeSet<Informer>) -> Result<(), ApiError> {
        for informer in informers {
            self.ensure_namespace().await?;
            match informer {
                Informer::Namespaces => self.await_namespaces().await?,
                Informer::LimitRanges => self.await_limit_ranges().await?,
                Informer::StorageClasses => self.await_storage_classes().await?,
                Informer::PriorityClasses => self.await_priority_classes().await?,
            }
        }
        Ok(())
    }

    /// Pod Security asks the server itself about a Namespace that its cache lacks, so only a
    /// change to one that is cached proves anything. That is why the Namespace is changed twice.
    async fn await_namespaces(&mut self) -> Result<(), ApiError> {
        for _ in 0..2 {
            self.round = self.cluster.next_probe_round();
            let version = format!("v1.{}", self.round);
            let labels = json!({SCRATCH_LABEL: "true", "pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/enforce-version": version});
            self.cluster
                .set_up(&resources::namespaces(), "", PROBE, json!({"metadata": {"labels": labels}}))
                .await?;
            let level = format!("restricted:{version}\"");
            // The setup user is exempt from Pod Security.
            self.until(&self.cluster.client, "Namespaces", &resources::pods(), &pod(), |response| {
                response
                    .errors(&Value::Null)
                    .iter()
                    .any(|error| error.cause == Cause::PodSecurity && error.message.contains(&level))
            })
            .await?;
        }
        Ok(())
    }

    async fn await_limit_ranges(&self) -> Result<(), ApiError> {
        // The first time, the plugin asks the server itself. From then on it reads only its cache.
        self.try_create(&self.client, &resources::pods(), &pod()).await?;
        let ranges = Resource::namespaced("v1", "LimitRange", "limitranges");
        self.cluster
            .set_up(
                &ranges,
                PROBE,
                PROBE,
                json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}}),
            )
            .await?;
        let is_defaulted =
            |response: &Response| response.json()["spec"]["containers"][0]["resources"]["limits"].is_object();
        self.until(&self.client, "LimitRanges", &resources::pods(), &pod(), is_defaulted).await
    }

    pub async fn await_quotas(&mut self) -> Result<(), ApiError> {
        self.ensure_namespace().await?;
        let secrets = Resource::namespaced("v1", "Secret", "secrets");
        self.try_create(&self.client, &secrets, &json!({})).await?;
        let none = json!({"secrets": "0"});
        let quota =
            self.cluster.set_up(&resources::quotas(), PROBE, PROBE, json!({"spec": {"hard": none}})).await?;
        self.client
            .patch_as_controller(&quota, &json!({"status": {"hard": none, "used": none}}))
            .await?
            .expect_success()?;
        self.until(&self.client, "ResourceQuotas", &secrets, &json!({}), |response| {
            response.errors(&Value::Null).iter().any(|error| matches!(error.cause, Cause::QuotaExceeded(_)))
        })
        .await
    }

    async fn await_priority_classes(&mut self) -> Result<(), ApiError> {
        self.round = self.cluster.next_probe_round();
        let name = format!("{PROBE}-{}", self.round);
        let classes = Resource::cluster_wide("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");
        self.cluster.set_up(&classes, "", &name, json!({"value": 1})).await?;
        let mut pod = pod();
        pod["spec"]["priorityClassName"] = name.into();
        self.until(&self.client, "PriorityClasses", &resources::pods(), &pod, Response::is_success).await
    }

    async fn await_storage_classes(&self) -> Result<(), ApiError> {
        let pvc = |size: &str| {
            let spec = json!({"storageClassName": PROBE, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": PROBE}, "spec": spec})
        };
        self.cluster.set_up(&resources::storage_classes(), "", PROBE, pvcs::expandable_class()).await?;
        let reference = self.cluster.set_up(&resources::pvcs(), PROBE, PROBE, pvc("1Gi")).await?;
        pvcs::mark_bound(self.cluster, &reference, &pvc("1Gi")["spec"]).await?;
        let larger = pvc("2Gi");
        let grows = || async {
            Ok(self
                .client
                .create(ApplyMethod::ServerSide, &reference, &larger, Effect::DryRun)
                .await?
                .is_success()
                .then_some(()))
        };
        self.client.poll("StorageClasses to take effect", grows).await
    }

    /// The server compiles new policies once a second.
    pub async fn await_policies(
        &mut self,
        policies: &BTreeSet<(PolicyKind, String)>,
    ) -> Result<(), ApiError> {
        let mut awaited = BTreeSet::new();
        self.round = self.cluster.next_probe_round();
        for (kind, api_version) in policies {
            self.ensure_namespace().await?;
            if (*kind == PolicyKind::Validating || self.client.has_feature("MutatingAdmissionPolicy").await?)
                && awaited.insert(*kind)
            {
                self.store_policy(*kind, api_version).await?;
            }
        }
        for kind in awaited {
            let has_acted = |response: &Response| match kind {
                PolicyKind::Validating => response.warnings.iter().any(|warning| warning.contains(PROBE)),
                PolicyKind::Mutating => response.json()["data"]["round"] == *self.round.to_string(),
            };
            self.until(&self.client, "admission policies", &resources::config_maps(), &json!({}), has_acted)
                .await?;
        }
        Ok(())
    }

    async fn store_policy(&self, kind: PolicyKind, api_version: &str) -> Result<(), ApiError> {
        let (name, mut policy, mut binding) = match kind {
            PolicyKind::Validating => (
                "Validating",
                json!({"validations": [{"expression": "false"}]}),
                json!({"validationActions": ["Warn"]}),
            ),
            PolicyKind::Mutating => {
                let patch = json!({"expression": format!("[JSONPatch{{op: 'add', path: '/data', value: {{'round': '{}'}}}}]", self.round)});
                (
                    "Mutating",
                    json!({"reinvocationPolicy": "Never", "mutations": [{"patchType": "JSONPatch", "jsonPatch": patch}]}),
                    json!({}),
                )
            }
        };
        policy["matchConstraints"] = json!({
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": PROBE}},
            "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
        });
        binding["policyName"] = PROBE.into();
        for (suffix, plural, spec) in
            [("Policy", "policies", policy), ("PolicyBinding", "policybindings", binding)]
        {
            let resource = Resource::cluster_wide(
                api_version,
                &format!("{name}Admission{suffix}"),
                &format!("{}admission{plural}", name.to_lowercase()),
            );
            self.cluster.set_up(&resource, "", PROBE, json!({"spec": spec})).await?;
        }
        Ok(())
    }

    async fn try_create(
        &self,
        client: &Client,
        resource: &std::sync::Arc<Resource>,
        object: &Value,
    ) -> Result<Response, ApiError> {
        let mut object = object.clone();
        object["metadata"] = json!({"name": PROBE});
        client.post(&resource.object(PROBE, None), &object, Effect::DryRun).await
    }

    async fn until(
        &self,
        client: &Client,
        what: &str,
        resource: &std::sync::Arc<Resource>,
        object: &Value,
        has_acted: impl Fn(&Response) -> bool,
    ) -> Result<(), ApiError> {
        let probe =
            || async { Ok(has_acted(&self.try_create(client, resource, object).await?).then_some(())) };
        client.poll(&format!("{what} to take effect"), probe).await
    }
}

/// Controllers would act on the probe objects, and would take the StorageClass for one of the user's.
pub(crate) async fn remove_probes(cluster: &Cluster) -> Result<(), ApiError> {
    for resource in [resources::pvcs(), resources::storage_classes(), resources::namespaces()] {
        cluster.client.for_setup().delete(&resource.object(PROBE, Some(PROBE))).await?;
    }
    Ok(())
}

fn pod() -> Value {
    json!({"spec": {"containers": [{"name": "main", "image": "none"}]}})
}
