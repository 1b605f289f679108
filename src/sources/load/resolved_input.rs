//! Finds the files of an input that is rendered: in the work tree, at a git ref, or in another copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::chart_dirs::chart_folders;
use crate::paths::{normalize, relative, work_tree};
use crate::sources::error::SourceError;
use crate::sources::failure::Failure;
use crate::sources::fs::{FileTree, Naming};
use crate::sources::git::{AtRevision, Checkout};
use crate::sources::helm::is_chart;
use crate::sources::input::{ArgoCdEntry, ChartListing, FluxCluster, HelmChart, Input};
use crate::sources::kustomize::is_overlay;
use crate::sources::set_file::SetFile;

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
            Input::ArgoCd(entry) => (&entry.path, entry.root.as_deref()),
            Input::Path(_) | Input::Stdin => return Ok(None),
        };
        let path = canonical(given)?;
        // A link among the charts of a repository must not lead out of it.
        let listed_in = input.listed_chart().and_then(HelmChart::listed_in).map(canonical).transpose()?;
        let root = match (root, work_tree(listed_in.as_ref().unwrap_or(&path))) {
            (Some(root), _) => canonical(root)?,
            (None, Some(tree)) => tree.to_owned(),
            (None, None) if matches!(input, Input::Flux(_) | Input::ArgoCd(_)) => canonical(Path::new("."))?,
            (None, None) => "/".into(),
        };
        let mistake = |problem: &str| SourceError::Render(format!("{} {problem}", given.display()));
        let inside = path.strip_prefix(&root).map_err(|_| match listed_in {
            Some(_) => mistake("is a link that leads outside the repository"),
            None => {
                mistake(&format!("is outside {}; name the repository's root with --root", root.display()))
            }
        })?;
        match input {
            Input::Helm(chart) if chart.listing == ChartListing::NoneFound => Err(mistake(
                "holds no chart to check; --chart-dirs takes each folder directly in it that has a Chart.yaml, except library charts and those that --exclude matches",
            )),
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
        Ok(Self::new(self.with_repositories_in(input, &root), &root, naming, relative(&root, &copy))?
            .unless_new())
    }

    /// `copy` is another copy of the input itself, or of a folder around it. `None` if it is neither.
    pub fn in_copy(&self, copy: &Path) -> Result<Option<Self>, SourceError> {
        let (ours, copy) = (self.full_path(), canonical(copy)?);
        if let Some(chart) = self.input.listed_chart() {
            return self.in_copy_of_chart_dirs(chart, &copy);
        }
        let is_alike: fn(&Path) -> bool = match self.input {
            Input::Helm(_) => |path| is_chart(path),
            Input::Kustomize(_) => |path| is_overlay(path),
            _ => return self.in_copy_of_root(&copy),
        };

        let Some((folder, theirs)) = ours
            .ancestors()
            .filter_map(|folder| Some((folder, path_in_copy(&ours, folder, &copy)?)))
            .find(|(_, theirs)| is_alike(theirs))
        else {
            return Ok(None);
        };
        let input = self.with_copied_values_files(folder, &copy)?;
        let root = work_tree(&theirs).unwrap_or(Path::new("/"));
        Self::new(input, root, Naming::Local, relative(root, &theirs)).map(Some)
    }

    /// For a Flux or an Argo CD repository. `None` if `copy` lacks the entry.
    fn in_copy_of_root(&self, copy: &Path) -> Result<Option<Self>, SourceError> {
        let entry = copy.join(&self.path);
        if !entry.exists() || entry.is_dir() != self.full_path().is_dir() {
            return Ok(None);
        }
        let input = self.with_values_files(|file| Ok(Some(self.version_in(copy, file))))?;
        Self::new(self.with_repositories_in(input, copy), copy, Naming::Local, self.path.clone()).map(Some)
    }

    /// The same file or folder below `root`, which is another version of the tree's root; or else `path` itself.
    fn version_in(&self, root: &Path, path: &Path) -> PathBuf {
        let inside = path
            .canonicalize()
            .ok()
            .and_then(|real| Some(root.join(real.strip_prefix(self.tree.root()).ok()?)));
        inside.filter(|copy| copy.exists()).unwrap_or_else(|| path.to_owned())
    }

    /// `--source URL=DIR` may name a folder of the repository itself, which the base has its own version of.
    fn with_repositories_in(&self, mut input: Input, root: &Path) -> Input {
        if let Input::ArgoCd(ArgoCdEntry { repositories, .. })
        | Input::Flux(FluxCluster { repositories, .. }) = &mut input
        {
            repositories.iter_mut().for_each(|given| given.path = self.version_in(root, &given.path));
        }
        input
    }

    /// `copy` must be a copy of the folder of `--chart-dirs`, or of a folder around it. `None` if it lacks the chart.
    fn in_copy_of_chart_dirs(&self, chart: &HelmChart, copy: &Path) -> Result<Option<Self>, SourceError> {
        let given = chart.listed_in().unwrap_or(&chart.path);
        let listed_in = canonical(given)?;

        let mut candidates = listed_in
            .ancestors()
            .filter_map(|folder| Some((folder, path_in_copy(&listed_in, folder, copy)?)));
        let is_alike =
            |theirs: &Path| is_chart(theirs) == is_chart(&listed_in) && !chart_folders(theirs).is_empty();
        let Some((folder, theirs)) = candidates.find(|(_, theirs)| is_alike(theirs)) else {
            let (copy, given) = (copy.display(), given.display());
            return Err(SourceError::Render(format!("--base {copy} holds no copy of the charts in {given}")));
        };
        let name = chart.path.file_name().filter(|_| !is_chart(&listed_in));
        let path = normalize(&theirs.join(name.unwrap_or_default()));
        let input = self.with_copied_values_files(folder, copy)?;
        let root = work_tree(&theirs).unwrap_or(Path::new("/"));
        Ok(Self::new(input, root, Naming::Local, relative(root, &path))?.unless_new())
    }

    /// `None` for the base's version of a chart of `--chart-dirs`, if the chart or its values file came later.
    fn unless_new(self) -> Option<Self> {
        let Some(chart) = self.input.listed_chart() else { return Some(self) };
        let has = |file: &Path| self.tree.is_file(&self.path.join(file));
        (has("Chart.yaml".as_ref()) && chart.ci_values().is_none_or(has)).then_some(self)
    }

    /// The input, with the values files that `copy` has. That is a copy of `folder`.
    fn with_copied_values_files(&self, folder: &Path, copy: &Path) -> Result<Input, SourceError> {
        self.with_values_files(|file| {
            let copied = file.canonicalize().ok().and_then(|file| path_in_copy(&file, folder, copy));
            Ok(Some(copied.filter(|copied| copied.is_file()).unwrap_or_else(|| file.to_owned())))
        })
    }

    /// The input, with each file of values for a chart replaced by the version that `find` gives.
    fn with_values_files(
        &self,
        find: impl Fn(&Path) -> Result<Option<PathBuf>, SourceError>,
    ) -> Result<Input, SourceError> {
        let mut input = self.input.clone();
        let (Input::Helm(chart) | Input::ArgoCd(ArgoCdEntry { chart, .. })) = &mut input else {
            return Ok(input);
        };
        let values =
            chart.values.iter().filter_map(|file| find(file).transpose()).collect::<Result<_, _>>()?;
        let mut set_file = Vec::new();
        for file in &chart.set_file {
            set_file.extend(find(&file.path)?.map(|path| SetFile::new(&file.key, path)));
        }
        (chart.values, chart.set_file) = (values, set_file);
        Ok(input)
    }
}

/// Where `copy`, a copy of `folder`, would have `path`. `None` if `path` is outside `folder`.
fn path_in_copy(path: &Path, folder: &Path, copy: &Path) -> Option<PathBuf> {
    Some(normalize(&copy.join(path.strip_prefix(folder).ok()?)))
}

/// Whether `--base PATH` is to be rendered like one of the inputs, rather than read as manifests.
pub(super) fn is_copy_of_rendered_input(base: &Path, inputs: &[Input]) -> bool {
    let mut resolved = inputs.iter().filter_map(|input| ResolvedInput::in_work_tree(input).ok()?);
    resolved.any(|resolved| {
        resolved.input.listed_chart().is_some() || resolved.in_copy(base).is_ok_and(|copy| copy.is_some())
    })
}
