//! Recognises a Secret, even a malformed one, and masks its values.

use base64::prelude::*;
use serde_json::Value;

use super::node::Node;
use super::object::{Object, items, text};
use super::source_file::SourceFile;

pub(crate) const MASK: &str = "***";
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The fields of a Secret that hold no values. Any other may be a misspelt `data`.
pub(super) const PUBLIC_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];

fn is_secret_kind(kind: &str) -> bool {
    let kind = kind.strip_suffix("List").unwrap_or(kind);
    kind.len() <= 8 && strsim::damerau_levenshtein(&kind.to_lowercase(), "secret") <= 1
}

/// Whether it is `data` or `stringData`, in any letter case.
pub(super) fn is_data_field(name: &str) -> bool {
    ["data", "stringdata"].contains(&name.to_lowercase().as_str())
}

/// Whether a key of `data` may have these characters. With any others, it may be a value that lost its key.
pub(crate) fn is_valid_key(key: &str) -> bool {
    key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The word after each `kind` in text that may not parse.
pub(super) fn declared_kinds(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("ind").filter_map(|(at, _)| {
        let after = text[at + 3..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?;
        let word = after.trim_start_matches(['"', '\'', ' ', '\t', '\r', '\n']);
        let word = word.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        text[..at].ends_with(['k', 'K']).then_some(word)
    })
}

pub(super) fn is_mentioned_in(text: &str) -> bool {
    text.contains("stringData") || declared_kinds(text).any(is_secret_kind)
}

/// Whether the text of a template may make a Secret that has values.
pub(crate) fn has_values_in(template: &str) -> bool {
    is_mentioned_in(template) && template.replace("metadata", "").to_lowercase().contains("data")
}

/// Whether `object` is a ResourceSet that makes a Secret with values, which may be anywhere in it or its inputs.
pub(super) fn is_templated_in(object: &Object, segment: &str) -> bool {
    let is_secret = |text: &str| text.split("\n---").any(has_values_in);
    if object.kind != "ResourceSet" || !has_values_in(segment) {
        return false;
    }
    let spec = &object.value()["spec"];
    items(&spec["steps"]).iter().chain([spec]).any(|step| {
        is_secret(text(&step["resourcesTemplate"]))
            || items(&step["resources"]).iter().any(|resource| is_secret(&resource.to_string()))
    })
}

/// Whether `segment`, which is not an object, may be a Secret, or a part that a stray `---` cut off one in `file`.
pub(super) fn may_be_in(segment: &str, file: &SourceFile) -> bool {
    let has_kind = declared_kinds(segment).next().is_some();
    let is_whole = has_kind && segment.contains("metadata");
    let is_mentioned = if is_whole {
        is_mentioned_in(segment)
    } else {
        *file.mentions_secret.get_or_init(|| is_mentioned_in(&file.text))
    };
    is_mentioned || (!has_kind && segment.replace("metadata", "").contains("data"))
}

/// Tools such as kubectl and kapp keep a copy of the whole object in an annotation.
pub(super) fn is_copy(name: &str, text: Option<&str>) -> bool {
    name == LAST_APPLIED
        || text.is_some_and(|text| text.contains("\"data\"") || text.contains("\"stringData\""))
}

/// Whether `object` is a Secret, a misspelt one, or what a missing `---` left of one.
pub(super) fn is_held_by(object: &Node, list: Option<&Node>, segment: &str) -> bool {
    let kind = object.get("kind").or_else(|| list?.get("kind")).and_then(Node::text);
    let merged_with_secret = || {
        let is_top_level = |line: &&str| line.starts_with("kind");
        list.is_none() && segment.lines().filter(is_top_level).any(is_mentioned_in)
    };
    let has_data = object.get("data").is_some();
    kind.map_or(has_data, is_secret_kind)
        || object.get("stringData").is_some()
        || (has_data && (kind == Some("List") || merged_with_secret()))
}

/// Replaces the values of a Secret that the server returned.
pub(crate) fn mask_values(secret: &mut Value) {
    // The mask in `data` is base64, so that the result is still a valid Secret.
    for (field, mask) in [("data", BASE64_STANDARD.encode(MASK)), ("stringData", MASK.to_owned())] {
        let values = secret.get_mut(field).and_then(Value::as_object_mut);
        values.into_iter().flat_map(|map| map.values_mut()).for_each(|value| *value = mask.as_str().into());
    }
    let annotations = secret.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
    for (_, copy) in annotations.into_iter().flatten().filter(|(name, value)| is_copy(name, value.as_str())) {
        *copy = MASK.into();
    }
}

/// Leaves only the keys of a Secret's values. The Secret may be malformed, and the result need not be valid.
pub(crate) fn mask_for_reading(secret: &mut Value) {
    mask_values(secret);
    for (field, value) in secret.as_object_mut().into_iter().flatten() {
        match value {
            // Wrong indentation may have put `data` under `metadata`.
            Value::Object(map) if field == "metadata" => map.retain(|key, _| !is_data_field(key)),
            _ if PUBLIC_FIELDS.contains(&field.as_str()) => {}
            Value::Object(map) => {
                // In `{password:hunter2}` the value is part of a key.
                map.retain(|key, _| is_valid_key(key));
                map.values_mut().for_each(|value| *value = MASK.into());
            }
            other => *other = MASK.into(),
        }
    }
}
