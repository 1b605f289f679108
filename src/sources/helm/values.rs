//! Merges Helm values.

use serde_json::Value;

/// Merges maps at every depth. Any other value of `stronger` replaces the one in `values`.
pub(crate) fn merge_values(values: &mut Value, stronger: Value) {
    match (values, stronger) {
        (Value::Object(ours), Value::Object(theirs)) => {
            for (key, value) in theirs {
                merge_values(ours.entry(key).or_insert(Value::Null), value);
            }
        }
        (values, stronger) => *values = stronger,
    }
}
