//! The build metadata that Flux appends to a chart's version. No label value may hold its `+`.

use serde_json::Value;

use crate::manifest::{items, text};
use crate::model::FluxRef;
use crate::sources::gitops::flux::object_index::ObjectIndex;

/// Stands for the first 12 digits of a digest or a commit. The real ones are unknown before the merge, and would make
/// every release and every finding that quotes them differ from the base.
const DIGEST: &str = "abcdef012345";

/// Stands for the generation of the HelmChart.
const GENERATION: &str = "1";

/// For a `chartRef` to an OCIRepository or an ExternalArtifact:
/// <https://github.com/fluxcd/helm-controller/blob/v1.6.3/internal/controller/helmrelease_controller.go>
/// (`mutateChartWithSourceRevision`).
pub(super) fn metadata_of_artifact(source: &FluxRef, object_index: &ObjectIndex) -> Option<String> {
    // Only an export of the cluster has a status, which may show a revision without a digest.
    let revision =
        object_index.get(source).and_then(|entry| entry.value["status"]["artifact"]["revision"].as_str());
    let has_digest = source.kind == "OCIRepository" || revision.is_none_or(|revision| revision.contains(':'));
    has_digest.then(|| DIGEST.to_owned())
}

/// For the spec of a HelmChart:
/// <https://github.com/fluxcd/source-controller/blob/v1.9.1/internal/controller/helmchart_controller.go>.
pub(super) fn metadata_of_helm_chart(spec: &Value) -> Option<String> {
    let follows_revision =
        spec["reconcileStrategy"] == "Revision" && text(&spec["sourceRef"]["kind"]) != "HelmRepository";
    let parts =
        [follows_revision.then_some(DIGEST), (!items(&spec["valuesFiles"]).is_empty()).then_some(GENERATION)];
    parts.into_iter().flatten().map(str::to_owned).reduce(|all, part| format!("{all}.{part}"))
}

/// Flux parses the version and prints it again, which drops a `v` and fills in missing numbers.
pub(super) fn with_metadata(version: &str, metadata: &str) -> String {
    let version = version.strip_prefix('v').unwrap_or(version).split('+').next().unwrap_or_default();
    let (numbers, prerelease) = version.split_at(version.find('-').unwrap_or(version.len()));
    let missing = ".0".repeat(3usize.saturating_sub(numbers.split('.').count()));
    format!("{numbers}{missing}{prerelease}+{metadata}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_metadata_replaces_the_charts_own() {
        for (version, expected) in
            [("1.2.3", "1.2.3+m"), ("v1.2", "1.2.0+m"), ("1.0.0-rc.1+own", "1.0.0-rc.1+m")]
        {
            assert_eq!(with_metadata(version, "m"), expected);
        }
    }

    #[test]
    fn a_helm_repository_has_no_revision_to_follow() {
        let metadata = |kind: &str, files: &[&str]| {
            metadata_of_helm_chart(
                &json!({"reconcileStrategy": "Revision", "sourceRef": {"kind": kind}, "valuesFiles": files}),
            )
        };
        assert_eq!(metadata("HelmRepository", &[]), None);
        assert_eq!(metadata("HelmRepository", &["a.yaml"]).unwrap(), "1");
        assert_eq!(metadata("Bucket", &["a.yaml"]).unwrap(), "abcdef012345.1");
    }
}
