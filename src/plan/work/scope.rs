//! The ways in which a stored object can change the server's answer about another.
//!
//! An object that is missing from a scope here would give a wrong cache hit. One too many only costs time.

use std::collections::HashSet;

use crate::manifest::{GroupKind, ObjectId, constraint_kind_of, text};
use crate::model::{KindClass, workload};
use crate::plan::build::Plan;
use crate::plan::resolved_object::ResolvedObject;

/// A set of stored objects that the server reads together.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Scope {
    /// What can change any answer: policies, their bindings and parameters, APIServices and Service ranges.
    /// A program of `--webhook` can read every object.
    Cluster,
    /// A Namespace with its LimitRanges and ResourceQuotas, and under `--complete` its ServiceAccounts.
    Namespace(String),
    /// The Pods of a namespace. Pod Security checks them when the Namespace changes.
    Pods(String),
    /// The CRDs of a kind.
    Definition(GroupKind),
    /// The CRDs whose names may clash.
    ClashingCrds,
    /// The StorageClasses, PriorityClasses, RuntimeClasses or IngressClasses.
    Classes(ClassKind),
    /// The Services that ask for a node port or a cluster IP by number.
    Allocations,
    /// The live and the desired versions of one object.
    Versions(ObjectId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum ClassKind {
    Storage,
    /// PriorityClasses and RuntimeClasses. Their admission plugins run only under `--complete`.
    Pod,
    Ingress,
}

pub(super) struct ScopeRules<'a> {
    plan: &'a Plan,
    /// The `paramKind` of every stored policy. If an update is refused, the live policy stays in force.
    parameter_kinds: HashSet<GroupKind>,
}

impl<'a> ScopeRules<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let parameter_kinds =
            plan.stored_objects().filter_map(|(object, _)| parameter_kind(object)).collect();
        Self { plan, parameter_kinds }
    }

    /// The scopes that `object` is in once it is stored.
    pub fn holding(&self, object: &ResolvedObject) -> Vec<Scope> {
        let (reference, is_complete) = (&object.reference, self.plan.setup.is_complete);
        let (group_kind, namespace) = (reference.resource.group_kind(), || reference.namespace.clone());
        let by_kind = match (object.class, group_kind.as_strs()) {
            (KindClass::Policy(_) | KindClass::PolicyBinding(_) | KindClass::ApiService, _)
            | (_, ("networking.k8s.io", "ServiceCIDR" | "IPAddress")) => Some(Scope::Cluster),
            (KindClass::Namespace, _) => reference.name.clone().map(Scope::Namespace),
            (KindClass::LimitRange | KindClass::Quota, _) => namespace().map(Scope::Namespace),
            (_, ("", "ServiceAccount")) => namespace().filter(|_| is_complete).map(Scope::Namespace),
            (KindClass::Pod, _) => namespace().map(Scope::Pods),
            (KindClass::Crd, _) => object.crd.as_ref().map(|crd| Scope::Definition(crd.group_kind.clone())),
            _ => self.class_kind(object).map(Scope::Classes),
        };
        let scopes = [
            by_kind,
            reference.id().map(Scope::Versions),
            self.parameter_kinds.contains(&group_kind).then_some(Scope::Cluster),
            self.plan.setup.webhooks.is_used().then_some(Scope::Cluster),
            self.plan.setup.may_clash(object).then_some(Scope::ClashingCrds),
            (!object.allocations.is_empty()).then_some(Scope::Allocations),
        ];
        scopes.into_iter().flatten().collect()
    }

    /// The scopes that the server may read when it is sent `object`, besides [`Scope::Cluster`].
    pub fn read_by(&self, object: &ResolvedObject) -> Vec<Scope> {
        let (reference, is_complete) = (&object.reference, self.plan.setup.is_complete);
        let group_kind = reference.resource.group_kind();
        let own_namespace = reference.name.clone().filter(|_| object.class == KindClass::Namespace);
        let has_claims = object.class == KindClass::Pvc || workload::may_have_pvc_templates(&object.written);
        let scopes = [
            reference.id().map(Scope::Versions),
            reference.namespace.clone().or(own_namespace.clone()).map(Scope::Namespace),
            own_namespace.map(Scope::Pods),
            object.crd.as_ref().map(|crd| Scope::Definition(crd.group_kind.clone())),
            self.plan.setup.may_clash(object).then_some(Scope::ClashingCrds),
            parameter_kind(object).map(Scope::Definition),
            constraint_kind_of(&object.written).map(Scope::Definition),
            self.class_kind(object).map(Scope::Classes),
            has_claims.then_some(Scope::Classes(ClassKind::Storage)),
            (is_complete && object.class.runs_pods()).then_some(Scope::Classes(ClassKind::Pod)),
            (group_kind.as_strs() == ("networking.k8s.io", "Ingress"))
                .then_some(Scope::Classes(ClassKind::Ingress)),
            (!object.allocations.is_empty()).then_some(Scope::Allocations),
            Some(Scope::Definition(group_kind)),
        ];
        scopes.into_iter().flatten().collect()
    }

    fn class_kind(&self, object: &ResolvedObject) -> Option<ClassKind> {
        match object.reference.resource.group_kind().as_strs() {
            ("storage.k8s.io", "StorageClass") => Some(ClassKind::Storage),
            ("networking.k8s.io", "IngressClass") => Some(ClassKind::Ingress),
            ("scheduling.k8s.io", "PriorityClass") | ("node.k8s.io", "RuntimeClass") => {
                self.plan.setup.is_complete.then_some(ClassKind::Pod)
            }
            _ => None,
        }
    }
}

fn parameter_kind(object: &ResolvedObject) -> Option<GroupKind> {
    let policy = matches!(object.class, KindClass::Policy(_)).then(|| object.written.value())?;
    let kind = &policy["spec"]["paramKind"];
    Some(GroupKind::of(text(&kind["apiVersion"]), kind["kind"].as_str()?))
}
