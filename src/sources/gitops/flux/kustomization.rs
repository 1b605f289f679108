//! Builds the path of a Flux Kustomization, and changes the objects as kustomize-controller does:
//! <https://github.com/fluxcd/pkg/blob/kustomize/v1.35.4/kustomize/kustomize_generator.go>.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{common_metadata, placeholders};
use crate::manifest::{FieldPath, Redactor, items, sops, text};
use crate::model::{Diagnostic, Document, Rule, SkipReason, UnitId};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::flux_annotations::FluxAnnotation;
use crate::sources::fs::{FileTree, has_manifest_extension, resembles_manifest};
use crate::sources::kustomize;
use crate::sources::kustomize::{
    BuildOptions, HelmCharts, LoadRestrictor, kustomization_in, read_kustomization,
};
use crate::sources::local_repository::LocalRepository;
use crate::sources::render::{BuiltObject, Renderer};

pub(super) fn path_of(spec: &Value) -> &Path {
    Path::new(text(&spec["path"]).trim_start_matches('/'))
}

pub(super) struct KustomizationBuild {
    pub objects: Vec<BuiltObject>,
    /// The names of the files that look like manifests, and that Flux does not read.
    pub stray_files: Vec<String>,
}

/// `secrets` are the Secret values that were substituted into `spec`.
pub(super) async fn build(
    renderer: &Renderer<'_>,
    tree: &Arc<FileTree>,
    (unit, spec): (&UnitId, &Value),
    secrets: &Redactor,
    repositories: &[LocalRepository],
) -> RenderResult<KustomizationBuild> {
    let is_unknown = |value: &Value| placeholders::is_unknown(&value.to_string());
    let depends_on_unknown = |field: &str| {
        Failure::not_rendered(format!("spec.{field} depends on a value that is encrypted or not in Git"))
    };
    if let Some(field) = ["path", "components"].into_iter().find(|field| is_unknown(&spec[field])) {
        return Err(depends_on_unknown(field));
    }
    let built = build_path(renderer, tree, (unit, spec), secrets, repositories).await;
    if !matches!(built, Err(Failure::Broken(_))) || !is_unknown(&spec["patches"]) {
        return built;
    }
    // The failure is the user's only if it also happens without the patches that hold placeholders.
    let mut known = spec.clone();
    known["patches"] = items(&spec["patches"]).iter().filter(|patch| !is_unknown(patch)).cloned().collect();
    build_path(renderer, tree, (unit, &known), secrets, repositories).await?;
    let is_about_unknown = built.as_ref().is_err_and(|failure| placeholders::is_unknown(failure.message()));
    if is_about_unknown { Err(depends_on_unknown("patches")) } else { built }
}

async fn build_path(
    renderer: &Renderer<'_>,
    tree: &Arc<FileTree>,
    (unit, spec): (&UnitId, &Value),
    secrets: &Redactor,
    repositories: &[LocalRepository],
) -> RenderResult<KustomizationBuild> {
    let folder = tree.resolve(path_of(spec))?;
    if !tree.is_folder(&folder) {
        return Err(Failure::broken(
            "not-a-folder",
            text(&spec["path"]),
            format!("{} is not a folder", tree.name(&folder)),
        ));
    }
    let mut stray_files = Vec::new();
    let mut file = match kustomization_in(tree, &folder) {
        Some(_) => read_kustomization(tree, &folder)?,
        None => json!({"resources": scan(tree, &folder, &mut stray_files)?}),
    };
    for (ours, theirs) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        if spec[ours].is_string() {
            file[theirs] = spec[ours].clone();
        }
    }
    if let Some(component) =
        items(&spec["components"]).iter().map(text).find(|path| !is_local_and_relative(path))
    {
        let shown = component.rsplit('@').next().unwrap_or(component);
        return Err(Failure::broken(
            "component-path",
            shown,
            format!("the component {shown} is not a local, relative path"),
        ));
    }
    let is_wanted = |component: &&Value| {
        spec["ignoreMissingComponents"] != true || tree.is_folder(&folder.join(text(component)))
    };
    append(&mut file, "components", items(&spec["components"]).iter().filter(is_wanted).cloned());
    add_patches(&mut file, spec);
    merge_images(&mut file, spec);
    if !items(&spec["buildMetadata"]).is_empty() {
        file["buildMetadata"] = spec["buildMetadata"].clone();
    }
    let options = BuildOptions {
        unit: Some(unit),
        restrictor: LoadRestrictor::Unrestricted,
        helm_charts: HelmCharts::Refused("Flux does not run"),
        repositories,
    };
    let objects = kustomize::build(renderer, tree, &folder, file, options, secrets).await?;
    Ok(KustomizationBuild { objects, stray_files })
}

