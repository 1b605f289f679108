//! Turns a JSON Schema into the structural schema of a CRD.
//!
//! Most files of a catalogue were made from a CRD by kubeconform's
//! <https://github.com/yannh/kubeconform/blob/master/scripts/openapi2jsonschema.py>, whose changes are undone here.
//! The others were written by hand, with `$ref`, `const` and lists of types.

use serde_json::{Map, Value, json};

use crate::manifest::items;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// The keywords that a CRD takes as they are.
const KEPT: [&str; 25] = [
    "type",
    "format",
    "default",
    "enum",
    "required",
    "nullable",
    "pattern",
    "multipleOf",
    "uniqueItems",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    PRESERVE,
    INT_OR_STRING,
    "x-kubernetes-embedded-resource",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-map-type",
];

/// The keywords that do not decide whether an object is valid.
const DROPPED: [&str; 16] = [
    "description",
    "markdownDescription",
    "title",
    "example",
    "examples",
    "externalDocs",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$schema",
    "$id",
    "id",
    "$comment",
    "$defs",
    "definitions",
    "contentMediaType",
];

/// References can make a small file expand to a huge or a deep schema.
const MAX_SCHEMAS: usize = 200_000;
const MAX_DEPTH: usize = 100;

type Keywords = Map<String, Value>;

/// The error says what a CRD cannot express.
pub(super) fn convert(file: &Value) -> Result<Value, String> {
    // Only a schema from a CRD has these extensions, and only there does `type: object` alone allow no field.
    let is_from_crd = file.to_string().contains("\"x-kubernetes-");
    let mut converter = Converter { file, is_from_crd, references: Vec::new(), depth: 0, count: 0 };
    let mut root = converter.schema(file, Purpose::Field)?;
    if !root["properties"].is_object() && root["type"] != "object" {
        return Err("it describes no object".to_owned());
    }
    if !root["properties"].is_object() {
        root[PRESERVE] = true.into();
    }
    if let Some(root) = root.as_object_mut() {
        root.shift_remove("nullable");
    }
    // The server validates `metadata` itself, and a CRD may restrict only the name.
    if let Some(metadata) = root.pointer_mut("/properties/metadata") {
        let mut names = metadata["properties"].as_object().cloned().unwrap_or_default();
        names.retain(|name, _| ["name", "generateName"].contains(&name.as_str()));
        *metadata = json!({"type": "object", "properties": names});
    }
    Ok(root)
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It describes a field, and so needs a type.
    Field,
    /// It is below `allOf`, `anyOf`, `oneOf` or `not`, and only adds conditions.
    Condition,
}

struct Converter<'a> {
    file: &'a Value,
    is_from_crd: bool,
    /// The references that are being expanded.
    references: Vec<&'a str>,
    depth: usize,
    count: usize,
}

impl<'a> Converter<'a> {
    fn schema(&mut self, schema: &'a Value, purpose: Purpose) -> Result<Value, String> {
        (self.count, self.depth) = (self.count + 1, self.depth + 1);
        if self.count > MAX_SCHEMAS || self.depth > MAX_DEPTH {
            return Err("it is too large once its references are expanded".to_owned());
        }
        let converted = match (schema, schema["$ref"].as_str()) {
            (_, Some(reference)) => self.expand(reference, purpose)?,
            (Value::Object(keywords), None) => self.keywords(keywords, purpose)?.into(),
            (Value::Bool(true), None) if purpose == Purpose::Field => json!({PRESERVE: true}),
            _ => return Err("a part that should be a schema is not a JSON object".to_owned()),
        };
        self.depth -= 1;
        Ok(converted)
    }

    fn expand(&mut self, reference: &'a str, purpose: Purpose) -> Result<Value, String> {
        // A CRD cannot be recursive, and leaves such a field open.
        if self.references.contains(&reference) {
            return Ok(json!({PRESERVE: true}));
        }
        let target = reference.strip_prefix('#').and_then(|pointer| self.file.pointer(pointer));
        let target = target.ok_or_else(|| format!("it refers to {reference:?}, which is not in the file"))?;
        self.references.push(reference);
        let expanded = self.schema(target, purpose);
        self.references.pop();
        expanded
    }

