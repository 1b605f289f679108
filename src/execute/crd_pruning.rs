//! Cuts out of a CRD's schema what no object of the check can reach.
//!
//! The server compiles every rule of a stored CRD twice, and builds OpenAPI documents of every field.
//! Yet a rule runs only where its field is set, and a field matters only there and to the rules above it.

use serde_json::{Map, Value, json};

use crate::manifest::items;
use crate::plan::UsedFields;

const RULES: &str = "x-kubernetes-validations";

/// The keywords that can name a field further down.
const READERS: [&str; 6] = [RULES, "allOf", "anyOf", "oneOf", "not", "x-kubernetes-list-map-keys"];

/// The server requires these fields to keep their types.
const RESERVED: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// `None` if the CRD has several versions, because the defaults of one version set fields of another.
pub(super) fn pruned(crd: &Value, set: &UsedFields) -> Option<Value> {
    let mut crd = crd.clone();
    let [version] = &mut crd.pointer_mut("/spec/versions")?.as_array_mut()?[..] else { return None };
    version.as_object_mut()?.shift_remove("selectableFields");
    let schema = version.pointer_mut("/schema/openAPIV3Schema").filter(|schema| schema.is_object())?;
    let has_rules = |schema: &Value| schema.to_string().contains(&format!("\"{RULES}\":[{{"));
    let had_rules = has_rules(schema);
    prune(schema, Some(set), "");
    // The server says when a fault keeps it from running rules, so there must still be one.
    if had_rules && !has_rules(schema) {
        schema[RULES] = json!([{"rule": "true"}]);
    }
    Some(crd)
}

/// `set` holds the fields that objects set below this schema. It is `None` if no object has the schema's own field.
/// `readers` is the text of the rules and keywords above that can name a field.
fn prune(schema: &mut Value, set: Option<&UsedFields>, readers: &str) {
    let Some(schema) = schema.as_object_mut() else { return };
    let defaulted = schema.get("default").map(|default| {
        let mut fields = set.cloned().unwrap_or_default();
        fields.add(default);
        fields
    });
    let set = defaulted.as_ref().or(set);
    if set.is_none() {
        schema.shift_remove(RULES);
    }
    let own = READERS.iter().filter_map(|keyword| schema.get(*keyword)).map(Value::to_string);
    let readers = own.fold(readers.to_owned(), |all, text| all + &text);
    prune_properties(schema, set, &readers);
    if let Some(items) = schema.get_mut("items") {
        prune(items, set, &readers);
    }
    if let Some(values) = schema.get_mut("additionalProperties") {
        prune(values, set.map(UsedFields::below_any_key).as_ref(), &readers);
    }
}

fn prune_properties(schema: &mut Map<String, Value>, set: Option<&UsedFields>, readers: &str) {
    let required = schema.get("required").cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, property) in properties.iter_mut().filter(|(name, _)| !RESERVED.contains(&name.as_str())) {
        let set = set.and_then(|set| set.0.get(name));
        // CEL escapes names that are not alphanumeric, so a search would not find them.
        let is_read = readers.contains(name.as_str()) || !name.chars().all(|c| c.is_ascii_alphanumeric());
        // A required field counts in the estimate of a rule's cost.
        if set.is_some()
            || is_read
            || property.get("default").is_some()
            || items(&required).iter().any(|field| field == name)
        {
            prune(property, set, readers);
        } else {
            // The name stays, to be suggested for a misspelt one.
            *property = json!({"x-kubernetes-preserve-unknown-fields": true});
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_set_keeps_its_rules_and_only_what_is_read_its_type() {
        let checked = json!({"type": "integer", RULES: [{"rule": "self > 0"}]});
        let properties = json!({"given": checked, "named": checked, "unused": checked});
        let mut schema = json!({"properties": properties, RULES: [{"rule": "!has(self.named)"}]});
        let mut set = UsedFields::default();
        set.add(&json!({"given": 1}));
        prune(&mut schema, Some(&set), "");
        let expected = json!({"given": checked, "named": {"type": "integer"}, "unused": {"x-kubernetes-preserve-unknown-fields": true}});
        assert_eq!(schema["properties"], expected);
    }
}
