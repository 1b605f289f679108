//! Copies the inputs out of a commit, without touching the work tree or its index.

mod repository;

use std::fs;
use std::path::{Path, PathBuf};

use self::repository::Repository;
use super::files::Root;
use super::{Input, SourceError};
use crate::testenv::Workdir;

pub(super) struct Export {
    /// The inputs that existed at the commit.
    pub copies: Vec<Root>,
    _folder: Workdir,
}

impl Export {
    pub fn of(reference: &str, inputs: &[Input]) -> Result<Self, SourceError> {
        Self::try_of(reference, inputs)
            .map_err(|problem| SourceError::Git { reference: reference.to_owned(), problem })
    }

    fn try_of(reference: &str, inputs: &[Input]) -> Result<Self, String> {
        let paths = inputs.iter().filter_map(|input| match input {
            Input::Path(path) => Some(Ok(path.as_path())),
            Input::Stdin => Some(Err("there is no such path, and standard input has no past in git; pass the previous release as a path")),
            Input::Helm(_) | Input::Kustomize(_) | Input::Flux(_) => None,
        });
        let paths = paths.collect::<Result<Vec<_>, _>>()?;
        let repository = Repository::around(paths.first().copied().unwrap_or(Path::new(".")))?;
        let commit = repository.commit(reference)?;
        let tracked =
            paths.iter().map(|path| repository.tracked_path(path)).collect::<Result<Vec<_>, _>>()?;

        let folder = Workdir::create().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let tree = repository.check_out(&commit, &tracked, folder.path())?;
        let copies = paths.iter().zip(&tracked).map(|(original, tracked)| Root {
            original: original.to_path_buf(),
            actual: tree.join(tracked),
            prefix: format!("{reference}:"),
        });
        Ok(Self { copies: copies.filter(|copy| copy.actual.exists()).collect(), _folder: folder })
    }
}

/// All files of a commit, since a chart or an overlay may lead to any of them.
pub(super) struct Checkout {
    pub reference: String,
    repository: Repository,
    root: PathBuf,
    _folder: Workdir,
}

/// Where a path of the work tree was at a commit.
pub(super) enum Past {
    At(PathBuf),
    Absent,
    /// Git does not follow it, for this reason.
    Untracked(String),
}

impl Checkout {
    pub fn of(reference: &str, inside: &Path) -> Result<Self, SourceError> {
        let check_out = || {
            let repository = Repository::around(inside)?;
            let folder =
                Workdir::create().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
            let root = repository.check_out(&repository.commit(reference)?, &[], folder.path())?;
            let root = fs::create_dir_all(&root)
                .and_then(|()| root.canonicalize())
                .map_err(|error| error.to_string())?;
            Ok(Self { reference: reference.to_owned(), repository, root, _folder: folder })
        };
        check_out().map_err(|problem| SourceError::Git { reference: reference.to_owned(), problem })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn working(&self) -> &Path {
        &self.repository.root
    }

    pub fn past_of(&self, path: &Path) -> Past {
        match self
            .repository
            .tracked_path(path)
            .map(|tracked| self.root.join(tracked).components().collect::<PathBuf>())
        {
            Ok(then) if then.exists() => Past::At(then),
            Ok(_) => Past::Absent,
            Err(why) => Past::Untracked(why),
        }
    }
}

/// Refuses files that no commit of their repository can hold, which would pass for new.
pub(super) fn require_past<'a>(
    reference: &str,
    mut files: impl Iterator<Item = &'a Path>,
) -> Result<(), SourceError> {
    let Some(first) = files.next() else { return Ok(()) };
    let failed = |problem| SourceError::Git { reference: reference.to_owned(), problem };
    let repository = Repository::around(first).map_err(failed)?;
    let outside = repository.unfollowed_paths().map_err(failed)?;
    let is_outside = |file: &&Path| {
        file.canonicalize().is_ok_and(|real| real.ancestors().any(|path| outside.contains(path)))
    };
    match files.chain([first]).find(is_outside) {
        Some(file) => Err(failed(format!(
            "{} is git-ignored or in a submodule, so it has no past in this repository; --exclude it, or pass the previous release as a path",
            file.display()
        ))),
        None => Ok(()),
    }
}
