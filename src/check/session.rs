//! One server, from its start to its last verdict.

use std::collections::{BTreeSet, HashSet};

use super::cluster::Cluster;
use super::judge::Scope;
use super::plan::{BuiltIns, Extent, Lifetime, Plan, is_built_in_group};
use super::stage::Memory;
use super::{Check, assemble, stage};
use crate::manifest::GroupKind;
use crate::model::Inputs;
use crate::report::{Report, Run};
use crate::testenv::{ApiError, ControlPlaneError, DisabledApis, KubernetesVersion, Readiness, Servers};

pub(super) struct Session {
    pub servers: Servers,
    pub version: String,
    cluster: Cluster,
    built_ins: BuiltIns,
    /// The groups of the CRDs that are stored, which discovery would pass off as built in.
    custom_groups: HashSet<String>,
    /// The fingerprint of the plan that set the scene.
    scene: Option<u128>,
    memory: Memory,
    /// It does not serve every built-in API.
    is_partial: bool,
}

impl Session {
    pub async fn start(check: &Check, version: KubernetesVersion) -> Result<Self, ControlPlaneError> {
        Self::start_without(check, version, async { DisabledApis::default() }).await
    }

    pub async fn start_without(
        check: &Check,
        version: KubernetesVersion,
        disabled: impl Future<Output = DisabledApis>,
    ) -> Result<Self, ControlPlaneError> {
        let mut is_partial = false;
        let disabled = async {
            let disabled = disabled.await;
            is_partial = !disabled.apis.is_empty();
            disabled
        };
        let servers = Servers::start(&check.server, version, check.lookups(), disabled).await?;
        let version = servers.supervise(servers.client.version()).await?;
        let minor = version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or_default();
        Ok(Self {
            cluster: Cluster::new(servers.client.clone()),
            built_ins: BuiltIns { minor, ..BuiltIns::default() },
            custom_groups: HashSet::new(),
            scene: None,
            is_partial,
            memory: Memory::default(),
            servers,
            version,
        })
    }

    pub async fn plan(
        &mut self,
        check: &Check,
        documents: &Inputs,
        extent: Extent,
        lifetime: Lifetime,
    ) -> Result<Plan, ControlPlaneError> {
        let Self { servers, built_ins, custom_groups, .. } = self;
        let planning = async {
            let client = &servers.client;
            // A server that is still starting answers "later" about a group that it lacks.
            let mut defined = documents.defined_groups();
            defined.retain(|group| !is_built_in_group(group));
            let unsure =
                documents.objects().filter(|object| !defined.contains(object.group_kind().group.as_str()));
            let used: BTreeSet<_> = unsure.map(|object| object.api_version.as_str()).collect();
            for api_version in used {
                if BuiltIns::may_serve(api_version)
                    && !custom_groups.contains(&GroupKind::of(api_version, "").group)
                    && !built_ins.by_version.contains_key(api_version)
                {
                    built_ins.by_version.insert(api_version.to_owned(), client.resources(api_version).await?);
                }
            }
            let plan = Plan::new(check, documents, built_ins, extent, lifetime);
            if built_ins.all.is_some() || !plan.has_unknown_kinds {
                return Ok(plan);
            }
            // Only an unknown kind needs the whole list, which is complete a little later.
            client.wait_until(Readiness::Judging).await?;
            let mut all = client.all_resources().await?;
            all.retain(|resource| !custom_groups.contains(&resource.group_kind().group));
            built_ins.all = Some(all);
            Ok::<_, ApiError>(Plan::new(check, documents, built_ins, extent, lifetime))
        };
        servers.supervise(planning).await
    }

    pub fn is_used(&self) -> bool {
        self.scene.is_some()
    }

    /// `None` if what this server has stored, or does not serve, would make it answer unlike a new one.
    pub async fn check(
        &mut self,
        check: &Check,
        documents: &Inputs,
        lifetime: Lifetime,
    ) -> Result<Option<Report>, ControlPlaneError> {
        let plan = self.plan(check, documents, Extent::Needed, lifetime).await?;
        if self.scene.is_some_and(|scene| scene != plan.fingerprint())
            || (self.is_partial && plan.has_unknown_kinds)
        {
            return Ok(None);
        }
        self.run(check, documents, &plan).await.map(Some)
    }

    pub async fn run(
        &mut self,
        check: &Check,
        documents: &Inputs,
        plan: &Plan,
    ) -> Result<Report, ControlPlaneError> {
        self.scene.get_or_insert_with(|| plan.fingerprint());
        self.custom_groups.extend(plan.crds().map(|crd| crd.group_kind.group.clone()));
        let scope = Scope { check, plan, cluster: &self.cluster };
        let outcomes = self.servers.supervise(stage::run(scope, &mut self.memory)).await?;
        let run = Run {
            target: check.target.clone(),
            kubernetes: self.version.clone(),
            origin: self.servers.origin,
        };
        Ok(assemble::report(scope, documents, outcomes, run))
    }
}
