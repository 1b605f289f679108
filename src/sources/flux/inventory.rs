//! The objects that Flux objects refer to: sources, ConfigMaps, Secrets and each other.

use std::fmt;

use base64::prelude::*;
use indexmap::IndexMap;
use serde_json::Value;

use super::envsubst::UNKNOWN;
use crate::manifest::{Object, Redactor, sops, text};
use crate::model::{Document, FLUX_NAMESPACE};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Reference {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

pub(super) fn is_flux_group(group: &str) -> bool {
    group.ends_with(".toolkit.fluxcd.io") || group.ends_with(".extensions.fluxcd.io")
}

impl Reference {
    /// From `{kind, name, namespace}`, in which the namespace may be left out.
    pub fn new(value: &Value, namespace: &str) -> Self {
        let namespace = value["namespace"].as_str().filter(|own| !own.is_empty()).unwrap_or(namespace);
        Self {
            kind: text(&value["kind"]).into(),
            namespace: namespace.into(),
            name: text(&value["name"]).into(),
        }
    }

    /// `None` unless Flux can refer to it.
    pub fn to(object: &Object) -> Option<Self> {
        let group = object.group_kind().group;
        let is_data = group.is_empty() && ["ConfigMap", "Secret"].contains(&object.kind.as_str());
        let (kind, namespace) = (object.kind.clone(), object.namespace.clone().unwrap_or_default());
        (is_data || is_flux_group(&group)).then_some(Self { kind, namespace, name: object.name.clone()? })
    }

    /// The source or the Kustomization that bootstrapping makes, and names after its namespace.
    pub fn is_bootstrap(&self) -> bool {
        self.namespace == FLUX_NAMESPACE && self.name == FLUX_NAMESPACE
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

#[derive(Default)]
pub(super) struct Inventory(IndexMap<Reference, Entry>);

pub(super) struct Entry {
    pub value: Value,
    /// The Secret values that went into it.
    pub secrets: Redactor,
    pub is_encrypted: bool,
}

impl Inventory {
    pub fn add(&mut self, document: &Document) {
        if let Some((reference, object)) =
            document.object().and_then(|object| Some((Reference::to(object)?, object)))
        {
            self.0.insert(
                reference,
                Entry {
                    value: object.value(),
                    secrets: document.secrets().cloned().unwrap_or_default(),
                    is_encrypted: sops::is_encrypted(object),
                },
            );
        }
    }

    pub fn get(&self, reference: &Reference) -> Option<&Entry> {
        self.0.get(reference)
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a Reference, &'a Value)> {
        self.0
            .iter()
            .filter(move |(reference, _)| reference.kind == kind)
            .map(|(reference, entry)| (reference, &entry.value))
    }
}

/// One value of a ConfigMap or Secret.
pub(super) enum Datum {
    Known(String),
    /// With its ciphertext.
    Encrypted(String),
    /// It is no text, or depends on a variable that is not in Git.
    Unknown,
}

impl Entry {
    pub fn data(&self) -> IndexMap<String, Datum> {
        let decode =
            |text: &str| String::from_utf8(BASE64_STANDARD.decode(text.replace('\n', "")).ok()?).ok();
        let mut data = IndexMap::new();
        for field in ["data", "stringData"] {
            let is_encoded = field == "data" && self.value["kind"] == "Secret";
            for (key, value) in self.value[field].as_object().into_iter().flatten() {
                let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                // A generator encodes an encrypted file as it is.
                let plain = if is_encoded { decode(&written) } else { Some(written.clone()) };
                let datum = match plain {
                    Some(text) if sops::holds_ciphertext(&text) => Datum::Encrypted(text),
                    None if sops::holds_ciphertext(&written) => Datum::Encrypted(written),
                    Some(text) if !text.contains(UNKNOWN) => Datum::Known(text),
                    _ => Datum::Unknown,
                };
                data.insert(key.clone(), datum);
            }
        }
        data
    }
}
