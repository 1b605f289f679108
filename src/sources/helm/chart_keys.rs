//! Scans a chart for the top-level values that it knows. In doubt, a value counts as known.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::files::{ChartFiles, part_of};
use crate::manifest::{items, parse_json, parse_mapping, template_actions, text};
use crate::model::ChartKeys;

/// `defaults` is the chart's own `values.yaml`.
pub(super) fn scan(files: &ChartFiles, defaults: &[u8]) -> ChartKeys {
    let mapping =
        |path: &Path| files.get(path).and_then(|bytes| parse_mapping(bytes.clone()).ok()).unwrap_or_default();
    let mut keys = ChartKeys::default();
    keys.declared.extend(
        ["global".to_owned()].into_iter().chain(names(&parse_mapping(defaults.into()).unwrap_or_default())),
    );

    if let Some(bytes) = files.get(Path::new("values.schema.json")) {
        let schema: Value = parse_json(bytes).unwrap_or_default();
        keys.declared.extend(names(&schema["properties"]));
        // A reference or a combination can name a top-level value anywhere in the schema.
        if ["$ref", "allOf", "anyOf", "oneOf", "if"].iter().any(|keyword| schema.get(keyword).is_some()) {
            keys.add_words(&String::from_utf8_lossy(bytes));
        }
        keys.takes_any =
            schema.get("patternProperties").is_some() || schema["additionalProperties"].is_object();
    }
    for file in ["Chart.yaml", "requirements.yaml"] {
        for dependency in items(&mapping(file.as_ref())["dependencies"]) {
            keys.declared
                .extend(dependency["alias"].as_str().or(dependency["name"].as_str()).map(str::to_owned));
            // Its `condition`, `tags` and `import-values` name values too.
            keys.add_words(&dependency.to_string());
        }
    }

    let descriptions = files.keys().filter(|path| path.ends_with("Chart.yaml") && path.starts_with("charts"));
    let subcharts: Vec<_> = descriptions.filter_map(|path| Some((path.parent()?, mapping(path)))).collect();
    for (_, description) in subcharts.iter().filter(|(folder, _)| folder.iter().count() == 2) {
        keys.add_words(text(&description["name"]));
    }
    // A library's templates run with the values of the chart that includes them.
    let sees_top_level = |path: &Path| {
        let mut around = subcharts.iter().filter(|(folder, _)| path.starts_with(folder));
        around.all(|(_, description)| description["type"] == "library")
    };
    // `tpl` can run a template from any file, and a chart can include a template of any subchart.
    let sources =
        files.iter().filter(|(path, _)| part_of(path) != Some("crds") && !path.ends_with("README.md"));
    for (path, text) in sources.filter_map(|(path, bytes)| Some((path, std::str::from_utf8(bytes).ok()?))) {
        let sees_top_level = sees_top_level(path);
        for action in template_actions(text) {
            keys.add_words(action);
            if sees_top_level {
                read_values(action, &mut keys);
            }
        }
    }
    keys
}

fn names(mapping: &Value) -> BTreeSet<String> {
    mapping.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect()
}

/// Notes the key after each `.Values`, or else that the values are passed on whole.
fn read_values(action: &str, keys: &mut ChartKeys) {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    for (at, word) in action.match_indices("Values") {
        let (before, after) = (&action[..at], &action[at + word.len()..]);
        if !before.ends_with(['.', '"']) || after.starts_with(is_in_name) {
            continue;
        }
        let function = before.trim_end_matches(|c| is_in_name(c) || "$.".contains(c)).trim_end();
        let is_indexed = ["index", "get", "hasKey"].iter().any(|name| function.ends_with(name));
        let key = match after.trim_start_matches([')']).strip_prefix('.') {
            Some(field) => field.split(|c| !is_in_name(c)).next().filter(|field| *field != "AsMap"),
            None => after
                .trim_start()
                .strip_prefix('"')
                .filter(|_| is_indexed)
                .and_then(|key| key.split('"').next()),
        };
        match key {
            Some(key) => drop(keys.declared.insert(key.to_owned())),
            None => keys.takes_any = true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scanned(files: &[(&str, &str)]) -> ChartKeys {
        scan(&files.iter().map(|(path, text)| (path.into(), text.as_bytes().to_vec())).collect(), b"size: 1")
    }

    #[test]
    fn a_key_is_known_from_any_part_of_the_chart() {
        let keys = scanned(&[
            ("Chart.yaml", "dependencies: [{name: redis, alias: cache, condition: use.cache, tags: [a]}]"),
            ("values.schema.json", r#"{"properties": {"typed": {"properties": {"nested": {}}}}}"#),
            (
                "templates/a.yaml",
                r#"plain: {{ .Values.read.inner }} {{ index $.Values "a-b" }} {{/* .Values */}}"#,
            ),
            ("files/b.conf", "{{ (.Values).other }}"),
            ("charts/x/Chart.yaml", "name: vendored"),
            ("charts/x/templates/a.yaml", "{{ .Values.own }} {{ toYaml .Values }}"),
            ("charts/y/Chart.yaml", "{name: common, type: library}"),
            ("charts/y/templates/_a.tpl", "{{ .context.Values.shared }}"),
        ]);
        let declared = ["a-b", "cache", "global", "other", "read", "shared", "size", "typed"];
        assert_eq!(Vec::from_iter(&keys.declared), declared);
        assert!(["use", "tags", "vendored", "own", "inner"].iter().all(|key| keys.knows(key)));
        assert!(!["plain", "nested", "a-c"].iter().any(|key| keys.knows(key)));
    }

    #[test]
    fn a_chart_that_passes_its_values_on_knows_any() {
        for template in [
            "{{ toYaml .Values }}",
            "{{ with $.Values -}}",
            "{{ $v := .Values.AsMap }}",
            "{{ index .Values $name }}",
            r#"{{ index . "Values" }}"#,
            r#"{{ omit .Values "a" }}"#,
        ] {
            assert!(scanned(&[("templates/a.yaml", template)]).knows("any"), "{template}");
        }
    }
}
