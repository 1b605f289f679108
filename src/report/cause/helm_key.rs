//! Finds the key of the Helm value that a template wrote into a field.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::rendered_field::{RenderedField, only, plain_text};
use crate::manifest::{FieldPath, PathStep, TemplateField};
use crate::model::ChartValues;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\.Values\.(\w+(?:\.\w+)*)").expect("the pattern is valid"));

type Node<'a> = (FieldPath, &'a Value);

/// `written` is what the template has for the field, and `scope` the key of its subchart's values.
pub(super) fn find(
    rendered: &RenderedField,
    chart: &dyn ChartValues,
    written: Option<TemplateField>,
    scope: &FieldPath,
) -> Option<FieldPath> {
    let Some(TemplateField { depth, value, actions }) = written else { return search(rendered, chart) };
    let rest = &rendered.path.steps()[depth..];
    if rest.is_empty() && (rendered.is_in_key || (!value.is_empty() && !value.contains("{{"))) {
        // The template itself writes what is wrong.
        return None;
    }
    let on_line = referenced(value, chart.values(), scope);
    if rest.is_empty() && REFERENCE.is_match(value) {
        let whole: Vec<_> = on_line.iter().filter(|(_, source)| rendered.equals(source)).collect();
        let found = match whole.is_empty() {
            true => only(on_line.iter().filter(|(_, source)| rendered.is_invalid_because_of(source))),
            false => only(whole),
        };
        // A helper that is given a mapping, such as `.Values.image`, may print any value below it.
        let takes_mapping = on_line.iter().any(|(_, source)| source.is_object());
        return found
            .map(|(key, _)| key.clone())
            .or_else(|| takes_mapping.then(|| search(rendered, chart))?);
    }
    // `toYaml` and `range` keep the keys below the value, while literal items before it shift its indices.
    let copies = on_line.into_iter().chain(referenced(&actions, chart.values(), scope)).flat_map(|root| {
        let depth = root.0.steps().len();
        let is_copy =
            move |(key, source): &Node| rendered.equals(source) && keys(&key.steps()[depth..]).eq(keys(rest));
        descendants(root).into_iter().filter(is_copy).map(|(key, _)| key)
    });
    only(copies.collect::<BTreeSet<_>>()).or_else(|| search(rendered, chart))
}

/// Looks through all values, for a field that a helper or a library chart writes.
fn search(rendered: &RenderedField, chart: &dyn ChartValues) -> Option<FieldPath> {
    let (values, (parent, last)) = (chart.values(), rendered.path.split_last()?);
    let mut nodes = descendants((FieldPath::default(), values));
    // A value that no template asks for can be equal only by chance.
    let is_used = |key: &FieldPath| keys(key.steps()).any(|key| chart.has_word(key));
    nodes.retain(|(key, source)| {
        (rendered.equals(source) || rendered.is_invalid_because_of(source)) && is_used(key)
    });
    let is_distinctive = |source: &Value| match source {
        Value::Object(map) => !map.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Bool(_) | Value::Null => false,
        _ => plain_text(source).is_some_and(|text| {
            text.len() > 1 && !["true", "false"].contains(&text.as_str()) && !chart.has_word(&text)
        }),
    };
    let has_equal_siblings = |(key, _): &&Node| {
        key.steps().last() == Some(last)
            && key.parent().and_then(|key| key.get(values)) == parent.get(rendered.object)
    };
    let is_key_in_template = matches!(last, PathStep::Key(key) if chart.has_word(key));
    if rendered.is_in_key {
        let namesakes = nodes.iter().filter(|node| {
            has_equal_siblings(node) || (node.0.steps().last() == Some(last) && !is_key_in_template)
        });
        return only(namesakes).map(|(key, _)| key.clone());
    }
    let by_value = only(&nodes).filter(|(_, source)| is_distinctive(source));
    // The whole mapping around the field was copied. One of a single entry may just as well be in a template.
    let is_large = parent.get(rendered.object).and_then(Value::as_object).is_some_and(|map| map.len() > 1);
    let by_siblings =
        || only(nodes.iter().filter(has_equal_siblings)).filter(|_| is_large || !is_key_in_template);
    by_value.or_else(by_siblings).map(|(key, _)| key.clone())
}

/// The values that `text` names, each once.
fn referenced<'a>(text: &str, values: &'a Value, scope: &FieldPath) -> Vec<Node<'a>> {
    let names: BTreeSet<_> = REFERENCE.captures_iter(text).map(|found| FieldPath::of(&found[1])).collect();
    let node = |name: FieldPath| {
        // A parent's globals win over those of its subchart.
        let global = name.starts_with(&FieldPath::of("global")).then(|| name.clone());
        global
            .into_iter()
            .chain([scope.join(&name)])
            .find_map(|key| key.get(values).map(|value| (key, value)))
    };
    names.into_iter().filter_map(node).collect()
}

/// `root` and all values below it.
fn descendants(root: Node<'_>) -> Vec<Node<'_>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some((key, value)) = pending.pop() {
        pending.extend(key.children(value));
        found.push((key, value));
    }
    found
}

fn keys(steps: &[PathStep]) -> impl Iterator<Item = &str> {
    steps.iter().filter_map(|step| if let PathStep::Key(key) = step { Some(key.as_str()) } else { None })
}
