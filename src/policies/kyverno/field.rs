//! Finds the field that a failure is about. Kyverno names it only for a pattern.

use serde_json::Value;

use super::case::Case;
use super::code;
use super::policy::{Policy, PolicyRule};
use crate::manifest::{FieldPath, PathStep, items, text};

/// Rules read these to tell objects apart, and rarely find error with them.
const IDENTIFYING: [&str; 5] = ["apiVersion", "kind", "name", "namespace", "status"];

/// `path` is the one in Kyverno's message, such as `/spec/containers/0/image/`.
pub(super) fn failing(
    policy: &Policy,
    rule: &PolicyRule,
    path: Option<&str>,
    message: &str,
    case: &Case,
) -> FieldPath {
    // Within a `foreach`, the path starts at an element that the message does not name.
    if let Some(path) = path.filter(|_| rule.body["validate"]["foreach"].is_null()) {
        return follow(path, &case.object, !case.is_sensitive);
    }
    let is_extended = |workload: &_| policy.autogen.contains(workload) && !rule.source.contains("template");
    let root = case.workload.filter(is_extended).map(|workload| workload.template()).unwrap_or_default();
    let source = failed_code(rule, message);
    deepest_named(root.clone(), root.get(&case.object).unwrap_or(&Value::Null), &source, message)
}

/// A key may hold slashes itself. The rest of the path is one more key, if it `may_be_missing`.
fn follow(path: &str, object: &Value, may_be_missing: bool) -> FieldPath {
    let (mut field, mut node, mut rest) = (FieldPath::default(), object, path.trim_matches('/'));
    while !rest.is_empty() {
        let children = field.children(node).into_iter().filter_map(|(child, value)| {
            let step = match child.steps().last()? {
                PathStep::Key(key) => key.clone(),
                PathStep::Index(index) => index.to_string(),
            };
            let after = rest.strip_prefix(&step)?;
            Some((after.strip_prefix('/').or(after.is_empty().then_some(""))?, child, value))
        });
        match children.min_by_key(|(after, ..)| after.len()) {
            Some(next) => (rest, field, node) = next,
            None if may_be_missing && node.is_object() => return field.key(rest),
            None => break,
        }
    }
    field
}

/// The CEL that gives `message` with the variables that it may use, or else the whole rule.
fn failed_code(rule: &PolicyRule, message: &str) -> String {
    let (validate, body) = (&rule.body["validate"], &rule.body);
    let holder = if validate["cel"].is_object() { &validate["cel"] } else { body };
    let mut validations = items(&holder["validations"]).iter().chain(items(&holder["expressions"]));
    match validations.find(|validation| text(&validation["message"]).trim() == message) {
        Some(failed) => format!("{}\n{}", code::text_of(&holder["variables"]), text(&failed["expression"])),
        // The message of Pod Security names the fields.
        None if validate["podSecurity"].is_object() => format!("spec\n{message}"),
        None => rule.source.clone(),
    }
}

/// Goes down through the keys that `source` names. Of several items, it enters only one that `message` names.
fn deepest_named(path: FieldPath, node: &Value, source: &str, message: &str) -> FieldPath {
    let has = |code: &str, key: &str| {
        code::words(code).any(|word| word == key) || (key.contains(['.', '/', '-']) && code.contains(key))
    };
    let is_entered = |(child, value): &(FieldPath, &Value)| match child.steps().last() {
        Some(PathStep::Key(key)) => has(source, key) && !IDENTIFYING.contains(&key.as_str()),
        _ => items(node).len() == 1 || ["name", "image"].iter().any(|key| has(message, text(&value[*key]))),
    };
    let below = path.children(node).into_iter().filter(is_entered);
    let below = below.map(|(child, value)| deepest_named(child, value, source, message));
    below.rev().max_by_key(|found| found.steps().len()).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod() -> Value {
        let containers = json!([{"name": "web", "image": "a"}, {"name": "proxy", "image": "b"}]);
        json!({"metadata": {"name": "p", "labels": {"a.io/b": "c"}}, "spec": {"hostPID": true, "containers": containers}})
    }

    #[test]
    fn a_path_may_end_in_a_missing_key_or_one_with_a_slash() {
        let labels = FieldPath::of("metadata.labels");
        assert_eq!(follow("/spec/containers/1/image/", &pod(), true).to_string(), "spec.containers[1].image");
        assert_eq!(follow("/metadata/labels/a.io/b/", &pod(), true), labels.key("a.io/b"));
        assert_eq!(follow("/metadata/labels/a.io/x/", &pod(), true), labels.key("a.io/x"));
        assert_eq!(follow("/metadata/labels/a.io/x/", &pod(), false), labels);
    }

    #[test]
    fn code_leads_to_the_deepest_field_that_it_names() {
        let images = "object.spec.containers.all(c, c.image != 'b')";
        for (source, message, expected) in [
            ("!object.spec.hostPID && object.metadata.name != ''", "no", "spec.hostPID"),
            (images, "pin it", "spec.containers"),
            (images, "pin proxy", "spec.containers[1].image"),
            ("false", "no", ""),
        ] {
            assert_eq!(deepest_named(FieldPath::default(), &pod(), source, message).to_string(), expected);
        }
    }
}
