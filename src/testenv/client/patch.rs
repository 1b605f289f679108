//! The three-way patch of client-side apply.
//!
//! It sets what differs between `modified` and the stored `current`, and deletes what `original`
//! had and `modified` lacks. With an empty schema no list merges, and it is a JSON merge patch.

use serde_json::{Map, Value, json};

use super::schema::{Field, Schema};
use crate::manifest::items;

pub(super) fn three_way(original: &Value, modified: &Value, current: &Value, schema: &Schema) -> Value {
    Versions { original, modified, current }.diff_map(schema.root(), Keys::Merge).into()
}

#[derive(Clone, Copy)]
struct Versions<'a> {
    original: &'a Value,
    modified: &'a Value,
    current: &'a Value,
}

#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Merge,
    /// The fields exclude each other, so those that the server defaulted must go too.
    Retain,
}

impl Keys {
    fn of(field: Field) -> Self {
        if field.has_strategy("retainKeys") { Self::Retain } else { Self::Merge }
    }
}

impl Versions<'_> {
    fn diff_map(self, schema: Field, keys: Keys) -> Map<String, Value> {
        let mut patch = Map::new();
        for (name, modified) in entries(self.modified) {
            let field = schema.property(name);
            let child = Versions { original: &self.original[name], modified, current: &self.current[name] };
            match (modified, child.current) {
                (Value::Object(_), Value::Object(_)) if !field.has_strategy("replace") => {
                    let changes = child.diff_map(field, Keys::of(field));
                    patch.extend((!changes.is_empty()).then(|| (name.clone(), changes.into())));
                }
                (Value::Array(_), Value::Array(_)) if field.has_strategy("merge") => {
                    child.diff_list(name, field, &mut patch)
                }
                _ if self.current.get(name) != Some(modified) => {
                    patch.insert(name.clone(), modified.clone());
                }
                _ => {}
            }
        }
        let dropped = entries(self.original).filter(|(name, _)| self.modified.get(name).is_none());
        patch.extend(dropped.map(|(name, _)| (name.clone(), Value::Null)));

        let has_extra = || {
            entries(self.current).any(|(name, value)| !value.is_null() && self.modified.get(name).is_none())
        };
        if keys == Keys::Retain && (!patch.is_empty() || has_extra()) {
            let retained: Vec<_> =
                entries(self.modified).filter(|(_, value)| !value.is_null()).map(|(name, _)| name).collect();
            patch.extend((!retained.is_empty()).then(|| ("$retainKeys".to_owned(), json!(retained))));
        }
        patch
    }

    fn diff_list(self, name: &str, field: Field, patch: &mut Map<String, Value>) {
        let key = field.merge_key();
        let identity = |item: &Value| key.map_or_else(|| item.clone(), |key| json!({key: item[key]}));
        let identities = |list| items(list).iter().map(identity).collect::<Vec<_>>();
        let (original, order, current) =
            (identities(self.original), identities(self.modified), identities(self.current));

        let mut changes = Vec::new();
        for (index, modified) in items(self.modified).iter().enumerate() {
            // Where a key repeats, as a port does for TCP and UDP, items pair up in order.
            let repeat = order[..index].iter().filter(|earlier| **earlier == order[index]).count();
            let partner =
                |among: &[Value]| (0..among.len()).filter(|&at| among[at] == order[index]).nth(repeat);
            match (partner(&current), key) {
                (None, _) => changes.push(modified.clone()),
                (Some(at), Some(key)) => {
                    let original = partner(&original).map_or(&Value::Null, |at| &self.original[at]);
                    let item = Versions { original, modified, current: &self.current[at] };
                    let mut change = item.diff_map(field.item(), Keys::of(field));
                    if !change.is_empty() {
                        change.insert(key.to_owned(), modified[key].clone());
                        changes.push(change.into());
                    }
                }
                (Some(_), None) => {}
            }
        }
        let count = |among: &[Value], wanted: &Value| among.iter().filter(|item| *item == wanted).count();
        let dropped: Vec<_> =
            original.iter().filter(|item| count(&original, item) > count(&order, item)).collect();
        if changes.is_empty() && dropped.is_empty() && order == current {
            return;
        }
        match key {
            Some(key) => {
                changes.extend(dropped.iter().map(|item| json!({key: item[key], "$patch": "delete"})))
            }
            None => patch.extend(
                (!dropped.is_empty()).then(|| (format!("$deleteFromPrimitiveList/{name}"), json!(dropped))),
            ),
        }
        patch.extend((!order.is_empty()).then(|| (format!("$setElementOrder/{name}"), order.into())));
        patch.extend((!changes.is_empty()).then(|| (name.to_owned(), changes.into())));
    }
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
