//! Guesses the field that a violation is about, since Gatekeeper gives only a message.

use serde_json::Value;

use super::words;
use crate::manifest::{FieldPath, PathStep, text};

/// Messages use these words without meaning the field.
const GENERAL_KEYS: [&str; 9] =
    ["apiVersion", "kind", "name", "namespace", "spec", "status", "containers", "template", "value"];
const MIN_WORD_BYTES: usize = 4;

/// The field whose key or value `message` names, within the container that it names. It is empty if there is none.
pub(super) fn named_in(message: &str, object: &Value) -> FieldPath {
    let own_name = text(&object["metadata"]["name"]);
    let scope = container_named_in(&without_name(message, own_name), object)
        .or_else(|| container_named_in(message, object));
    let scope = scope.unwrap_or_default();
    let lower_case = message.to_lowercase();
    let is_named = |key: &str| {
        let key = key.to_lowercase();
        words::has(&lower_case, &key) || words::has(&lower_case, key.trim_end_matches('s'))
    };
    let (mut best, mut pending) = ((0, scope.clone()), scope.children(scope.get(object).unwrap_or(object)));
    pending.reverse();
    while let Some((path, value)) = pending.pop() {
        let key = match path.steps().last() {
            Some(PathStep::Key(key)) => Some(key.as_str()),
            _ => None,
        };
        if key == Some("status") {
            continue;
        }
        if !key.is_some_and(|key| GENERAL_KEYS.contains(&key)) {
            let has_key = key.is_some_and(|key| key.len() >= MIN_WORD_BYTES && is_named(key));
            let has_value = value.as_str().is_some_and(|value| {
                value.len() >= MIN_WORD_BYTES
                    && (has_key || !own_name.starts_with(value))
                    && words::has(message, value)
            });
            let score = u8::from(has_key) + 2 * u8::from(has_value);
            if score > best.0 || (score > 0 && score == best.0 && path.starts_with(&best.1)) {
                best = (score, path.clone());
            }
        }
        pending.extend(path.children(value).into_iter().rev());
    }
    match best {
        (0, scope) if scope.is_empty() && ["labels", "annotations"].into_iter().any(is_named) => {
            FieldPath::of("metadata")
        }
        (_, path) => path,
    }
}

/// A Pod's name often starts with that of a container.
fn without_name(message: &str, name: &str) -> String {
    if name.is_empty() { message.to_owned() } else { message.replace(name, " ") }
}

fn container_named_in(message: &str, object: &Value) -> Option<FieldPath> {
    let specs = ["spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec"].map(FieldPath::of);
    let lists = specs.iter().flat_map(|spec| ["initContainers", "containers"].map(|list| spec.key(list)));
    let containers = lists.flat_map(|list| list.children(list.get(object).unwrap_or(&Value::Null)));
    let named = containers.filter(|(_, container)| words::has(message, text(&container["name"])));
    let longest = named.max_by_key(|(_, container)| text(&container["name"]).len());
    longest.filter(|_| message.to_lowercase().contains("container")).map(|(path, _)| path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_leads_to_the_container_and_the_field_that_it_names() {
        let proxy =
            json!({"name": "proxy", "image": "envoy:latest", "securityContext": {"privileged": true}});
        let pod = json!({
            "metadata": {"name": "shop-web-1", "labels": {"app": "shop", "owner": "nobody"}},
            "spec": {"hostNetwork": true, "containers": [{"name": "shop-web", "image": "nginx"}, proxy]},
        });
        for (message, expected) in [
            ("container <proxy> has an invalid image repo <envoy:latest>", "spec.containers[1].image"),
            (
                "Privileged container is not allowed: proxy, securityContext: {}",
                "spec.containers[1].securityContext.privileged",
            ),
            ("container <shop-web> has no resource limits", "spec.containers[0]"),
            ("container proxy of shop-web-1 has no probe", "spec.containers[1]"),
            ("hostNetwork is not allowed, pod: shop-web-1", "spec.hostNetwork"),
            ("you must provide labels: {\"team\"}", "metadata.labels"),
            ("Label <owner: nobody> does not satisfy allowed regex", "metadata.labels.owner"),
            ("missing annotation", "metadata"),
            ("no", ""),
        ] {
            assert_eq!(named_in(message, &pod).to_string(), expected, "{message}");
        }
    }
}
