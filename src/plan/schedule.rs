//! Decides which objects are stored, why, and in which stage.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::crd::Crd;
use super::live_objects::LiveCandidate;
use super::options::{InstallMode, PlanOptions};
use super::policy_parameters::PolicyParameter;
use super::resolved_object::ResolvedObject;
use super::rest_mapper::RestMapper;
use super::step::{Stage, StoreReason, Storing, Strategy};
use super::webhooks;
use crate::manifest::constraint_kind_of;
use crate::model::{Disposition, KindClass, OnUpdate, PolicyKind, ServiceRef, workload};

/// The features that the inputs use, which decide what must be stored.
pub(super) struct Requirements<'a> {
    pub options: &'a PlanOptions,
    pub has_policies: bool,
    /// The Services whose programs run.
    pub webhook_services: Vec<ServiceRef>,
    has_pvcs: bool,
    has_updates: bool,
    pub parameters: Vec<PolicyParameter>,
    /// The names of the CRDs that must be installed.
    crds: HashSet<String>,
    /// The names of the CRDs whose names may clash, if one of the two is desired.
    pub clashing_crds: BTreeSet<String>,
}

impl<'a> Requirements<'a> {
    /// `on_cluster` are the objects that the cluster holds after the apply.
    pub fn of(
        submitted: &[&ResolvedObject],
        on_cluster: &[Arc<ResolvedObject>],
        has_updates: bool,
        mapper: &RestMapper,
        options: &'a PlanOptions,
    ) -> Self {
        let parameters = PolicyParameter::all_in(on_cluster);
        let clashing_crds = clashing_crds(submitted, on_cluster);
        let kinds = submitted.iter().map(|object| object.reference.resource.group_kind());
        // Only the server can tell whether the schema of a ConstraintTemplate is valid in a CRD.
        let kinds = kinds.chain(submitted.iter().filter_map(|object| constraint_kind_of(&object.written)));
        let kinds: HashSet<_> =
            kinds.chain(parameters.iter().map(|parameter| parameter.kind.clone())).collect();
        let crds = kinds.iter().filter_map(|kind| mapper.crd(kind)).map(|crd| crd.name.clone());
        Self {
            options,
            has_updates,
            webhook_services: webhooks::called_services(on_cluster, options),
            has_policies: on_cluster.iter().any(|object| matches!(object.class, KindClass::PolicyBinding(_))),
            has_pvcs: on_cluster.iter().any(|object| {
                object.class == KindClass::Pvc || workload::may_have_pvc_templates(&object.written)
            }),
            crds: crds.chain(clashing_crds.iter().cloned()).collect(),
            clashing_crds,
            parameters,
        }
    }

    /// Whether a policy or a webhook may read any object, in any version, and its Namespace.
    pub fn has_custom_admission(&self) -> bool {
        self.has_policies || !self.webhook_services.is_empty()
    }

    fn is_parameter(&self, object: &ResolvedObject) -> bool {
        self.parameters.iter().any(|parameter| parameter.may_select(object))
    }

    /// Why other verdicts depend on the object, if they do.
    pub fn prerequisite(&self, object: &ResolvedObject) -> Option<StoreReason> {
        let admission = Some(StoreReason::ReadByAdmission);
        match object.class {
            // An operator watches its kinds, whether or not the inputs use them.
            KindClass::Crd if !self.webhook_services.is_empty() => Some(StoreReason::ReadByWebhook),
            KindClass::Crd => object
                .reference
                .name
                .as_ref()
                .filter(|name| self.crds.contains(*name))
                .map(|_| StoreReason::DefinesKind),
            KindClass::Namespace | KindClass::LimitRange | KindClass::Quota | KindClass::PolicyBinding(_) => {
                admission
            }
            KindClass::Policy(_) => admission.filter(|_| self.has_policies),
            KindClass::StorageClass if self.has_pvcs => admission,
            KindClass::PriorityClass | KindClass::PodPrerequisite if self.options.is_complete => admission,
            KindClass::ApiService => None,
            _ => self.is_parameter(object).then_some(StoreReason::PolicyParameter),
        }
    }

