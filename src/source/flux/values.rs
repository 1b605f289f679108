//! The values of a HelmRelease.

use serde_json::{Value, json};

use super::inventory::{Inventory, Reference, text};
use crate::manifest::Redactor;
use crate::manifest::{items, parse_mapping};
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
        let data = match entry.map(|entry| entry.data().swap_remove(key)) {
            Some(Some(Some(data))) => data,
            None | Some(None) if from["optional"] == true => continue,
            None => {
                return Err(Failure::NotAtHand(format!(
                    "{source} holds values and is not in Git; supply it with --with"
                )));
            }
            Some(None) => return Err(Failure::Broken(format!("{source} has no key {key}"))),
            Some(Some(None)) => {
                return Err(Failure::NotAtHand(format!("the values in {source} are encrypted or unknown")));
            }
        };
        entry.into_iter().for_each(|entry| secrets.absorb(&entry.secrets));
        let is_secret = source.kind == "Secret";
        match text(&from["targetPath"]) {
            "" => {
                let more = parse_mapping(data.into()).map_err(|why| {
                    Failure::Broken(format!(
                        "{key} of {source} cannot be read{}",
                        if is_secret { String::new() } else { format!(": {why}") }
                    ))
                })?;
                if is_secret {
                    secrets.learn_leaves(&more);
                }
                merge(&mut values, more);
            }
            path => {
                let value = typed(&data);
                if is_secret {
                    secrets.learn_leaves(&value);
                }
                *slot(&mut values, path, 0)
                    .ok_or_else(|| Failure::Broken(format!("the targetPath {path:?} cannot be read")))? =
                    value;
            }
        }
    }
    if spec["values"].is_object() {
        merge(&mut values, spec["values"].clone());
    }
    if values.to_string().contains("\"ENC[") {
        return Err(Failure::NotAtHand("values are encrypted with SOPS".into()));
    }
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
