//! The objects that ExpansionTemplates make of a request, which constraints match as `source: Generated`.
//!
//! <https://github.com/open-policy-agent/gatekeeper/blob/master/pkg/expansion/system.go>

use serde_json::{Value, json};

use super::review::Expansion;
use crate::manifest::{FieldPath, items, text};
use crate::model::{Derivation, Placeholder};
use crate::policies::admission::Admission;
use crate::policies::request::Request;

/// Gatekeeper refuses templates that expand in a circle.
const MAX_OBJECTS: usize = 30;

/// The `spec` of each ExpansionTemplate.
pub(super) struct ExpansionTemplates(Vec<Value>);

impl ExpansionTemplates {
    pub fn of(admission: &Admission) -> Self {
        let all = admission.of_kind(("expansion.gatekeeper.sh", "ExpansionTemplate"));
        Self(all.map(|template| template.value()["spec"].take()).collect())
    }

    /// What `request` expands to, and what that expands to in turn.
    pub fn expand(&self, request: &Request, operation: &'static str) -> Vec<(Request, Expansion)> {
        let children = |parent: &Request| -> Vec<_> {
            let child = |spec: &Value| {
                let action = text(&spec["enforcementAction"]).parse().ok();
                Some((generated(parent, spec)?, Expansion { action, operation }))
            };
            self.0
                .iter()
                .filter(|spec| applies_to(&spec["applyTo"], &parent.object))
                .filter_map(child)
                .collect()
        };
        let (mut all, mut expanded) = (children(request), 0);
        while expanded < all.len() && all.len() < MAX_OBJECTS {
            all.extend(children(&all[expanded].0));
            expanded += 1;
        }
        all
    }
}

/// Whether the `applyTo` of an ExpansionTemplate or a mutator names the type of `object`.
pub(super) fn applies_to(apply_to: &Value, object: &Value) -> bool {
    let api_version = text(&object["apiVersion"]);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let wanted = [("groups", group), ("versions", version), ("kinds", text(&object["kind"]))];
    items(apply_to)
        .iter()
        .any(|entry| wanted.iter().all(|(list, name)| items(&entry[list]).iter().any(|one| one == name)))
}

fn generated(parent: &Request, spec: &Value) -> Option<Request> {
    let source = FieldPath::of(text(&spec["templateSource"]));
    let mut object = source.get(&parent.object).filter(|object| object.is_object())?.clone();
    let [group, version, kind] = ["group", "version", "kind"].map(|key| text(&spec["generatedGVK"][key]));
    object["apiVersion"] =
        if group.is_empty() { version.into() } else { format!("{group}/{version}").into() };
    object["kind"] = kind.into();
    if !object["metadata"].is_object() {
        object["metadata"] = json!({});
    }
    let metadata = &mut object["metadata"];
    metadata["name"] = format!("{}-{kind}", parent.name()).to_lowercase().into();
    if let Some(namespace) = parent.namespace() {
        metadata["namespace"] = namespace.into();
    }
    metadata["ownerReferences"] = json!([{"apiVersion": parent.object["apiVersion"], "kind": parent.kind(), "name": parent.name(), "uid": ""}]);
    let template =
        parent.derived.as_ref().map_or_else(|| source.clone(), |derived| derived.template.join(&source));
    let inside = parent.placeholders.iter().filter(|one| one.path.starts_with(&source));
    Some(Request {
        document: parent.document,
        object,
        old: None,
        resource: String::new(),
        user: parent.user.clone(),
        // The workload itself is refused, however many replicas it has.
        derived: Some(Derivation { template, user: parent.user.name.clone(), replicas: 1 }),
        placeholders: inside
            .map(|one| Placeholder { path: one.path.without_prefix(&source), ..one.clone() })
            .collect(),
        is_sensitive: parent.is_sensitive,
    })
}