    /// `successor` is the desired document that is sent for the same object.
    pub fn live_storing(&self, live: &LiveCandidate, successor: Option<&ResolvedObject>) -> Option<Storing> {
        let object = &*live.object;
        let allocations = (!object.allocations.is_empty()).then_some(StoreReason::HoldsAllocations);
        let reason = match (live.disposition, successor) {
            // The tool deletes it first. Deleting a CRD or a Namespace would take its contents along.
            (Disposition::Updated, Some(successor))
                if successor.apply.on_update == OnUpdate::Recreate && !object.class.holds_objects() =>
            {
                None
            }
            (Disposition::Updated, successor) => successor.map(|_| StoreReason::PreviousVersion),
            (Disposition::Replaced, _) => None,
            // A stored APIService makes its group answer 503.
            _ if object.class == KindClass::ApiService => None,
            (Disposition::Retained, _) => {
                let is_read = !self.webhook_services.is_empty() && object.class != KindClass::Webhook;
                self.prerequisite(object)
                    .or(allocations)
                    .or(is_read.then_some(StoreReason::ReadByWebhook))
                    .or((self.options.install == InstallMode::Full).then_some(StoreReason::FullInstall))
            }
            // Tools delete last, so its ports are still taken during the apply.
            (Disposition::Pruned | Disposition::Unknown, _) => allocations,
        }?;
        let stage = match object.class {
            // The objects on the cluster were mutated when they were created.
            KindClass::Policy(PolicyKind::Mutating) | KindClass::PolicyBinding(PolicyKind::Mutating)
                if self.has_updates =>
            {
                Stage::ClassesAndServiceAccounts
            }
            KindClass::LimitRange => Stage::LimitRangesAndPolicies,
            KindClass::Webhook if self.options.install == InstallMode::Full => Stage::WebhookConfigurations,
            KindClass::PolicyBinding(_) => Stage::PolicyBindings,
            KindClass::Crd | KindClass::Namespace => Stage::CrdsAndNamespaces,
            KindClass::StorageClass | KindClass::PriorityClass | KindClass::PodPrerequisite => {
                Stage::ClassesAndServiceAccounts
            }
            _ if reason == StoreReason::ReadByWebhook
                && matches!(
                    object.reference.resource.group_kind().as_strs(),
                    ("", "ConfigMap" | "Secret")
                ) =>
            {
                Stage::ProgramSettings
            }
            _ if self.is_parameter(object) && object.class != KindClass::Pvc => {
                Stage::ClassesAndServiceAccounts
            }
            _ => Stage::LiveObjects,
        };
        Some(Storing { stage, reason })
    }

    /// For a desired object that the cluster ends with. `previous` is its live version.
    pub fn strategy(&self, object: &ResolvedObject, previous: Option<&ResolvedObject>) -> Strategy {
        let is_new = previous.is_none();
        let Some(reason) = self.prerequisite(object).filter(|_| object.reference.path().is_some()) else {
            let allocates =
                [object].into_iter().chain(previous).any(|version| !version.allocations.is_empty());
            return match object.class {
                KindClass::ApiService => Strategy::DryRun,
                _ if allocates => Strategy::DryRunThenWrite(StoreReason::HoldsAllocations),
                _ if object.is_large() => Strategy::DryRunThenWrite(StoreReason::NearSizeLimit),
                KindClass::Crd if is_new && !self.has_custom_admission() => Strategy::EarlyDryRun,
                _ => Strategy::DryRun,
            };
        };
        let defines_parameters = object
            .crd
            .as_ref()
            .is_some_and(|crd| self.parameters.iter().any(|parameter| parameter.kind == crd.group_kind));
        let stage = match object.class {
            KindClass::Crd | KindClass::Namespace if is_new => Stage::CrdsAndNamespaces,
            KindClass::Crd | KindClass::Namespace if self.has_policies && !defines_parameters => {
                Stage::AfterPolicies
            }
            KindClass::Crd | KindClass::Namespace => Stage::CrdAndNamespaceUpdates,
            // The old default must be stored and changed first, since only one may exist.
            _ if object.is_default_priority_class() => Stage::OtherPrerequisites,
            KindClass::StorageClass | KindClass::PriorityClass | KindClass::PodPrerequisite if is_new => {
                Stage::ClassesAndServiceAccounts
            }
            KindClass::PodPrerequisite if self.has_policies && !self.is_parameter(object) => {
                Stage::AfterPolicies
            }
            KindClass::LimitRange | KindClass::Policy(_) => Stage::LimitRangesAndPolicies,
            KindClass::PolicyBinding(_) => Stage::PolicyBindings,
            _ => Stage::OtherPrerequisites,
        };
        Strategy::Prerequisite(Storing { stage, reason })
    }

    /// Whether `strategy` changes an object before the policies are in force.
    pub fn hides_update_from_policies(
        &self,
        strategy: Strategy,
        object: &ResolvedObject,
        previous: &ResolvedObject,
    ) -> bool {
        let is_early = strategy.stage().is_some_and(|stage| stage < Stage::AfterPolicies);
        let is_exempt = matches!(object.class, KindClass::Policy(_) | KindClass::PolicyBinding(_));
        self.has_policies && is_early && !is_exempt && previous.written.json != object.written.json
    }
}

fn clashing_crds(submitted: &[&ResolvedObject], on_cluster: &[Arc<ResolvedObject>]) -> BTreeSet<String> {
    let all: Vec<&Crd> = on_cluster.iter().filter_map(|object| object.crd.as_deref()).collect();
    let desired = submitted.iter().filter_map(|object| object.crd.as_deref());
    let pairs = desired.flat_map(|ours| {
        all.iter().filter(|other| ours.may_clash_with(other)).map(move |other| [ours, other])
    });
    pairs.flatten().map(|crd| crd.name.clone()).collect()
}
