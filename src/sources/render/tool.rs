//! Finds helm, kustomize, kubectl and flux, and tells one version of each from another.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use crate::model::{CacheKey, ToolVersion};
use crate::sources::failure::RenderResult;
use crate::sources::once_map::OnceMap;
use crate::sources::program;
use crate::testenv::RenderTool;

/// A program of up to this size is a script, whose text is part of what it does.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ToolName {
    Helm,
    Kustomize,
    Kubectl,
    Flux,
}

#[derive(Clone)]
pub(crate) struct Tool {
    pub path: PathBuf,
    /// What it prints as its version. It is empty if the program refuses to say.
    pub version: Arc<str>,
    /// Its part of a cache key.
    pub key: CacheKey,
}

impl ToolName {
    fn version_arguments(self) -> &'static [&'static str] {
        match self {
            Self::Helm => &["version", "--short"],
            Self::Kustomize => &["version"],
            Self::Kubectl => &["version", "--client"],
            Self::Flux => &["--version"],
        }
    }
}

impl From<RenderTool> for ToolName {
    fn from(tool: RenderTool) -> Self {
        match tool {
            RenderTool::Helm => Self::Helm,
            RenderTool::Kustomize => Self::Kustomize,
            RenderTool::Flux => Self::Flux,
            RenderTool::Kyverno | RenderTool::Opa => unreachable!("a policy engine renders nothing"),
        }
    }
}

impl Tool {
    /// The program on PATH. Every run asks for the version, because one shim of asdf or mise stands for all versions.
    pub(super) async fn find(
        name: ToolName,
        known: &OnceMap<Self>,
        timeout: Duration,
    ) -> RenderResult<Option<Self>> {
        let Some(path) = program::find(name.into()) else { return Ok(None) };
        let file = path.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
        known.get(CacheKey::of(&(&path, file)), Self::at(name, path.clone(), timeout)).await.map(Some)
    }

    pub(super) async fn at(name: ToolName, path: PathBuf, timeout: Duration) -> RenderResult<Self> {
        let mut command = Command::new(&path);
        command.args(name.version_arguments()).env("KUBECONFIG", "/dev/null");
        let version = program::ask(command, timeout).await?.unwrap_or_default();
        let key = CacheKey::of(&(name, &version, content_of(&path)));
        Ok(Self { path, version: version.into(), key })
    }

    pub(super) fn for_report(&self, name: ToolName, pinned: bool) -> ToolVersion {
        let mut numbers = self.version.split(|c: char| !c.is_ascii_digit() && c != '.');
        let version = numbers.find(|number| number.matches('.').count() == 2).map(str::to_owned);
        ToolVersion { name: name.into(), version, pinned }
    }
}

/// The text of a script, or the size of a binary, which would take longer to hash than to run.
fn content_of(program: &Path) -> Option<(u64, Option<Vec<u8>>)> {
    let size = program.metadata().ok()?.len();
    Some((size, (size <= MAX_SCRIPT_BYTES).then(|| std::fs::read(program).ok()).flatten()))
}
