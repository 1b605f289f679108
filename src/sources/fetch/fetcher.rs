//! Keeps what was fetched, and decides when to fetch it again.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tokio::sync::Semaphore;

use super::remote::{Access, Remote};
use super::semver;
use crate::model::CacheKey;
use crate::progress::Event;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fs::{FileTree, Naming};
use crate::sources::once_map::OnceMap;
use crate::sources::program::ProgramError;
use crate::sources::tool_paths::ToolPaths;
use crate::testenv::ServerOptions;
use crate::testenv::cleanup::Registration;

/// The name of the folder, in the cache folder, that holds all that was fetched.
const FOLDER: &str = "sources";
/// How long the cached copy of a branch or of a range of versions is used.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// A download gets this many times `--timeout`.
const TIMEOUT_FACTOR: u32 = 5;

const MAX_CONNECTIONS: usize = 6;

pub(crate) struct Fetcher<'a> {
    options: &'a ServerOptions,
    /// Under `--refresh`, the start of the run. A moving ref that was fetched earlier is fetched again.
    refresh_before: Option<SystemTime>,
    folders: OnceMap<PathBuf>,
    connections: Semaphore,
    pub tools: ToolPaths<'a>,
}

impl<'a> Fetcher<'a> {
    pub fn new(options: &'a ServerOptions, refresh_before: Option<SystemTime>) -> Self {
        Self {
            options,
            refresh_before,
            folders: OnceMap::default(),
            connections: Semaphore::new(MAX_CONNECTIONS),
            tools: ToolPaths::new(options),
        }
    }

    /// Whether any chart of a Helm or OCI repository can be had.
    pub fn may_have_charts(&self) -> bool {
        let folder = crate::testenv::binaries::cache_folder(&self.options.binaries).ok();
        let mut cached =
            folder.and_then(|folder| fs::read_dir(folder.join(FOLDER)).ok()).into_iter().flatten();
        !self.options.binaries.offline || cached.next().is_some()
    }

    pub async fn open(&self, remote: &Remote) -> RenderResult<FileTree> {
        self.open_as(remote, Access::MaybePrivate).await
    }

    pub async fn open_as(&self, remote: &Remote, access: Access) -> RenderResult<FileTree> {
        let key = CacheKey::of(&(remote, access));
        let folder = self.folders.get(key, self.cached_or_fetched(remote, access)).await?;
        let name = match remote {
            Remote::File(address) => address.to_string().rsplit_once('/').unwrap_or_default().0.to_owned(),
            _ => format!("{remote}/"),
        };
        FileTree::new(&folder, Naming::Remote(name))
    }

    async fn cached_or_fetched(&self, remote: &Remote, access: Access) -> RenderResult<PathBuf> {
        let options = self.options;
        let cache = crate::testenv::binaries::cache_folder(&options.binaries)
            .map_err(|error| Failure::Fatal(error.to_string()))?;
        let cache = cache.join(FOLDER);
        let folder = cache.join(remote.cache_name());
        let fetched = folder.metadata().and_then(|metadata| metadata.modified()).ok();
        let stale_before = self.refresh_before.unwrap_or_else(|| SystemTime::now() - FRESH_FOR);
        if fetched.is_some_and(|time| options.binaries.offline || remote.is_pinned() || time >= stale_before)
        {
            return Ok(folder);
        }
        if options.binaries.offline {
            return Err(Failure::source_unavailable(format!(
                "{remote} is not in the cache, and --offline forbids fetching it"
            )));
        }
        let _permit = self.connections.acquire().await;
        let unwritable =
            |error| Failure::Fatal(format!("cannot write to the cache {}: {error}", cache.display()));
        fs::create_dir_all(cache.parent().unwrap_or(&cache)).map_err(unwritable)?;
        // The cache holds private repositories, so only its owner may read it.
        DirBuilder::new().recursive(true).mode(0o700).create(&cache).map_err(unwritable)?;
        let scratch = tempfile::Builder::new().prefix("partial-").tempdir_in(&cache).map_err(unwritable)?;
        let _cleanup = Registration::folder(scratch.path());
        let content = scratch.path().join("content");
        fs::create_dir(&content).map_err(unwritable)?;

        options.progress.send(Event::Notice(&format!("fetching {remote}")));
        let cannot_fetch = |why: &str| format!("cannot fetch {remote}: {why}");
        let absent = |why: &str| {
            Failure::broken("missing-revision", remote, format!("{remote} does not exist: {why}"))
        };
        let error = match remote
            .fetch(&self.tools, &content, scratch.path(), options.timeout * TIMEOUT_FACTOR)
            .await
        {
            Ok(()) => {
                if fetched.is_some() {
                    let _ = fs::rename(&folder, scratch.path().join("stale"));
                }
                // Another run may have filled the folder meanwhile.
                fs::rename(&content, &folder)
                    .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
                    .map_err(unwritable)?;
                return Ok(folder);
            }
            Err(ProgramError::Failed(Failure::Broken(fault))) if fault.code == semver::NO_MATCHING_TAG => {
                return Err(absent(&fault.message));
            }
            Err(ProgramError::Failed(failure)) => return Err(failure.map(cannot_fetch)),
            Err(ProgramError::Refused(error)) => error,
        };
        match error.redact("fetch", &remote.address().credentials(), &[]) {
            fatal @ Failure::Fatal(_) => Err(fatal.map(cannot_fetch)),
            failure if remote.is_absent(&error, access) => Err(absent(failure.message())),
            _ if fetched.is_some() => {
                let notice = format!("cannot fetch {remote} again; using the cached copy");
                options.progress.send(Event::Notice(&notice));
                Ok(folder)
            }
            failure => Err(Failure::source_unavailable(cannot_fetch(failure.message()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::git::GitRevision;
    use super::*;

    #[test]
    fn the_names_in_the_cache_stay_as_released() {
        let git = Remote::git("https://example.com/a", GitRevision::Named("main".into()));
        let charts = ["https://example.com/a", "oci://example.com/a"]
            .map(|url| Remote::chart(url, "c", "1.0.0", false));
        let names: Vec<_> =
            [git].into_iter().chain(charts).map(|remote| remote.unwrap().cache_name()).collect();
        assert_eq!(
            names,
            [
                "git-3401afd545705d5ab37c0280fe6967af",
                "chart-557484d951c875d6de639ca3556a41b8",
                "oci-chart-810311cacebc6aadea213db56ccc26cb"
            ]
        );
    }
}
