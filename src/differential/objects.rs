//! The objects that generated charts are made of.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::model::{ObjectRef, Resource};

/// The namespace of every release.
pub(super) const NAMESPACE: &str = "default";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
pub(super) enum Kind {
    ConfigMap,
    Secret,
    ServiceAccount,
    PersistentVolumeClaim,
    PriorityClass,
    Namespace,
    CustomResourceDefinition,
    /// The custom resource. Each pair has an API group of its own for it.
    Widget,
    RoleBinding,
    Deployment,
    Job,
    Pod,
}

/// What stays the same in every version of an object.
#[derive(Debug, Clone)]
pub(super) struct Subject {
    pub kind: Kind,
    /// The name of the pair's release, with which every name begins or ends.
    pub release: String,
    pub name: String,
    pub namespace: String,
    /// What the Pod of a Job or Pod refers to.
    pub needs: Option<(Kind, String)>,
}

/// Versions of an object with different numbers differ in a field.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Content {
    pub mutable: u8,
    /// This changes a field that no update may change, if the kind has one.
    pub immutable: u8,
}

impl Subject {
    pub fn new(kind: Kind, release: &str, number: usize) -> Self {
        let name = match kind {
            Kind::CustomResourceDefinition => format!("widgets.{release}.example.com"),
            _ => format!("{release}-{number}"),
        };
        Self { kind, release: release.to_owned(), name, namespace: NAMESPACE.to_owned(), needs: None }
    }

    pub fn reference(&self) -> ObjectRef {
        self.resource().object(&self.namespace, Some(&self.name))
    }

    fn resource(&self) -> Arc<Resource> {
        let custom = format!("{}.example.com/v1", self.release);
        let api_version = match self.kind {
            Kind::PriorityClass => "scheduling.k8s.io/v1",
            Kind::CustomResourceDefinition => "apiextensions.k8s.io/v1",
            Kind::Widget => &custom,
            Kind::RoleBinding => "rbac.authorization.k8s.io/v1",
            Kind::Deployment => "apps/v1",
            Kind::Job => "batch/v1",
            _ => "v1",
        };
        let kind: &str = self.kind.into();
        let plural = kind.to_lowercase() + if kind.ends_with('s') { "es" } else { "s" };
        match self.kind {
            Kind::PriorityClass | Kind::Namespace | Kind::CustomResourceDefinition => {
                Resource::cluster_wide(api_version, kind, &plural)
            }
            _ => Resource::namespaced(api_version, kind, &plural),
        }
    }

    pub fn manifest(&self, content: Content) -> Value {
        let resource = self.resource();
        let labels = json!({"pair": self.release, "edition": format!("e{}", content.mutable)});
        let mut object = json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": self.name, "labels": labels}});
        if self.namespace != NAMESPACE {
            object["metadata"]["namespace"] = json!(self.namespace);
        }
        let Value::Object(fields) = self.fields(content.immutable) else { unreachable!() };
        object.as_object_mut().unwrap().extend(fields);
        object
    }

    fn fields(&self, immutable: u8) -> Value {
        let word = format!("w{immutable}");
        match self.kind {
            Kind::ServiceAccount | Kind::Namespace => json!({}),
            Kind::ConfigMap => json!({"immutable": true, "data": {"key": word}}),
            Kind::Secret => {
                json!({"type": format!("example.com/{word}"), "data": {"key": "c2VzYW1lLXNlZWQ="}})
            }
            Kind::PersistentVolumeClaim => {
                json!({"spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "", "volumeName": word, "resources": {"requests": {"storage": "1Gi"}}}})
            }
            Kind::PriorityClass => json!({"value": 10 + immutable}),
            Kind::CustomResourceDefinition => {
                let size =
                    json!({"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]});
                let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"size": size}}}});
                json!({"spec": {
                    "group": format!("{}.example.com", self.release),
                    "names": {"kind": "Widget", "plural": "widgets"},
                    "scope": "Namespaced",
                    "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
                }})
            }
            Kind::Widget => json!({"spec": {"size": word}}),
            Kind::RoleBinding => {
                let role = if immutable == 0 { "view" } else { "edit" };
                json!({"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}})
            }
            Kind::Deployment => {
                let labels = json!({"app": word});
                let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "shop"}]}});
                json!({"spec": {"selector": {"matchLabels": labels}, "template": template}})
            }
            Kind::Job => json!({"spec": {"template": {"spec": self.pod_spec(&word)}}}),
            Kind::Pod => json!({"spec": self.pod_spec(&word)}),
        }
    }

    fn pod_spec(&self, argument: &str) -> Value {
        let mut spec = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "shop", "args": [argument]}]});
        match &self.needs {
            Some((Kind::ServiceAccount, name)) => spec["serviceAccountName"] = json!(name),
            Some((Kind::PriorityClass, name)) => spec["priorityClassName"] = json!(name),
            Some((Kind::Secret, name)) => {
                spec["containers"][0]["envFrom"] = json!([{"secretRef": {"name": name}}])
            }
            Some((Kind::ConfigMap, name)) => {
                spec["volumes"] = json!([{"name": "data", "configMap": {"name": name}}])
            }
            Some((Kind::PersistentVolumeClaim, name)) => {
                spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": name}}])
            }
            Some((kind, _)) => unreachable!("a Pod cannot refer to a {kind:?}"),
            None => {}
        }
        spec
    }
}
