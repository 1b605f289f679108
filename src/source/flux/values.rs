//! The values of a HelmRelease.

use serde_json::{Value, json};

use super::inventory::{Datum, Inventory, Reference};
use crate::manifest::{Redactor, items, parse_mapping, sops, text};
use crate::source::helm::merge;
use crate::source::render::{Failure, Outcome};

const MAX_INDEX: usize = 65_536;
const MAX_DEPTH: usize = 30;

/// Adds to `secrets` what comes from Secrets.
pub(super) fn gather(
    spec: &Value,
    namespace: &str,
    inventory: &Inventory,
    secrets: &mut Redactor,
) -> Outcome<Value> {
    let mut values = json!({});
    for from in items(&spec["valuesFrom"]) {
        let source = Reference::new(from, namespace);
        let key = from["valuesKey"].as_str().unwrap_or("values.yaml");
        let entry = inventory.get(&source);
        let datum = match entry.map(|entry| entry.data().swap_remove(key)) {
            Some(Some(datum)) => datum,
            None | Some(None) if from["optional"] == true => continue,
            None => {
                let why = format!("{source} holds values and is not in Git; supply it with --with");
                return Err(Failure::NotAtHand(why));
            }
            Some(None) => return Err(Failure::Broken(format!("{source} has no key {key}"))),
        };
        let target = text(&from["targetPath"]);
        let unknown =
            || Failure::NotAtHand(format!("the values in {source} are encrypted whole, or unknown"));
        let more = match (datum, target) {
            (Datum::Unknown, _) => return Err(unknown()),
            (Datum::Encrypted(file), "") => sops::outline_of_file(file).ok_or_else(unknown)?,
            (Datum::Encrypted(_), _) => sops::placeholder(target).into(),
            (Datum::Known(file), "") => parse_mapping(file.into()).map_err(|why| {
                let why = if source.kind == "Secret" { String::new() } else { format!(": {why}") };
                Failure::Broken(format!("{key} of {source} cannot be read{why}"))
            })?,
            (Datum::Known(text), _) if from["literal"] == true => text.into(),
            (Datum::Known(text), _) => typed(&text),
        };
        entry.into_iter().for_each(|entry| secrets.absorb(&entry.secrets));
        if source.kind == "Secret" {
            secrets.learn_leaves(&more);
        }
        match slot(&mut values, target, 0) {
            Some(whole) if target.is_empty() => merge(whole, more),
            Some(slot) => *slot = more,
            None => return Err(Failure::Broken(format!("the targetPath {target:?} cannot be read"))),
        }
    }
    if spec["values"].is_object() {
        merge(&mut values, spec["values"].clone());
    }
    let undecided = |switch| Failure::NotAtHand(format!("the switch {switch} of the values is encrypted"));
    sops::use_placeholders_in_values(&mut values).map_err(undecided)?;
    Ok(values)
}

/// As `--set` reads a value; in quotes it stays a string.
fn typed(text: &str) -> Value {
    if ['"', '\''].iter().any(|&quote| text.len() > 1 && text.starts_with(quote) && text.ends_with(quote)) {
        return text.trim_matches(['"', '\'']).into();
    }
    if let Some(list) =
        text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).filter(|list| !list.contains('{'))
    {
        return list.split(',').map(typed).collect();
    }
    match (text.to_lowercase().as_str(), text.parse::<i64>()) {
        ("true", _) => true.into(),
        ("false", _) => false.into(),
        ("null", _) => Value::Null,
        (_, Ok(number)) if text == "0" || !text.starts_with('0') => number.into(),
        _ => text.replace("\\,", ",").into(),
    }
}

/// Makes the place that a path such as `a.b\.c[0].d` names.
fn slot<'a>(node: &'a mut Value, path: &str, depth: usize) -> Option<&'a mut Value> {
    if path.is_empty() || depth > MAX_DEPTH {
        return path.is_empty().then_some(node);
    }
    if let Some(rest) = path.strip_prefix('[') {
        let (index, rest) = rest.split_once(']')?;
        let index = index.parse::<usize>().ok().filter(|index| *index <= MAX_INDEX)?;
        if !node.is_array() {
            *node = json!([]);
        }
        let list = node.as_array_mut()?;
        list.resize(list.len().max(index + 1), Value::Null);
        return slot(&mut list[index], rest, depth + 1);
    }
    let path = path.strip_prefix('.').unwrap_or(path);
    let end = path
        .match_indices(['.', '['])
        .map(|(at, _)| at)
        .find(|at| !path[..*at].ends_with('\\'))
        .unwrap_or(path.len());
    if !node.is_object() {
        *node = json!({});
    }
    slot(&mut node[path[..end].replace('\\', "")], &path[end..], depth + 1)
}
