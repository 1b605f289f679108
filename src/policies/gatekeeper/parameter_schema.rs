//! The schema that a ConstraintTemplate gives its constraints' parameters.

use serde_json::{Value, json};

/// `None` if the constraints take no parameters.
pub(super) fn of(template: &Value) -> Option<Value> {
    let validation = &template["spec"]["crd"]["spec"]["validation"];
    let is_legacy = validation["legacySchema"]
        .as_bool()
        .unwrap_or(template["apiVersion"] != "templates.gatekeeper.sh/v1");
    let written = Some(&validation["openAPIV3Schema"]).filter(|schema| !schema.is_null()).cloned();
    let mut schema = written.or_else(|| is_legacy.then(|| json!({})))?;
    if is_legacy {
        preserve_unknown_fields(&mut schema);
    }
    Some(schema)
}

/// <https://github.com/open-policy-agent/frameworks/blob/master/constraint/pkg/schema/transform.go>
fn preserve_unknown_fields(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    match schema.get("type").and_then(Value::as_str).unwrap_or_default() {
        "" | "object" => drop(schema.insert("x-kubernetes-preserve-unknown-fields".into(), true.into())),
        "array" if schema.get("items").is_none_or(|items| !items.is_object() && !items.is_array()) => {
            schema.insert("items".into(), json!({}));
        }
        _ => {}
    }
    for (key, child) in schema {
        match (key.as_str(), child) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(preserve_unknown_fields)
            }
            ("items" | "additionalProperties", child) => preserve_unknown_fields(child),
            _ => {}
        }
    }
}

/// Fills in defaults and drops nulls as the server does, which never sees the constraints of `--with`.
pub(super) fn apply_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if property["nullable"] != true && fields.get(key).is_some_and(Value::is_null) {
                    fields.shift_remove(key);
                }
                if let Some(default) = property.get("default") {
                    fields.entry(key).or_insert_with(|| default.clone());
                }
            }
            for (key, field) in fields {
                apply_defaults(
                    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]),
                    field,
                );
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| apply_defaults(&schema["items"], item)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPEN: &str = "x-kubernetes-preserve-unknown-fields";

    fn schema_of(version: &str, validation: Value) -> Option<Value> {
        let spec = json!({"crd": {"spec": {"validation": validation}}});
        of(&json!({"apiVersion": format!("templates.gatekeeper.sh/{version}"), "spec": spec}))
    }

    #[test]
    fn a_legacy_schema_takes_unknown_fields_and_is_the_default_before_v1() {
        let written = json!({"properties": {"a": {"type": "array"}, "b": {"type": "string"}}});
        let a = json!({"type": "array", "items": {OPEN: true}});
        let open = json!({"properties": {"a": a, "b": {"type": "string"}}, OPEN: true});
        for (version, legacy, expected) in [
            ("v1beta1", None, &open),
            ("v1alpha1", None, &open),
            ("v1beta1", Some(false), &written),
            ("v1", None, &written),
            ("v1", Some(true), &open),
        ] {
            let validation = json!({"openAPIV3Schema": written, "legacySchema": legacy});
            assert_eq!(schema_of(version, validation).as_ref(), Some(expected), "{version} {legacy:?}");
        }
        assert_eq!(schema_of("v1", Value::Null), None);
        assert_eq!(schema_of("v1beta1", Value::Null), Some(json!({OPEN: true})));
    }

    #[test]
    fn defaults_reach_into_lists_and_replace_null() {
        let item = json!({"properties": {"max": {"default": 3}}});
        let schema = json!({"properties": {"on": {"default": true}, "ranges": {"items": item}, "gone": {}}});
        let mut value = json!({"on": null, "gone": null, "ranges": [{}, {"max": 1}]});
        apply_defaults(&schema, &mut value);
        assert_eq!(value, json!({"on": true, "ranges": [{"max": 3}, {"max": 1}]}));
    }
}
