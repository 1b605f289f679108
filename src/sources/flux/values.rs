//! The values of a HelmRelease.

use serde_json::{Value, json};

use super::assignment::Assignment;
use super::inventory::{Datum, Inventory, Reference};
use crate::manifest::{PathStep, Redactor, items, parse_mapping, placeholder, sops, text};
use crate::sources::helm::merge;
use crate::sources::render::{Failure, Outcome};

/// The entries of `valuesFrom` that nothing defines, so far.
pub(super) fn lacking(spec: &Value, namespace: &str, inventory: &Inventory) -> Vec<Reference> {
    let sources = items(&spec["valuesFrom"]).iter().map(|from| Reference::new(from, namespace));
    sources.filter(|source| inventory.get(source).is_none()).collect()
}

/// Adds to `secrets` what comes from Secrets.
pub(super) fn gather(
    spec: &Value,
    namespace: &str,
    inventory: &Inventory,
    secrets: &mut Redactor,
) -> Outcome<Value> {
    let mut inline = Some(spec["values"].clone()).filter(Value::is_object).unwrap_or(json!({}));
    let mut values = json!({});
    for from in items(&spec["valuesFrom"]) {
        let source = Reference::new(from, namespace);
        let Some(datum) = datum(from, &source, inventory)? else { continue };
        inventory.get(&source).into_iter().for_each(|entry| secrets.absorb(&entry.secrets));
        let mut learn = |value: &Value| {
            if source.kind == "Secret" {
                secrets.learn_leaves(value);
            }
        };
        if text(&from["targetPath"]).is_empty() {
            let more = file(datum, &source)?;
            learn(&more);
            merge(&mut values, more);
            continue;
        }
        let (assignments, before) = (assignments(datum, from, &source)?, values.clone());
        merge(&mut values, inline.clone());
        for (number, assignment) in assignments.iter().enumerate() {
            learn(&assignment.value);
            // After a comma, the path too is part of the value.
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
    merge(&mut values, inline);
    let undecided = |switch| Failure::Unavailable(format!("the switch {switch} of the values is encrypted"));
    sops::use_placeholders_in_values(&mut values).map_err(undecided)?;
    Ok(values)
}

/// `None` if it is optional, and absent.
fn datum(from: &Value, source: &Reference, inventory: &Inventory) -> Outcome<Option<Datum>> {
    let key = from["valuesKey"].as_str().unwrap_or("values.yaml");
    match inventory.get(source).map(|entry| entry.data().swap_remove(key)) {
        Some(Some(datum)) => Ok(Some(datum)),
        _ if from["optional"] == true => Ok(None),
        Some(None) => Err(Failure::Broken(format!("{source} has no key {key}"))),
        None => Err(Failure::Unavailable(format!(
            "{source} holds values and is not in Git; supply it with --with"
        ))),
    }
}

fn unknown(source: &Reference) -> Failure {
    Failure::Unavailable(format!("the values in {source} are encrypted whole, or unknown"))
}

fn file(datum: Datum, source: &Reference) -> Outcome<Value> {
    match datum {
        Datum::Unknown => Err(unknown(source)),
        Datum::Encrypted(file) => sops::outline_of_file(file).ok_or_else(|| unknown(source)),
        Datum::Known(file) => parse_mapping(file.into()).map_err(|why| {
            let why = if source.kind == "Secret" { String::new() } else { format!(": {why}") };
            Failure::Broken(format!("the values in {source} cannot be read{why}"))
        }),
    }
}

fn assignments(datum: Datum, from: &Value, source: &Reference) -> Outcome<Vec<Assignment>> {
    let path = text(&from["targetPath"]);
    let whole = |text: String| Assignment::new(path, text.into()).map(|assignment| vec![assignment]);
    let assignments = match datum {
        Datum::Unknown => return Err(unknown(source)),
        Datum::Encrypted(_) => whole(placeholder::for_encrypted(path)),
        Datum::Known(text) if from["literal"] == true => whole(text),
        Datum::Known(text) => Assignment::parse(path, &text),
    };
    assignments.ok_or_else(|| {
        Failure::Broken(format!(
            "the value of {source} cannot be set at {path}: Flux reads both as --set does, so a comma or a brace needs a backslash"
        ))
    })
}

/// Flux merges the inline values last, but sets a `targetPath` in maps and lists that it shares with them.
/// It shares those that the values `before` did not have too.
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
