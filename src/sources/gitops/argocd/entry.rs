//! Loads the entry of `--argocd`: a file, a folder, a kustomization or a chart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::directory::in_unit;
use crate::manifest::SourceFile;
use crate::model::{
    AppliedBy, DeployUnit, Diagnostic, DocumentSet, LoadedUnit, Rendered, Rule, SkipReason, UnitId,
    read_documents,
};
use crate::sources::error::SourceError;
use crate::sources::failure::Failure;
use crate::sources::fs::{FileTree, has_manifest_extension, resembles_manifest, stray_files};
use crate::sources::helm::{self, InstalledReleases, RenderContext, is_chart};
use crate::sources::input::{ArgoCdEntry, HelmChart, Overlay};
use crate::sources::kustomize::{self, kustomization_in};
use crate::sources::render::Renderer;

pub(super) struct Entry {
    pub set: DocumentSet,
    /// The `Chart.yaml` and kustomization files of the subfolders that were not read.
    pub unread: Vec<PathBuf>,
}

pub(super) async fn load(
    renderer: &Renderer<'_>,
    input: &ArgoCdEntry,
    (tree, path): (&Arc<FileTree>, &Path),
    context: RenderContext<'_>,
    installed: &mut InstalledReleases,
) -> Result<Entry, SourceError> {
    let (charts, repositories) = (input.charts.clone(), input.repositories.clone());
    let folder = path
        .parent()
        .filter(|folder| kustomization_in(tree, folder).as_deref() == Some(path))
        .unwrap_or(path);
    let set = if kustomization_in(tree, folder).is_some() {
        let overlay = Overlay { charts, repositories, ..Overlay::new(&input.path) };
        kustomize::load(renderer, &overlay, (tree, folder), context, &[]).await?
    } else if is_chart(&tree.root().join(path)) {
        let chart = HelmChart { charts, repositories, ..input.chart.clone() };
        helm::load(renderer, &chart, (tree, path), context, &[], installed).await?
    } else {
        return read_files(tree, path).map_err(Failure::into_error);
    };
    Ok(Entry { set, unread: Vec::new() })
}

/// Reads a folder as a plain input is read: with its subfolders, but not hidden files, charts or kustomizations.
fn read_files(tree: &FileTree, path: &Path) -> Result<Entry, Failure> {
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let (mut set, mut unread, is_folder) = (DocumentSet::default(), Vec::new(), tree.is_folder(path));
    let mut enter = |folder: &Path| {
        let chart = Some(folder.join("Chart.yaml")).filter(|file| tree.is_file(file));
        let marker = kustomization_in(tree, folder).or(chart).filter(|_| !is_hidden(folder));
        unread.extend(marker.iter().map(|file| PathBuf::from(tree.name(file))));
        marker.is_none() && !is_hidden(folder)
    };
    let files = if is_folder { tree.files(path, &mut enter)? } else { vec![path.to_owned()] };
    for file in files.iter().filter(|file| !is_folder || !is_hidden(file)) {
        let name = tree.name(file);
        let stray = |why| Diagnostic::not_checked(SkipReason::StrayFile, why).in_file(&name);
        if is_folder && !has_manifest_extension(file) {
            set.findings.extend(resembles_manifest(file).then(|| stray(stray_files::WRONG_EXTENSION)));
            continue;
        }
        let read = match tree.read(file) {
            Ok(bytes) => read_documents(SourceFile::decode(name.clone(), bytes)),
            Err(Failure::Broken(fault)) => {
                set.findings.push(Diagnostic::new(Rule::Syntax, fault.message).in_file(&name));
                continue;
            }
            Err(failure) => return Err(failure),
        };
        if is_folder && stray_files::are_all_other_yaml(&read.documents) {
            set.findings.push(stray(stray_files::NO_OBJECTS));
        } else {
            set.append(read);
        }
    }
    let unit = DeployUnit::alone(UnitId::ArgoCdEntry);
    let set = in_unit(set, &Rendered::new(&unit, AppliedBy::ConfiguredTool, &Default::default()));
    // An entry without documents is an empty input, and no unit that passed.
    let units = Vec::from_iter((!set.documents.is_empty()).then(|| LoadedUnit::rendered(unit)));
    Ok(Entry { set: DocumentSet { units, ..set }, unread })
}
