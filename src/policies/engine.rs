//! Finds `kyverno` and `opa`, and runs them with no environment and no network, for a bounded time.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

use crate::cache::Store;
use crate::model::{CacheKey, ToolVersion};
use crate::sources::{ProgramOutput, SourceError, find_program, program_output};
use crate::testenv::binaries::provide_tool;
use crate::testenv::{RenderTool, ServerOptions, Workdir, deny_network, limit_memory};

/// Each start takes some hundred megabytes.
const MAX_AT_ONCE: usize = 4;
const MAX_SCRIPT_BYTES: u64 = 10 << 20;

/// The engines of one check. None is looked for until a policy needs it.
pub(crate) struct Engines<'a> {
    options: &'a ServerOptions,
    pub(super) store: &'a Store,
    found: Mutex<BTreeMap<RenderTool, Result<Engine, Missing>>>,
    turns: Semaphore,
}

/// Why there is no program to run. It completes "… was not evaluated: ".
#[derive(Clone)]
pub(super) struct Missing(pub String);

#[derive(Clone)]
pub(super) struct Engine {
    path: PathBuf,
    version: ToolVersion,
    limits: Limits,
    /// Its part of a cache key.
    pub key: CacheKey,
}

#[derive(Clone, Copy)]
struct Limits {
    time: Duration,
    memory_bytes: Option<u64>,
}

/// The files of one start of an engine. Only the user can read them, and they go when this is dropped.
pub(super) struct Folder(Workdir);

impl<'a> Engines<'a> {
    pub fn new(options: &'a ServerOptions, store: &'a Store) -> Self {
        let at_once = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_AT_ONCE);
        Self { options, store, found: Mutex::default(), turns: Semaphore::new(at_once) }
    }

    /// Waits until one more program may run, which it may for as long as the result is held.
    pub(super) async fn turn(&self) -> SemaphorePermit<'_> {
        self.turns.acquire().await.expect("the semaphore is never closed")
    }

    /// The program on PATH, or else the pinned one. A pinned one with a wrong digest is an error.
    pub(super) async fn get(&self, tool: RenderTool) -> Result<Result<Engine, Missing>, SourceError> {
        let mut found = self.found.lock().await;
        if let Some(known) = found.get(&tool) {
            return Ok(known.clone());
        }
        let engine = self.find(tool).await?;
        Ok(found.entry(tool).or_insert(engine).clone())
    }

    /// The programs that have judged objects, or whose answers were in the cache.
    pub async fn used(&self) -> Vec<ToolVersion> {
        self.found.lock().await.values().flatten().map(|engine| engine.version.clone()).collect()
    }

    async fn find(&self, tool: RenderTool) -> Result<Result<Engine, Missing>, SourceError> {
        let ServerOptions { binaries, timeout, progress, .. } = self.options;
        let engine = |path, version: String, pinned| Engine {
            key: CacheKey::of(&(
                tool,
                &version,
                Path::metadata(Path::new(&path)).ok().map(|file| file.len()),
            )),
            version: ToolVersion { name: tool.into(), version: Some(version), pinned },
            limits: Limits { time: *timeout, memory_bytes: None },
            path,
        };
        let mut on_path = format!("{tool} is not on PATH");
        if let Some(path) = find_program(tool.into()) {
            match self.version_of(&path).await? {
                Some(version) => return Ok(Ok(engine(path, version, false))),
                // A shim of asdf or mise needs the user's environment.
                None => on_path = format!("{} does not run in an empty environment", path.display()),
            }
        }
        let providing: BoxFuture<'_, _> = Box::pin(provide_tool(binaries, tool, *timeout, progress));
        match providing.await {
            Ok(pinned) => Ok(Ok(engine(pinned.path, pinned.version, true))),
            Err(error) if error.is_wrong_digest() => Err(SourceError::Render(error.to_string())),
            Err(error) => Ok(Err(Missing(format!("{on_path}, and the pinned one cannot be used: {error}")))),
        }
    }

    /// Kyverno takes a second to start, so the answer is cached. A script may run another program each time.
    async fn version_of(&self, path: &Path) -> Result<Option<String>, SourceError> {
        let file = path.metadata().ok().filter(|file| file.len() > MAX_SCRIPT_BYTES);
        let key =
            file.map(|file| CacheKey::of(&("version", path, file.len(), file.ctime(), file.ctime_nsec())));
        if let Some(known) = key.and_then(|key| self.store.get(key)) {
            return Ok(Some(known));
        }
        let version = self.ask_version(path).await?;
        key.zip(version.as_ref()).into_iter().for_each(|(key, version)| self.store.put(key, version));
        Ok(version)
    }

    async fn ask_version(&self, path: &Path) -> Result<Option<String>, SourceError> {
        let limits = Limits { time: self.options.timeout, memory_bytes: None };
        let output = run(path, &Folder::create()?, &["version"], limits).await?;
        let mut numbers = output.stdout.split(|c: char| !c.is_ascii_digit() && c != '.');
        let version =
            numbers.find(|number| number.matches('.').count() == 2).filter(|_| output.status.success());
        Ok(version.map(str::to_owned))
    }
}

impl Engine {
    /// `--timeout`, after which a start is an error.
    pub fn timeout(&self) -> Duration {
        self.limits.time
    }

    pub fn with_memory_limit(&self, bytes: u64) -> Self {
        Self { limits: Limits { memory_bytes: Some(bytes), ..self.limits }, ..self.clone() }
    }

    /// Runs the program in `folder`. Its output may hold Secret values, so never show it as it is.
    pub async fn run(
        &self,
        folder: &Folder,
        arguments: &[impl AsRef<str>],
    ) -> Result<ProgramOutput, SourceError> {
        run(&self.path, folder, arguments, self.limits).await
    }
}

async fn run(
    program: &Path,
    folder: &Folder,
    arguments: &[impl AsRef<str>],
    limits: Limits,
) -> Result<ProgramOutput, SourceError> {
    let mut command = Command::new(program);
    command.args(arguments.iter().map(AsRef::as_ref)).current_dir(folder.path()).env_clear();
    // Without these, Go looks the user's home up and reads the kubeconfig there.
    command.env("HOME", folder.path()).env("TMPDIR", folder.path());
    // Both engines spend much of their time collecting garbage under Go's default.
    command.env("GOGC", "400").env("GOMEMLIMIT", "1GiB");
    deny_network(&mut command).map_err(|error| {
        SourceError::Render(format!("cannot keep {} off the network: {error}", program.display()))
    })?;
    limits.memory_bytes.into_iter().for_each(|bytes| limit_memory(&mut command, bytes));
    program_output(command, limits.time).await.map_err(|failure| failure.into_error())
}

impl Folder {
    pub fn create() -> Result<Self, SourceError> {
        Workdir::create().map(Self).map_err(cannot_write)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: &str) -> Result<(), SourceError> {
        self.0.write(name, contents).map_err(cannot_write)
    }
}

fn cannot_write(error: std::io::Error) -> SourceError {
    SourceError::Render(format!(
        "cannot write the input of a policy engine: {error}\nMake room in the temporary folder, or point TMPDIR at another"
    ))
}
