//! Knows when admission has seen what was stored.
//!
//! Admission plugins read from caches that lag behind a write, and nothing reports their state.
//! But each cache takes changes in order, so once an object that was stored last takes effect,
//! all before it have too.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::claims;
use crate::check::cluster;
use crate::check::cluster::{Cluster, SCRATCH_LABEL};
use crate::check::plan::Cached;
use crate::model::{ApplyMethod, PolicyKind, Resource};
use crate::testenv::{ApiError, Client, Effect, Response};

/// The name of the namespace and of each object.
const CANARY: &str = "dryrun-canary";

pub(super) struct Canaries<'a> {
    cluster: &'a Cluster,
    client: Client,
    has_namespace: bool,
    /// Makes each canary differ from those before it.
    round: u32,
}

impl<'a> Canaries<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, client: cluster.client.for_setup(), has_namespace: false, round: 0 }
    }

    async fn ensure_namespace(&mut self) -> Result<(), ApiError> {
        if !std::mem::replace(&mut self.has_namespace, true) {
            self.cluster.set_up_scratch_namespace(CANARY).await?;
        }
        Ok(())
    }

    pub async fn await_caches(&mut self, caches: &BTreeSet<Cached>) -> Result<(), ApiError> {
        for cache in caches {
            self.ensure_namespace().await?;
            match cache {
                Cached::Namespaces => self.await_namespaces().await?,
                Cached::LimitRanges => self.await_limit_ranges().await?,
                Cached::StorageClasses => self.await_storage_classes().await?,
                Cached::PriorityClasses => self.await_priority_classes().await?,
            }
        }
        Ok(())
    }

    /// Pod Security asks the server itself about a Namespace that its cache lacks, so only a
    /// change to one that is cached proves anything. Hence two changes.
    async fn await_namespaces(&mut self) -> Result<(), ApiError> {
        for _ in 0..2 {
            self.round += 1;
            let version = format!("v1.{}", self.round);
            let labels = json!({SCRATCH_LABEL: "true", "pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/enforce-version": version});
            self.cluster
                .set_up(&cluster::namespaces(), "", CANARY, json!({"metadata": {"labels": labels}}))
                .await?;
            let level = format!("\"restricted:{version}\"");
            // The setup user is exempt from Pod Security.
            self.until(&self.cluster.client, "Namespaces", &cluster::pods(), &pod(), |response| {
                response.refusal_says(&level)
            })
            .await?;
        }
        Ok(())
    }

    async fn await_limit_ranges(&self) -> Result<(), ApiError> {
        // Likewise the plugin asks the server once, and from then on only its cache.
        self.try_create(&self.client, &cluster::pods(), &pod()).await?;
        let ranges = Resource::namespaced("v1", "LimitRange", "limitranges");
        self.cluster
            .set_up(
                &ranges,
                CANARY,
                CANARY,
                json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}}),
            )
            .await?;
        let is_defaulted =
            |response: &Response| response.json()["spec"]["containers"][0]["resources"]["limits"].is_object();
        self.until(&self.client, "LimitRanges", &cluster::pods(), &pod(), is_defaulted).await
    }

    pub async fn await_quotas(&mut self) -> Result<(), ApiError> {
        self.ensure_namespace().await?;
        let secrets = Resource::namespaced("v1", "Secret", "secrets");
        self.try_create(&self.client, &secrets, &json!({})).await?;
        let none = json!({"secrets": "0"});
        let quota =
            self.cluster.set_up(&cluster::quotas(), CANARY, CANARY, json!({"spec": {"hard": none}})).await?;
        self.client
            .patch_as_controller(&quota, &json!({"status": {"hard": none, "used": none}}))
            .await?
            .expect_success()?;
        self.until(&self.client, "ResourceQuotas", &secrets, &json!({}), |response| {
            response.refusal_says("exceeded quota")
        })
        .await
    }

    async fn await_priority_classes(&mut self) -> Result<(), ApiError> {
        self.round += 1;
        let name = format!("{CANARY}-{}", self.round);
        let classes = Resource::cluster_wide("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses");
        self.cluster.set_up(&classes, "", &name, json!({"value": 1})).await?;
        let mut pod = pod();
        pod["spec"]["priorityClassName"] = name.into();
        self.until(&self.client, "PriorityClasses", &cluster::pods(), &pod, Response::is_success).await
    }

    async fn await_storage_classes(&self) -> Result<(), ApiError> {
        let claim = |size: &str| {
            let spec = json!({"storageClassName": CANARY, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": CANARY}, "spec": spec})
        };
        self.cluster.set_up(&cluster::storage_classes(), "", CANARY, claims::expandable_class()).await?;
        let address = self.cluster.set_up(&cluster::claims(), CANARY, CANARY, claim("1Gi")).await?;
        claims::mark_bound(self.cluster, &address, &claim("1Gi")["spec"]).await?;
        let larger = claim("2Gi");
        let grows = || async {
            Ok(self
                .client
                .create(ApplyMethod::ServerSide, &address, &larger, Effect::DryRun)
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
        self.round += 1;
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
                PolicyKind::Validating => response.warnings.iter().any(|warning| warning.contains(CANARY)),
                PolicyKind::Mutating => response.json()["data"]["round"] == *self.round.to_string(),
            };
            self.until(&self.client, "admission policies", &cluster::config_maps(), &json!({}), has_acted)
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
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": CANARY}},
            "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
        });
        binding["policyName"] = CANARY.into();
        for (suffix, plural, spec) in
            [("Policy", "policies", policy), ("PolicyBinding", "policybindings", binding)]
        {
            let resource = Resource::cluster_wide(
                api_version,
                &format!("{name}Admission{suffix}"),
                &format!("{}admission{plural}", name.to_lowercase()),
            );
            self.cluster.set_up(&resource, "", CANARY, json!({"spec": spec})).await?;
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
        object["metadata"] = json!({"name": CANARY});
        client.post(&resource.address(CANARY, None), &object, Effect::DryRun).await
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

fn pod() -> Value {
    json!({"spec": {"containers": [{"name": "main", "image": "none"}]}})
}
