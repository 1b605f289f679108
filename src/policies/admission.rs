//! What the policy engines are shown: the admission requests, and the rest of the cluster as context.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::request::{Request, holds_secret_values, placeholders_of, with_secret_values};
use crate::manifest::{FieldPath, Object, SYSTEM_NAMESPACES, parse_json, secret, sops};
use crate::model::{ApplyEffect, ClusterView, Document, Placeholder, SkipReason, StateIndex};

pub(super) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(crate) struct Admission<'a> {
    pub view: ClusterView<'a>,
    /// In the order of the documents. The objects that a workload leads to follow it.
    pub requests: Vec<Request>,
    /// One for each desired document: whether the report covers it.
    pub is_wanted: Vec<bool>,
    /// What the cluster holds after the apply, whether or not the server knows its kind.
    pub objects: Vec<ClusterObject<'a>>,
    /// The Namespaces that were supplied, by name, with the label that the server gives each.
    namespaces: BTreeMap<&'a str, Value>,
}

#[derive(Clone, Copy)]
pub(crate) struct ClusterObject<'a> {
    pub index: StateIndex,
    pub document: &'a Document,
    pub written: &'a Object,
    /// `None` if its kind has no namespaces.
    pub namespace: Option<&'a str>,
}

impl<'a> Admission<'a> {
    /// Only the documents that `is_wanted` get requests.
    pub fn new(view: ClusterView<'a>, is_wanted: impl Fn(usize) -> bool) -> Self {
        let mut requests = Vec::new();
        for (index, document, _, entry) in view.desired_objects() {
            if is_wanted(index) && entry.effect != ApplyEffect::Ignored {
                let versions = (document, entry.live.map(|live| &view.state.live[live].document));
                let admitted = view.results[index].admitted.iter();
                requests.extend(admitted.map(|admitted| Request::new(index, admitted, versions)));
            }
        }
        let available = view.state.available(&view.inputs.desired.documents);
        let objects: Vec<_> = available.filter_map(|(index, _)| ClusterObject::at(view, index)).collect();
        let namespaces = objects.iter().filter(|object| object.is(("", "Namespace"))).map(|namespace| {
            let mut value = namespace.value();
            if !value["metadata"]["labels"].is_object() {
                value["metadata"]["labels"] = json!({});
            }
            value["metadata"]["labels"][NAME_LABEL] = namespace.name().into();
            (namespace.name(), value)
        });
        let is_wanted = (0..view.inputs.desired.documents.len()).map(is_wanted).collect();
        Self { view, requests, is_wanted, namespaces: namespaces.collect(), objects }
    }

    pub fn of_kind(&self, group_kind: (&str, &str)) -> impl Iterator<Item = ClusterObject<'a>> {
        self.objects.iter().copied().filter(move |object| object.is(group_kind))
    }

    /// The Namespace as supplied, or else one that has only the label with its name.
    pub fn namespace(&self, name: &str) -> Value {
        let bare = || json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {NAME_LABEL: name}}});
        self.namespaces.get(name).cloned().unwrap_or_else(bare)
    }

    /// The object with the server's defaults, as a policy that looks it up finds it. `None` if the server was not asked,
    /// or if its answer lacks a Secret's value.
    pub fn stored(&self, object: ClusterObject) -> Option<Value> {
        if object.is(("", "Namespace")) {
            return Some(self.namespace(object.name()));
        }
        let StateIndex::Desired(index) = object.index else { return None };
        let own = self.view.results.get(index)?.admitted.iter().find(|one| one.derived.is_none())?;
        parse_json(own.json.as_bytes()).ok().filter(|_| !holds_secret_values(object.document))
    }

    /// Whether the labels of [`Admission::namespace`] are those on the cluster.
    pub fn knows_namespace(&self, name: &str) -> bool {
        self.namespaces.contains_key(name) || SYSTEM_NAMESPACES.contains(&name) || self.view.is_complete
    }
}

impl<'a> ClusterObject<'a> {
    /// `None` for a document that is no named object, or that its tool does not apply.
    pub fn at(view: ClusterView<'a>, index: StateIndex) -> Option<Self> {
        let document = view.document(index);
        let id = match index {
            StateIndex::Desired(index) => view.state.desired[index].as_ref()?.id.as_ref()?,
            StateIndex::Live(index) => &view.state.live[index].id,
        };
        let is_applied = document.skip.as_ref().is_none_or(|skip| skip.reason != SkipReason::NotApplied);
        let written = document.object().filter(|_| is_applied)?;
        Some(Self { index, document, written, namespace: id.namespace.as_deref() })
    }

    pub fn is(&self, (group, kind): (&str, &str)) -> bool {
        self.written.kind == kind && self.written.group_kind().group == group
    }

    pub fn name(&self) -> &'a str {
        self.written.name.as_deref().unwrap_or_default()
    }

    /// The object as written, with its namespace, and with masks in the place of Secret values.
    pub fn value(&self) -> Value {
        let mut value = self.completed(self.written.value());
        if self.written.holds_secrets {
            secret::mask_for_reading(&mut value);
            secret::mask_values(&mut value);
        } else if let Some(secrets) = self.document.secrets().filter(|_| holds_secret_values(self.document)) {
            value = serde_json::from_str(&secrets.redact_json(value.to_string().into())).unwrap_or_default();
        }
        value
    }

    /// The same with its Secret values, as the server would store them. Never print or cache it.
    pub fn unmasked_value(&self) -> Value {
        let mut value = self.written.value();
        if self.is(("", "Secret")) {
            value["data"] = json!({});
            FieldPath::of("stringData").remove(&mut value);
            value = with_secret_values(&value.to_string(), self.document);
        }
        self.completed(value)
    }

    fn completed(&self, mut value: Value) -> Value {
        if sops::is_encrypted(self.written) {
            sops::replace_ciphertext(&mut value);
        }
        if let (Some(namespace), true) = (self.namespace, value["metadata"].is_object()) {
            value["metadata"]["namespace"] = namespace.into();
        }
        value
    }

    /// Its fields whose real values are unknown.
    pub fn placeholders(&self) -> Vec<Placeholder> {
        placeholders_of(self.document)
    }
}
