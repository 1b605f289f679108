//! What SOPS has encrypted, and the placeholders that give it the shape it will have once decrypted.

use serde_json::Value;

use super::field_path::FieldPath;
use super::object::Object;
use super::placeholder;
use super::values::parse_mapping;

const CIPHERTEXT: &str = "ENC[";

pub(crate) fn is_encrypted(object: &Object) -> bool {
    has_sops_key(object) && object.value()["sops"].is_object()
}

/// Whether a `sops` mapping is at any depth, as in the schema of a CRD whose resources an operator decrypts.
pub(crate) fn has_sops_key(object: &Object) -> bool {
    object.json.contains("\"sops\":{")
}

/// Whether the object's apiVersion, kind, name or namespace is encrypted.
pub(crate) fn hides_identity(object: &Object) -> bool {
    let mut identity =
        [&object.api_version, &object.kind].into_iter().chain(&object.name).chain(&object.namespace);
    identity.any(|text| is_ciphertext(text)) && is_encrypted(object)
}

fn is_ciphertext(text: &str) -> bool {
    text.starts_with(CIPHERTEXT)
}

/// Whether ciphertext is anywhere in `text`, as in a file that was encrypted value by value.
pub(crate) fn holds_ciphertext(text: &str) -> bool {
    text.contains(CIPHERTEXT)
}

/// A YAML file that was encrypted value by value, without its `sops` key. `None` if it was encrypted whole.
pub(crate) fn outline_of_file(text: String) -> Option<Value> {
    let mut outline = parse_mapping(text.into()).ok()?;
    FieldPath::of("sops").remove(&mut outline)?;
    let is_opaque = outline.as_object()?.len() == 1 && outline["data"].is_string();
    (!is_opaque).then_some(outline)
}

/// Puts placeholders in a chart's values. Fails with the path of an encrypted boolean, since that decides what is rendered.
pub(crate) fn use_placeholders_in_values(values: &mut Value) -> Result<(), FieldPath> {
    if let Some(field) = FieldPath::of_strings(values, |text| type_of(text) == Some("bool")).pop() {
        return Err(field);
    }
    drop_comments(values);
    // A number gets a text placeholder too, because only text can be recognised in the rendered objects.
    for path in FieldPath::of_strings(values, is_ciphertext) {
        path.set(values, placeholder::for_encrypted(&path.to_string()).into());
    }
    Ok(())
}

/// Gives an encrypted object the shape that it has once decrypted, and returns the fields that now hold a placeholder.
pub(crate) fn replace_ciphertext(object: &mut Value) -> Vec<FieldPath> {
    FieldPath::of("sops").remove(object);
    drop_comments(object);
    let fields = FieldPath::of_strings(object, is_ciphertext);
    for path in &fields {
        let is_below = |field| path.starts_with(&FieldPath::of(field));
        if let Some(value) = path.get_mut(object) {
            *value = match value.as_str().and_then(type_of) {
                Some("int" | "float") => 1.into(),
                Some("bool") => true.into(),
                // `{}` is also what a Docker configuration must parse as.
                _ if is_below("data") || is_below("binaryData") => "e30=".into(),
                _ if is_below("stringData") => "{}".into(),
                _ => placeholder::for_encrypted(&path.to_string()).into(),
            };
        }
    }
    fields
}

/// The type of the value behind ciphertext.
fn type_of(text: &str) -> Option<&str> {
    Some(text.strip_prefix(CIPHERTEXT)?.strip_suffix(']')?.rsplit_once("type:")?.1)
}

/// SOPS turns a comment in a list into an item.
fn drop_comments(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| item.as_str().and_then(type_of) != Some("comment"));
            items.iter_mut().for_each(drop_comments);
        }
        Value::Object(map) => map.values_mut().for_each(drop_comments),
        _ => {}
    }
}
