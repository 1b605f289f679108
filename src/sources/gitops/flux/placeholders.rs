//! Records which fields of a rendered object hold a value that is encrypted or not in Git.

use base64::prelude::*;
use serde_json::Value;

use crate::manifest::{FieldPath, PathStep, placeholder, sops, text};
use crate::model::{Document, Placeholder, SkipReason, ValueType};

/// Whether the real text cannot be known here.
pub(super) fn is_unknown(text: &str) -> bool {
    placeholder::is_in(text) || sops::holds_ciphertext(text)
}

/// Lists the fields whose key or value shows a placeholder, and skips the document if its type is one.
pub(super) fn mark_visible(document: &mut Document) {
    let Some(object) = document.object().filter(|object| placeholder::is_in(&object.json)) else { return };
    let (value, type_name) = (object.value(), format!("{} {}", object.api_version, object.kind));
    if placeholder::is_in(&type_name) {
        let explanation = "the apiVersion or the kind comes from a variable that is encrypted or not in Git; supply it with --var";
        return document.skip(SkipReason::for_placeholders_in(&type_name), explanation);
    }
    add(document, visible_fields(&value));
}

pub(super) fn add(document: &mut Document, fields: Vec<(FieldPath, SkipReason)>) {
    for (path, reason) in fields {
        if document.placeholders.iter().all(|known| known.path != path) {
            document.placeholders.push(Placeholder { path, reason, value_type: ValueType::Unknown });
        }
    }
}

/// The fields with a placeholder in their key, in their value, or in the base64 of their value.
pub(super) fn visible_fields(object: &Value) -> Vec<(FieldPath, SkipReason)> {
    let (mut found, mut pending) = (Vec::new(), vec![(FieldPath::default(), object)]);
    while let Some((path, value)) = pending.pop() {
        let key = if let Some(PathStep::Key(key)) = path.steps().last() { key.as_str() } else { "" };
        let decoded = BASE64_STANDARD.decode(text(value)).unwrap_or_default();
        let texts = [text(value), &String::from_utf8_lossy(&decoded), key];
        if let Some(text) = texts.iter().find(|text| placeholder::is_in(text)) {
            found.push((path.clone(), SkipReason::for_placeholders_in(text)));
        }
        pending.extend(path.children(value).into_iter().rev());
    }
    found
}

/// The fields of `ours` that `theirs` has otherwise, and those that only `theirs` has.
pub(super) fn differing_fields(ours: &Value, theirs: &Value) -> Vec<FieldPath> {
    let (mut found, mut pending) = (Vec::new(), vec![(FieldPath::default(), ours, theirs)]);
    while let Some((path, ours, theirs)) = pending.pop() {
        match (ours, theirs) {
            _ if ours == theirs => {}
            (Value::Object(our_map), Value::Object(their_map)) => {
                let only_ours: Vec<_> = our_map.keys().filter(|key| !their_map.contains_key(*key)).collect();
                // Where both have a key of their own, it is one key with two spellings.
                let only_theirs =
                    their_map.keys().filter(|key| only_ours.is_empty() && !our_map.contains_key(*key));
                found.extend(only_theirs.chain(only_ours.iter().copied()).map(|key| path.key(key)));
                pending.extend(
                    our_map
                        .iter()
                        .filter_map(|(key, value)| Some((path.key(key), value, their_map.get(key)?))),
                );
            }
            (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
                let pairs = ours.iter().zip(theirs).enumerate();
                pending.extend(pairs.map(|(index, (ours, theirs))| (path.index(index), ours, theirs)));
            }
            _ => found.push(path),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_values_and_base64_are_found_each_with_its_reason() {
        let (variable, encrypted) = (placeholder::for_variable("a"), placeholder::for_encrypted("b"));
        let object = json!({"plain": "x", "list": [1, variable.to_uppercase()], "data": BASE64_STANDARD.encode(&encrypted), &encrypted: 1});
        let found: Vec<_> =
            visible_fields(&object).iter().map(|(path, reason)| format!("{path} {reason}")).collect();
        assert_eq!(
            found,
            ["list[1] unknown-variable", "data encrypted-value", &format!("{encrypted} encrypted-value")]
        );
    }

    #[test]
    fn only_the_fields_that_differ_are_listed() {
        let ours = json!({"same": 0, "ports": [{"port": 0, "name": "a"}], "keys": {"a": 1}, "short": [], "more": {}});
        let theirs = json!({"same": 0, "ports": [{"port": 7, "name": "a"}], "keys": {"b": 1}, "short": [1], "more": {"n": 7}});
        let mut found: Vec<_> = differing_fields(&ours, &theirs).iter().map(ToString::to_string).collect();
        found.sort();
        assert_eq!(found, ["keys.a", "more.n", "ports[0].port", "short"]);
    }
}