    fn keywords(&mut self, written: &'a Keywords, purpose: Purpose) -> Result<Keywords, String> {
        let mut schema = Keywords::new();
        for (keyword, value) in written {
            let (keyword, value) = match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    ("properties", self.properties(properties, purpose)?)
                }
                // The script adds this beside each `properties`, which a CRD forbids and implies.
                ("additionalProperties", Value::Bool(false)) if written.contains_key("properties") => {
                    continue;
                }
                ("additionalProperties", Value::Bool(false)) => ("maxProperties", 0.into()),
                ("additionalProperties", any) if *any == true || *any == json!({}) => (PRESERVE, true.into()),
                (keyword @ ("items" | "additionalProperties"), _) => (keyword, self.schema(value, purpose)?),
                ("not", _) => ("not", self.schema(value, Purpose::Condition)?),
                // The script writes `format: int-or-string` as `oneOf`.
                ("oneOf" | "anyOf", _)
                    if purpose == Purpose::Field && is_int_or_string(items(value).iter().map(only_type)) =>
                {
                    (INT_OR_STRING, true.into())
                }
                (keyword @ ("allOf" | "anyOf" | "oneOf"), Value::Array(conditions)) => {
                    let conditions =
                        conditions.iter().map(|condition| self.schema(condition, Purpose::Condition));
                    (keyword, conditions.collect::<Result<_, _>>()?)
                }
                ("const", _) => ("enum", json!([value])),
                (keyword, _) if KEPT.contains(&keyword) || keyword == "x-kubernetes-validations" => {
                    (keyword, value.clone())
                }
                (keyword, _) if DROPPED.contains(&keyword) || keyword.starts_with("x-") => continue,
                (keyword, _) => return Err(format!("a CRD cannot express its keyword {keyword:?}")),
            };
            schema.insert(keyword.to_owned(), value);
        }
        if purpose == Purpose::Field {
            self.set_type(&mut schema)?;
        }
        Ok(schema)
    }

    fn properties(&mut self, properties: &'a Keywords, purpose: Purpose) -> Result<Value, String> {
        // The script takes the fields of an object that has one called `properties` for a schema, and closes that too.
        let real =
            properties.iter().filter(|(name, schema)| *name != "additionalProperties" || **schema != false);
        real.map(|(name, schema)| Ok((name.clone(), self.schema(schema, purpose)?))).collect()
    }

    fn set_type(&self, schema: &mut Keywords) -> Result<(), String> {
        if let Some(Value::Array(mut types)) = schema.get("type").cloned() {
            schema.shift_remove("type");
            if types.contains(&json!("null")) {
                types.retain(|name| name != "null");
                schema.insert("nullable".into(), true.into());
            }
            match &types[..] {
                [one] => schema.insert("type".into(), one.clone()),
                _ if is_int_or_string(types.iter()) => schema.insert(INT_OR_STRING.into(), true.into()),
                _ => return Err("a CRD cannot express a field of several types".to_owned()),
            };
        }
        let has_fields = schema.contains_key("properties") || schema.contains_key("additionalProperties");
        let is_open = match schema.get("type") {
            Some(name) => name == "object" && !has_fields && !self.is_from_crd,
            None if schema.contains_key(INT_OR_STRING) || schema.contains_key(PRESERVE) => false,
            None if has_fields || schema.contains_key("items") => {
                schema.insert("type".into(), if has_fields { "object" } else { "array" }.into());
                false
            }
            None => true,
        };
        if is_open {
            schema.insert(PRESERVE.into(), true.into());
        }
        if schema.get("type").is_some_and(|name| name == "array") {
            schema.entry("items").or_insert_with(|| json!({PRESERVE: true}));
        }
        Ok(())
    }
}

/// The type of a schema that says nothing else; null for any other.
fn only_type(schema: &Value) -> &Value {
    if schema.as_object().is_some_and(|keywords| keywords.len() == 1) {
        &schema["type"]
    } else {
        &Value::Null
    }
}

fn is_int_or_string<'a>(types: impl Iterator<Item = &'a Value>) -> bool {
    let types: Vec<_> = types.map(Value::as_str).collect();
    matches!(types[..], [Some("integer"), Some("string")] | [Some("string"), Some("integer")])
}
