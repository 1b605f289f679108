//! The `copy` rules of an ArtifactGenerator: <https://fluxcd.io/flux/components/source/artifactgenerators/>.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use serde_json::{Value, json};

use crate::manifest::{items, placeholder, text};
use crate::model::FluxRef;
use crate::paths::normalize;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fs::{FileTree, ignore_matcher};
use crate::sources::gitops::flux::object_index::ObjectIndex;

/// Files that go from one source into another, by an ArtifactGenerator's `copy` or a GitRepository's `include`.
#[derive(Clone, Default, Hash)]
pub(crate) struct CopyRule {
    /// The name in messages of the source that is made.
    pub artifact: String,
    /// A path or a glob.
    pub from: String,
    pub to: String,
    /// A list of patterns, or a placeholder for one.
    pub exclude: Value,
    pub strategy: String,
}

impl CopyRule {
    pub(super) fn new(artifact: &FluxRef, from: &str, to: &str) -> Self {
        Self { artifact: artifact.to_string(), from: from.into(), to: to.into(), ..Self::default() }
    }
}

/// The ArtifactGenerator that makes `artifact`, with its spec and the artifact's entry in that.
pub(super) fn generator_of<'a>(
    artifact: &FluxRef,
    object_index: &'a ObjectIndex,
) -> Option<(&'a FluxRef, &'a Value, &'a Value)> {
    if artifact.kind != "ExternalArtifact" {
        return None;
    }
    let mut generators = object_index
        .of_kind("ArtifactGenerator")
        .filter(|(generator, _)| generator.namespace == artifact.namespace);
    generators.find_map(|(generator, value)| {
        let spec = &value["spec"];
        Some((
            generator,
            spec,
            items(&spec["artifacts"]).iter().find(|made| made["name"] == artifact.name.as_str())?,
        ))
    })
}

/// The rules that make `artifact`, each with its source, and with `@alias/` removed from its paths.
pub(super) fn copies_for(
    artifact: &FluxRef,
    object_index: &ObjectIndex,
) -> Option<RenderResult<Vec<(FluxRef, CopyRule)>>> {
    let (generator, spec, made) = generator_of(artifact, object_index)?;
    let malformed = |rule: &Value, problem: &str| match placeholder::is_in(&rule.to_string()) {
        true => {
            Failure::not_rendered(format!("{artifact} depends on a variable that is encrypted or not in Git"))
        }
        false => {
            let message = format!("in {generator}, {problem}");
            cannot_make(&artifact.to_string(), Failure::broken("artifact-rule", artifact, message))
        }
    };
    if items(&made["copy"]).is_empty() {
        return Some(Err(malformed(&made["copy"], "`copy` is not a list of rules")));
    }
    let copies = items(&made["copy"]).iter().map(|copy| {
        let paths = ["from", "to"].map(|key| text(&copy[key]).strip_prefix('@')?.split_once('/'));
        let [Some((alias, from)), Some((_, to))] = paths else {
            return Err(malformed(copy, "a copy rule needs `from: @ALIAS/PATH` and `to: @artifact/PATH`"));
        };
        let sources = items(&spec["sources"]).iter().filter(|source| source["alias"] == alias);
        let source = sources
            .map(|source| FluxRef::new(source, &artifact.namespace))
            .find(|source| !source.kind.is_empty() && !source.name.is_empty())
            .ok_or_else(|| {
                let problem = format!("no source with a kind and a name has the alias {alias}");
                malformed(&json!([alias, spec["sources"]]), &problem)
            })?;
        let (exclude, strategy) = (copy["exclude"].clone(), text(&copy["strategy"]).to_owned());
        Ok((source, CopyRule { exclude, strategy, ..CopyRule::new(artifact, from, to) }))
    });
    Some(copies.collect())
}

pub(super) fn cannot_make(artifact: &str, failure: Failure) -> Failure {
    failure.map_broken(|why| format!("{artifact} cannot be made: {why}"))
}

/// The files that one rule copies, and where to. It works as `cp -r` does.
pub(super) fn select(tree: &FileTree, copy: &CopyRule) -> RenderResult<Vec<(PathBuf, PathBuf)>> {
    let (from, to, strategy) = (normalize(copy.from.as_ref()), copy.to.as_str(), copy.strategy.as_str());
    if !["", "Overwrite"].contains(&strategy) {
        return Err(Failure::not_rendered(format!(
            "dryrun does not support the copy strategy {strategy}; supply the artifact with --source"
        )));
    }
    if placeholder::is_in(&format!("{} {} {to} {}", copy.artifact, copy.from, copy.exclude)) {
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
    let excluded = ignore_matcher(items(&copy.exclude).iter().map(text));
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
