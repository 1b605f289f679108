//! Runs a check on each of its Kubernetes versions, once or again and again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexSet;

use crate::cache::Store;
use crate::check::Check;
use crate::error::{Error, RunError};
use crate::execute::Answer;
use crate::model::ObjectRef;
use crate::paths::in_real_folder;
use crate::pipeline::{Loader, Outside, Pipeline, Pool};
use crate::plan::ServerReuse;
use crate::report::{Date, Report, Waivers};
use crate::sources::{FileCache, RenderCache, check_schema_folders};
use crate::testenv::{KubernetesVersion, Workdir, binaries, machine};

impl Check {
    /// Asks the cache, and a server for the rest. The server is stopped also if this future is dropped.
    ///
    /// # Errors
    ///
    /// When there is no verdict to give. A document that is refused is a finding, not an error.
    pub async fn run(&self) -> Result<Report, Error> {
        let pool = Arc::new(Pool::new(ServerReuse::OneRun));
        Checker::in_pool(self.clone(), pool, Default::default(), SystemTime::now()).run().await
    }

    fn validate(&self) -> Result<(), RunError> {
        if self.only_new && self.base.is_empty() {
            return Err(RunError::Options("--only-new needs --base"));
        }
        if self.changed && self.base.is_empty() {
            return Err(RunError::Options("--changed needs --base"));
        }
        if self.refresh && self.server.binaries.offline {
            return Err(RunError::Options("--refresh fetches, which --offline forbids"));
        }
        if self.kubernetes.len() > 1 && self.server.binaries.bin_dir.is_some() {
            return Err(RunError::Options(
                "--bin-dir holds one version, so --kubernetes cannot name several",
            ));
        }
        if !ObjectRef::fits_url(&self.namespace) {
            return Err(RunError::Options("--namespace is not the name of a namespace"));
        }
        RunError::refuse_repeated_webhook(&self.webhooks)?;
        check_schema_folders(&self.schemas)?;
        Ok(self.input_spec().check_paths()?)
    }
}

/// Runs one [`Check`] repeatedly as its files change, keeping the servers in between.
///
/// Each report equals that of [`Check::run`]. Only the documents that changed are sent again,
/// unless the change is to something stored, such as a CRD: that takes a new server.
pub struct Checker {
    check: Check,
    pool: Arc<Pool>,
    files: FileCache,
    renderings: RenderCache,
    created: SystemTime,
    /// Those of the last run.
    pub(crate) answers: Vec<Arc<Answer>>,
}

impl Checker {
    /// No server starts before the first run.
    pub fn new(check: Check) -> Self {
        Self::in_pool(check, Arc::new(Pool::new(ServerReuse::Kept)), Default::default(), SystemTime::now())
    }

    /// A checker for another check, which shares this one's servers wherever that cannot change a verdict.
    pub fn sharing_servers(&self, check: Check) -> Self {
        Self::in_pool(
            check,
            self.pool.clone(),
            (self.files.with_same_files(), self.renderings.with_same_tools()),
            self.created,
        )
    }

    pub(crate) fn in_pool(
        check: Check,
        pool: Arc<Pool>,
        (files, renderings): (FileCache, RenderCache),
        created: SystemTime,
    ) -> Self {
        Self { check, pool, files, renderings, created, answers: Vec::new() }
    }

    /// The files and folders whose change calls for another run.
    pub fn watched_paths(&self) -> Vec<PathBuf> {
        self.check
            .input_spec()
            .paths()
            .map(PathBuf::from)
            .chain(self.check.schemas.iter().chain(&self.check.cluster_state).cloned())
            .chain(self.renderings.paths())
            .chain(self.files.link_targets())
            .collect()
    }

    /// Whether a change at `path` can change the report.
    pub fn is_affected_by(&self, path: &Path) -> bool {
        let (sources, path) = (self.check.input_spec(), in_real_folder(path));
        self.watched_paths().iter().any(|root| {
            let real = root.canonicalize().unwrap_or_else(|_| in_real_folder(root));
            let is_read =
                |below| sources.may_read(&path, below) && (Workdir::holds(&real) || !Workdir::holds(&path));
            real.starts_with(&path)
                || in_real_folder(root).starts_with(&path)
                || path.strip_prefix(&real).is_ok_and(is_read)
        })
    }

    /// Reads the inputs afresh and checks them.
    ///
    /// # Errors
    ///
    /// As for [`Check::run`]. A later run may succeed.
    pub async fn run(&mut self) -> Result<Report, Error> {
        let started = Instant::now();
        self.check.validate()?;
        let waivers = Waivers::new(&self.check.waivers, Date::today()).map_err(RunError::Waiver)?;
        self.renderings.sweep();
        let whole = (self.check.changed && self.check.must_check_all())
            .then(|| Check { changed: false, ..self.check.clone() });
        let check = whole.as_ref().unwrap_or(&self.check);
        let folder = binaries::cache_folder(&check.server.binaries).ok().filter(|_| check.cache);
        let store = folder.map(|folder| Store::open(&folder)).unwrap_or_default();
        let loader = Loader::new(check, &self.files, &self.renderings, &store, self.created);
        let outside = Outside::new(check, &store, self.created).await?;
        let mut versions: IndexSet<_> = check.kubernetes.iter().copied().collect();
        if versions.is_empty() {
            versions.insert(KubernetesVersion::default());
        }
        // Each is boxed, because it would not fit on the stack of an unoptimised test.
        let runs: Vec<_> = versions
            .into_iter()
            .map(|version| Box::pin(Pipeline::new(check, version, &self.pool, &store, &outside).run(&loader)))
            .collect();
        let runs: Vec<_> = stream::iter(runs).buffered(machine::cores()).try_collect().await?;
        let (reports, answers): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
        self.answers = answers.concat();
        let mut report = Report::across_versions(reports);
        let mut stale = waivers.apply(&mut report, check.is_narrowed());
        let policy = self.check.failure_policy();
        policy.raise(&mut stale);
        report.findings.append(&mut stale);
        policy.waive(&mut report.findings);
        report.elapsed = started.elapsed();
        Ok(report)
    }
}
