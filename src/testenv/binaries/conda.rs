//! Installs packages from conda-forge through the user's own client, and so with their settings.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use super::error::BinariesError;
use crate::testenv::cleanup::Registration;

const TIMEOUT: Duration = Duration::from_secs(20 * 60);

pub(super) fn client() -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"].iter().find_map(|name| which::which(name).ok())
}

/// Returns the folder that holds the programs.
pub(super) async fn install(specs: &[&str], prefix: &Path) -> Result<PathBuf, BinariesError> {
    let client = client().ok_or(BinariesError::NoCondaClient)?;
    let mut command = tokio::process::Command::new(&client);
    command.args([
        "create",
        "--yes",
        "--quiet",
        "--no-deps",
        "--override-channels",
        "--channel",
        "conda-forge",
    ]);
    command.arg("--prefix").arg(prefix).args(specs).stdin(Stdio::null()).kill_on_drop(true);
    let failed = |what: String| BinariesError::Conda(format!("{} {what}", client.display()));
    let cannot_run = |error| failed(format!("cannot run: {error}"));
    tracing::debug!("starting {} to install {}", client.display(), specs.join(" "));
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let child = command.spawn().map_err(cannot_run)?;
    let _cleanup = child.id().map(Registration::process_group);
    let output = tokio::time::timeout(TIMEOUT, child.wait_with_output()).await;
    let output = output.map_err(|_| failed("timed out".into()))?.map_err(cannot_run)?;
    if !output.status.success() {
        return Err(failed(format!("failed:\n{}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(prefix.join("bin"))
}
