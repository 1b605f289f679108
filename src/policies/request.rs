//! One admission request, as a policy engine's webhook would get it.

use base64::prelude::*;
use serde_json::{Map, Value};

use crate::manifest::{FieldPath, GroupKind, parse_json, sops, text};
use crate::model::{
    AdmittedObject, CacheKey, Derivation, Document, Placeholder, SkipReason, User, ValueType,
};

/// Who applies a document, unless the run names a user.
const ADMINISTRATOR: &str = "dryrun";

#[derive(Clone)]
pub(crate) struct Request {
    /// The index of the desired document.
    pub document: usize,
    /// As the server returned it. A Secret has its real values, so never print or cache it.
    pub object: Value,
    /// The version that the cluster holds, if this is an update. It may equal `object`.
    pub old: Option<Value>,
    /// The plural by which the API names its kind.
    pub resource: String,
    /// With all the groups that the server sees.
    pub user: User,
    /// `None` for the document's own object.
    pub derived: Option<Derivation>,
    /// The fields of `object` or `old` whose real values are unknown.
    pub placeholders: Vec<Placeholder>,
    /// It holds a Secret's value, so no text that a policy computes from it may be shown or cached.
    pub is_sensitive: bool,
}

impl Request {
    /// `versions` are the desired document with this `index`, and its live version.
    pub(super) fn new(
        index: usize,
        admitted: &AdmittedObject,
        (document, live): (&Document, Option<&Document>),
    ) -> Self {
        let AdmittedObject { json, old_json, resource, derived } = admitted;
        let live = live.filter(|_| old_json.is_some());
        let versions = || [document].into_iter().chain(live);
        let template = derived.as_ref().map(|derived| derived.template.clone()).unwrap_or_default();
        let placeholders = versions().flat_map(placeholders_of).filter(|one| one.path.starts_with(&template));
        let controller = derived.as_ref().map(|derived| User::new(&derived.user));
        let user = controller.or_else(|| document.apply.user.as_deref().cloned());
        let user = user.unwrap_or_else(|| User::administrator(ADMINISTRATOR));
        Self {
            document: index,
            object: with_secret_values(json, document),
            old: old_json.as_ref().zip(live).map(|(json, live)| with_secret_values(json, live)),
            resource: resource.clone(),
            user: User { groups: user.all_groups(), ..user },
            derived: derived.clone(),
            placeholders: placeholders
                .map(|one| Placeholder { path: one.path.without_prefix(&template), ..one })
                .collect(),
            is_sensitive: versions().any(holds_secret_values),
        }
    }

    pub fn kind(&self) -> &str {
        text(&self.object["kind"])
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::of(text(&self.object["apiVersion"]), self.kind())
    }

    pub fn name(&self) -> &str {
        text(&self.object["metadata"]["name"])
    }

    pub fn namespace(&self) -> Option<&str> {
        self.object["metadata"]["namespace"].as_str()
    }

    /// The `v1` of `apps/v1`.
    pub fn version(&self) -> &str {
        text(&self.object["apiVersion"]).rsplit('/').next().unwrap_or_default()
    }

    pub fn operation(&self) -> &'static str {
        if self.old.is_some() { "UPDATE" } else { "CREATE" }
    }

    /// The API server calls no webhook for the objects that configure admission.
    pub fn reaches_webhooks(&self) -> bool {
        self.group_kind().group != "admissionregistration.k8s.io"
    }

    /// The digest of all that an engine sees of it.
    pub fn key(&self) -> CacheKey {
        let json = (self.object.to_string(), self.old.as_ref().map(Value::to_string));
        CacheKey::of(&(json, &self.user, self.is_sensitive))
    }
}

/// Whether it is a Secret, or a renderer has put a Secret's value into it.
pub(super) fn holds_secret_values(document: &Document) -> bool {
    document.object().is_some_and(|object| {
        object.holds_secrets || document.secrets().is_some_and(|secrets| secrets.is_in(&object.json))
    })
}

/// The fields of `document` whose real values are unknown.
pub(super) fn placeholders_of(document: &Document) -> Vec<Placeholder> {
    let encrypted = document.object().filter(|object| sops::is_encrypted(object));
    let encrypted = encrypted.into_iter().flat_map(|object| sops::replace_ciphertext(&mut object.value()));
    let encrypted = encrypted.map(|path| Placeholder {
        path,
        reason: SkipReason::EncryptedValue,
        value_type: ValueType::Same,
    });
    document.placeholders.iter().cloned().chain(encrypted).collect()
}

/// The cache has a Secret without its values, so they are taken from the document.
pub(super) fn with_secret_values(json: &str, document: &Document) -> Value {
    let mut object: Value = parse_json(json.as_bytes()).unwrap_or_default();
    let Some(secret) = document.object().filter(|object| object.holds_secrets) else { return object };
    let mut written = secret.value();
    let encrypted =
        if sops::is_encrypted(secret) { sops::replace_ciphertext(&mut written) } else { Vec::new() };
    let mut values = Map::new();
    for field in ["data", "stringData"] {
        for (key, value) in written[field].as_object().into_iter().flatten() {
            let is_plain = field == "stringData"
                || (encrypted.contains(&FieldPath::of(field).key(key))
                    && BASE64_STANDARD.decode(text(value)).is_err());
            values.insert(
                key.clone(),
                if is_plain { BASE64_STANDARD.encode(text(value)).into() } else { value.clone() },
            );
        }
    }
    if let Some(data) = object.get_mut("data").and_then(Value::as_object_mut) {
        data.extend(values);
    }
    if let Some(plain) = object.get_mut("stringData") {
        *plain = written["stringData"].take();
    }
    object
}
