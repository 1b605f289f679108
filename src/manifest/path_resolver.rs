//! Turns the server's several spellings of a field into a path in the object.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::field_path::{FieldPath, PathStep};
use super::selector::{ListIndex, Selector};

/// Fields that the server names after its internal types, and the keys that manifests have instead.
const INTERNAL_NAMES: &[(&str, &[&str])] = &[
    ("additionalPrinterColumns", &["versions", "0", "additionalPrinterColumns"]),
    ("selectableFields", &["versions", "0", "selectableFields"]),
    ("subresources", &["versions", "0", "subresources"]),
    ("LoadBalancerSourceRanges", &["loadBalancerSourceRanges"]),
    ("annotations", &["metadata", "annotations"]),
    ("clusterIPs", &["clusterIP"]),
    ("data", &["stringData"]),
    ("labels", &["metadata", "labels"]),
    ("storage", &["requests", "storage"]),
    ("validation", &["versions", "0", "schema"]),
];

/// Resolves any number of spellings in one object, each in a time that does not grow with the object.
///
/// Use one resolver for all the errors of a response, because it indexes the lists that they name.
pub(crate) struct PathResolver<'a> {
    object: &'a Value,
    /// By the list's path and the selector's keys. `None` after the first search, which is faster without.
    indexes: HashMap<(FieldPath, Vec<String>), Option<ListIndex<'a>>>,
}

impl FieldPath {
    /// [`PathResolver::follow`] for a single spelling.
    pub fn follow<'s>(spelling: &'s str, object: &Value) -> (Self, &'s str) {
        PathResolver::new(object).follow(spelling)
    }
}

impl<'a> PathResolver<'a> {
    pub fn new(object: &'a Value) -> Self {
        Self { object, indexes: HashMap::new() }
    }

    /// The longest path in the object that `spelling` starts with, and the rest of the spelling.
    ///
    /// The server writes `ports[0]`, `.containers[name="c"]`, `labels[app]` and
    /// `labels.app.kubernetes.io/name` without quoting, so only the object can say where a key ends.
    pub fn follow<'s>(&mut self, spelling: &'s str) -> (FieldPath, &'s str) {
        let (mut path, mut node, mut rest) = (FieldPath::default(), self.object, spelling);
        while !rest.is_empty() {
            let next = match node {
                Value::Object(map) => follow_key(rest, map),
                Value::Array(_) => self.follow_item(rest, &path),
                _ => None,
            };
            let Some((steps, after)) = next else { break };
            let Some(child) = steps.get(node) else { break };
            (path, node, rest) = (path.join(&steps), child, after);
        }
        (path, rest)
    }

    /// The index of the `nth` item, counted from 0, that `selector` matches in the list at `list`.
    pub fn select(&mut self, list: &FieldPath, selector: Selector, nth: usize) -> Option<usize> {
        let items = list.get(self.object)?.as_array()?;
        let key = (list.clone(), selector.keys().map(str::to_owned).collect());
        match self.indexes.get_mut(&key) {
            Some(index) => {
                index.get_or_insert_with(|| ListIndex::new(items, &selector)).select(&selector, nth)
            }
            None => {
                self.indexes.insert(key, None);
                selector.select(items).nth(nth)
            }
        }
    }

    fn follow_item<'s>(&mut self, spelling: &'s str, list: &FieldPath) -> Option<(FieldPath, &'s str)> {
        let inside = spelling.strip_prefix('[')?;
        let (index, rest) = match inside.split_once(']').map(|(digits, rest)| (digits.parse(), rest)) {
            Some((Ok(index), rest)) => (index, rest),
            _ => {
                let (selector, rest) = Selector::parse(inside)?;
                (self.select(list, selector, 0)?, rest)
            }
        };
        Some((FieldPath::default().index(index), rest))
    }
}

