//! Gives a SOPS document the shape that it will have once decrypted.

use serde_json::Value;

use crate::manifest::{FieldPath, Object};

const CIPHERTEXT: &str = "ENC[";

pub(super) fn is_encrypted(object: &Object) -> bool {
    object.json.contains("\"sops\":{") && object.value()["sops"].is_object()
}

/// Whether even what it is, or what it is called, is encrypted.
pub(super) fn hides_identity(object: &Object) -> bool {
    let mut identity =
        [&object.api_version, &object.kind].into_iter().chain(&object.name).chain(&object.namespace);
    identity.any(|text| text.starts_with(CIPHERTEXT))
}

/// Returns the fields that now hold a placeholder.
pub(super) fn use_placeholders(object: &mut Value) -> Vec<FieldPath> {
    FieldPath::of("sops").remove(object);
    drop_comments(object);
    let mut fields = Vec::new();
    find_ciphertext(&FieldPath::default(), object, &mut fields);
    for path in &fields {
        if let Some(value) = path.get_mut(object) {
            *value = placeholder(path, value.as_str().unwrap_or_default());
        }
    }
    fields
}

/// SOPS turns a comment in a list into an item.
fn drop_comments(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| {
                !item
                    .as_str()
                    .is_some_and(|text| text.starts_with(CIPHERTEXT) && text.ends_with("type:comment]"))
            });
            items.iter_mut().for_each(drop_comments);
        }
        Value::Object(map) => map.values_mut().for_each(drop_comments),
        _ => {}
    }
}

fn find_ciphertext(path: &FieldPath, value: &Value, found: &mut Vec<FieldPath>) {
    if value.as_str().is_some_and(|text| text.starts_with(CIPHERTEXT)) {
        found.push(path.clone());
    }
    for (path, child) in path.children(value) {
        find_ciphertext(&path, child, found);
    }
}

fn placeholder(path: &FieldPath, ciphertext: &str) -> Value {
    let kind = ciphertext.rsplit_once("type:").map_or("str]", |(_, kind)| kind);
    // `{}` is also what a Docker configuration must parse as.
    match kind {
        "int]" | "float]" => 1.into(),
        "bool]" => true.into(),
        _ if ["data", "binaryData"].iter().any(|field| path.starts_with(&FieldPath::of(field))) => {
            "e30=".into()
        }
        _ if path.starts_with(&FieldPath::of("stringData")) => "{}".into(),
        // Distinct, since it may be the key of a list item.
        _ => format!("sops-{:x}", crate::check::fingerprint(path) as u32).into(),
    }
}
