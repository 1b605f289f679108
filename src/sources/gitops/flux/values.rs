//! Composes the values of a HelmRelease as Flux does: <https://github.com/fluxcd/pkg/blob/main/chartutil/values.go>.

use std::sync::Arc;

use serde_json::{Value, json};

use super::object_index::{DataValue, ObjectIndex};
use super::placeholders;
use crate::manifest::{FieldPath, PathStep, Redactor, items, parse_mapping, placeholder, sops, text};
use crate::model::{Document, FluxRef, Setter, ValuesLayer};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::helm::{Assignment, merge_values};

/// The entries of `valuesFrom` that no object found so far defines.
pub(super) fn absent_sources(spec: &Value, namespace: &str, object_index: &ObjectIndex) -> Vec<FluxRef> {
    let sources = items(&spec["valuesFrom"]).iter().map(|from| FluxRef::new(from, namespace));
    sources.filter(|source| object_index.get(source).is_none()).collect()
}

/// Adds the values that come from Secrets to `secrets`.
pub(super) fn gather(
    spec: &Value,
    namespace: &str,
    object_index: &ObjectIndex,
    secrets: &mut Redactor,
) -> RenderResult<Value> {
    if let Some(field) =
        ["values", "valuesFrom"].iter().find(|field| placeholders::is_unknown(text(&spec[**field])))
    {
        return Err(Failure::not_rendered(format!("the whole of spec.{field} is encrypted or not in Git")));
    }
    let mut inline = Some(spec["values"].clone()).filter(Value::is_object).unwrap_or(json!({}));
    let mut values = json!({});
    for from in items(&spec["valuesFrom"]) {
        let source = FluxRef::new(from, namespace);
        let Some(data_value) = data_value(from, &source, object_index)? else { continue };
        object_index.get(&source).into_iter().for_each(|entry| secrets.absorb(&entry.secrets));
        let mut learn = |value: &Value| {
            if source.kind == "Secret" {
                secrets.learn_leaves(value);
            }
        };
        if text(&from["targetPath"]).is_empty() {
            let more = file(data_value, &source)?;
            learn(&more);
            merge_values(&mut values, more);
            continue;
        }
        let (assignments, before) = (assignments(data_value, from, &source)?, values.clone());
        merge_values(&mut values, inline.clone());
        for (number, assignment) in assignments.iter().enumerate() {
            learn(&assignment.value);
            // After a comma, the path of the next assignment is a part of the Secret's value too.
            for step in assignment.path.iter().filter(|_| number > 0) {
                if let PathStep::Key(key) = step {
                    learn(&key.as_str().into());
                }
            }
            assignment.apply(&mut values);
            if reaches_inline(&assignment.path, &before, &inline) {
                assignment.apply(&mut inline);
            }
        }
    }
    merge_values(&mut values, inline);
    let undecided = |path| {
        Failure::not_rendered(format!(
            "the boolean value {path} is encrypted, and decides what the chart renders"
        ))
    };
    sops::use_placeholders_in_values(&mut values).map_err(undecided)?;
    Ok(values)
}

/// The places that [`gather`] takes values from, from weak to strong. Encrypted values are never traced.
pub(super) fn layers(
    spec: &Value,
    namespace: &str,
    object_index: &ObjectIndex,
    release: &Document,
) -> Arc<[ValuesLayer]> {
    let referenced = items(&spec["valuesFrom"]).iter().filter_map(|from| {
        let source = FluxRef::new(from, namespace);
        let field =
            object_index.get(&source)?.field_of(from["valuesKey"].as_str().unwrap_or("values.yaml"))?;
        match data_value(from, &source, object_index).ok()?? {
            DataValue::Known(yaml) if text(&from["targetPath"]).is_empty() => {
                Some(ValuesLayer::Text { text: yaml.into(), field })
            }
            known @ DataValue::Known(_) => {
                let mut values = json!({});
                assignments(known, from, &source)
                    .ok()?
                    .iter()
                    .for_each(|assignment| assignment.apply(&mut values));
                Some(ValuesLayer::Assigned { values: Arc::new(values), setter: Setter::Field(field) })
            }
            DataValue::Encrypted(_) | DataValue::Binary => None,
        }
    });
    referenced.chain(release.field(FieldPath::of("spec.values")).map(ValuesLayer::Inline)).collect()
}

/// `None` if the entry is optional and absent.
fn data_value(from: &Value, source: &FluxRef, object_index: &ObjectIndex) -> RenderResult<Option<DataValue>> {
    let key = from["valuesKey"].as_str().unwrap_or("values.yaml");
    match object_index.get(source).map(|entry| entry.data().swap_remove(key)) {
        Some(Some(data_value)) => Ok(Some(data_value)),
        _ if from["optional"] == true => Ok(None),
        Some(None) if placeholder::is_in(key) => Err(unknown(source)),
        Some(None) => Err(Failure::broken(
            "missing-values-key",
            format!("{source} {key}"),
            format!("{source} has no key {key}"),
        )),
        None => Err(Failure::not_rendered(format!(
            "{source} holds values and is not in Git; supply it with --with"
        ))),
    }
}

fn unknown(source: &FluxRef) -> Failure {
    Failure::not_rendered(format!("the values in {source} are encrypted as a whole, or cannot be known here"))
}

fn file(data_value: DataValue, source: &FluxRef) -> RenderResult<Value> {
    match data_value {
        DataValue::Binary => Err(unknown(source)),
        DataValue::Encrypted(file) => sops::outline_of_file(file).ok_or_else(|| unknown(source)),
        DataValue::Known(file) if placeholder::all_in(&file).eq([file.trim()]) => Err(unknown(source)),
        DataValue::Known(file) => parse_mapping(file.into()).map_err(|why| {
            let why = if source.kind == "Secret" { String::new() } else { format!(": {why}") };
            Failure::broken("values-syntax", source, format!("the values in {source} cannot be read{why}"))
        }),
    }
}

fn assignments(data_value: DataValue, from: &Value, source: &FluxRef) -> RenderResult<Vec<Assignment>> {
    let path = text(&from["targetPath"]);
    let whole = |text: String| Assignment::new(path, text.into()).map(|assignment| vec![assignment]);
    let assignments = match data_value {
        DataValue::Binary => return Err(unknown(source)),
        DataValue::Encrypted(_) => whole(placeholder::for_encrypted(path)),
        DataValue::Known(text) if from["literal"] == true => whole(text),
        DataValue::Known(text) => Assignment::parse(path, &text),
    };
    assignments.ok_or_else(|| {
        Failure::broken("target-path", path, format!("the value of {source} cannot be set at {path}: Flux reads both as --set does, so a comma or a brace needs a backslash"
        ))
    })
}

/// Whether a `targetPath` also changes the inline values. Flux merges those last, so they would win, but it sets
/// the path in a map or list that it shares with them by reference, unless the values `before` had that map too.
fn reaches_inline(path: &[PathStep], before: &Value, inline: &Value) -> bool {
    let [PathStep::Key(key), next, ..] = path else { return false };
    match (&inline[key], next) {
        (inline @ Value::Object(_), PathStep::Key(_)) => {
            !before[key].is_object() || reaches_inline(&path[1..], &before[key], inline)
        }
        (Value::Array(items), PathStep::Index(index)) => *index < items.len(),
        _ => false,
    }
}
