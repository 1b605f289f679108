//! Git, Helm and OCI repositories and single files, fetched into the cache.

mod address;
mod cache;
mod file;
mod git;
mod registry;
mod semver;

use std::fmt;
use std::path::Path;
use std::time::Duration;

pub(super) use self::address::Address;
pub(super) use self::git::{GitRevision, is_same_repository, remotes_of};
pub(super) use self::registry::{CHART_ARCHIVE, OciRevision, Registry, url_of_repository};
use super::render::{Failure, Outcome};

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

    /// Otherwise the fault may be the network's, or one of credentials.
    fn is_absent(&self, complaint: &str) -> bool {
        let signs = match self {
            Self::Git(..) => git::ABSENCE,
            Self::Chart { .. } | Self::OciChart(..) | Self::OciArtifact(..) => registry::ABSENCE,
            Self::File(_) => &[],
        };
        signs.iter().any(|words| complaint.contains(words))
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
