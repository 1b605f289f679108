//! The files of one source. No path or link leads out of it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::failure::{Failure, Outcome};
use super::source_ignore::SourceIgnore;
use crate::manifest::MAX_FILE_BYTES;
use crate::paths::{normalize, relative, work_tree};

/// Its methods take and give paths from its root.
pub(crate) struct Tree {
    root: PathBuf,
    naming: Naming,
    ignore: Option<SourceIgnore>,
}

/// What findings call the files of a tree.
#[derive(Clone)]
pub(crate) enum Naming {
    /// By their own paths.
    Local,
    /// As `REF:PATH`, by the paths that they have below `working`.
    Past { reference: String, working: PathBuf },
    /// By their paths below a URL.
    Remote(String),
    /// By the names of the files that they were copied from.
    Copies(HashMap<PathBuf, String>),
}

impl Tree {
    pub fn new(root: &Path, naming: Naming) -> Outcome<Self> {
        let unreadable = |error| Failure::of(format!("cannot read {}: {error}", root.display()));
        Ok(Self { root: root.canonicalize().map_err(unreadable)?, naming, ignore: None })
    }

    /// The same files, less those that Flux leaves out by `.sourceignore` and by these patterns.
    pub fn as_flux_source(&self, patterns: &str) -> Self {
        let ignore = Some(SourceIgnore::new(&self.root, patterns));
        Self { root: self.root.clone(), naming: self.naming.clone(), ignore }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.naming, Naming::Remote(_))
    }

    /// Where the user edits `path`, if anywhere.
    pub fn working_path(&self, path: &Path) -> Option<PathBuf> {
        match &self.naming {
            Naming::Local => Some(self.root.join(path)),
            Naming::Past { working, .. } => Some(working.join(path)),
            Naming::Remote(_) | Naming::Copies(_) => None,
        }
    }

    pub fn name(&self, path: &Path) -> String {
        match &self.naming {
            Naming::Local => shown(&self.root.join(path)),
            Naming::Past { reference, working } => format!("{reference}:{}", shown(&working.join(path))),
            Naming::Remote(url) => format!("{url}/{}", path.display()),
            Naming::Copies(names) => names.get(path).cloned().unwrap_or_else(|| path.display().to_string()),
        }
    }

    /// Where `path` really is, with links followed.
    pub fn resolve(&self, path: &Path) -> Outcome<PathBuf> {
        let outside = || Failure::Broken(format!("{} leads outside its source", path.display()));
        // Asked first, so that the answer does not tell what exists out there.
        let plain = normalize(&self.root.join(path));
        let inside = plain.strip_prefix(&self.root).map_err(|_| outside())?;
        let real = plain.canonicalize().map_err(|error| self.unreadable(inside, &error))?;
        real.strip_prefix(&self.root).map(Path::to_owned).map_err(|_| outside())
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.resolve(path).is_ok_and(|real| self.root.join(real).is_dir())
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.resolve(path).is_ok_and(|real| self.root.join(&real).is_file() && !self.hides(&real))
    }

    fn hides(&self, file: &Path) -> bool {
        self.ignore.as_ref().is_some_and(|ignore| ignore.hides(file))
    }

    pub fn read(&self, path: &Path) -> Outcome<Vec<u8>> {
        let real = self.resolve(path)?;
        let full = self.root.join(&real);
        let metadata = full.metadata().map_err(|error| self.unreadable(&real, &error))?;
        let problem = if !metadata.is_file() {
            "is not a file".to_owned()
        } else if self.hides(&real) {
            "is left out of its source by .sourceignore, spec.ignore or Flux's defaults".to_owned()
        } else if metadata.len() > MAX_FILE_BYTES as u64 {
            format!("is over the size limit of {} MiB", MAX_FILE_BYTES >> 20)
        } else {
            return std::fs::read(full).map_err(|error| self.unreadable(&real, &error));
        };
        Err(Failure::Broken(format!("{} {problem}", self.name(&real))))
    }

    /// The files below `folder` in order of name, from the folders that `enter` lets in.
    /// A link that leads outside is listed, so that reading it fails.
    pub fn files(&self, folder: &Path, enter: &mut dyn FnMut(&Path) -> bool) -> Outcome<Vec<PathBuf>> {
        let (mut files, mut linked) = (Vec::new(), HashSet::new());
        let mut pending = self.children(folder)?;
        while let Some(path) = pending.pop() {
            if !self.is_folder(&path) {
                files.extend((!self.hides(&path)).then_some(path));
            } else if !path.ends_with(".git") && enter(&path) {
                // Each link is followed once, so that a loop ends.
                let link = self.root.join(self.resolve(path.parent().unwrap_or(folder))?);
                let link = link.join(path.file_name().unwrap_or_default());
                if !link.is_symlink() || linked.insert(link) {
                    pending.extend(self.children(&path)?);
                }
            }
        }
        Ok(files)
    }

    /// Last name first.
    fn children(&self, folder: &Path) -> Outcome<Vec<PathBuf>> {
        let entries = std::fs::read_dir(self.root.join(self.resolve(folder)?));
        let paths =
            entries.and_then(|entries| entries.map(|entry| Ok(folder.join(entry?.file_name()))).collect());
        let mut paths: Vec<_> = paths.map_err(|error| self.unreadable(folder, &error))?;
        paths.sort_by(|a, b| b.cmp(a));
        Ok(paths)
    }

    fn unreadable(&self, path: &Path, error: &io::Error) -> Failure {
        Failure::of(match error.kind() {
            io::ErrorKind::NotFound => format!("{} does not exist", self.name(path)),
            _ => format!("cannot read {}: {error}", self.name(path)),
        })
    }
}

/// From the working folder, unless the two have nothing in common.
fn shown(path: &Path) -> String {
    let working = std::env::current_dir().unwrap_or_default();
    let is_near =
        path.starts_with(&working) || work_tree(&working).is_some_and(|tree| path.starts_with(tree));
    let path = if is_near { relative(&working, path) } else { normalize(path) };
    if path.as_os_str().is_empty() { ".".to_owned() } else { path.display().to_string() }
}
