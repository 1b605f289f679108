//! What the renderers share: their programs, their files, their memory and their ways to fail.

mod memo;
mod past;
pub(super) mod program;
mod release;
mod source_ignore;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::BoxFuture;
use tokio::sync::Semaphore;

pub(crate) use self::memo::Key;
pub(super) use self::memo::Memo;
pub(super) use self::past::is_copy;
pub(super) use self::release::{Prior, render};
pub(super) use self::source_ignore::matcher;
pub(super) use self::tree::{Naming, Tree, normalize, relative, work_tree};
use super::{SourceError, helm, kustomize};
use crate::control_plane::{ServerOptions, Workdir, machine};
use crate::finding::{Finding, Location, Rule};
use crate::manifest::{Document, Owner, Reading, ServedKind};

/// The server that Helm asks about APIs and objects. It starts when it is first needed.
pub(crate) trait RenderServer: Sync {
    /// Tells its renderings from those of another Kubernetes version.
    fn identity(&self) -> String;

    /// Makes it hold `held` and serve `kinds`, and leads `program` to it.
    fn connect<'a>(
        &'a self,
        program: &'a Path,
        held: &'a Held,
        kinds: &'a [ServedKind],
    ) -> BoxFuture<'a, Result<Connection, String>>;
}

pub(crate) struct Connection {
    pub command: Command,
    /// Such as `1.34.3`.
    pub version: String,
}

/// The objects that `lookup` can find.
pub(crate) struct Held {
    pub documents: Vec<Document>,
    pub key: Key,
}

impl Held {
    pub(super) fn new(documents: Vec<Document>) -> Self {
        let key = Key::of(&documents.iter().map(Document::object).collect::<Vec<_>>());
        Self { documents, key }
    }
}

/// What was rendered, by content. It stays in memory, because renderings hold Secrets.
#[derive(Default)]
pub(crate) struct RenderCache {
    pub(super) builds: Memo<Arc<[kustomize::Built]>>,
    pub(super) releases: Memo<Arc<helm::Output>>,
    /// What a program says of itself.
    pub(super) answers: Memo<Arc<str>>,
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
    pub(super) fetched: Memo<PathBuf>,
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
            fetched: Memo::default(),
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
                std::fs::create_dir_all(
                    parent.ok_or_else(|| std::io::Error::other("a path leads outside"))?,
                )?;
                std::fs::write(path, bytes)?;
            }
            folder.canonicalize()
        };
        write().map_err(|error| Failure::Broken(format!("cannot make a scratch copy: {error}")))
    }
}

pub(super) type Outcome<T> = Result<T, Failure>;

/// Why something was not rendered.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Failure {
    /// It would fail for the user's own tools too.
    Broken(String),
    /// It needs something that is not here, which is nobody's fault.
    NotAtHand(String),
    /// No verdict can be given at all.
    Fatal(String),
}

impl Failure {
    /// The reading of an input that gave no documents.
    pub fn into_reading(self, owner: &Owner, file: String) -> Result<Reading, SourceError> {
        let finding = match self {
            Self::Broken(why) => Finding::new(Rule::Render, why),
            Self::NotAtHand(why) => {
                Finding::new(Rule::NotChecked, format!("{} was not rendered: {why}", owner.id))
            }
            Self::Fatal(why) => return Err(SourceError::Render(why)),
        };
        let findings = vec![finding.at(Location::whole_file(file))];
        Ok(Reading { findings, gaps: vec![owner.id.clone()], ..Reading::default() })
    }

    /// For a mistake in the command line.
    pub fn into_error(self) -> SourceError {
        let (Self::Broken(why) | Self::NotAtHand(why) | Self::Fatal(why)) = self;
        SourceError::Render(why)
    }

    /// Rewords a failure of the input.
    pub fn map_broken(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Broken(why) => Self::Broken(reword(why)),
            other => other,
        }
    }
}
