//! The three-way patch of client-side apply.
//!
//! It is two patches merged: one sets what differs between the stored `current` and `modified`, and one deletes
//! what `original` had and `modified` lacks. With an empty schema no list merges, and it is a JSON merge patch.
//!
//! Where a merge key repeats in a list, the result is often not what the manifest says. That is imitated too.
//! See `CreateThreeWayMergePatch` in <https://github.com/kubernetes/apimachinery/blob/v0.34.3/pkg/util/strategicpatch/patch.go>.

use std::cmp::Ordering;

use serde_json::{Map, Value, json};

use super::go_sort;
use super::schema::{Field, Schema};
use crate::manifest::items;

type Patch = Map<String, Value>;

pub(super) fn three_way(original: &Value, modified: &Value, current: &Value, schema: &Schema) -> Value {
    let mut patch = Diff::Deletions.of_maps(original, modified, schema.root(), Keys::Merge);
    merge(&mut patch, Diff::Changes.of_maps(current, modified, schema.root(), Keys::Merge), schema.root());
    patch.into()
}

/// Which differences a patch holds.
#[derive(Clone, Copy, PartialEq)]
enum Diff {
    Changes,
    Deletions,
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

impl Diff {
    fn of_maps(self, old: &Value, new: &Value, schema: Field, keys: Keys) -> Patch {
        let mut patch = Patch::new();
        for (name, value) in entries(new) {
            let field = schema.property(name);
            match (old.get(name), value) {
                (Some(old @ Value::Object(_)), Value::Object(_)) if !field.has_strategy("replace") => {
                    let changes = self.of_maps(old, value, field, Keys::of(field));
                    patch.extend((!changes.is_empty()).then(|| (name.clone(), changes.into())));
                }
                (Some(Value::Array(old)), Value::Array(new)) if field.has_strategy("merge") => {
                    patch.extend(self.of_lists(name, old, new, field));
                }
                (old, _) if self == Self::Changes && old != Some(value) => {
                    patch.insert(name.clone(), value.clone());
                }
                _ => {}
            }
        }
        let dropped = || entries(old).filter(|(name, _)| new.get(name).is_none());
        if self == Self::Deletions {
            patch.extend(dropped().map(|(name, _)| (name.clone(), Value::Null)));
        }
        if keys == Keys::Retain && (!patch.is_empty() || dropped().any(|(_, value)| !value.is_null())) {
            let retained: Vec<_> =
                entries(new).filter(|(_, value)| !value.is_null()).map(|(name, _)| name).collect();
            patch.extend((!retained.is_empty()).then(|| ("$retainKeys".to_owned(), json!(retained))));
        }
        patch
    }

    /// The entries that the list `name` adds to the patch of its parent.
    fn of_lists(self, name: &str, old: &[Value], new: &[Value], field: Field) -> Patch {
        let key = field.merge_key();
        let (mut changes, mut dropped) = (Vec::new(), Vec::new());
        for pair in pair_up(old, new, key) {
            match (pair, key) {
                ((Some(old), Some(new)), Some(key)) => {
                    let mut change = self.of_maps(old, new, field.item(), Keys::of(field));
                    if !change.is_empty() {
                        change.insert(key.to_owned(), new[key].clone());
                        changes.push(change.into());
                    }
                }
                ((None, Some(new)), _) if self == Self::Changes => changes.push(new.clone()),
                ((Some(old), None), _) if self == Self::Deletions => dropped.push(old.clone()),
                _ => {}
            }
        }
        let order: Vec<_> =
            new.iter().map(|item| key.map_or_else(|| item.clone(), |key| json!({key: item[key]}))).collect();
        // kubectl sorts a stored list of scalars before it looks for a change of order.
        let old_order = if key.is_some() { old.iter().collect() } else { sorted(old, key) };
        let is_reordered = self == Self::Changes
            && !old_order
                .into_iter()
                .map(|item| identity(item, key))
                .eq(new.iter().map(|item| identity(item, key)));
        let sets_order = !old.is_empty() && (is_reordered || !changes.is_empty() || !dropped.is_empty());
        if old.is_empty() && self == Self::Changes {
            changes = new.to_vec();
        } else {
            sort_like(&mut changes, &order, key);
        }
        if let Some(key) = key {
            changes.extend(dropped.drain(..).map(|item| json!({key: item[key], "$patch": "delete"})));
        }
        let lists = [
            (name.to_owned(), changes),
            (format!("$deleteFromPrimitiveList/{name}"), dropped),
            (order_directive(name), if sets_order { order } else { Vec::new() }),
        ];
        lists
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| (name, list.into()))
            .collect()
    }
}

