//! Notices when the files of a check change.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc;

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(15);

pub struct Changes {
    watcher: RecommendedWatcher,
    events: mpsc::UnboundedReceiver<notify::Result<notify::Event>>,
    roots: Vec<PathBuf>,
    /// Our own output.
    pub ignored: Vec<PathBuf>,
}

impl Changes {
    pub fn new() -> anyhow::Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let watcher = notify::recommended_watcher(move |event| drop(sender.send(event)))
            .context("cannot watch files")?;
        Ok(Self { watcher, events, roots: Vec::new(), ignored: Vec::new() })
    }

    /// Called before each run, since a folder may have been deleted and made again.
    pub fn watch(&mut self, paths: impl Iterator<Item = PathBuf>) -> anyhow::Result<()> {
        self.roots =
            paths.flat_map(|path| [Some(locate(&path)), path.canonicalize().ok()]).flatten().collect();
        self.roots.sort();
        self.roots.dedup();
        // Editors replace a file rather than write to it, which only its folder sees.
        let folders: Vec<_> = self.roots.iter().filter(|root| root.is_dir()).collect();
        let parents =
            self.roots.iter().filter_map(|root| root.ancestors().skip(1).find(|parent| parent.is_dir()));
        for parent in parents.filter(|parent| !folders.iter().any(|folder| parent.starts_with(folder))) {
            let _ = self.watcher.watch(parent, RecursiveMode::NonRecursive);
        }
        for folder in folders {
            match self.watcher.watch(folder, RecursiveMode::Recursive) {
                Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                    bail!("cannot watch {}: {error}", folder.display())
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn all_exist(&self) -> bool {
        self.roots.iter().all(|root| root.exists())
    }

    /// Waits for a change that matters, and for the rest of its burst.
    pub async fn next(&mut self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        let mut settled = None;
        loop {
            let event = match settled {
                None => self.events.recv().await,
                Some(deadline) => tokio::time::timeout_at(deadline, self.events.recv()).await.ok().flatten(),
            };
            let Some(event) = event else { return changed };
            let paths = match event {
                Ok(event) if !event.need_rescan() => self.relevant_paths(event),
                // Events were lost.
                _ => self.roots.clone(),
            };
            if !paths.is_empty() {
                settled = Some(tokio::time::Instant::now() + SETTLE);
                changed.extend(paths);
            }
        }
    }

    fn relevant_paths(&self, mut event: notify::Event) -> Vec<PathBuf> {
        let is_read =
            matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write));
        // Swap files, backups and .git change all the time, and are never read.
        let is_noise = |name: &str| {
            name == ".git" || name.ends_with('~') || (name.starts_with('.') && name.contains(".sw"))
        };
        let is_input = |path: &Path| {
            let mut below = self.roots.iter().filter_map(|root| path.strip_prefix(root).ok());
            below.any(|below| !below.iter().any(|name| is_noise(&name.to_string_lossy())))
                || self.roots.iter().any(|root| root.starts_with(path))
        };
        event.paths.retain(|path| !is_read && is_input(path) && !self.ignored.contains(path));
        event.paths
    }
}

/// The path as events spell it, whether or not the file exists.
pub fn locate(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    in_real_folder().or_else(|| absolute.canonicalize().ok()).unwrap_or(absolute)
}
