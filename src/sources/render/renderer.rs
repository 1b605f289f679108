//! The resources for rendering the inputs of one check.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

use tokio::sync::Semaphore;

use super::cache::RenderCache;
use super::deferral::Deferral;
use super::output::Lookup;
use super::server::RenderServer;
use super::tool::{Tool, ToolName};
use crate::cache::Store;
use crate::model::{ApplyMode, CacheKey, ToolVersion};
use crate::paths::normalize;
use crate::plan::is_built_in_group;
use crate::sources::error::SourceError;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fetch::Fetcher;
use crate::testenv::{RenderTool, ServerOptions, Workdir, machine};

/// What helm and kustomize need to render the inputs of one check for one Kubernetes version.
pub(crate) struct Renderer<'a> {
    pub(in crate::sources) options: &'a ServerOptions,
    pub(in crate::sources) namespace: &'a str,
    pub(in crate::sources) apply: ApplyMode,
    pub(in crate::sources) cache: &'a RenderCache,
    pub(in crate::sources) store: &'a Store,
    pub(in crate::sources) server: &'a dyn RenderServer,
    pub(in crate::sources) fetcher: Fetcher<'a>,
    /// Whether the rules run on the base too, as under `--changed` and `--only-new`.
    pub checks_base: bool,
    /// Whether the chart of `--helm` will be installed for real.
    pub rehearses: bool,
    is_loading_base: AtomicBool,
    /// What the charts have looked up. `None` is a chart that failed, and may have looked up anything.
    lookups: Mutex<BTreeSet<Option<Lookup>>>,
    /// Set under `--changed`.
    pub(in crate::sources) deferral: OnceLock<Deferral>,
    /// Limits how many programs run at once.
    pub(in crate::sources) cores: Semaphore,
    /// The real paths of the `Chart.yaml` and kustomization files that were loaded.
    rendered_files: Mutex<HashSet<PathBuf>>,
    used_tools: Mutex<BTreeSet<ToolVersion>>,
    scratch: Workdir,
    folders: AtomicUsize,
}

impl<'a> Renderer<'a> {
    pub fn new(
        options: &'a ServerOptions,
        namespace: &'a str,
        apply: ApplyMode,
        (cache, store): (&'a RenderCache, &'a Store),
        server: &'a dyn RenderServer,
        refresh_before: Option<SystemTime>,
    ) -> Result<Self, SourceError> {
        let scratch = Workdir::create()
            .map_err(|error| SourceError::Render(format!("cannot make a temporary folder: {error}")))?;
        Ok(Self {
            options,
            namespace,
            apply,
            cache,
            store,
            server,
            fetcher: Fetcher::new(options, refresh_before),
            checks_base: false,
            rehearses: false,
            is_loading_base: AtomicBool::new(false),
            lookups: Mutex::default(),
            deferral: OnceLock::new(),
            cores: Semaphore::new(machine::cores()),
            rendered_files: Mutex::default(),
            used_tools: Mutex::default(),
            scratch,
            folders: AtomicUsize::new(0),
        })
    }

    pub(in crate::sources) fn begin_base(&self) {
        self.is_loading_base.store(true, Ordering::Relaxed);
        self.deferral.get().into_iter().for_each(Deferral::begin_base);
    }

    pub(in crate::sources) fn begin_desired(&self) {
        self.is_loading_base.store(false, Ordering::Relaxed);
        self.deferral.get().into_iter().for_each(Deferral::begin_desired);
    }

    /// Whether anything will read which fields of a chart hold a random value or the time.
    pub(in crate::sources) fn wants_unstable_fields(&self) -> bool {
        self.checks_base || !self.is_loading_base.load(Ordering::Relaxed)
    }

    /// The program on PATH.
    pub(in crate::sources) async fn find_tool(&self, name: ToolName) -> RenderResult<Option<Tool>> {
        let found = Tool::find(name, &self.cache.tools, self.options.timeout).await?;
        Ok(found.inspect(|tool| self.note_used(tool.for_report(name, false))))
    }

    /// The program on PATH, or else the pinned one. `purpose` completes "… needs NAME on PATH".
    pub(in crate::sources) async fn require_tool(
        &self,
        tool: RenderTool,
        purpose: &str,
    ) -> RenderResult<Tool> {
        if let Some(found) = self.find_tool(tool.into()).await? {
            return Ok(found);
        }
        let binaries = &self.options.binaries;
        let key = CacheKey::of(&(
            tool,
            &binaries.pins,
            &binaries.cache_dir,
            binaries.origin.map(|origin| origin.to_string()),
        ));
        let providing = async {
            Tool::at(tool.into(), self.fetcher.tools.require(tool, purpose).await?, self.options.timeout)
                .await
        };
        let pinned = self.cache.tools.get(key, providing).await?;
        self.note_used(pinned.for_report(tool.into(), true));
        Ok(pinned)
    }

    fn note_used(&self, tool: ToolVersion) {
        self.used_tools.lock().unwrap_or_else(PoisonError::into_inner).insert(tool);
    }

    pub fn used_tools(&self) -> BTreeSet<ToolVersion> {
        self.used_tools.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(in crate::sources) fn lookups(&self) -> MutexGuard<'_, BTreeSet<Option<Lookup>>> {
        self.lookups.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the answer to any `lookup` may depend on the schema of a CRD.
    pub(in crate::sources) fn has_looked_up_custom_kind(&self) -> bool {
        let is_custom = |group: &str| group == "apiextensions.k8s.io" || !is_built_in_group(group);
        self.lookups()
            .iter()
            .any(|lookup| lookup.as_ref().is_none_or(|lookup| is_custom(&lookup.group_kind.group)))
    }

    pub(in crate::sources) fn note_rendered(&self, files: impl IntoIterator<Item = PathBuf>) {
        let real = files.into_iter().filter_map(|file| file.canonicalize().ok());
        self.rendered_files.lock().unwrap_or_else(PoisonError::into_inner).extend(real);
    }

    /// Whether this `Chart.yaml` or kustomization file belongs to a deploy unit of the check.
    pub(in crate::sources) fn has_rendered(&self, file: &Path) -> bool {
        let rendered = self.rendered_files.lock().unwrap_or_else(PoisonError::into_inner);
        file.canonicalize().is_ok_and(|real| rendered.contains(&real))
    }

    /// Makes a private folder with these files in it.
    pub(in crate::sources) fn folder_with(
        &self,
        files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>,
    ) -> RenderResult<PathBuf> {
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
