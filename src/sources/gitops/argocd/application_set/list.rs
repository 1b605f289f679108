//! The `list` generator.

use serde_json::{Map, Value};

use super::parameters::Parameters;
use super::problem::{SetProblem, SetResult};
use super::renderer::TemplateRenderer;
use crate::manifest::{FieldPath, items, parse_values, text};

pub(super) fn parameters(
    list: &Value,
    field: &FieldPath,
    renderer: &TemplateRenderer,
) -> SetResult<Vec<Parameters>> {
    let mut sets = Vec::new();
    if !list["elements"].is_array() && !list["elements"].is_null() {
        return Err(SetProblem::broken(&field.key("elements"), "list-element", "elements must be a list"));
    }
    for (index, element) in items(&list["elements"]).iter().enumerate() {
        let field = field.key("elements").index(index);
        let element = as_map(element, &field)?;
        sets.push(Parameters::new(if renderer.uses_go_templates() {
            element
        } else {
            flat_strings(element, &field)?
        }));
    }
    let field = field.key("elementsYaml");
    let unreadable =
        |why: &str| SetProblem::broken(&field, "list-yaml", format!("elementsYaml cannot be read: {why}"));
    match parse_values(text(&list["elementsYaml"]).into()).map_err(|why| unreadable(&why))?.first() {
        Some(Value::Array(elements)) => {
            for element in elements {
                sets.push(Parameters::new(as_map(element, &field)?));
            }
        }
        Some(_) => return Err(unreadable("it is not a list")),
        None => {}
    }
    Ok(sets)
}

fn as_map(element: &Value, field: &FieldPath) -> SetResult<Map<String, Value>> {
    match element {
        Value::Object(map) => Ok(map.clone()),
        Value::Null => Ok(Map::new()),
        _ => Err(SetProblem::broken(field, "list-element", "each element of a list generator must be a map")),
    }
}

fn flat_strings(element: Map<String, Value>, field: &FieldPath) -> SetResult<Map<String, Value>> {
    let mut entries = Vec::new();
    for (key, value) in element {
        match value {
            Value::Object(values) if key == "values" => entries.extend(
                values
                    .into_iter()
                    .map(|(name, value)| (field.key(&key).key(&name), format!("values.{name}"), value)),
            ),
            _ if key == "values" => {
                return Err(SetProblem::broken(
                    &field.key(&key),
                    "list-value",
                    "values must be a map of strings",
                ));
            }
            _ => entries.push((field.key(&key), key, value)),
        }
    }
    let checked = entries.into_iter().map(|(field, key, value)| match value {
        Value::String(_) => Ok((key, value)),
        _ => Err(SetProblem::broken(
            &field,
            "list-value",
            format!("{key} must be a string, unless goTemplate is true"),
        )),
    });
    checked.collect()
}