fn is_local_and_relative(path: &str) -> bool {
    let prefixes = [
        "/",
        "file:///",
        "git::",
        "gh:",
        "ssh://",
        "https://",
        "http://",
        "git@",
        "github.com:",
        "github.com/",
    ];
    !prefixes.iter().any(|prefix| path.to_lowercase().starts_with(prefix))
}

/// Adds the patches of a Kustomization or of a post-renderer to a kustomization file.
pub(super) fn add_patches(file: &mut Value, spec: &Value) {
    // Flux takes only inline patches, so a `path` must not reach kustomize.
    let patch = |patch: &Value| json!({"patch": patch["patch"].as_str().map_or_else(|| patch["patch"].to_string(), str::to_owned), "target": patch["target"]});
    append(file, "patches", items(&spec["patches"]).iter().chain(items(&spec["patchesJson6902"])).map(patch));
    append(
        file,
        "patches",
        items(&spec["patchesStrategicMerge"]).iter().map(|patch| json!({"patch": patch.to_string()})),
    );
}

/// Merges each image of `spec` into the file's entry of the same name, as Flux does from 2.9 on.
fn merge_images(file: &mut Value, spec: &Value) {
    let mut images = items(&file["images"]).to_vec();
    for image in items(&spec["images"]) {
        let Some(known) = images.iter_mut().find(|known| known.is_object() && known["name"] == image["name"])
        else {
            images.push(image.clone());
            continue;
        };
        // The tag and the digest are replaced as a pair.
        for fields in [&["newName"][..], &["newTag", "digest"]] {
            if fields.iter().any(|field| !image[field].is_null() && image[field] != "") {
                fields.iter().for_each(|field| known[field] = image[field].clone());
            }
        }
    }
    file["images"] = images.into();
}

fn append(file: &mut Value, key: &str, more: impl Iterator<Item = Value>) {
    file[key] = items(&file[key]).iter().cloned().chain(more).collect();
}

/// The resources of the kustomization that Flux generates for a folder without one.
fn scan(tree: &FileTree, folder: &Path, stray_files: &mut Vec<String>) -> RenderResult<Vec<String>> {
    let mut found = Vec::new();
    let files = tree.files(folder, &mut |inner| {
        let is_overlay = kustomization_in(tree, inner).is_some();
        found.extend(is_overlay.then(|| inner.to_owned()));
        !is_overlay
    })?;
    for file in files {
        let is_json_manifest = || {
            has_manifest_extension(&file)
                && tree
                    .read(&file)
                    .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("\"apiVersion\""))
        };
        if file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml") {
            found.push(file);
        } else if !tree.is_remote() && (resembles_manifest(&file) || is_json_manifest()) {
            stray_files.push(tree.name(&file));
        }
    }
    found.sort();
    Ok(found
        .iter()
        .map(|path| format!("./{}", path.strip_prefix(folder).unwrap_or(path).display()))
        .collect())
}

pub(super) fn is_ignored(document: &Document) -> bool {
    document.object().is_some_and(|object| object.has_flux_annotation(FluxAnnotation::Ignored))
}

/// Labels a built object, and skips or refuses it where kustomize-controller would.
pub(super) fn finish(document: &mut Document, spec: &Value, deploy_unit: &UnitId) {
    common_metadata::add(document, spec, deploy_unit);
    if is_ignored(document) {
        return document.skip(SkipReason::Excluded, "an annotation tells Flux not to apply them");
    }
    let is_encrypted = document.object().is_some_and(|object| {
        object.kind == "Secret"
            && sops::is_encrypted(object)
            && !object.has_flux_annotation(FluxAnnotation::NotDecrypted)
    });
    if is_encrypted && spec["decryption"].is_null() && *deploy_unit != UnitId::Entry {
        let message = format!("the Secret is encrypted with SOPS, but {deploy_unit} has no spec.decryption");
        document
            .diagnostics
            .push(Diagnostic::new(Rule::Render, message).about(&"no-decryption").on(FieldPath::of("sops")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_merges_with_its_namesake() {
        let mut file = json!({"images": [
            {"name": "a", "newName": "mirror/a", "digest": "sha256:1"},
            {"name": "b", "newTag": "1"},
        ]});
        let spec = json!({"images": [{"name": "a", "newTag": "2"}, {"name": "b", "newName": "mirror/b"}, {"name": "c"}]});
        merge_images(&mut file, &spec);
        let expected = json!([
            {"name": "a", "newName": "mirror/a", "newTag": "2", "digest": null},
            {"name": "b", "newName": "mirror/b", "newTag": "1"},
            {"name": "c"},
        ]);
        assert_eq!(file["images"], expected);
    }
}
