//! Finds and reads the kustomization file of a folder.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::manifest::parse_mapping;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fs::FileTree;

pub(crate) const KUSTOMIZATION_FILES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(crate) fn is_overlay(folder: &Path) -> bool {
    KUSTOMIZATION_FILES.iter().any(|name| folder.join(name).is_file())
}

pub(crate) fn kustomization_in(tree: &FileTree, folder: &Path) -> Option<PathBuf> {
    KUSTOMIZATION_FILES.iter().map(|name| folder.join(name)).find(|file| tree.is_file(file))
}

pub(crate) fn read_kustomization(tree: &FileTree, folder: &Path) -> RenderResult<Value> {
    let subject = folder.file_name().unwrap_or_default().display();
    let broken =
        |code, problem: &str| Failure::broken(code, &subject, format!("{} {problem}", tree.name(folder)));
    let file = kustomization_in(tree, folder)
        .ok_or_else(|| broken("no-kustomization", "has no kustomization.yaml"))?;
    if KUSTOMIZATION_FILES.iter().filter(|name| tree.is_file(&folder.join(name))).count() > 1 {
        return Err(broken("two-kustomizations", "has more than one kustomization file"));
    }
    let mapping = parse_mapping(tree.read(&file)?);
    mapping.map_err(|why| Failure::broken("kustomization-syntax", "", format!("{}: {why}", tree.name(&file))))
}
