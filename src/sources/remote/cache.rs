//! Keeps what was fetched, and decides when to fetch it again.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::git::GitRevision;
use super::{Remote, semver};
use crate::progress::Event;
use crate::sources::render::{CacheKey, Failure, Naming, Outcome, Renderer, Tree};

/// How long a branch or a range of versions is taken to mean the same.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// A download gets this many times `--timeout`.
const PATIENCE: u32 = 5;

impl Remote {
    pub async fn open(&self, renderer: &Renderer<'_>) -> Outcome<Tree> {
        let folder = renderer.fetched.get(CacheKey::of(self), self.provide(renderer)).await?;
        let name = match self {
            Self::File(address) => address.to_string().rsplit_once('/').unwrap_or_default().0.to_owned(),
            _ => format!("{self}/"),
        };
        Tree::new(&folder, Naming::Remote(name))
    }

    async fn provide(&self, renderer: &Renderer<'_>) -> Outcome<PathBuf> {
        let options = renderer.options;
        let cache = crate::testenv::binaries::cache_folder(&options.binaries)
            .map_err(|error| Failure::Fatal(error.to_string()))?;
        let cache = cache.join("sources");
        let folder = cache.join(self.cache_name());
        let age = folder
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .map(|time| time.elapsed().unwrap_or_default());
        if age.is_some_and(|age| options.binaries.offline || self.is_pinned() || age < FRESH_FOR) {
            return Ok(folder);
        }
        if options.binaries.offline {
            return Err(Failure::Unavailable(format!(
                "{self} is not in the cache, and --offline forbids fetching it"
            )));
        }
        let _permit = renderer.connections.acquire().await;
        let unwritable =
            |error| Failure::Fatal(format!("cannot write to the cache {}: {error}", cache.display()));
        fs::create_dir_all(cache.parent().unwrap_or(&cache)).map_err(unwritable)?;
        // Private repositories end up here.
        DirBuilder::new().recursive(true).mode(0o700).create(&cache).map_err(unwritable)?;
        let scratch = tempfile::Builder::new().prefix("partial-").tempdir_in(&cache).map_err(unwritable)?;
        let content = scratch.path().join("content");
        fs::create_dir(&content).map_err(unwritable)?;

        options.progress.send(Event::Notice(&format!("fetching {self}")));
        let fetched = self.fetch(&content, scratch.path(), options.timeout * PATIENCE).await;
        match fetched.map_err(|failure| failure.map(|why| self.address().without_credentials(&why))) {
            Ok(()) => {
                if age.is_some() {
                    let _ = fs::rename(&folder, scratch.path().join("stale"));
                }
                // Another run may have been faster.
                fs::rename(&content, &folder)
                    .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
                    .map_err(unwritable)?;
                Ok(folder)
            }
            Err(Failure::Broken(why)) if self.is_absent(&why) => {
                Err(Failure::Broken(format!("{self} does not exist: {why}")))
            }
            Err(Failure::Broken(_)) if age.is_some() => {
                options
                    .progress
                    .send(Event::Notice(&format!("cannot fetch {self} again; using the cached copy")));
                Ok(folder)
            }
            Err(Failure::Broken(why)) => Err(Failure::Unavailable(format!("cannot fetch {self}: {why}"))),
            Err(failure) => Err(failure.map(|why| format!("cannot fetch {self}: {why}"))),
        }
    }

    /// Later releases must find the same folder.
    fn cache_name(&self) -> String {
        let (kind, name) = match self {
            Self::Git(_, GitRevision::Named(_)) => ("git", ""),
            Self::Git(_, GitRevision::Semver(_)) => ("git-range", ""),
            Self::Chart { name, .. } => ("chart", name.as_str()),
            Self::OciChart(_, revision) => ("oci-chart", revision.kind()),
            Self::OciArtifact(_, revision) => ("oci", revision.kind()),
            Self::File(_) => ("file", ""),
        };
        let identity = [self.address().as_str(), name, self.revision().unwrap_or_default()].join("\n");
        format!("{kind}-{}", hex::encode(&Sha256::digest(identity)[..16]))
    }

    /// Whether it names a commit, a digest or one version, and so always means the same.
    fn is_pinned(&self) -> bool {
        self.revision().is_some_and(|word| {
            let word = word.rsplit([':', '/']).next().unwrap_or(word);
            semver::is_exact(word) || (word.len() >= 40 && word.chars().all(|c| c.is_ascii_hexdigit()))
        })
    }
}

#[cfg(test)]
mod tests {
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
