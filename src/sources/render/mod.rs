//! What the renderers share: their programs, their files and their memory.

mod failure;
mod memo;
mod past;
pub(super) mod program;
mod release;
mod server;
mod source_ignore;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Semaphore;

pub(super) use self::failure::{Failure, Outcome};
pub(crate) use self::memo::CacheKey;
pub(super) use self::memo::OnceMap;
pub(super) use self::past::is_copy;
pub(super) use self::release::{RenderContext, render};
pub(crate) use self::server::{Connection, LookupObjects, RenderServer};
pub(super) use self::source_ignore::matcher;
pub(super) use self::tree::{Naming, Tree};
use super::{SourceError, helm, kustomize};
use crate::paths::normalize;
use crate::testenv::{ServerOptions, Workdir, machine};

/// What was rendered, by content. It stays in memory, because renderings hold Secrets.
#[derive(Default)]
pub(crate) struct RenderCache {
    pub(super) builds: OnceMap<Arc<[kustomize::Built]>>,
    pub(super) releases: OnceMap<Arc<helm::Output>>,
    /// What a program says of itself.
    pub(super) answers: OnceMap<Arc<str>>,
    read: Mutex<BTreeSet<PathBuf>>,
}

impl RenderCache {
    /// The user's files and folders that rendering has led to.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// Forgets what has not been used since the last call.
    pub fn sweep(&self) {
        self.builds.sweep();
        self.releases.sweep();
        self.answers.sweep();
    }

    pub(super) fn note_read(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).extend(paths);
    }
}

/// Renders the inputs of one check for one Kubernetes version.
pub(crate) struct Renderer<'a> {
    pub(super) options: &'a ServerOptions,
    pub(super) namespace: &'a str,
    pub(super) cache: &'a RenderCache,
    pub(super) server: &'a dyn RenderServer,
    pub(super) fetched: OnceMap<PathBuf>,
    pub(super) cores: Semaphore,
    pub(super) connections: Semaphore,
    scratch: Workdir,
    folders: AtomicUsize,
}

impl<'a> Renderer<'a> {
    pub fn new(
        options: &'a ServerOptions,
        namespace: &'a str,
        cache: &'a RenderCache,
        server: &'a dyn RenderServer,
    ) -> Result<Self, SourceError> {
        let scratch = Workdir::create()
            .map_err(|error| SourceError::Render(format!("cannot make a temporary folder: {error}")))?;
        Ok(Self {
            options,
            namespace,
            cache,
            server,
            fetched: OnceMap::default(),
            cores: Semaphore::new(machine::cores()),
            connections: Semaphore::new(6),
            scratch,
            folders: AtomicUsize::new(0),
        })
    }

    /// A new private folder with these files in it.
    pub(super) fn folder_with(
        &self,
        files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>,
    ) -> Outcome<PathBuf> {
        let folder = self.scratch.path().join(self.folders.fetch_add(1, Ordering::Relaxed).to_string());
        let write = || {
            std::fs::create_dir(&folder)?;
            for (name, bytes) in files {
                let path = normalize(&folder.join(name));
                let parent = path.parent().filter(|parent| parent.starts_with(normalize(&folder)));
                std::fs::create_dir_all(parent.ok_or_else(|| {
                    std::io::Error::new(std::io::ErrorKind::InvalidInput, "a path leads outside")
                })?)?;
                std::fs::write(path, bytes)?;
            }
            folder.canonicalize()
        };
        write().map_err(|error| Failure::of_scratch(&error))
    }
}