fn follow_key<'s>(spelling: &'s str, map: &Map<String, Value>) -> Option<(FieldPath, &'s str)> {
    let (unopened, closing) = match spelling.strip_prefix('[') {
        Some(bracketed) => (bracketed, "]"),
        None => (spelling.strip_prefix('.').unwrap_or(spelling), ""),
    };
    let after_key = |key: &str| {
        let rest = unopened.strip_prefix(key)?.strip_prefix(closing)?;
        let ends = rest.is_empty() || rest.starts_with(['.', '[']);
        (ends && rest.len() < spelling.len()).then_some(rest)
    };
    // Either the map or the spelling can be huge, so the candidates come from the smaller one.
    let candidates: Vec<&str> = if map.len() <= unopened.len() {
        map.keys().map(String::as_str).collect()
    } else {
        let ends = unopened.match_indices(['.', '[', ']']).map(|(end, _)| end).chain([unopened.len()]);
        ends.map(|end| &unopened[..end]).filter(|key| map.contains_key(*key)).collect()
    };
    let written = candidates.into_iter().filter_map(|key| Some((key, after_key(key)?)));
    if let Some((key, rest)) = written.max_by_key(|(key, _)| key.len()) {
        return Some((FieldPath::default().key(key), rest));
    }
    let (keys, rest) =
        INTERNAL_NAMES.iter().find_map(|(internal, keys)| Some((keys, after_key(internal)?)))?;
    let step = |key: &&str| key.parse().map_or_else(|_| PathStep::Key((*key).to_owned()), PathStep::Index);
    Some((keys.iter().map(step).fold(FieldPath::default(), |path, step| path.child(step)), rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::super::testing::{any_value, seeded};
    use super::*;

    #[test]
    fn each_spelling_of_a_path_is_followed() {
        let object = json!({"metadata": {"labels": {"a": "", "a.b/c": ""}}, "spec": {
            "template": {"metadata": {"labels": {}}},
            "ports": [{"name": "x]", "port": 1}, {"port": 80}], "set": ["p", "q"]}});
        let mut large = object.clone();
        (0..100).for_each(|number| large["metadata"]["labels"][format!("k{number}")] = "".into());
        let mut resolver = PathResolver::new(&large);
        for (spelling, path, rest) in [
            ("spec.ports[1].port", "spec.ports[1].port", ""),
            (".spec.ports[name=\"x]\"].port", "spec.ports[0].port", ""),
            (".spec.ports[port=80,protocol=\"TCP\"]", "spec.ports[1]", ""),
            (".spec.set[=\"q\"]", "spec.set[1]", ""),
            (".metadata.labels.a.b/c", "metadata.labels[a.b/c]", ""),
            ("metadata.labels[a.b/c]", "metadata.labels[a.b/c]", ""),
            ("metadata.labels[a]", "metadata.labels.a", ""),
            ("metadata.labels.a.b", "metadata.labels.a", ".b"),
            ("metadata.labels.ab", "metadata.labels", ".ab"),
            ("spec.template.labels", "spec.template.metadata.labels", ""),
            ("spec.ports[0].absent", "spec.ports[0]", ".absent"),
            ("spec.ports[7]", "spec.ports", "[7]"),
        ] {
            // The resolver's second search of a list uses its index.
            let results =
                [FieldPath::follow(spelling, &object), resolver.follow(spelling), resolver.follow(spelling)];
            for (found, left) in results {
                assert_eq!((found.to_string().as_str(), left), (path, rest));
            }
        }
    }

    fn all_paths(path: FieldPath, value: &Value) -> Vec<FieldPath> {
        let below = path.children(value).into_iter().flat_map(|(path, child)| all_paths(path, child));
        below.chain([path.clone()]).collect()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_printed_path_is_followed_back(value in any_value("[a-c./]{1,3}".boxed())) {
            for path in all_paths(FieldPath::default(), &value) {
                let spelling = path.to_string();
                let (found, rest) = FieldPath::follow(&spelling, &value);
                // `a.b` may also be one key, which the server's spelling cannot tell apart.
                let is_dotted = |key: &str| key.contains('.') && !spelling.contains(&format!("[{key}]"));
                let ambiguous = found.steps().iter().any(|step| matches!(step, PathStep::Key(key) if is_dotted(key)));
                prop_assert!(ambiguous || (found == path && rest.is_empty()), "{} became {}", path, found);
            }
        }

        #[test]
        fn any_spelling_leads_to_a_field_that_exists(
            spelling in "[a-c.=,\"0-2\\[\\]é]{0,16}",
            value in any_value("[a-c.]{0,2}".boxed()),
        ) {
            let (path, rest) = FieldPath::follow(&spelling, &value);
            prop_assert!(path.get(&value).is_some() && spelling.ends_with(rest));
        }
    }
}
