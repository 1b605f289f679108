//! Builds what a Flux Kustomization points at, and treats the objects as its controller does.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::manifest::{FieldPath, items, sops, text};
use crate::model::{Diagnostic, Document, Rule, SkipReason, UnitId};
use crate::sources::flux_annotations::FluxAnnotation;
use crate::sources::kustomize;
use crate::sources::kustomize::{Built, Reach};
use crate::sources::render::{Failure, Outcome, Renderer, Tree};

pub(super) fn path_of(spec: &Value) -> &Path {
    Path::new(text(&spec["path"]).trim_start_matches('/'))
}

pub(super) async fn build(renderer: &Renderer<'_>, tree: &Arc<Tree>, spec: &Value) -> Outcome<Vec<Built>> {
    let folder = tree.resolve(path_of(spec))?;
    if !tree.is_folder(&folder) {
        return Err(Failure::Broken(format!("{} is not a folder", tree.name(&folder))));
    }
    let mut file = match kustomize::file_in(tree, &folder) {
        Some(_) => kustomize::load(tree, &folder)?,
        None => json!({"resources": scan(tree, &folder)?}),
    };
    for (ours, theirs) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        if spec[ours].is_string() {
            file[theirs] = spec[ours].clone();
        }
    }
    let is_wanted = |component: &&Value| {
        spec["ignoreMissingComponents"] != true || tree.is_folder(&folder.join(text(component)))
    };
    append(&mut file, "components", items(&spec["components"]).iter().filter(is_wanted).cloned());
    add_changes(&mut file, spec);
    kustomize::build(renderer, tree, &folder, file, Reach::WholeSource).await
}

/// The patches and images of a Kustomization or of a post-renderer.
pub(super) fn add_changes(file: &mut Value, spec: &Value) {
    // Only what is written in place: a `path` here would be no file of the source.
    let patch = |patch: &Value| json!({"patch": patch["patch"].as_str().map_or_else(|| patch["patch"].to_string(), str::to_owned), "target": patch["target"]});
    append(file, "patches", items(&spec["patches"]).iter().chain(items(&spec["patchesJson6902"])).map(patch));
    append(
        file,
        "patches",
        items(&spec["patchesStrategicMerge"]).iter().map(|patch| json!({"patch": patch.to_string()})),
    );
    let mut images = items(&file["images"]).to_vec();
    for image in items(&spec["images"]) {
        match images.iter_mut().find(|known| known["name"] == image["name"]) {
            Some(known) => *known = image.clone(),
            None => images.push(image.clone()),
        }
    }
    file["images"] = images.into();
}

fn append(file: &mut Value, key: &str, more: impl Iterator<Item = Value>) {
    file[key] = items(&file[key]).iter().cloned().chain(more).collect();
}

/// What Flux lists where there is no kustomization file.
fn scan(tree: &Tree, folder: &Path) -> Outcome<Vec<String>> {
    let mut found = Vec::new();
    let files = tree.files(folder, &mut |inner| {
        let is_overlay = kustomize::file_in(tree, inner).is_some();
        found.extend(is_overlay.then(|| inner.to_owned()));
        !is_overlay
    })?;
    found.extend(
        files.into_iter().filter(|file| {
            file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
        }),
    );
    found.sort();
    Ok(found
        .iter()
        .map(|path| format!("./{}", path.strip_prefix(folder).unwrap_or(path).display()))
        .collect())
}

/// `commonMetadata`, and the labels by which Flux knows its own.
pub(super) fn label(document: &mut Document, spec: &Value, owner: &UnitId) {
    for map in ["labels", "annotations"] {
        let entries = spec["commonMetadata"][map].as_object().into_iter().flatten();
        document.set_metadata(map, entries.map(|(key, value)| (key.as_str(), text(value))));
    }
    let (domain, namespace, name) = match owner {
        UnitId::Kustomization { namespace, name } => ("kustomize", namespace, name),
        UnitId::HelmRelease { namespace, name } => ("helm", namespace, name),
        _ => return,
    };
    let key = |key| format!("{domain}.toolkit.fluxcd.io/{key}");
    document.set_metadata("labels", [(key("name").as_str(), name.as_str()), (&key("namespace"), namespace)]);
}

pub(super) fn is_ignored(document: &Document) -> bool {
    document.object().is_some_and(|object| object.has_flux_annotation(FluxAnnotation::Ignored))
}

pub(super) fn finish(document: &mut Document, spec: &Value, owner: &UnitId) {
    label(document, spec, owner);
    if is_ignored(document) {
        return document.skip(SkipReason::Excluded, "Flux is told not to apply them");
    }
    let is_sealed =
        document.object().is_some_and(|object| object.kind == "Secret" && sops::is_encrypted(object));
    if is_sealed && spec["decryption"].is_null() && *owner != UnitId::Entry {
        let message = format!("the Secret is encrypted with SOPS, but {owner} has no spec.decryption");
        document.diagnostics.push(Diagnostic::new(Rule::Render, message).on(FieldPath::of("sops")));
    }
}
