//! The objects that Flux objects refer to: sources, ConfigMaps, Secrets and each other, by kind and name.

use base64::prelude::*;
use indexmap::IndexMap;
use serde_json::Value;

use crate::manifest::{FieldPath, Redactor, placeholder, sops};
use crate::model::{Document, FLUX_NAMESPACE, FluxRef, ObjectField};

/// Whether it names the source or the Kustomization that `flux bootstrap` creates, which need not be in Git.
pub(super) fn is_bootstrap(reference: &FluxRef) -> bool {
    reference.namespace == FLUX_NAMESPACE && reference.name == FLUX_NAMESPACE
}

/// The key that stands for all the data of a ConfigMap or Secret which is copied from one that is not in Git.
pub(super) fn unknown_keys() -> String {
    placeholder::for_variable("copyFrom")
}

#[derive(Default)]
pub(super) struct ObjectIndex(IndexMap<FluxRef, IndexedObject>);

pub(super) struct IndexedObject {
    pub value: Value,
    /// The Secret values that were substituted or rendered into the object.
    pub secrets: Redactor,
    pub is_encrypted: bool,
    /// The root of a ConfigMap or a Secret, for tracing its values.
    root: Option<ObjectField>,
}

impl ObjectIndex {
    pub fn add(&mut self, document: &Document) {
        if let Some((reference, object)) =
            document.object().and_then(|object| Some((FluxRef::to(object)?, object)))
            && !object.json.contains(&unknown_keys())
        {
            self.0.insert(
                reference,
                IndexedObject {
                    value: object.value(),
                    secrets: document.secrets().cloned().unwrap_or_default(),
                    is_encrypted: sops::is_encrypted(object),
                    root: (object.api_version == "v1")
                        .then(|| document.field(FieldPath::default()))
                        .flatten(),
                },
            );
        }
    }

    pub fn get(&self, reference: &FluxRef) -> Option<&IndexedObject> {
        self.0.get(reference)
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a FluxRef, &'a Value)> {
        self.0
            .iter()
            .filter(move |(reference, _)| reference.kind == kind)
            .map(|(reference, entry)| (reference, &entry.value))
    }
}

/// One value of a ConfigMap or Secret.
pub(super) enum DataValue {
    /// Text, which may hold the placeholders of variables.
    Known(String),
    /// Text with SOPS ciphertext in it.
    Encrypted(String),
    /// Bytes that are not UTF-8 text.
    Binary,
}

impl IndexedObject {
    /// The field that holds `key` of [`IndexedObject::data`].
    pub fn field_of(&self, key: &str) -> Option<ObjectField> {
        let map = if self.value["stringData"].get(key).is_some() { "stringData" } else { "data" };
        Some(self.root.as_ref()?.below(&FieldPath::of(map).key(key)))
    }

    pub fn data(&self) -> IndexMap<String, DataValue> {
        let decode =
            |text: &str| String::from_utf8(BASE64_STANDARD.decode(text.replace('\n', "")).ok()?).ok();
        let mut data = IndexMap::new();
        for field in ["data", "stringData"] {
            let is_encoded = field == "data" && self.value["kind"] == "Secret";
            for (key, value) in self.value[field].as_object().into_iter().flatten() {
                let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                // A Secret generator encodes an encrypted file without decrypting it, so ciphertext may be inside.
                let plain = if is_encoded { decode(&written) } else { Some(written.clone()) };
                let data_value = match plain {
                    Some(text) if sops::holds_ciphertext(&text) => DataValue::Encrypted(text),
                    None if sops::holds_ciphertext(&written) => DataValue::Encrypted(written),
                    Some(text) => DataValue::Known(text),
                    // A variable stands for the base64 text.
                    None if placeholder::is_in(&written) => DataValue::Known(written),
                    None => DataValue::Binary,
                };
                data.insert(key.clone(), data_value);
            }
        }
        data
    }
}
