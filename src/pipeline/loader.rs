//! Loads the inputs of a check. Files are read once for all Kubernetes versions, and charts are rendered for each.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use futures::future::BoxFuture;
use tokio::sync::OnceCell;

use super::only;
use super::render_server::ForRenderers;
use super::server::Server;
use crate::cache::Store;
use crate::check::Check;
use crate::error::RunError;
use crate::model::{Inputs, Severity, ToolVersion, UnitState};

use crate::sources::{FileCache, InputSpec, RenderCache, Renderer};

pub(crate) struct Loader<'a> {
    check: &'a Check,
    spec: InputSpec,
    files: &'a FileCache,
    renderings: &'a RenderCache,
    store: &'a Store,
    refresh_before: Option<SystemTime>,
    read: OnceCell<Inputs>,
    tools: Mutex<BTreeSet<ToolVersion>>,
}

impl<'a> Loader<'a> {
    /// `started` is when the first run of the check began.
    pub fn new(
        check: &'a Check,
        files: &'a FileCache,
        renderings: &'a RenderCache,
        store: &'a Store,
        started: SystemTime,
    ) -> Self {
        let refresh_before = check.refresh.then_some(started);
        Self {
            check,
            spec: check.input_spec(),
            files,
            renderings,
            store,
            refresh_before,
            read: OnceCell::new(),
            tools: Mutex::default(),
        }
    }

    /// The programs that have rendered the inputs.
    pub(super) fn tools(&self) -> Vec<ToolVersion> {
        self.tools.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    async fn read_files(&self) -> Result<&Inputs, RunError> {
        Ok(self
            .read
            .get_or_try_init(|| self.check.server.progress.timed("reading", self.spec.load(self.files)))
            .await?)
    }

    pub(super) async fn load(&self, server: &Server<'_>) -> Result<Cow<'_, Inputs>, RunError> {
        let read = self.read_files().await?;
        let inputs = if self.spec.need_rendering() {
            Cow::Owned(self.render(read.clone(), server).await?)
        } else {
            Cow::Borrowed(read)
        };
        let desired = &inputs.desired;
        let has_rendered_unit = desired.units.iter().any(|loaded| loaded.state == UnitState::Rendered);
        if desired.documents.is_empty()
            && !has_rendered_unit
            && !only::leaves_out_all_charts(&inputs, &self.check.only)
            && desired.findings.iter().all(|finding| finding.severity < Severity::Error)
        {
            return Err(RunError::no_documents(desired));
        }
        Ok(inputs)
    }

    async fn render(&self, read: Inputs, server: &Server<'_>) -> Result<Inputs, RunError> {
        let (check, server) = (self.check, ForRenderers::new(server));
        let caches = (self.renderings, self.store);
        let mut renderer = Renderer::new(
            &check.server,
            &check.namespace,
            check.apply,
            caches,
            &server,
            self.refresh_before,
        )?;
        renderer.checks_base = check.changed || check.only_new;
        renderer.rehearses = check.rehearse;
        let rendering: BoxFuture<'_, _> = Box::pin(self.spec.render(&renderer, self.files, read));
        let rendered = check.server.progress.timed("rendering", rendering).await;
        self.tools.lock().unwrap_or_else(PoisonError::into_inner).extend(renderer.used_tools());
        match server.take_failure() {
            Some(failure) => Err(failure),
            None => Ok(rendered?),
        }
    }
}
