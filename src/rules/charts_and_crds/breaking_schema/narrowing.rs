//! Finds where a new schema allows less than the old one.

use std::collections::HashMap;

use serde_json::Value;

use super::patterns;
use crate::manifest::{FieldPath, items, text};
use crate::model::SchemaUpdate;
use crate::model::changes::show_value;

const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// The server keeps these in a resource, whether or not the schema lists them.
const IMPLICIT: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub(super) struct Narrowing {
    /// Its place in the new CRD.
    pub keyword: FieldPath,
    /// Completes "v1 of Shelf …".
    pub description: String,
    loses_data: bool,
}

/// Those that lose data come first.
pub(super) fn all(update: &SchemaUpdate) -> Vec<Narrowing> {
    let mut comparison = Comparison { update, found: Vec::new(), patterns: HashMap::new() };
    comparison.compare(&Node {
        old: &update.old,
        new: &update.new,
        name: String::new(),
        place: update.field.clone(),
    });
    comparison.found.sort_by_key(|narrowing| !narrowing.loses_data);
    comparison.found
}

/// A field that both schemas have.
struct Node<'a> {
    old: &'a Value,
    new: &'a Value,
    /// As in a resource, such as `spec.ports[].name`. It is empty for the resource itself.
    name: String,
    place: FieldPath,
}

impl Node<'_> {
    fn name_of(&self, key: &str) -> String {
        if self.name.is_empty() { key.to_owned() } else { format!("{}.{key}", self.name) }
    }

    fn shown(&self) -> &str {
        if self.name.is_empty() { "the resource" } else { &self.name }
    }
}

struct Comparison<'a> {
    update: &'a SchemaUpdate,
    found: Vec<Narrowing>,
    /// A CRD repeats a few patterns many times.
    patterns: HashMap<(&'a str, &'a str), Option<String>>,
}

impl<'a> Comparison<'a> {
    fn add(&mut self, node: &Node, keyword: &str, description: String) {
        self.found.push(Narrowing { keyword: node.place.key(keyword), description, loses_data: false });
    }

    fn add_loss(&mut self, node: &Node, description: String) {
        self.found.push(Narrowing { keyword: node.place.clone(), description, loses_data: true });
    }

    fn compare(&mut self, node: &Node<'a>) {
        let (old, new) = (type_of(node.old), type_of(node.new));
        let is_wider = matches!(
            (old, new),
            (_, "any") | ("integer", "number") | ("integer" | "string", "int-or-string")
        );
        if old != new && !is_wider {
            return self.add(
                node,
                "type",
                format!("changes the type of {} from {old} to {new}", node.shown()),
            );
        }
        self.compare_properties(node);
        self.compare_required(node);
        self.compare_enum(node);
        self.compare_bounds(node);
        self.compare_pattern(node);
        for (keyword, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
            let (old, new) = (&node.old[keyword], &node.new[keyword]);
            if old.is_object() && new.is_object() {
                self.compare(&Node {
                    old,
                    new,
                    name: format!("{}{suffix}", node.name),
                    place: node.place.key(keyword),
                });
            }
        }
    }

    fn compare_properties(&mut self, node: &Node<'a>) {
        let is_resource = node.name.is_empty() || node.new["x-kubernetes-embedded-resource"] == true;
        for (key, old) in node.old["properties"].as_object().into_iter().flatten() {
            // Only the operator writes the status, and it comes with the CRD.
            if node.name.is_empty() && key == "status" && self.update.has_status_subresource {
                continue;
            }
            let is_implicit = is_resource && IMPLICIT.contains(&key.as_str());
            let name = node.name_of(key);
            match (&node.new["properties"][key], &node.new["additionalProperties"]) {
                (_, _) if is_implicit && key == "metadata" => self.compare_metadata(node, old),
                (new @ Value::Object(_), _) => {
                    self.compare(&Node { old, new, name, place: node.place.key("properties").key(key) })
                }
                (_, new @ Value::Object(_)) => {
                    self.compare(&Node { old, new, name, place: node.place.key("additionalProperties") })
                }
                _ if is_implicit || takes_any_key(node.new) => {}
                _ => self
                    .add_loss(node, format!("drops {name}, which the server then prunes from each resource")),
            }
        }
        if takes_any_key(node.old) && !takes_any_key(node.new) && node.new["type"] == "object" {
            self.add_loss(
                node,
                format!("no longer keeps the fields of {} that it does not list", node.shown()),
            );
        }
    }

    /// The server never prunes metadata, and a schema can restrict only the names in it.
    fn compare_metadata(&mut self, node: &Node<'a>, old: &'a Value) {
        for key in ["name", "generateName"] {
            let path = FieldPath::of("properties.metadata.properties").key(key);
            if let Some(new) = path.get(node.new) {
                let name = node.name_of(&format!("metadata.{key}"));
                let node = Node { old: &old["properties"][key], new, name, place: node.place.join(&path) };
                self.compare_bounds(&node);
                self.compare_pattern(&node);
            }
        }
    }

    fn compare_required(&mut self, node: &Node) {
        for key in
            items(&node.new["required"]).iter().filter(|key| !items(&node.old["required"]).contains(key))
        {
            let is_always_there = node.name.is_empty() && IMPLICIT.contains(&text(key));
            if !is_always_there && node.new["properties"][text(key)]["default"].is_null() {
                self.add(
                    node,
                    "required",
                    format!("now requires {}, which has no default", node.name_of(text(key))),
                );
            }
        }
    }

