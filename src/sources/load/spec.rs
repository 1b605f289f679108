//! What one check reads, and the two steps that load it: reading plain files, then rendering.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::changed::CheckOptions;
use super::exclusions::Exclusions;
use super::file_cache::FileCache;
use super::plain_files;
use super::plain_files::FileReader;
use super::rendered_inputs::{UnitSelection, add_rendered, finish_rendered};
use super::resolved_input::is_copy_of_rendered_input;
use super::unused_crds::{CrdReading, UsedGroups, takes_parameters};
use crate::model::{ApplyMode, Document, DocumentSet, Inputs, User};
use crate::sources::appliers;
use crate::sources::error::SourceError;
use crate::sources::git::{Checkout, require_tracked};
use crate::sources::input::{Base, Input};
use crate::sources::render::Renderer;

/// What one check reads.
#[derive(Clone)]
pub(crate) struct InputSpec {
    pub inputs: Vec<Input>,
    pub with: Vec<Input>,
    pub base: Vec<Base>,
    pub exclude: Vec<String>,
    pub apply: ApplyMode,
    /// `--as`
    pub user: Option<User>,
    /// `--changed`
    pub only_changed: bool,
    /// `--complete`
    pub is_complete: bool,
}

impl InputSpec {
    /// Finds the mistakes that show without reading a file, so that they cost no download and no server start.
    pub fn check_paths(&self) -> Result<(), SourceError> {
        if self.all_inputs().filter(|input| **input == Input::Stdin).count() > 1 {
            return Err(SourceError::StdinTwice);
        }
        if self.with.iter().any(Input::is_rendered) {
            return Err(SourceError::Render("--with takes only plain manifests".into()));
        }
        Exclusions::new(&self.exclude)?;
        self.paths().try_for_each(|path| {
            path.metadata().map(drop).map_err(|cause| SourceError::Path { path: path.to_owned(), cause })
        })
    }

    pub fn all_inputs(&self) -> impl Iterator<Item = &Input> {
        let base = self.base.iter().filter_map(|base| match base {
            Base::Input(input) => Some(input),
            Base::GitRef(_) => None,
        });
        self.inputs.iter().chain(&self.with).chain(base)
    }

