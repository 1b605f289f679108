//! Finds the list items that a client-side patch does not deliver, because their merge key repeats.

use serde_json::Value;

use super::schema::{Field, Schema};
use crate::manifest::{FieldPath, items};

pub(crate) struct LostItem {
    /// Its place in the manifest.
    pub path: FieldPath,
    pub merge_key: String,
}

/// `updated` is what the server made of the patch from `previous` to `manifest`.
pub(crate) fn lost_items(
    previous: &Value,
    manifest: &Value,
    updated: &Value,
    schema: &Schema,
) -> Vec<LostItem> {
    let mut lost = Vec::new();
    visit([previous, manifest, updated], schema.root(), &FieldPath::default(), &mut lost);
    lost
}

fn visit(versions: [&Value; 3], schema: Field, path: &FieldPath, lost: &mut Vec<LostItem>) {
    let [_, manifest, _] = versions;
    for (name, value) in manifest.as_object().into_iter().flatten() {
        let (field, children) = (schema.property(name), versions.map(|version| &version[name]));
        if value.is_object() {
            visit(children, field, &path.key(name), lost);
        }
        let Some(key) = field.merge_key().filter(|_| field.has_strategy("merge")) else { continue };
        for (index, item) in items(value).iter().enumerate() {
            let path = path.key(name).index(index);
            let [previous, written, updated] = children
                .map(|list| items(list).iter().filter(|other| other[key] == item[key]).collect::<Vec<_>>());
            if previous.len() <= 1 && written.len() <= 1 {
                if let ([previous], [updated]) = (&previous[..], &updated[..]) {
                    visit([previous, item, updated], field.item(), &path, lost);
                }
                continue;
            }
            let has_arrived = if name == "env" {
                // A container sees only the last variable of a name.
                let is_overridden = items(value)[index + 1..].iter().any(|later| later[key] == item[key]);
                is_overridden || updated.last().is_some_and(|stored| holds(stored, item))
            } else {
                updated.iter().any(|stored| holds(stored, item))
            };
            if !has_arrived {
                lost.push(LostItem { path, merge_key: key.to_owned() });
            }
        }
    }
}

/// Whether `stored` has all that `written` sets. The server adds defaults, and leaves out empty values.
fn holds(stored: &Value, written: &Value) -> bool {
    match written {
        Value::Object(fields) => fields.iter().all(|(name, value)| holds(&stored[name], value)),
        Value::Array(list) => list.iter().all(|item| items(stored).iter().any(|other| holds(other, item))),
        Value::Null => true,
        // The server returns a quantity as a string.
        Value::Number(number) if stored.is_string() => *stored == number.to_string(),
        _ => {
            stored == written || (stored.is_null() && (*written == "" || *written == 0 || *written == false))
        }
    }
}
