//! Loads the inputs of a check. Files are read once for all Kubernetes versions, and charts are rendered for each.

use std::borrow::Cow;

use futures::future::BoxFuture;
use tokio::sync::OnceCell;

use super::helm_server::HelmServer;
use crate::check::Check;
use crate::error::RunError;
use crate::model::{DisabledApis, Inputs, Severity, UnitState};
use crate::plan::{ServerReuse, unused_apis};
use crate::sources::{FileCache, Input, InputSpec, RenderCache, Renderer};
use crate::testenv::KubernetesVersion;

pub(super) struct Loader<'a> {
    check: &'a Check,
    spec: InputSpec,
    files: &'a FileCache,
    renderings: &'a RenderCache,
    read: OnceCell<Inputs>,
}

impl<'a> Loader<'a> {
    pub fn new(check: &'a Check, files: &'a FileCache, renderings: &'a RenderCache) -> Self {
        Self { check, spec: check.input_spec(), files, renderings, read: OnceCell::new() }
    }

    async fn read_files(&self) -> Result<&Inputs, RunError> {
        Ok(self
            .read
            .get_or_try_init(|| self.check.server.progress.timed("reading", self.spec.load(self.files)))
            .await?)
    }

    pub async fn load(&self, version: KubernetesVersion) -> Result<Cow<'_, Inputs>, RunError> {
        let read = self.read_files().await?;
        let inputs = if self.spec.need_rendering() {
            Cow::Owned(self.render(read.clone(), version).await?)
        } else {
            Cow::Borrowed(read)
        };
        let desired = &inputs.desired;
        let has_rendered_unit = desired.units.iter().any(|loaded| loaded.state == UnitState::Rendered);
        if desired.documents.is_empty()
            && !has_rendered_unit
            && desired.findings.iter().all(|finding| finding.severity < Severity::Error)
        {
            return Err(RunError::no_documents(desired));
        }
        Ok(inputs)
    }

    async fn render(&self, read: Inputs, version: KubernetesVersion) -> Result<Inputs, RunError> {
        let (check, server) = (self.check, HelmServer::new(self.check, version));
        let renderer = Renderer::new(&check.server, &check.namespace, check.apply, self.renderings, &server)?;
        let rendering: BoxFuture<'_, _> = Box::pin(self.spec.render(&renderer, read));
        let rendered = tokio::select! {
            // Helm would retry a `lookup` for a long time.
            death = server.death() => return Err(death),
            rendered = check.server.progress.timed("rendering", rendering) => rendered,
        };
        match server.take_failure().await {
            Some(failure) => Err(failure),
            None => Ok(rendered?),
        }
    }

    /// The APIs that the server can start without. This waits for the files, so that it never depends on timing.
    pub async fn unused_apis(
        &self,
        version: KubernetesVersion,
        reuse: ServerReuse,
    ) -> Result<DisabledApis, RunError> {
        let Check { complete, server, .. } = self.check;
        let is_default_server =
            !complete && server.apiserver_flags.is_empty() && server.binaries.bin_dir.is_none();
        // A renderer or a pipe can take longer than the disabled APIs would save, and a kept server must serve later inputs.
        let is_known_soon = !self.spec.need_rendering()
            && !self.spec.all_inputs().any(|input| *input == Input::Stdin)
            && reuse == ServerReuse::OneRun;
        Ok(if is_default_server && is_known_soon {
            unused_apis(self.read_files().await?, version.minor())
        } else {
            DisabledApis::default()
        })
    }
}