    /// The files and folders whose change can change the documents.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.all_inputs().flat_map(Input::paths).map(PathBuf::as_path)
    }

    /// Whether a change of `path` can change the documents. `below` is its path from an input folder.
    pub fn may_read(&self, path: &Path, below: &Path) -> bool {
        let mut names = below.iter().map(|name| name.to_string_lossy());
        match self.need_rendering() {
            // A renderer may read any file, except those of git or an editor, and logs, which may be dryrun's own.
            true => !names.any(|name| {
                name == ".git"
                    || name.ends_with('~')
                    || name.ends_with(".log")
                    || (name.starts_with('.') && name.contains(".sw"))
            }),
            // A path that no longer exists may have been a folder.
            false => {
                !names.any(|name| name.starts_with('.'))
                    && (plain_files::is_reported(path) || !path.is_file())
            }
        }
    }

    pub fn need_rendering(&self) -> bool {
        self.all_inputs().any(Input::is_rendered)
    }

    /// Adds the charts, overlays and GitOps repositories to what [`InputSpec::load`] has read.
    pub async fn render(
        &self,
        renderer: &Renderer<'_>,
        cache: &FileCache,
        mut read: Inputs,
    ) -> Result<Inputs, SourceError> {
        let exclusions = Exclusions::new(&self.exclude)?;
        let options = CheckOptions { is_complete: self.is_complete, has_user: self.user.is_some() };
        let selection = if self.only_changed { UnitSelection::Changed(options) } else { UnitSelection::All };
        let render = |read| add_rendered(renderer, &self.inputs, &self.base, &exclusions, selection, read);
        let mut inputs = render(read.clone()).await?;
        if self.reads_outlines() && renderer.has_looked_up_custom_kind() {
            read.existing = FileReader::new(&exclusions, cache).read(&self.with)?;
            inputs = render(read).await?;
        } else if self.reads_outlines() {
            inputs.existing = self.read_existing(cache, &inputs.desired, inputs.base.as_ref())?;
        }
        finish_rendered(renderer, &self.inputs, &mut inputs).await?;
        appliers::attach_options(&mut inputs, self.apply);
        appliers::attach_users(&mut inputs, self.user.as_ref());
        Ok(inputs)
    }

    /// Whether the CRDs of `--with` are first read without their schemas. Those in use are known after rendering, and
    /// are then read again in full, which a pipe does not allow.
    fn reads_outlines(&self) -> bool {
        let can_be_read_again =
            |input: &Input| matches!(input, Input::Path(path) if path.is_dir() || path.is_file());
        self.need_rendering() && self.with.iter().all(can_be_read_again)
    }

    /// `--with`, without the CRDs that nothing uses.
    fn read_existing(
        &self,
        cache: &FileCache,
        desired: &DocumentSet,
        base: Option<&DocumentSet>,
    ) -> Result<DocumentSet, SourceError> {
        let exclusions = Exclusions::new(&self.exclude)?;
        let read = |crds| FileReader::new(&exclusions, cache).with_crds(crds).read(&self.with);
        // `exec` needs every CRD, and standard input cannot be read again.
        let may_leave_out = !self.inputs.is_empty() && !self.with.contains(&Input::Stdin);
        let checked = desired.documents.iter().chain(base.iter().flat_map(|base| &base.documents));
        let Some(used) = UsedGroups::of(checked).filter(|_| may_leave_out) else {
            return read(CrdReading::Whole);
        };
        let existing = read(CrdReading::OnlyOf(used))?;
        match existing.documents.iter().filter_map(Document::object).any(takes_parameters) {
            true => read(CrdReading::Whole),
            false => Ok(existing),
        }
    }

    /// Reads the plain files, folders and standard input.
    pub async fn load(&self, cache: &FileCache) -> Result<Inputs, SourceError> {
        let (sources, cache) = (self.clone(), cache.clone());
        crate::blocking::run(move || sources.read(&cache)).await
    }

    fn read(&self, cache: &FileCache) -> Result<Inputs, SourceError> {
        let exclusions = Exclusions::new(&self.exclude)?;
        let reader = || FileReader::new(&exclusions, cache);
        let desired = reader().read(&self.inputs)?;
        let mut base = (!self.base.is_empty()).then(DocumentSet::default);
        for part in &self.base {
            let set = match part {
                Base::Input(Input::Path(path)) if is_copy_of_rendered_input(path, &self.inputs) => {
                    DocumentSet::default()
                }
                Base::GitRef(_) if self.inputs.iter().all(Input::is_rendered) => DocumentSet::default(),
                Base::Input(input) => reader().read(std::slice::from_ref(input))?,
                Base::GitRef(reference) => {
                    let paths = self.plain_paths(reference)?;
                    let (_checkout, copies) = Checkout::of_paths(reference, &paths)?;
                    let files: BTreeSet<_> =
                        desired.documents.iter().map(|document| Path::new(document.file())).collect();
                    require_tracked(reference, files.into_iter())?;
                    reader().read_at_revision(reference, paths.into_iter().zip(copies))?
                }
            };
            base.get_or_insert_default().append(set);
        }
        let existing = match self.need_rendering() {
            true if self.reads_outlines() => reader().with_crds(CrdReading::Outlines).read(&self.with)?,
            true => reader().read(&self.with)?,
            false => self.read_existing(cache, &desired, base.as_ref())?,
        };
        let mut inputs = Inputs { desired, existing, base };
        appliers::attach_options(&mut inputs, self.apply);
        appliers::attach_users(&mut inputs, self.user.as_ref());
        Ok(inputs)
    }

    /// The plain inputs, to be read at the git ref `reference`.
    fn plain_paths(&self, reference: &str) -> Result<Vec<&Path>, SourceError> {
        if self.inputs.contains(&Input::Stdin) {
            let problem = "there is no such path, and standard input is in no git commit; pass the previous manifests as a path";
            return Err(SourceError::Git { reference: reference.to_owned(), problem: problem.to_owned() });
        }
        let plain = self.inputs.iter().filter(|input| !input.is_rendered());
        Ok(plain.flat_map(Input::paths).map(PathBuf::as_path).collect())
    }
}
