//! An admission request as Gatekeeper shows it to a template.

use serde_json::{Value, json};

use super::action::Action;
use crate::manifest::{GroupKind, placeholder};
use crate::model::{CacheKey, workload};
use crate::policies::admission::Admission;
use crate::policies::request::Request;

pub(super) struct Review<'r> {
    pub request: &'r Request,
    pub kind: GroupKind,
    /// The Namespace that the object is in, or null.
    pub namespace: Value,
    is_namespace_known: bool,
    pub namespace_has_placeholder: bool,
    /// `None` for an object that the API server is sent.
    pub expansion: Option<Expansion>,
}

/// How an ExpansionTemplate has made an object.
#[derive(Clone, Copy)]
pub(super) struct Expansion {
    /// Replaces the action of every constraint.
    pub action: Option<Action>,
    /// That of the request which was expanded.
    pub operation: &'static str,
}

impl<'r> Review<'r> {
    pub fn new(admission: &Admission, request: &'r Request, expansion: Option<Expansion>) -> Self {
        let namespace = request.namespace().map(|name| admission.namespace(name)).unwrap_or_default();
        Self {
            request,
            kind: request.group_kind(),
            namespace_has_placeholder: placeholder::is_in(&namespace.to_string()),
            namespace,
            is_namespace_known: request.namespace().is_none_or(|name| admission.knows_namespace(name)),
            expansion,
        }
    }

    pub fn operation(&self) -> &'static str {
        self.expansion.map_or(self.request.operation(), |expansion| expansion.operation)
    }

    pub fn versions(&self) -> impl Iterator<Item = &Value> {
        [&self.request.object].into_iter().chain(&self.request.old)
    }

    pub fn is_of_namespace(&self) -> bool {
        self.kind.as_strs() == ("", "Namespace")
    }

    /// For a Namespace, that is its own name.
    pub fn namespace_name(&self) -> Option<&str> {
        if self.is_of_namespace() { Some(self.request.name()) } else { self.request.namespace() }
    }

    /// Says so if the labels of the object's Namespace are not known.
    pub fn unknown_namespace(&self) -> Option<String> {
        let name = self.request.namespace().filter(|_| !self.is_namespace_known)?;
        Some(format!("the Namespace {name} was not supplied, so its labels are not known"))
    }

    /// The digest of all that [`Review::json`] holds.
    pub fn key(&self) -> CacheKey {
        let how = (self.operation(), self.expansion.is_some(), &self.request.resource);
        CacheKey::of(&(self.request.key(), self.namespace.to_string(), how))
    }

    /// Rego's `input.review`. It may hold Secret values.
    pub fn json(&self) -> Value {
        let Request { object, old, resource, user, .. } = self.request;
        let (group, version) = (&self.kind.group, self.request.version());
        let mut review = json!({
            "uid": "", "kind": {"group": group, "version": version, "kind": self.kind.kind},
            "resource": {"group": "", "version": "", "resource": ""}, "userInfo": {}, "options": null,
            "name": self.request.name(), "operation": self.operation(),
            "object": object, "oldObject": old, "namespaceObject": self.namespace,
        });
        if let Some(namespace) = self.request.namespace() {
            review["namespace"] = namespace.into();
        }
        if self.expansion.is_none() {
            let options = if old.is_some() { "UpdateOptions" } else { "CreateOptions" };
            review["uid"] = workload::UID.into();
            review["resource"] = json!({"group": group, "version": version, "resource": resource});
            (review["requestKind"], review["requestResource"]) =
                (review["kind"].clone(), review["resource"].clone());
            review["userInfo"] = json!({"username": user.name, "groups": user.groups});
            review["options"] = json!({"apiVersion": "meta.k8s.io/v1", "kind": options});
            review["dryRun"] = false.into();
        }
        review
    }
}

#[cfg(test)]
pub(super) mod testing {
    use super::*;
    use crate::model::User;

    pub fn request(api_version: &str, kind: &str, metadata: Value) -> Request {
        Request {
            document: 0,
            object: json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}),
            old: None,
            resource: String::new(),
            user: User::new("anna"),
            derived: None,
            placeholders: Vec::new(),
            is_sensitive: false,
        }
    }

    /// Without `labels`, the object's Namespace was not supplied.
    pub fn review(request: &Request, labels: Option<Value>) -> Review<'_> {
        let (is_namespace_known, namespace) = (labels.is_some(), json!({"metadata": {"labels": labels}}));
        Review {
            request,
            kind: request.group_kind(),
            namespace,
            is_namespace_known,
            namespace_has_placeholder: false,
            expansion: None,
        }
    }
}