    fn compare_enum(&mut self, node: &Node) {
        let (old, new) = (items(&node.old["enum"]), items(&node.new["enum"]));
        if new.is_empty() {
            return;
        }
        let list = |values: Vec<&Value>| show_value(Some(&values.into_iter().cloned().collect()));
        let removed: Vec<_> = old.iter().filter(|value| !new.contains(value)).collect();
        if old.is_empty() {
            self.add(node, "enum", format!("now limits {} to {}", node.shown(), list(new.iter().collect())));
        } else if !removed.is_empty() {
            self.add(node, "enum", format!("no longer allows {} in {}", list(removed), node.shown()));
        }
    }

    fn compare_bounds(&mut self, node: &Node) {
        for bound in BOUNDS {
            let Some(new) = bound.limit(node.new) else { continue };
            if bound.limit(node.old).is_none_or(|old| new < old) && !bound.is_redundant(node) {
                let before =
                    bound.describe(node.old).map_or_else(String::new, |old| format!(", where it had {old}"));
                let now = bound.describe(node.new).unwrap_or_default();
                self.add(node, bound.keyword, format!("gives {} {now}{before}", node.shown()));
            }
        }
    }

    fn compare_pattern(&mut self, node: &Node<'a>) {
        let (old, new) = (text(&node.old["pattern"]), text(&node.new["pattern"]));
        if old == new || new.is_empty() || node.old["type"] == "integer" {
            return;
        }
        let description = match items(&node.old["enum"]) {
            [] if old.is_empty() => {
                patterns::only_in_first("", new).map(|_| format!("gives {} a pattern", node.shown()))
            }
            [] => {
                let example =
                    self.patterns.entry((old, new)).or_insert_with(|| patterns::only_in_first(old, new));
                example.as_ref().map(|example| refusal(node, example))
            }
            values => {
                let mut values = values.iter().filter_map(Value::as_str);
                values.find(|value| patterns::refuses(new, value)).map(|example| refusal(node, example))
            }
        };
        description.into_iter().for_each(|description| self.add(node, "pattern", description));
    }
}

fn refusal(node: &Node, example: &str) -> String {
    format!("narrows the pattern of {}, which now refuses {example:?}", node.shown())
}

fn type_of(schema: &Value) -> &str {
    match text(&schema["type"]) {
        _ if schema[INT_OR_STRING] == true => "int-or-string",
        "" => "any",
        name => name,
    }
}

fn takes_any_key(schema: &Value) -> bool {
    schema[PRESERVES] == true
        || schema["additionalProperties"].is_object()
        || schema["additionalProperties"] == true
}

#[derive(Clone, Copy)]
struct Bound {
    keyword: &'static str,
    /// The keyword that makes it exclusive. A bound on a length or a count has none.
    exclusive: Option<&'static str>,
}

const BOUNDS: [Bound; 8] = [
    Bound { keyword: "maximum", exclusive: Some("exclusiveMaximum") },
    Bound { keyword: "minimum", exclusive: Some("exclusiveMinimum") },
    Bound { keyword: "maxLength", exclusive: None },
    Bound { keyword: "minLength", exclusive: None },
    Bound { keyword: "maxItems", exclusive: None },
    Bound { keyword: "minItems", exclusive: None },
    Bound { keyword: "maxProperties", exclusive: None },
    Bound { keyword: "minProperties", exclusive: None },
];

impl Bound {
    fn is_lower(self) -> bool {
        self.keyword.starts_with("min")
    }

    fn is_exclusive(self, schema: &Value) -> bool {
        self.exclusive.is_some_and(|keyword| schema[keyword] == true)
    }

    /// A smaller limit allows less, for a lower bound too. The flag says whether the limit itself is allowed.
    fn limit(self, schema: &Value) -> Option<(f64, bool)> {
        let limit = schema[self.keyword].as_f64()? * if self.is_lower() { -1.0 } else { 1.0 };
        Some(match self.is_exclusive(schema) {
            true if schema["type"] == "integer" => (limit.ceil() - 1.0, true),
            is_exclusive => (limit, !is_exclusive),
        })
    }

    /// Whether the new bound refuses nothing that the old schema allowed in other ways.
    fn is_redundant(self, node: &Node) -> bool {
        let Some(limit) = self.limit(node.new) else { return true };
        let allows = |size: f64| (if self.is_lower() { -size } else { size }, true) <= limit;
        let size = |value: &Value| value.as_f64().or(value.as_str().map(|text| text.chars().count() as f64));
        match items(&node.old["enum"]) {
            [] if self.keyword == "minProperties" => allows(items(&node.old["required"]).len() as f64),
            [] if self.keyword == "minLength" && patterns::refuses(text(&node.old["pattern"]), "") => {
                allows(1.0)
            }
            [] if self.exclusive.is_none() => self.is_lower() && allows(0.0),
            [] => node.old["format"] == "int32" && allows(f64::from(i32::MIN)) && allows(f64::from(i32::MAX)),
            values => values.iter().filter_map(size).all(allows),
        }
    }

    fn describe(self, schema: &Value) -> Option<String> {
        let limit = schema.get(self.keyword)?;
        Some(format!(
            "{} {limit}{}",
            self.keyword,
            if self.is_exclusive(schema) { " (exclusive)" } else { "" }
        ))
    }
}
