//! Git, Helm and OCI repositories and single files, fetched into the cache.

mod address;
mod file;
mod git;
mod registry;
mod semver;

use std::fmt;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(super) use self::address::Address;
pub(super) use self::git::{GitRevision, is_same_repository, remotes_of};
pub(super) use self::registry::{CHART_ARCHIVE, OciRevision, Registry};
use super::render::{Failure, Key, Naming, Outcome, Renderer, Tree};
use crate::progress::Event;

/// How long a branch or a range of versions is taken to mean the same.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// A download gets this many times `--timeout`.
const PATIENCE: u32 = 5;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Remote {
    Git(Address, GitRevision),
    /// A chart of a classic Helm repository.
    Chart {
        repository: Address,
        name: String,
        version: String,
    },
    OciChart(Registry, OciRevision),
    /// What `flux push artifact` made.
    OciArtifact(Registry, OciRevision),
    File(Address),
}

impl Remote {
    pub fn git(url: &str, revision: GitRevision) -> Outcome<Self> {
        let (GitRevision::Named(word) | GitRevision::Semver(word)) = &revision;
        if word.starts_with(['-', '+']) || word.contains(':') {
            return Err(Failure::Broken(format!("{word:?} is no git revision")));
        }
        Ok(Self::Git(Address::new(url, &git::SCHEMES)?, revision))
    }

    /// A chart of either kind of Helm repository.
    pub fn chart(url: &str, name: &str, version: &str, plain_http: bool) -> Outcome<Self> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !name.split('/').all(is_part) {
            return Err(Failure::Broken(format!("{name:?} is no chart name")));
        }
        let repository = Address::new(url, &["https", "http", "oci"])?;
        let version = if version.is_empty() { "*" } else { version }.to_owned();
        if url.starts_with("oci:") {
            let registry = Registry::new(&format!("{}/{name}", url.trim_end_matches('/')), plain_http)?;
            return Ok(Self::OciChart(registry, OciRevision::Semver(version)));
        }
        Ok(Self::Chart { repository, name: name.to_owned(), version })
    }

    pub async fn open(&self, renderer: &Renderer<'_>) -> Outcome<Tree> {
        let folder = renderer.fetched.get(Key::of(self), self.provide(renderer)).await?;
        let name = match self {
            Self::File(address) => address.to_string().rsplit_once('/').unwrap_or_default().0.to_owned(),
            _ => format!("{self}/"),
        };
        Tree::new(&folder, Naming::Remote(name))
    }

    async fn provide(&self, renderer: &Renderer<'_>) -> Outcome<PathBuf> {
        let options = renderer.options;
        let cache = crate::binaries::cache_folder(&options.binaries)
            .map_err(|error| Failure::Fatal(error.to_string()))?;
        let cache = cache.join("sources");
        let folder = cache.join(Key::of(&format!("{self:?}")).hex());
        let age = folder
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .map(|time| time.elapsed().unwrap_or_default());
        if age.is_some_and(|age| options.binaries.offline || self.is_pinned() || age < FRESH_FOR) {
            return Ok(folder);
        }
        if options.binaries.offline {
            return Err(Failure::NotAtHand(format!(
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
            Err(Failure::Broken(why)) if says_absent(&why) => {
                Err(Failure::Broken(format!("{self} does not exist: {why}")))
            }
            Err(Failure::Broken(_)) if age.is_some() => {
                options
                    .progress
                    .send(Event::Notice(&format!("cannot fetch {self} again; using the cached copy")));
                Ok(folder)
            }
            Err(Failure::Broken(why)) => Err(Failure::NotAtHand(format!("cannot fetch {self}: {why}"))),
            Err(failure) => Err(failure.map(|why| format!("cannot fetch {self}: {why}"))),
        }
    }

    async fn fetch(&self, into: &Path, scratch: &Path, limit: Duration) -> Outcome<()> {
        match self {
            Self::Git(address, revision) => git::fetch(address, revision, into, scratch, limit).await,
            Self::Chart { repository, name, version } => {
                registry::pull_chart(repository, name, version, into, scratch, limit).await
            }
            Self::OciChart(registry, revision) => registry.pull_chart(revision, into, scratch, limit).await,
            Self::OciArtifact(registry, revision) => registry.pull_artifact(revision, into, limit).await,
            Self::File(address) => file::fetch(address, into, limit).await,
        }
    }

    fn address(&self) -> &Address {
        match self {
            Self::Git(address, _) | Self::File(address) | Self::Chart { repository: address, .. } => address,
            Self::OciChart(registry, _) | Self::OciArtifact(registry, _) => &registry.address,
        }
    }

    pub fn revision(&self) -> Option<&str> {
        match self {
            Self::Git(_, GitRevision::Named(word) | GitRevision::Semver(word))
            | Self::Chart { version: word, .. } => Some(word),
            Self::OciChart(_, revision) | Self::OciArtifact(_, revision) => Some(revision.word()),
            Self::File(_) => None,
        }
    }

    /// Whether it names a commit, a digest or one version, and so always means the same.
    fn is_pinned(&self) -> bool {
        self.revision().is_some_and(|word| {
            let word = word.rsplit([':', '/']).next().unwrap_or(word);
            semver::is_exact(word) || (word.len() >= 40 && word.chars().all(|c| c.is_ascii_hexdigit()))
        })
    }
}

/// Whether the repository answered, and lacks what was asked for.
fn says_absent(complaint: &str) -> bool {
    let signs = [
        "couldn't find remote ref",
        "no tag matches",
        "not found in http",
        "no chart version found",
        "could not locate a version",
    ];
    signs.iter().any(|words| complaint.contains(words))
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.address())?;
        if let Self::Chart { name, .. } = self {
            write!(f, "/{name}")?;
        }
        self.revision().map_or(Ok(()), |word| write!(f, "@{word}"))
    }
}
