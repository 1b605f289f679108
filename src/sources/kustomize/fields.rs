//! The fields through which a kustomization makes kustomize read something.

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum FieldKind {
    /// A file of objects, or a folder to build.
    Resource,
    /// Like `Resource`, but for the configuration of built-in plugins, which may also be inline.
    Plugin,
    File,
    /// A file, or an inline patch.
    Patch,
    /// `FILE` or `KEY=FILE`.
    KeyedFile,
}

type Fields = &'static [(&'static str, FieldKind)];

pub(super) const OF_KUSTOMIZATION: Fields = &[
    ("resources", FieldKind::Resource),
    ("bases", FieldKind::Resource),
    ("components", FieldKind::Resource),
    ("generators", FieldKind::Plugin),
    ("transformers", FieldKind::Plugin),
    ("validators", FieldKind::Plugin),
    ("crds", FieldKind::File),
    ("configurations", FieldKind::File),
    ("openapi.path", FieldKind::File),
    ("patches.path", FieldKind::File),
    ("patchesjson6902.path", FieldKind::File),
    ("patchesstrategicmerge", FieldKind::Patch),
    ("replacements.path", FieldKind::File),
    ("configmapgenerator.files", FieldKind::KeyedFile),
    ("configmapgenerator.envs", FieldKind::File),
    ("configmapgenerator.env", FieldKind::File),
    ("secretgenerator.files", FieldKind::KeyedFile),
    ("secretgenerator.envs", FieldKind::File),
    ("secretgenerator.env", FieldKind::File),
];

pub(super) const OF_PLUGIN: Fields = &[
    ("path", FieldKind::File),
    ("paths", FieldKind::Patch),
    ("replacements.path", FieldKind::File),
    ("targetfilepath", FieldKind::File),
    ("files", FieldKind::KeyedFile),
    ("envs", FieldKind::File),
    ("env", FieldKind::File),
];

/// With these fields, a folder of plugin configurations could change a path after dryrun has confined it to the source.
pub(super) const REWRITING: [&str; 7] = [
    "patches",
    "patchesjson6902",
    "patchesstrategicmerge",
    "replacements",
    "transformers",
    "components",
    "vars",
];

/// Go's JSON decoder matches the fields of a struct case-insensitively.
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
