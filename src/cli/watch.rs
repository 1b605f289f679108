//! `dryrun --watch`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use dryrun::{Checker, Format};
use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc;

use super::console::Console;
use super::job::{self, Job};
use super::output::{self, Reader};
use super::{Status, check};

/// An editor saves in several steps.
const SETTLE: Duration = Duration::from_millis(15);
const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

pub async fn run(resolve: impl Fn() -> anyhow::Result<Job>, console: &Console) -> anyhow::Result<Status> {
    let mut changes = Changes::new()?;
    let mut job = resolve()?;
    let mut is_first = true;
    loop {
        let checks = job.checks_with_inputs()?;
        if checks.iter().any(job::reads_stdin) {
            bail!("--watch cannot read standard input again");
        }
        let mut checkers: Vec<_> = checks.iter().cloned().map(Checker::new).collect();
        let config = job.config.as_deref().map(locate);
        changes.ignored = job.output.paths().map(|path| locate(path)).collect();
        job = loop {
            // Watching starts before reading, so that no change falls between the two.
            changes.watch(checkers.iter().flat_map(Checker::watched_paths).chain(job.config.clone()))?;
            let started = Instant::now();
            let outcome = check::all(&checks, checkers.iter_mut().map(Checker::run)).await;
            // Rendering may have led to more files.
            changes.watch(checkers.iter().flat_map(Checker::watched_paths).chain(job.config.clone()))?;
            console.clear_bar();
            if job.output.format == Format::Text && io::stdout().is_terminal() {
                output::print(CLEAR_SCREEN)?;
            }
            match outcome.and_then(|reports| job.output.emit(reports, started.elapsed())) {
                Ok((status, Reader::Gone)) => return Ok(status),
                Ok(_) => {}
                Err(error) if is_first && !is_mendable(&error, &changes) => return Err(error),
                Err(error) => console.error(&error),
            }
            is_first = false;
            console.notice("watching for changes; Ctrl-C stops");
            let changed = changes.next().await;
            if changed.iter().any(|path| Some(path) == config.as_ref()) {
                match resolve() {
                    Ok(job) => break job,
                    Err(error) => console.error(&error),
                }
            }
        };
    }
}

/// An empty folder is worth watching; a misspelt path or a missing server is not.
fn is_mendable(error: &anyhow::Error, changes: &Changes) -> bool {
    let is_input =
        error.downcast_ref::<dryrun::Error>().is_some_and(|error| error.kind() == dryrun::ErrorKind::Input);
    is_input && changes.roots.iter().all(|root| root.exists())
}

struct Changes {
    watcher: RecommendedWatcher,
    events: mpsc::UnboundedReceiver<notify::Result<notify::Event>>,
    roots: Vec<PathBuf>,
    /// Our own output.
    ignored: Vec<PathBuf>,
}

impl Changes {
    fn new() -> anyhow::Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let watcher = notify::recommended_watcher(move |event| drop(sender.send(event)))
            .context("cannot watch files")?;
        Ok(Self { watcher, events, roots: Vec::new(), ignored: Vec::new() })
    }

    /// Called before each run, since a folder may have been deleted and made again.
    fn watch(&mut self, paths: impl Iterator<Item = PathBuf>) -> anyhow::Result<()> {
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

    /// Waits for a change that matters, and for the rest of its burst.
    async fn next(&mut self) -> Vec<PathBuf> {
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
fn locate(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    in_real_folder().or_else(|| absolute.canonicalize().ok()).unwrap_or(absolute)
}
