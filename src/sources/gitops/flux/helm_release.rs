//! A HelmRelease, as helm-controller installs and upgrades it.

use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::common_metadata;
use super::post_render::post_render;
use super::unit::FluxUnit;
use crate::manifest::{FieldPath, Object, text, to_yaml};
use crate::model::{
    AppliedBy, CacheKey, ControllerOptions, CrdPolicy, Diagnostic, Document, DocumentLocator, HelmRunner,
    Rendered, Rule, SkipReason, Written,
};
use crate::sources::failure::RenderResult;
use crate::sources::helm::{
    Chart, ControllerRelease, DocumentOptions, InstalledReleases, Release, RenderedRelease,
};
use crate::sources::render::Renderer;

/// Helm's limit on the name of a release. helm-controller shortens a longer name and appends a digest.
const MAX_NAME: usize = 53;

pub(super) fn describe(
    unit: &FluxUnit,
    chart: Arc<Chart>,
    values: &Value,
    installed: &InstalledReleases,
) -> Release {
    let mut name = match (text(&unit.spec["releaseName"]), text(&unit.spec["targetNamespace"])) {
        ("", "") => unit.reference.name.clone(),
        ("", target) => format!("{target}-{}", unit.reference.name),
        (name, _) => name.to_owned(),
    };
    if name.len() > MAX_NAME {
        name =
            format!("{}-{}", &name[..name.floor_char_boundary(40)], hex::encode(&Sha256::digest(&name)[..6]));
    }
    let mut release = Release {
        unit: Some(unit.deploy_unit.id.clone()),
        chart,
        name,
        namespace: unit.target_namespace().to_owned(),
        values: vec![to_yaml(values).into()],
        set: Vec::new(),
        ignores_schema: ["install", "upgrade"]
            .iter()
            .any(|action| unit.spec[action]["disableSchemaValidation"] == true),
        has_tests: false,
        controller: Some(ControllerRelease {
            cluster: unit.deploy_unit.destination.remote.clone(),
            storage_namespace: Some(text(&unit.spec["storageNamespace"]))
                .filter(|namespace| !namespace.is_empty())
                .unwrap_or(&unit.reference.namespace)
                .to_owned(),
            upgrades_to_other_chart: unit.spec["upgrade"]["chartNameChangeStrategy"] == "InPlaceUpdate",
            post_renderers: CacheKey::of(&(&unit.spec["postRenderers"], &unit.spec["commonMetadata"])),
        }),
        client_only: None,
        secrets: unit.secrets.clone(),
    };
    if unit.spec["upgrade"]["preserveValues"] == true {
        installed.reuse_values(&mut release);
    }
    release
}

pub(super) fn runs_tests(unit: &FluxUnit) -> bool {
    unit.spec["test"]["enable"] == true
}

/// The note for a release whose test hooks Flux runs, unless `--helm-tests` has them rendered.
pub(super) fn unchecked_tests(unit: &FluxUnit, release: &Release) -> Option<Diagnostic> {
    (runs_tests(unit) && !release.has_tests && release.chart.has_tests()).then(|| {
        Diagnostic::not_checked(
            SkipReason::Excluded,
            "Flux runs the chart's test hooks, and dryrun leaves them out",
        )
        .on(FieldPath::of("spec.test.enable"))
        .with_help(["check them too with --helm-tests"])
    })
}

/// Flux packages a chart from a Git repository or a bucket again only when its version changes.
pub(super) fn unversioned_change(
    unit: &FluxUnit,
    release: &Release,
    installed: &InstalledReleases,
) -> Option<Diagnostic> {
    let (spec, chart) = (&unit.spec["chart"]["spec"], &release.chart);
    let goes_by_version = ["GitRepository", "Bucket"].contains(&text(&spec["sourceRef"]["kind"]))
        && spec["reconcileStrategy"] != "Revision"
        && spec["valuesFiles"].is_null();
    let earlier = installed.chart_of(release).filter(|_| goes_by_version)?;
    chart.changes_within_version(earlier).then(|| {
        Diagnostic::new(
            Rule::NoEffect,
            "the chart has changed and its version has not, so Flux keeps the old chart",
        )
        .on(FieldPath::of("spec.chart.spec.chart"))
        .with_help(["raise the version in Chart.yaml, or set reconcileStrategy: Revision"])
    })
}

/// Applies the post-renderers and Flux's labels. `helm_release` is the unit's own document.
pub(super) async fn into_documents(
    renderer: &Renderer<'_>,
    unit: &FluxUnit,
    helm_release: &Document,
    mut manifest: RenderedRelease,
) -> RenderResult<Vec<Document>> {
    let spec = &unit.spec;
    let action = &spec[if manifest.is_upgrade { "upgrade" } else { "install" }];
    post_render(renderer, unit, &mut manifest).await?;
    if action["disableHooks"] == true {
        let is_refused =
            |hook: &Document| hook.diagnostics.iter().any(|diagnostic| diagnostic.rule == Rule::Render);
        // Disabled hooks are still rendered and post-rendered.
        manifest.hooks.retain(is_refused);
        manifest.hooks.iter_mut().for_each(|hook| hook.skip(SkipReason::NotApplied, "hooks are disabled"));
    }
    // The default is `Create` for an upgrade too, whatever Flux's docs say:
    // https://github.com/fluxcd/helm-controller/blob/v1.6.3/internal/action/crds.go
    let crds = match text(&action["crds"]) {
        "CreateReplace" => CrdPolicy::CreateReplace,
        "Skip" => CrdPolicy::Skip,
        _ => CrdPolicy::Create,
    };
    for document in &mut manifest.crds {
        match document.object().map(Object::is_crd) {
            Some(false) => {
                document.skip(SkipReason::NotApplied, "Flux applies only the CRDs of a chart's crds/")
            }
            _ => common_metadata::add(document, &Value::Null, &unit.deploy_unit.id),
        }
    }
    // https://github.com/fluxcd/helm-controller/blob/v1.6.3/internal/action/upgrade.go
    let server_side = match text(&action["serverSideApply"]) {
        "disabled" => false,
        "" | "auto" => spec["install"]["serverSideApply"] != false,
        _ => true,
    };
    let runner = Some(HelmRunner::Controller(ControllerOptions {
        server_side,
        takes_ownership: action["disableTakeOwnership"] != true,
        replaces: manifest.is_upgrade && action["force"] == true && !server_side,
        waits: action["disableWait"] != true,
        crds,
    }));
    let written = Written::Elsewhere {
        line: helm_release.line(),
        location: Arc::new(DocumentLocator::default().start_of(helm_release)),
    };
    let mut rendered =
        Rendered { written, ..Rendered::new(&unit.deploy_unit, AppliedBy::ConfiguredTool, &unit.secrets) };
    rendered.origins.layers = unit.values_layers.clone();
    Ok(manifest.into_documents(&DocumentOptions { rendered, runner, file: helm_release.file() }))
}
