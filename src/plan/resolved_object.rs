//! An object whose resource is known, so that it can be sent.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::allocations::Allocation;
use super::crd::Crd;
use super::rest_mapper::{ParsedCrds, RestMapper};
use crate::manifest::{Object, PathStep, sops};
use crate::model::{
    ApplyOptions, DerivedMutation, Document, KindClass, ObjectRef, Placeholder, Resource, SkipReason, UnitId,
    ValueType,
};

#[derive(Debug, Hash)]
pub(crate) struct ResolvedObject {
    pub written: Object,
    pub reference: ObjectRef,
    pub class: KindClass,
    pub apply: ApplyOptions,
    pub unit: Option<UnitId>,
    /// What it defines, if it is a CRD.
    pub crd: Option<Arc<Crd>>,
    /// The fields of [`ResolvedObject::value`] whose real values are unknown.
    pub placeholders: Vec<Placeholder>,
    /// The node ports and cluster IPs that it asks for by number, if it is a Service.
    pub allocations: BTreeSet<Allocation>,
    /// What a policy engine changes in the objects that its controller creates.
    pub derived_mutations: Vec<DerivedMutation>,
    /// The tool decrypts it before it applies it.
    is_decrypted: bool,
}

/// Makes [`ResolvedObject`]s with one mapping of kinds to resources.
pub(super) struct Resolver<'a> {
    pub mapper: &'a RestMapper<'a>,
    pub crds: &'a ParsedCrds,
    pub default_namespace: &'a str,
}

impl Resolver<'_> {
    /// `object` is that of `document`.
    pub fn resolve(&self, document: &Document, object: &Object, resource: &Arc<Resource>) -> ResolvedObject {
        let group_kind = resource.group_kind();
        let class = KindClass::of(&group_kind);
        let is_decrypted =
            sops::is_encrypted(object) && !self.mapper.crd(&group_kind).is_some_and(|crd| crd.declares_sops);
        let encrypted = if is_decrypted { sops::replace_ciphertext(&mut object.value()) } else { Vec::new() };
        let encrypted = encrypted.into_iter().map(|path| Placeholder {
            path,
            reason: SkipReason::EncryptedValue,
            value_type: ValueType::Same,
        });
        let placeholders: Vec<_> = document.placeholders.iter().cloned().chain(encrypted).collect();
        let mut allocations = BTreeSet::new();
        if class == KindClass::Service {
            let mut known = object.value();
            placeholders.iter().for_each(|placeholder| placeholder.path.set(&mut known, Value::Null));
            allocations = Allocation::all_in(&known);
        }
        ResolvedObject {
            written: object.clone(),
            reference: resource.object(
                object.namespace.as_deref().unwrap_or(self.default_namespace),
                object.name.as_deref(),
            ),
            class,
            apply: document.apply.clone(),
            unit: document.unit().map(|unit| unit.id.clone()),
            crd: self.crds.get(object).cloned(),
            placeholders,
            allocations,
            derived_mutations: document.derived_mutations.clone(),
            is_decrypted,
        }
    }
}

impl ResolvedObject {
    /// The object with placeholders for what SOPS has encrypted.
    pub fn value(&self) -> Value {
        let mut value = self.written.value();
        if self.is_decrypted {
            sops::replace_ciphertext(&mut value);
        }
        value
    }

    /// Whether it is the PriorityClass of Pods that name none. Only one may be.
    pub fn is_default_priority_class(&self) -> bool {
        self.class == KindClass::PriorityClass && self.written.value()["globalDefault"] == true
    }

    /// Whether it is over half of etcd's limit, which leaves room for defaults and annotations.
    pub fn is_large(&self) -> bool {
        self.written.json.len() > 768 << 10
    }

    /// The placeholders that would set limits for other objects if they were stored.
    pub fn unknown_limits(&self) -> impl Iterator<Item = &Placeholder> {
        self.placeholders.iter().filter(|placeholder| match (self.class, placeholder.path.steps()) {
            (KindClass::LimitRange | KindClass::Quota, [PathStep::Key(top), ..]) => top == "spec",
            (KindClass::Namespace, [.., PathStep::Key(label)]) => {
                label.starts_with("pod-security.kubernetes.io/")
            }
            _ => false,
        })
    }

    /// Why it is unknown how much of a quota the object takes, if a placeholder decides that.
    pub fn unknown_usage(&self) -> Option<SkipReason> {
        const COUNTED: [&str; 8] = [
            "resources",
            "replicas",
            "parallelism",
            "completions",
            "suspend",
            "storageClassName",
            "priorityClassName",
            "type",
        ];
        let is_counted = self.class.runs_pods() || matches!(self.class, KindClass::Pvc | KindClass::Service);
        let decides = |placeholder: &&Placeholder| {
            placeholder
                .path
                .steps()
                .iter()
                .any(|step| matches!(step, PathStep::Key(key) if COUNTED.contains(&key.as_str())))
        };
        self.placeholders.iter().filter(|_| is_counted).find(decides).map(|placeholder| placeholder.reason)
    }

    /// Whether a new server creates it by itself, which makes applying it an update.
    pub(super) fn may_exist_by_default(&self) -> bool {
        let name = self.reference.name.as_deref().unwrap_or_default();
        self.allocations.contains(&Allocation::API_SERVER)
            || match self.reference.resource.group_kind().as_strs() {
                ("scheduling.k8s.io", _) => name.starts_with("system-"),
                ("flowcontrol.apiserver.k8s.io", _) => true,
                ("", "Service") | ("networking.k8s.io", "ServiceCIDR") => name == "kubernetes",
                _ => false,
            }
    }
}
