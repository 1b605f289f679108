//! Runs a check on each of its Kubernetes versions, once or again and again.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;

use super::plan::Lifetime;
use super::render_server::LazyServer;
use super::server_logs::without_secrets;
use super::session::Session;
use super::{Check, only_new};
use crate::error::{Error, RunError};
use crate::model::{Inputs, ObjectRef, Severity};
use crate::paths::in_real_folder;
use crate::progress::Event;
use crate::report::Report;
use crate::sources::{FileCache, RenderCache, Renderer};
use crate::testenv::{KubernetesVersion, Workdir, machine};

/// Runs one [`Check`] repeatedly as its files change, keeping the servers in between.
///
/// Each report equals that of [`Check::run`]. Only the documents that changed are asked about
/// again, unless the change is to something stored, such as a CRD: that takes a new server.
pub struct Checker {
    check: Check,
    lifetime: Lifetime,
    files: FileCache,
    renderings: RenderCache,
    versions: Vec<Sessions>,
}

/// The servers of one Kubernetes version.
struct Sessions {
    version: KubernetesVersion,
    release: Option<Session>,
    /// Judges the base as a release of its own, for `only_new`.
    base: Option<Session>,
}

impl Checker {
    /// No server starts before the first run.
    pub fn new(check: Check) -> Self {
        let mut versions: Vec<_> =
            check.kubernetes.iter().copied().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        if versions.is_empty() {
            versions.push(KubernetesVersion::default());
        }
        let versions =
            versions.into_iter().map(|version| Sessions { version, release: None, base: None }).collect();
        Self {
            check,
            lifetime: Lifetime::Kept,
            files: FileCache::default(),
            renderings: RenderCache::default(),
            versions,
        }
    }

    pub(super) fn once(check: Check) -> Self {
        Self { lifetime: Lifetime::OneRun, ..Self::new(check) }
    }

    /// The files and folders whose change calls for another run.
    pub fn watched_paths(&self) -> Vec<PathBuf> {
        self.check
            .sources()
            .paths()
            .map(PathBuf::from)
            .chain(self.renderings.paths())
            .chain(self.files.link_targets())
            .collect()
    }

    /// Whether a change at `path` can change the report.
    pub fn is_affected_by(&self, path: &Path) -> bool {
        let (sources, path) = (self.check.sources(), in_real_folder(path));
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
        self.renderings.sweep();
        let run = Round {
            check: &self.check,
            files: &self.files,
            renderings: &self.renderings,
            lifetime: self.lifetime,
            documents: OnceCell::new(),
        };
        let runs: Vec<_> = self.versions.iter_mut().map(|servers| run.on(servers)).collect();
        let reports: Vec<_> = stream::iter(runs).buffered(machine::cores()).try_collect().await?;

        let mut report = Report::across_versions(reports);
        self.check.failure_policy().waive(&mut report.findings);
        report.elapsed = started.elapsed();
        Ok(report)
    }
}

impl Check {
    fn validate(&self) -> Result<(), RunError> {
        if self.only_new && self.base.is_empty() {
            return Err(RunError::Options("--only-new needs --base"));
        }
        if self.kubernetes.len() > 1 && self.server.binaries.bin_dir.is_some() {
            return Err(RunError::Options(
                "--bin-dir holds one version, so --kubernetes cannot name several",
            ));
        }
        if !ObjectRef::fits_url(&self.namespace) {
            return Err(RunError::Options("--namespace is not the name of a namespace"));
        }
        Ok(self.sources().check_paths()?)
    }
}

/// One run over all versions, which share one reading. Each renders charts for itself.
struct Round<'a> {
    check: &'a Check,
    files: &'a FileCache,
    renderings: &'a RenderCache,
    lifetime: Lifetime,
    documents: OnceCell<Inputs>,
}

impl Round<'_> {
    async fn on(&self, servers: &mut Sessions) -> Result<Report, RunError> {
        let Sessions { version, release, base } = servers;
        // The server boots while the inputs are read.
        let (documents, ()) = futures::try_join!(self.documents(*version), self.ensure(release, *version))?;
        let mut report = self.judge(release, *version, &documents).await?;
        let policy = self.check.failure_policy();
        policy.raise(&mut report.findings);
        let may_fail = report.findings.iter().any(|finding| finding.severity > Severity::Note);
        if let Some(previous) = documents.base.clone().filter(|_| self.check.only_new && may_fail) {
            let documents = Inputs { desired: previous, existing: documents.existing.clone(), base: None };
            let mut base_report = self.judge(base, *version, &documents).await?;
            policy.raise(&mut base_report.findings);
            only_new::waive(&mut report, &base_report);
        }
        Ok(report)
    }

    async fn documents(&self, version: KubernetesVersion) -> Result<Cow<'_, Inputs>, RunError> {
        let (check, sources) = (self.check, self.check.sources());
        let progress = &check.server.progress;
        let load = || progress.timed("reading", sources.load(self.files));
        let mut documents = Cow::Borrowed(self.documents.get_or_try_init(load).await?);
        if sources.need_rendering() {
            let server = LazyServer::new(check, version);
            let renderer = Renderer::new(&check.server, &check.namespace, self.renderings, &server)?;
            let rendering: futures::future::BoxFuture<'_, _> =
                Box::pin(sources.render(&renderer, documents.into_owned()));
            let rendered = progress.timed("rendering", rendering).await;
            if let Some(cause) = server.take_failure().await {
                return Err(cause);
            }
            documents = Cow::Owned(rendered?);
        }
        let release = &documents.desired;
        if release.documents.is_empty()
            && release.findings.iter().all(|finding| finding.severity < Severity::Error)
        {
            return Err(RunError::no_documents(release));
        }
        Ok(documents)
    }

    async fn ensure(&self, slot: &mut Option<Session>, version: KubernetesVersion) -> Result<(), RunError> {
        if slot.is_none() {
            // Small inputs are read by the time the binaries are verified. The server waits for no others.
            let unused_apis = async {
                let is_final = self.lifetime == Lifetime::OneRun && !self.check.sources().need_rendering();
                let documents = self.documents.get().filter(|_| is_final);
                documents
                    .map(|documents| super::unused_apis::of(self.check, version, documents))
                    .unwrap_or_default()
            };
            *slot = Some(Session::start_without(self.check, version, unused_apis).await?);
        }
        Ok(())
    }

    async fn judge(
        &self,
        slot: &mut Option<Session>,
        version: KubernetesVersion,
        documents: &Inputs,
    ) -> Result<Report, RunError> {
        // Out of its slot, a session that fails or is cancelled half-way is never used again.
        let mut kept = slot.take();
        let (session, report) = loop {
            let mut session = match kept.take() {
                Some(session) => session,
                None => Session::start(self.check, version).await?,
            };
            let is_reused = session.is_used();
            match session.check(self.check, documents, self.lifetime).await {
                Ok(Some(report)) => break (session, report),
                Err(error) if !is_reused => return Err(without_secrets(error, documents).into()),
                Err(_) => {
                    self.check.server.progress.send(Event::Notice("the server is lost; starting another"))
                }
                // It holds another scene.
                Ok(None) => {}
            }
        };
        if self.lifetime == Lifetime::Kept {
            *slot = Some(session);
        }
        Ok(report)
    }
}
