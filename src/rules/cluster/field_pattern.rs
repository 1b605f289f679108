//! Finds fields by a dotted pattern, such as `webhooks.*.clientConfig`.

use serde_json::Value;

use crate::manifest::FieldPath;

/// The fields at `pattern` below `start`. In the pattern, `*` is every item.
pub(in crate::rules) fn fields_at<'a>(
    object: &'a Value,
    start: &FieldPath,
    pattern: &str,
) -> Vec<(FieldPath, &'a Value)> {
    let start = start.get(object).map(|node| (start.clone(), node)).into_iter().collect();
    pattern.split('.').fold(start, |found: Vec<(FieldPath, &Value)>, step| {
        let below = found.into_iter().flat_map(|(path, node)| match step {
            "*" => path.children(node),
            key => node.get(key).map(|child| (path.key(key), child)).into_iter().collect(),
        });
        below.collect()
    })
}
