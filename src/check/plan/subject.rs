//! An object whose kind is known, ready to be sent.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::allocations::Allocation;
use super::crd::Crd;
use super::scene::Scene;
use crate::manifest::{FieldPath, Object, placeholder, sops};
use crate::model::{ApplyOptions, Document, KindClass, ObjectRef, Resource};

#[derive(Debug, Clone, Hash)]
pub(crate) struct Subject {
    pub object: Object,
    pub address: ObjectRef,
    pub class: KindClass,
    pub apply: ApplyOptions,
    /// What it defines, if it is a CRD.
    pub crd: Option<Arc<Crd>>,
    pub sealing: Option<Sealing>,
    /// What it asks for by number, if it is a Service.
    pub allocations: BTreeSet<Allocation>,
}

/// An object as it is sent.
pub(crate) struct Body {
    pub value: Value,
    /// The fields whose real values are encrypted.
    pub placeholders: Vec<FieldPath>,
}

impl Subject {
    pub(super) fn new(
        object: &Object,
        resource: &Arc<Resource>,
        namespace: &str,
        apply: ApplyOptions,
        crd: Option<Arc<Crd>>,
    ) -> Self {
        let class = KindClass::of(&resource.group_kind());
        Self {
            address: resource
                .address(object.namespace.as_deref().unwrap_or(namespace), object.name.as_deref()),
            apply,
            sealing: None,
            allocations: if class == KindClass::Service {
                Allocation::all_in(&object.value())
            } else {
                BTreeSet::new()
            },
            object: object.clone(),
            class,
            crd,
        }
    }

    pub fn body(&self, scene: &Scene) -> Body {
        let mut value = self.object.value();
        let placeholders =
            self.sealing.map(|sealing| sealing.use_placeholders(&mut value)).unwrap_or_default();
        value["apiVersion"] = self.address.resource.api_version.as_str().into();
        if value["metadata"].is_null() {
            value["metadata"] = json!({});
        }
        match &self.address.namespace {
            Some(namespace) => value["metadata"]["namespace"] = namespace.as_str().into(),
            None => drop(FieldPath::of("metadata.namespace").remove(&mut value)),
        }
        // It would be held against the version that we stored, not the cluster's.
        if value["metadata"]["resourceVersion"].is_string() {
            FieldPath::of("metadata.resourceVersion").remove(&mut value);
        }
        if !self.allocations.is_empty() {
            scene.allocations.translate(&mut value);
        }
        if let (KindClass::Pod, Some(defaults)) = (self.class, &scene.pod_defaults) {
            defaults.apply(&mut value);
        }
        Body { value, placeholders }
    }

    /// The body of an object that a cluster holds, without what `kubectl get` adds to it.
    pub fn held_body(&self, scene: &Scene) -> Value {
        let mut value = self.body(scene).value;
        for field in [
            "uid",
            "managedFields",
            "creationTimestamp",
            "deletionTimestamp",
            "deletionGracePeriodSeconds",
            "generation",
            "selfLink",
        ] {
            FieldPath::of("metadata").key(field).remove(&mut value);
        }
        value
    }

    /// Whether it is the PriorityClass of Pods that name none. Only one may be.
    pub fn is_default_priority(&self) -> bool {
        self.class == KindClass::PriorityClass && self.object.value()["globalDefault"] == true
    }

    /// Above half of what etcd takes, which leaves room for defaults and annotations.
    pub fn is_large(&self) -> bool {
        self.object.json.len() > 768 << 10
    }

    /// Whether a new server may come to hold it by itself, which makes applying it an update.
    pub(super) fn may_be_seeded(&self) -> bool {
        let name = self.address.name.as_deref().unwrap_or_default();
        self.allocations.contains(&Allocation::API_SERVER)
            || match self.address.resource.group_kind().as_strs() {
                ("scheduling.k8s.io", _) => name.starts_with("system-"),
                ("flowcontrol.apiserver.k8s.io", _) => true,
                ("", "Service") | ("networking.k8s.io", "ServiceCIDR") => name == "kubernetes",
                _ => false,
            }
    }
}

/// How an object comes to hold placeholders.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sealing {
    Encrypted,
    InValues,
}

impl Sealing {
    pub fn of(document: &Document) -> Option<Self> {
        if sops::is_encrypted(document.object()?) {
            Some(Self::Encrypted)
        } else {
            (!document.placeholders.is_empty()).then_some(Self::InValues)
        }
    }

    fn use_placeholders(self, object: &mut Value) -> Vec<FieldPath> {
        match self {
            Self::InValues => FieldPath::of_strings(object, placeholder::is_in_plain_or_base64),
            Self::Encrypted => sops::replace_ciphertext(object),
        }
    }
}
