//! A Kubernetes object and its identity.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The namespaces that every cluster has.
pub(crate) const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

/// A kind, whatever its version. The core group is the empty string.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct GroupKind {
    pub group: String,
    pub kind: String,
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> Self {
        Self { group: group.to_owned(), kind: kind.to_owned() }
    }

    pub fn of(api_version: &str, kind: &str) -> Self {
        Self::new(api_version.split_once('/').map_or("", |(group, _)| group), kind)
    }

    pub fn as_strs(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }
}

/// What makes two documents the same object on a cluster.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) struct ObjectId {
    pub group_kind: GroupKind,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectId {
    /// The identity that the object's own fields give, before discovery says whether its kind has namespaces.
    pub fn as_written(object: &Object) -> Option<Self> {
        Some(Self {
            group_kind: object.group_kind(),
            namespace: object.namespace.clone(),
            name: object.name.clone()?,
        })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.group_kind.kind, self.name),
            None => write!(f, "{} {}", self.group_kind.kind, self.name),
        }
    }
}

/// An object as written. The body stays JSON text, a tenth of the size of a parsed tree.
#[derive(Debug, Clone, Hash)]
pub(crate) struct Object {
    pub api_version: String,
    pub kind: String,
    pub name: Option<String>,
    pub generate_name: Option<String>,
    pub namespace: Option<String>,
    /// A Secret, or something that was evidently meant to be one.
    pub holds_secrets: bool,
    pub json: Arc<str>,
}

impl Object {
    pub fn group_kind(&self) -> GroupKind {
        GroupKind::of(&self.api_version, &self.kind)
    }

    /// The name that reports show: its `name`, or else its `generateName`.
    pub fn display_name(&self) -> Option<&str> {
        self.name.as_deref().or(self.generate_name.as_deref())
    }

    pub fn is_crd(&self) -> bool {
        self.kind == "CustomResourceDefinition" && self.api_version.starts_with("apiextensions.k8s.io/")
    }

    /// A Kustomization or Component, which kustomize reads and no server does.
    pub fn is_kustomize_input(&self) -> bool {
        self.api_version.starts_with("kustomize.config.k8s.io/")
    }

    /// The annotation with this key.
    pub fn annotation(&self, key: &str) -> Option<String> {
        self.json
            .contains(key)
            .then(|| self.value()["metadata"]["annotations"][key].as_str().map(str::to_owned))?
    }

    /// For a CRD, the API group that it defines a kind in.
    pub fn defined_group(&self) -> Option<&str> {
        Some(self.name.as_deref().filter(|_| self.is_crd())?.split_once('.')?.1)
    }

    pub fn value(&self) -> Value {
        let mut value: Value = parse_json(self.json.as_bytes()).unwrap_or_default();
        // The items of a typed list leave these out.
        value["apiVersion"] = self.api_version.as_str().into();
        value["kind"] = self.kind.as_str().into();
        value
    }
}

/// Parses without serde_json's depth limit, which is lower than the reader's.
pub(crate) fn parse_json<'a, T: Deserialize<'a>>(json: &'a [u8]) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_slice(json);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser)
}

/// A string; anything else is empty, and left for the server to refuse.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list; anything else has none.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
