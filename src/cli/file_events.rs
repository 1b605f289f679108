//! Notices when files change.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc;

/// An editor saves a file in several steps, so events this close together count as one change.
const DEBOUNCE: Duration = Duration::from_millis(15);

pub struct FileEvents {
    watcher: RecommendedWatcher,
    events: mpsc::UnboundedReceiver<notify::Result<notify::Event>>,
    roots: BTreeSet<PathBuf>,
}

impl FileEvents {
    pub fn new() -> anyhow::Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let watcher = notify::recommended_watcher(move |event| drop(sender.send(event)))
            .context("cannot watch files")?;
        Ok(Self { watcher, events, roots: BTreeSet::new() })
    }

    /// Called before each run, since a folder may have been deleted and made again.
    pub fn watch(&mut self, paths: impl Iterator<Item = PathBuf>) -> anyhow::Result<()> {
        self.roots =
            paths.flat_map(|path| [Some(event_path(&path)), path.canonicalize().ok()]).flatten().collect();
        let folders: Vec<_> = self.roots.iter().filter(|root| root.is_dir()).collect();
        // A file or a folder that is replaced is seen only from the folder around it.
        let parents: BTreeSet<_> = self.roots.iter().flat_map(|root| root.ancestors().skip(1)).collect();
        for parent in
            parents.into_iter().filter(|parent| !folders.iter().any(|folder| parent.starts_with(folder)))
        {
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

    /// Waits for a change that `matters`, and for the events that closely follow it.
    pub async fn next(&mut self, matters: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        let mut quiet_at = None;
        loop {
            let event = match quiet_at {
                None => self.events.recv().await,
                Some(deadline) => tokio::time::timeout_at(deadline, self.events.recv()).await.ok().flatten(),
            };
            let paths: Vec<_> = match event {
                None => return changed,
                Some(Ok(event)) if is_read(&event) => continue,
                Some(Ok(event)) if !event.need_rescan() => {
                    event.paths.into_iter().filter(|path| matters(path) && !is_own_stream(path)).collect()
                }
                // Events were lost.
                Some(_) => self.roots.iter().cloned().collect(),
            };
            if !paths.is_empty() {
                quiet_at = Some(tokio::time::Instant::now() + DEBOUNCE);
                changed.extend(paths);
            }
        }
    }
}

fn is_read(event: &notify::Event) -> bool {
    matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write))
}

/// Whether standard output or standard error is redirected to `path`.
fn is_own_stream(path: &Path) -> bool {
    let Ok(file) = path.metadata() else { return false };
    [io::stdout().as_fd(), io::stderr().as_fd()].iter().any(|stream| {
        let stream = stream.try_clone_to_owned().and_then(|stream| std::fs::File::from(stream).metadata());
        stream.is_ok_and(|stream| (stream.dev(), stream.ino()) == (file.dev(), file.ino()))
    })
}

/// The path as file events name it, whether or not the file exists.
pub fn event_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    in_real_folder().or_else(|| absolute.canonicalize().ok()).unwrap_or(absolute)
}
