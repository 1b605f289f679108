//! A HelmRelease, as helm-controller installs and upgrades it.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::inventory::Reference;
use super::kustomization;
use super::unit::Unit;
use crate::manifest::{FieldPath, items, text, to_yaml};
use crate::model::{Applier, Diagnostic, Document, DocumentLocator, HelmMethod, Rendered, Rule, Written};
use crate::sources::helm::{Chart, CrdPolicy, Delivery, Installed, Manifest, Release};
use crate::sources::kustomize;
use crate::sources::kustomize::{Bundle, Reach};
use crate::sources::render::{Failure, Outcome, Renderer};

const MAX_NAME: usize = 53;

pub(super) fn target_namespace(unit: &Unit) -> &str {
    unit.spec["targetNamespace"]
        .as_str()
        .filter(|target| !target.is_empty())
        .unwrap_or(&unit.reference.namespace)
}

pub(super) fn describe(unit: &Unit, chart: Arc<Chart>, values: &Value) -> Release {
    let mut name = match (text(&unit.spec["releaseName"]), text(&unit.spec["targetNamespace"])) {
        ("", "") => unit.reference.name.clone(),
        ("", target) => format!("{target}-{}", unit.reference.name),
        (name, _) => name.to_owned(),
    };
    if name.len() > MAX_NAME {
        name =
            format!("{}-{}", &name[..name.floor_char_boundary(40)], hex::encode(&Sha256::digest(&name)[..6]));
    }
    Release {
        chart,
        name,
        namespace: target_namespace(unit).to_owned(),
        values: vec![to_yaml(values).into()],
        set: Vec::new(),
        ignores_schema: ["install", "upgrade"]
            .iter()
            .any(|action| unit.spec[action]["disableSchemaValidation"] == true),
        waits_for_change: true,
    }
}

/// A chart may refuse what it would take with the cluster's own values. `lacking` are optional.
pub(super) fn excuse(release: &Release, lacking: &[Reference], failure: Failure) -> Failure {
    let circumstance = match lacking.iter().find(|source| source.kind == "Secret") {
        Some(secret) => format!("without {secret}, which is not in Git"),
        None if release.has_placeholders() => "with placeholders for its encrypted values".to_owned(),
        None => return failure,
    };
    match failure {
        Failure::Broken(why) if !why.starts_with("parse error") => {
            Failure::Unavailable(format!("{circumstance}, the chart fails: {why}"))
        }
        other => other,
    }
}

/// Flux packages a chart of a Git repository or a bucket again only for a new version.
pub(super) fn unnoticed_change(unit: &Unit, release: &Release, installed: &Installed) -> Option<Diagnostic> {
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

/// `request` is the HelmRelease's own document.
pub(super) async fn deliver(
    renderer: &Renderer<'_>,
    unit: &Unit,
    request: &Document,
    mut manifest: Manifest<'_>,
) -> Outcome<Vec<Document>> {
    let spec = &unit.spec;
    let action = &spec[if manifest.is_upgrade { "upgrade" } else { "install" }];
    if action["disableHooks"] == true {
        manifest.hooks.clear();
    }
    let spared = (spec["postRenderStrategy"] == "nohooks").then(|| std::mem::take(&mut manifest.hooks));
    for changes in items(&spec["postRenderers"])
        .iter()
        .map(|renderer| &renderer["kustomize"])
        .filter(|changes| changes.is_object())
    {
        post_render(renderer, changes, &mut manifest).await?;
    }
    manifest.hooks.extend(spared.unwrap_or_default());
    for document in &mut manifest.objects {
        kustomization::label(document, spec, &unit.owner.id);
    }
    let crds = match text(&action["crds"]) {
        "CreateReplace" => CrdPolicy::CreateReplace,
        "Create" => CrdPolicy::Create,
        "" if !manifest.is_upgrade && action["skipCRDs"] != true => CrdPolicy::Create,
        _ => CrdPolicy::Skip,
    };
    let method = match text(&action["serverSideApply"]) {
        "disabled" => HelmMethod::ClientSide,
        "" | "auto" if spec["install"]["serverSideApply"] == false => HelmMethod::ClientSide,
        _ => HelmMethod::ServerSide,
    };
    let written = Written::Elsewhere {
        line: request.line(),
        location: Arc::new(DocumentLocator::default().start_of(request)),
    };
    let rendered = Rendered { written, ..Rendered::new(&unit.owner, Applier::Helm(method), &unit.secrets) };
    Ok(manifest.deliver(&Delivery { rendered, crds, file: request.file() }))
}

async fn post_render(renderer: &Renderer<'_>, changes: &Value, manifest: &mut Manifest<'_>) -> Outcome<()> {
    let objects = manifest.objects.len();
    let mut all: Vec<_> = manifest.objects.drain(..).chain(manifest.hooks.drain(..)).map(Some).collect();
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    let mut results = Vec::new();
    for (index, slot) in all.iter_mut().enumerate() {
        // kustomize takes no object twice, but a hook may share its name.
        match slot.as_ref().and_then(Document::object) {
            Some(object)
                if object.name.is_some()
                    && (seen.insert((
                        object.kind.clone(),
                        object.namespace.clone(),
                        object.name.clone(),
                    )) || index < objects) =>
            {
                files.push((index.to_string(), to_yaml(&object.value()).into()))
            }
            _ => results.extend(slot.take().map(|document| (index, document))),
        }
    }
    let mut file = json!({});
    kustomization::add_changes(&mut file, changes);
    let built = kustomize::run(renderer, Bundle::of(file, files), Reach::OwnFolder).await;
    for built in built.map_err(|failure| failure.map_broken(|why| format!("a post-renderer fails: {why}")))? {
        let (index, mut document) = (built.file.parse().unwrap_or(0), built.document);
        document.template = all.get(index).and_then(|before| before.as_ref()?.template.clone());
        results.push((index, document));
    }
    results.sort_by_key(|(index, _)| *index);
    for (index, document) in results {
        if index < objects { &mut manifest.objects } else { &mut manifest.hooks }.push(document);
    }
    Ok(())
}
