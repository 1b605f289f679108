//! Notes for the fields of a deploy unit that are set and that dryrun does not imitate.

use serde_json::Value;

use super::field_table::{COMMON, FieldTable, HELM_RELEASE, KUSTOMIZATION, RESOURCE_SET, Support};
use super::unit::FluxUnit;
use crate::manifest::{FieldPath, PathStep};
use crate::model::{Diagnostic, SkipReason, UnitId};

pub(super) fn unsupported_fields(unit: &FluxUnit) -> Vec<Diagnostic> {
    let table = match unit.deploy_unit.id {
        UnitId::HelmRelease { .. } => HELM_RELEASE,
        UnitId::ResourceSet { .. } => RESOURCE_SET,
        _ => KUSTOMIZATION,
    };
    let mut found = Vec::new();
    collect(table, &FieldPath::of("spec"), "", &unit.spec, &mut found);
    let note = |(path, consequence): (FieldPath, &str)| {
        let message = unit.secrets.redact(&format!("{path} is set, but {consequence}"));
        Diagnostic::not_checked(SkipReason::UnsupportedField, message).on(path)
    };
    found.into_iter().map(note).collect()
}

/// `name` is `path` as the table writes it.
fn collect(
    table: &FieldTable,
    path: &FieldPath,
    name: &str,
    value: &Value,
    found: &mut Vec<(FieldPath, &'static str)>,
) {
    let is_set = !value.is_null()
        && *value != false
        && *value != ""
        && value.as_array().is_none_or(|list| !list.is_empty());
    match support(table, name) {
        _ if !is_set => {}
        Some(Support::Honoured | Support::Irrelevant(_)) => {}
        Some(Support::Noted(consequence)) => found.push((path.clone(), consequence)),
        None if has_listed_children(table, name) => {
            for (path, child) in path.children(value) {
                match path.steps().last() {
                    Some(PathStep::Key(key)) => collect(table, &path, &join(name, key), child, found),
                    _ => collect(table, &path, name, child, found),
                }
            }
        }
        None => found.push((path.clone(), "dryrun does not know this field")),
    }
}

fn entries(table: &FieldTable) -> impl Iterator<Item = (&'static str, Support)> {
    table.iter().chain(COMMON).flat_map(|(names, support)| names.split(' ').map(|name| (name, *support)))
}

fn support(table: &FieldTable, name: &str) -> Option<Support> {
    entries(table).find(|(listed, _)| *listed == name).map(|(_, support)| support)
}

fn has_listed_children(table: &FieldTable, name: &str) -> bool {
    name.is_empty()
        || entries(table)
            .any(|(listed, _)| listed.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')))
}

fn join(name: &str, key: &str) -> String {
    if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use serde_json::json;

    use super::*;
    use crate::manifest::{SourceFile, items};
    use crate::model::{objects_of, read_documents};

    /// The fields that Flux 2.9 has added, and that an older `flux` on PATH does not print.
    const NEWER_FIELDS: [(&FieldTable, &str); 2] = [
        (KUSTOMIZATION, "buildMetadata ignore postBuild.substituteStrategy"),
        (HELM_RELEASE, "postRenderStrategy upgrade.chartNameChangeStrategy valuesFrom.literal"),
    ];

    fn unlisted(table: &FieldTable, name: &str, schema: &Value) -> Vec<String> {
        let properties = schema.get("items").unwrap_or(schema)["properties"].as_object();
        match properties.filter(|_| has_listed_children(table, name)) {
            _ if support(table, name).is_some() => Vec::new(),
            Some(all) => {
                all.iter().flat_map(|(key, schema)| unlisted(table, &join(name, key), schema)).collect()
            }
            None => vec![name.to_owned()],
        }
    }

    #[test]
    fn every_field_of_fluxs_crds_is_listed() {
        let installed = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/conda/bin");
        let mut flux = Command::new("flux");
        flux.env("PATH", format!("{installed}:{}", std::env::var("PATH").unwrap_or_default()));
        let exported = flux
            .args(["install", "--export"])
            .env("KUBECONFIG", "/dev/null")
            .output()
            .expect("ci/tools has installed flux");
        let documents = read_documents(SourceFile::decode("", exported.stdout)).documents;
        for (table, plural) in
            [(KUSTOMIZATION, "kustomizations.kustomize"), (HELM_RELEASE, "helmreleases.helm")]
        {
            let name = Some(format!("{plural}.toolkit.fluxcd.io"));
            let crd = objects_of(&documents)
                .find(|object| object.name == name)
                .expect("flux prints the CRD")
                .value();
            for version in items(&crd["spec"]["versions"]) {
                let spec = &version["schema"]["openAPIV3Schema"]["properties"]["spec"];
                assert_eq!(unlisted(table, "", spec), [""; 0], "{plural} {}", version["name"]);
            }
        }
    }

    #[test]
    fn every_newer_field_is_listed_and_none_twice() {
        for (table, names) in NEWER_FIELDS {
            for name in names.split(' ').chain(entries(table).map(|(name, _)| name)) {
                assert_eq!(entries(table).filter(|(listed, _)| *listed == name).count(), 1, "{name}");
            }
        }
    }

    #[test]
    fn only_a_field_that_is_set_and_not_imitated_is_noted() {
        let spec = json!({
            "interval": "1h", "suspend": false, "values": {"suspend": true}, "serviceAccountName": "tenant",
            "dependsOn": [{"name": "a"}, {"name": "b", "readyExpr": "true"}], "upgrade": {"force": true, "future": 1},
        });
        let mut found = Vec::new();
        collect(HELM_RELEASE, &FieldPath::of("spec"), "", &spec, &mut found);
        let paths: Vec<_> = found.iter().map(|(path, _)| path.to_string()).collect();
        assert_eq!(paths, ["spec.dependsOn[1].readyExpr", "spec.upgrade.future"]);
    }
}
