//! The `copy` rules of an ArtifactGenerator: <https://fluxcd.io/flux/components/source/artifactgenerators/>.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use serde_json::{Value, json};

use crate::manifest::{items, placeholder, text};
use crate::model::FluxRef;
use crate::paths::normalize;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fs::{FileTree, ignore_matcher};
use crate::sources::gitops::flux::inventory::Inventory;

/// The rules that make `artifact`, each with its source, and with `@alias/` removed from its paths.
pub(super) fn copies_for(artifact: &FluxRef, inventory: &Inventory) -> Option<Vec<(FluxRef, Value)>> {
    let mut generators = inventory
        .of_kind("ArtifactGenerator")
        .filter(|(generator, _)| generator.namespace == artifact.namespace);
    let (spec, made) = generators.find_map(|(_, generator)| {
        let spec = &generator["spec"];
        Some((spec, items(&spec["artifacts"]).iter().find(|made| made["name"] == artifact.name.as_str())?))
    })?;
    let copies = items(&made["copy"]).iter().map(|copy| {
        let [(alias, from), (_, to)] = ["from", "to"]
            .map(|key| text(&copy[key]).trim_start_matches('@').split_once('/').unwrap_or_default());
        let unknown = json!({"kind": "the source", "name": alias});
        let source =
            items(&spec["sources"]).iter().find(|source| source["alias"] == alias).unwrap_or(&unknown);
        (
            FluxRef::new(source, &artifact.namespace),
            json!({"from": from, "to": to, "exclude": copy["exclude"], "strategy": copy["strategy"]}),
        )
    });
    Some(copies.collect())
}

/// The files that one rule copies, and where to. It works as `cp -r` does.
pub(super) fn select(tree: &FileTree, copy: &Value) -> RenderResult<Vec<(PathBuf, PathBuf)>> {
    let (from, to, strategy) =
        (normalize(text(&copy["from"]).as_ref()), text(&copy["to"]), text(&copy["strategy"]));
    if !["", "Overwrite"].contains(&strategy) {
        return Err(Failure::not_rendered(format!(
            "dryrun does not support the copy strategy {strategy}; supply the artifact with --source"
        )));
    }
    if placeholder::is_in(&copy.to_string()) {
        return Err(Failure::not_rendered(
            "a path of its artifact depends on a variable that is encrypted or not in Git",
        ));
    }
    let target = normalize(Path::new(to));
    if !target.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(Failure::broken("path-outside", to, format!("{to} leads outside its artifact")));
    }
    let fixed: PathBuf =
        from.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
    if fixed == from && !tree.is_folder(&from) {
        let is_into_folder = to.is_empty() || to.ends_with('/');
        let target = if is_into_folder { target.join(from.file_name().unwrap_or_default()) } else { target };
        return Ok(vec![(from, target)]);
    }
    let glob = GlobBuilder::new(&from.to_string_lossy()).literal_separator(true).build();
    let glob =
        glob.map_err(|error| Failure::broken("glob", from.display(), error.to_string()))?.compile_matcher();
    let excluded = ignore_matcher(items(&copy["exclude"]).iter().map(text));
    let start = if fixed == from { from.parent().unwrap_or(&from) } else { &fixed };
    let files =
        tree.files(&fixed, &mut |_| true)?.into_iter().filter(|file| fixed == from || glob.is_match(file));
    let copies = files.filter_map(|file| {
        let below = file.strip_prefix(start).ok()?;
        let is_excluded = [below, &file]
            .iter()
            .any(|path| path.has_root() || excluded.matched_path_or_any_parents(path, false).is_ignore());
        (!is_excluded && tree.is_file(&file)).then(|| (file.clone(), target.join(below)))
    });
    Ok(copies.collect())
}
