//! Copies files out of a commit, without touching the work tree or its index.

use std::path::{Path, PathBuf};

use super::repository::{Repository, Tracking};
use crate::sources::error::SourceError;
use crate::testenv::Workdir;

/// A temporary copy of the files of a commit.
pub(crate) struct Checkout {
    pub reference: String,
    repository: Repository,
    root: PathBuf,
    _folder: Workdir,
}

/// Where a path of the work tree is in a checkout.
pub(crate) enum AtRevision {
    At(PathBuf),
    /// The commit does not have the path.
    Absent,
    /// No commit can have the path, for this reason.
    Untracked(String),
}

fn base_error(reference: &str) -> impl Fn(String) -> SourceError {
    move |problem| SourceError::Git { reference: reference.to_owned(), problem }
}

impl Checkout {
    /// All files of the commit, since a chart or an overlay may refer to any of them.
    pub fn whole(reference: &str, inside: &Path) -> Result<Self, SourceError> {
        let check_out = || {
            let repository = Repository::around(inside)?;
            let commit = repository.commit(reference)?;
            Self::new(reference, repository, &commit, &[])
        };
        check_out().map_err(base_error(reference))
    }

    /// Only `paths`. Also returns where each would be in the checkout.
    pub fn of_paths(reference: &str, paths: &[&Path]) -> Result<(Self, Vec<PathBuf>), SourceError> {
        let check_out = || {
            let repository = Repository::around(paths.first().copied().unwrap_or(Path::new(".")))?;
            let commit = repository.commit(reference)?;
            let tracked = paths.iter().map(|path| match repository.tracking(path)? {
                Tracking::Tracked(inside) => Ok(inside),
                Tracking::Untracked(why) => Err(why),
            });
            let tracked = tracked.collect::<Result<Vec<_>, String>>()?;
            let checkout = Self::new(reference, repository, &commit, &tracked)?;
            let copies = tracked.iter().map(|path| checkout.root.join(path)).collect();
            Ok((checkout, copies))
        };
        check_out().map_err(base_error(reference))
    }

    fn new(reference: &str, repository: Repository, commit: &str, paths: &[PathBuf]) -> Result<Self, String> {
        let folder = Workdir::create().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let root = repository.check_out(commit, paths, folder.path())?;
        let root = std::fs::create_dir_all(&root).and_then(|()| root.canonicalize());
        let root = root.map_err(|error| error.to_string())?;
        Ok(Self { reference: reference.to_owned(), repository, root, _folder: folder })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn work_tree(&self) -> &Path {
        &self.repository.root
    }

    pub fn find(&self, path: &Path) -> Result<AtRevision, SourceError> {
        Ok(match self.repository.tracking(path).map_err(base_error(&self.reference))? {
            Tracking::Untracked(why) => AtRevision::Untracked(why),
            Tracking::Tracked(inside) => {
                let copy: PathBuf = self.root.join(inside).components().collect();
                if copy.exists() { AtRevision::At(copy) } else { AtRevision::Absent }
            }
        })
    }
}

/// Refuses files that no commit of their repository can hold, because their objects would wrongly count as new.
pub(crate) fn require_tracked<'a>(
    reference: &str,
    mut files: impl Iterator<Item = &'a Path>,
) -> Result<(), SourceError> {
    let Some(first) = files.next() else { return Ok(()) };
    let failed = base_error(reference);
    let untracked = Repository::around(first).map_err(&failed)?.ignored_and_submodules().map_err(&failed)?;
    let is_untracked = |file: &&Path| {
        file.canonicalize().is_ok_and(|real| real.ancestors().any(|path| untracked.contains(path)))
    };
    match files.chain([first]).find(is_untracked) {
        Some(file) => Err(failed(format!(
            "{} is git-ignored or in a submodule, so no commit of this repository has it; --exclude it, or pass the previous manifests as a path",
            file.display()
        ))),
        None => Ok(()),
    }
}