/// Sorts both lists by key, and then matches their items from the front.
fn pair_up<'a>(
    old: &'a [Value],
    new: &'a [Value],
    key: Option<&str>,
) -> Vec<(Option<&'a Value>, Option<&'a Value>)> {
    let [mut old, mut new] = [old, new].map(|list| sorted(list, key).into_iter().peekable());
    let next = || {
        let ordering = match (old.peek(), new.peek()) {
            (Some(old), Some(new)) => sort_key(old, key).cmp(&sort_key(new, key)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => return None,
        };
        Some((old.next_if(|_| ordering.is_le()), new.next_if(|_| ordering.is_ge())))
    };
    std::iter::from_fn(next).collect()
}

fn sorted<'a>(list: &'a [Value], key: Option<&str>) -> Vec<&'a Value> {
    let keys: Vec<_> = list.iter().map(|item| sort_key(item, key)).collect();
    go_sort::sorted_indices(&keys).into_iter().map(|index| &list[index]).collect()
}

/// Numbers are sorted as text too.
fn sort_key(item: &Value, key: Option<&str>) -> String {
    let identity = identity(item, key);
    identity.as_str().map_or_else(|| identity.to_string(), str::to_owned)
}

fn identity<'a>(item: &'a Value, key: Option<&str>) -> &'a Value {
    key.map_or(item, |key| &item[key])
}

/// Items with the same key end up side by side, at the place of the first in `order`.
fn sort_like(list: &mut [Value], order: &[Value], key: Option<&str>) {
    list.sort_by_cached_key(|item| {
        order.iter().position(|other| identity(other, key) == identity(item, key))
    });
}

fn merge(patch: &mut Patch, changes: Patch, schema: Field) {
    let (directives, fields): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|(name, _)| name.starts_with("$setElementOrder/"));
    patch.extend(directives);
    for (name, change) in fields {
        let (field, order) = (schema.property(&name), patch.get(&order_directive(&name)).cloned());
        match (patch.get_mut(&name), change) {
            (Some(Value::Object(patch)), Value::Object(changes)) => merge(patch, changes, field),
            (Some(Value::Array(patch)), Value::Array(changes)) => {
                merge_lists(patch, changes, items(&order.unwrap_or_default()), field);
            }
            (_, change) => drop(patch.insert(name, change)),
        }
    }
}

fn merge_lists(patch: &mut Vec<Value>, changes: Vec<Value>, order: &[Value], field: Field) {
    let key = field.merge_key();
    let mut remaining = order.iter();
    if !order.is_empty()
        && !changes.iter().all(|item| remaining.any(|other| identity(other, key) == identity(item, key)))
    {
        // Here kubectl gives up with "The order in patch list ... doesn't match". The server makes the same
        // check of the same list, so sending the list gets the refusal in the server's own words.
        *patch = changes;
        return;
    }
    for change in changes {
        // The first item with this key takes the change, even if that item is a deletion.
        match (patch.iter_mut().find(|item| identity(item, key) == identity(&change, key)), change) {
            (Some(Value::Object(item)), Value::Object(change)) => merge(item, change, field.item()),
            (_, change) => patch.push(change),
        }
    }
    sort_like(patch, order, key);
}

fn order_directive(list: &str) -> String {
    format!("$setElementOrder/{list}")
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
