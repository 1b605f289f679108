//! What a policy engine changed in an object, so that the same change can be made to another form of it.

use serde_json::{Map, Value};

use crate::manifest::FieldPath;

/// The engine sees the server's defaults, which the written object must not gain.
#[derive(Debug, Clone, Hash)]
pub(crate) struct Mutation {
    pub before: Value,
    pub after: Value,
}

/// The mutation of a workload's Pod, PersistentVolumeClaim or Job.
#[derive(Debug, Clone, Hash)]
pub(crate) struct DerivedMutation {
    /// Where in the workload that object is written.
    pub template: FieldPath,
    pub mutation: Mutation,
}

#[derive(Clone, Copy, PartialEq)]
enum Changes {
    All,
    Additions,
}

impl Mutation {
    /// New items of a list go to its end, so that the written items keep their indices and so their lines.
    pub fn apply(&self, target: &mut Value) {
        carry(&self.before, &self.after, target, Changes::All);
    }

    /// Adds only what `target` lacks, as an update keeps the fields that its sender never set.
    pub fn keep_additions(&self, target: &mut Value) {
        carry(&self.before, &self.after, target, Changes::Additions);
    }
}

fn carry(before: &Value, after: &Value, target: &mut Value, changes: Changes) {
    match (before, after, target) {
        _ if before == after => {}
        (Value::Object(before), Value::Object(after), Value::Object(target)) => {
            carry_fields(before, after, target, changes)
        }
        (Value::Array(before), Value::Array(after), Value::Array(target)) => {
            carry_items(before, after, target, changes)
        }
        (_, _, target) if changes == Changes::All || target.is_null() => *target = after.clone(),
        _ => {}
    }
}

type Fields = Map<String, Value>;

fn carry_fields(before: &Fields, after: &Fields, target: &mut Fields, changes: Changes) {
    if changes == Changes::All {
        target.retain(|key, _| after.contains_key(key) || before.get(key).is_none_or(Value::is_null));
    }
    for (key, new) in after {
        let empty = if new.is_object() { Value::Object(Map::new()) } else { Value::Null };
        let old = before.get(key);
        if old != Some(new) {
            let field = target.entry(key).or_insert(Value::Null);
            if field.is_null() {
                *field = empty.clone();
            }
            carry(old.unwrap_or(&empty), new, field, changes);
        }
    }
}

fn carry_items(before: &[Value], after: &[Value], target: &mut Vec<Value>, changes: Changes) {
    let position = |list: &[Value], item: &Value| list.iter().position(|one| one["name"] == item["name"]);
    let has_names = |list: &[Value]| {
        let mut all = list.iter().enumerate();
        all.all(|(index, item)| item["name"].is_string() && position(list, item) == Some(index))
    };
    if has_names(before) && has_names(after) && has_names(target) {
        if changes == Changes::All {
            target.retain(|item| position(after, item).is_some() || position(before, item).is_none());
        }
        for new in after {
            match (position(before, new).map(|old| &before[old]), position(target, new)) {
                (old, Some(index)) => carry(old.unwrap_or(&Value::Null), new, &mut target[index], changes),
                (Some(old), None) if old == new || changes == Changes::Additions => {}
                (_, None) => target.push(new.clone()),
            }
        }
    } else if before.len() == after.len() && after.len() == target.len() {
        for ((old, new), item) in before.iter().zip(after).zip(target) {
            carry(old, new, item, changes);
        }
    } else if changes == Changes::All {
        *target = after.to_vec();
    } else {
        let added = after.iter().filter(|item| !before.contains(item) && !target.contains(item));
        target.extend(added.cloned().collect::<Vec<_>>());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sidecar() -> Mutation {
        Mutation {
            before: json!({"old": 1, "limits": {}, "containers": [{"name": "a", "image": "x", "pull": "Always"}]}),
            after: json!({"labels": {"k": "v"}, "limits": {"cpu": 1}, "containers": [{"name": "b"}, {"name": "a", "image": "r/x", "pull": "Always"}]}),
        }
    }

    #[test]
    fn the_written_object_gains_the_changes_and_no_default() {
        let mut written = json!({"old": 1, "containers": [{"name": "a", "image": "x"}]});
        sidecar().apply(&mut written);
        let containers = json!([{"name": "a", "image": "r/x"}, {"name": "b"}]);
        assert_eq!(written, json!({"containers": containers, "labels": {"k": "v"}, "limits": {"cpu": 1}}));
    }

    #[test]
    fn an_update_keeps_only_the_additions() {
        let mut next = json!({"old": 2, "labels": {"k": "w"}, "containers": [{"name": "a", "image": "y"}]});
        sidecar().keep_additions(&mut next);
        let containers = json!([{"name": "a", "image": "y"}, {"name": "b"}]);
        assert_eq!(
            next,
            json!({"old": 2, "labels": {"k": "w"}, "containers": containers, "limits": {"cpu": 1}})
        );
    }
}
