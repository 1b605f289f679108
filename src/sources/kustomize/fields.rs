//! The fields through which a kustomization makes kustomize read something.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    /// A file of objects, or a folder to build.
    Resource,
    /// The same, for the configuration of built-in plugins, which may also be written in place.
    Plugin,
    File,
    /// A file, or a patch written in place.
    Patch,
    /// `FILE` or `KEY=FILE`.
    KeyedFile,
}

type Fields = &'static [(&'static str, Target)];

pub(super) const OF_KUSTOMIZATION: Fields = &[
    ("resources", Target::Resource),
    ("bases", Target::Resource),
    ("components", Target::Resource),
    ("generators", Target::Plugin),
    ("transformers", Target::Plugin),
    ("validators", Target::Plugin),
    ("crds", Target::File),
    ("configurations", Target::File),
    ("openapi.path", Target::File),
    ("patches.path", Target::File),
    ("patchesjson6902.path", Target::File),
    ("patchesstrategicmerge", Target::Patch),
    ("replacements.path", Target::File),
    ("configmapgenerator.files", Target::KeyedFile),
    ("configmapgenerator.envs", Target::File),
    ("configmapgenerator.env", Target::File),
    ("secretgenerator.files", Target::KeyedFile),
    ("secretgenerator.envs", Target::File),
    ("secretgenerator.env", Target::File),
];

pub(super) const OF_PLUGIN: Fields = &[
    ("path", Target::File),
    ("paths", Target::Patch),
    ("replacements.path", Target::File),
    ("targetfilepath", Target::File),
    ("files", Target::KeyedFile),
    ("envs", Target::File),
    ("env", Target::File),
];

/// With these, a folder of plugin configurations could change a path after it has been checked.
pub(super) const REWRITING: [&str; 7] = [
    "patches",
    "patchesjson6902",
    "patchesstrategicmerge",
    "replacements",
    "transformers",
    "components",
    "vars",
];

/// Go matches the keys of a struct in any case.
pub(super) fn is_key(written: &str, key: &str) -> bool {
    written.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).eq(key.chars())
}

/// The strings at `dotted`, through any lists on the way.
pub(super) fn strings_at<'a>(value: &'a mut Value, dotted: &str) -> Vec<&'a mut String> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(|item| strings_at(item, dotted)).collect(),
        Value::String(text) => {
            if dotted.is_empty() && !text.is_empty() {
                vec![text]
            } else {
                Vec::new()
            }
        }
        Value::Object(map) if !dotted.is_empty() => {
            let (key, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
            let matching = map.iter_mut().filter(|(written, _)| is_key(written, key));
            matching.flat_map(|(_, child)| strings_at(child, rest)).collect()
        }
        _ => Vec::new(),
    }
}
