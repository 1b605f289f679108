//! Finds the files of a chart, an overlay or a Flux cluster: in the work tree, at a git ref, or in another copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::paths::{normalize, relative, work_tree};
use crate::sources::error::SourceError;
use crate::sources::failure::Failure;
use crate::sources::fs::{FileTree, Naming};
use crate::sources::git::{AtRevision, Checkout};
use crate::sources::helm::is_chart;
use crate::sources::input::{HelmChart, Input};
use crate::sources::kustomize::is_overlay;

/// An input, with the files of one of its versions.
pub(super) struct ResolvedInput {
    pub input: Input,
    pub tree: Arc<FileTree>,
    /// Where in the tree the chart, the overlay or the entry folder is.
    pub path: PathBuf,
}

fn canonical(path: &Path) -> Result<PathBuf, SourceError> {
    path.canonicalize().map_err(|cause| SourceError::Path { path: path.to_owned(), cause })
}

impl ResolvedInput {
    fn new(input: Input, root: &Path, naming: Naming, path: PathBuf) -> Result<Self, SourceError> {
        Ok(Self { input, tree: Arc::new(FileTree::new(root, naming).map_err(Failure::into_error)?), path })
    }

    /// `None` for an input that is not rendered.
    pub fn in_work_tree(input: &Input) -> Result<Option<Self>, SourceError> {
        let (given, root) = match input {
            Input::Helm(chart) => (&chart.path, None),
            Input::Kustomize(overlay) => (&overlay.path, overlay.root.as_deref()),
            Input::Flux(cluster) => (&cluster.path, cluster.root.as_deref()),
            Input::Path(_) | Input::Stdin => return Ok(None),
        };
        let path = canonical(given)?;
        let root = match (root, work_tree(&path)) {
            (Some(root), _) => canonical(root)?,
            (None, Some(tree)) => tree.to_owned(),
            (None, None) if matches!(input, Input::Flux(_)) => canonical(Path::new("."))?,
            (None, None) => "/".into(),
        };
        let mistake = |problem: &str| SourceError::Render(format!("{} {problem}", given.display()));
        let inside = path.strip_prefix(&root).map_err(|_| {
            mistake(&format!("is outside {}; name the repository's root with --root", root.display()))
        })?;
        match input {
            Input::Helm(_) if !is_chart(&path) => Err(mistake("is not a chart: it has no Chart.yaml")),
            Input::Kustomize(_) if !is_overlay(&path) => Err(mistake("has no kustomization.yaml")),
            Input::Flux(_) if !path.is_dir() => {
                Err(mistake("is not a folder; --flux takes a cluster's entry folder"))
            }
            _ => Self::new(input.clone(), &root, Naming::Local, inside.to_owned()).map(Some),
        }
    }

    pub fn full_path(&self) -> PathBuf {
        self.tree.root().join(&self.path)
    }

    /// `None` if the commit does not have the input.
    pub fn in_checkout(&self, checkout: &Checkout) -> Result<Option<Self>, SourceError> {
        let copy = match checkout.find(&self.full_path())? {
            AtRevision::At(copy) => copy,
            AtRevision::Absent => return Ok(None),
            AtRevision::Untracked(problem) => {
                return Err(SourceError::Git { reference: checkout.reference.clone(), problem });
            }
        };
        let working = match self.tree.root().starts_with(checkout.work_tree()) {
            true => self.tree.root(),
            false => checkout.work_tree(),
        };
        let root = checkout.root().join(working.strip_prefix(checkout.work_tree()).unwrap_or(working));
        let input = self.with_values_files(|file| {
            Ok(match checkout.find(file)? {
                AtRevision::At(copy) => Some(copy),
                AtRevision::Absent => None,
                AtRevision::Untracked(_) => Some(file.to_owned()),
            })
        })?;
        let naming = Naming::Revision { reference: checkout.reference.clone(), working: working.to_owned() };
        Self::new(input, &root, naming, relative(&root, &copy)).map(Some)
    }

    /// `copy` is another copy of the input itself, or of a folder around it. `None` if it is neither.
    pub fn in_copy(&self, copy: &Path) -> Result<Option<Self>, SourceError> {
        let (ours, copy) = (self.full_path(), canonical(copy)?);
        let is_alike: fn(&Path) -> bool = match self.input {
            Input::Helm(_) => |path| is_chart(path),
            Input::Kustomize(_) => |path| is_overlay(path),
            _ if !copy.join(&self.path).is_dir() => return Ok(None),
            _ => return Self::new(self.input.clone(), &copy, Naming::Local, self.path.clone()).map(Some),
        };
        let twin = |folder: &Path, path: &Path| Some(normalize(&copy.join(path.strip_prefix(folder).ok()?)));
        let Some((folder, theirs)) = ours
            .ancestors()
            .filter_map(|folder| Some((folder, twin(folder, &ours)?)))
            .find(|(_, theirs)| is_alike(theirs))
        else {
            return Ok(None);
        };
        let input = self.with_values_files(|file| {
            let copied = file.canonicalize().ok().and_then(|file| twin(folder, &file));
            Ok(Some(copied.filter(|copied| copied.is_file()).unwrap_or_else(|| file.to_owned())))
        })?;
        let root = work_tree(&theirs).unwrap_or(Path::new("/"));
        Self::new(input, root, Naming::Local, relative(root, &theirs)).map(Some)
    }

    /// The input, with each values file of a chart replaced by the version that `find` gives.
    fn with_values_files(
        &self,
        find: impl Fn(&Path) -> Result<Option<PathBuf>, SourceError>,
    ) -> Result<Input, SourceError> {
        let Input::Helm(chart) = &self.input else { return Ok(self.input.clone()) };
        let values =
            chart.values.iter().filter_map(|file| find(file).transpose()).collect::<Result<_, _>>()?;
        Ok(Input::Helm(HelmChart { values, ..chart.clone() }))
    }
}

/// Whether `--base PATH` is to be rendered like one of the inputs, rather than read as manifests.
pub(super) fn is_copy_of_rendered_input(base: &Path, inputs: &[Input]) -> bool {
    let mut placed = inputs.iter().filter_map(|input| ResolvedInput::in_work_tree(input).ok()?);
    placed.any(|placed| placed.in_copy(base).is_ok_and(|copy| copy.is_some()))
}
