//! Chooses an origin, and fills the cache from it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::cache::{Cache, State};
use super::digest::Digest;
use super::download::Downloader;
use super::error::BinariesError;
use super::options::BinaryOptions;
use super::origin::Origin;
use super::pins::{Artifact, ArtifactSource, Pin, Pinned};
use super::program::Program;
use super::{conda, unpack};
use crate::blocking;
use crate::progress::{Event, Progress};

/// A kube-apiserver and an etcd that are ready to run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Binaries {
    /// The path of kube-apiserver.
    pub kube_apiserver: PathBuf,
    /// The path of etcd.
    pub etcd: PathBuf,
    /// Who built them.
    pub origin: Origin,
}

impl Binaries {
    pub(super) fn of(pin: &Pin, cache: &Cache) -> Self {
        Self {
            kube_apiserver: cache.path(Program::KubeApiserver, &pin.kube_apiserver),
            etcd: cache.path(Program::Etcd, &pin.etcd),
            origin: pin.origin(),
        }
    }
}

pub(super) struct Fetcher<'a> {
    pub options: &'a BinaryOptions,
    pub cache: Cache,
    pub timeout: Duration,
    pub progress: &'a Progress,
}

impl Fetcher<'_> {
    /// `pins` are the origins of one version, best first. Returns the one that is now in the cache.
    pub async fn provide<'p, P: Pinned>(&self, pins: &'p mut [P]) -> Result<&'p P, BinariesError> {
        self.cache.prefer_cached(pins);
        let mut pin = &pins[0];
        let mut outcome = self.ensure(pin).await;
        if let (Err(BinariesError::Unreachable { url, .. }), Some(fallback)) = (&outcome, pins.get(1))
            && conda::client().is_some()
        {
            self.notice(&format!("cannot reach {url}; trying {} instead", fallback.origin()));
            pin = fallback;
            outcome = self.ensure(pin).await;
        }
        outcome.map(|()| pin)
    }

    async fn ensure(&self, pin: &impl Pinned) -> Result<(), BinariesError> {
        let missing_or_damaged = || async {
            let mut states: Vec<_> = pin.artifacts().into_iter().zip(self.cache.inspect(pin).await).collect();
            states.retain(|(_, state)| *state != State::Intact);
            states
        };
        match missing_or_damaged().await.pop() {
            None => return Ok(()),
            Some(((program, artifact), State::Damaged { expected, actual })) if self.options.offline => {
                let path = self.cache.path(program, artifact);
                return Err(BinariesError::Damaged { path, expected, actual });
            }
            Some(_) if self.options.offline => {
                return Err(BinariesError::NotCached { label: pin.label(), command: pin.fetch_command() });
            }
            Some(_) => {}
        }
        let lock = self.cache.lock(self.progress).await?;
        // Another run may have done the work while this one waited.
        let mut wanted = Vec::new();
        for ((program, artifact), state) in missing_or_damaged().await {
            if state != State::Absent {
                self.notice(&format!("the cached {program} is damaged; fetching it again"));
            }
            wanted.push((program, artifact));
        }
        self.install_packages(&wanted, &lock.scratch).await?;
        self.download_files(&wanted, &lock.scratch).await
    }

    async fn install_packages(
        &self,
        wanted: &[(Program, &Artifact)],
        scratch: &Path,
    ) -> Result<(), BinariesError> {
        let mut packaged = Vec::new();
        let mut specs = Vec::new();
        for &(program, artifact) in wanted {
            if let ArtifactSource::Package(spec) = &artifact.source {
                packaged.push((program, artifact));
                specs.push(spec.as_str());
            }
        }
        // One package can hold several of the programs.
        specs.dedup();
        if specs.is_empty() {
            return Ok(());
        }
        self.notice(&format!("installing {} from conda-forge", specs.join(" and ")));
        let bin = conda::install(&specs, &scratch.join("conda")).await?;
        for (program, artifact) in packaged {
            // A copy, because the installed file is a hard link into the client's own cache.
            let binary = scratch.join(program.name());
            std::fs::copy(bin.join(program.name()), &binary).map_err(BinariesError::cache(&binary))?;
            let actual =
                Digest::of_file(artifact.digest.algorithm, &binary).map_err(BinariesError::cache(&binary))?;
            verify(format!("{program} from conda-forge"), artifact, actual)?;
            self.cache.insert(program, artifact, &binary)?;
        }
        Ok(())
    }

    async fn download_files(
        &self,
        wanted: &[(Program, &Artifact)],
        scratch: &Path,
    ) -> Result<(), BinariesError> {
        for &(program, artifact) in wanted {
            let ArtifactSource::Download { url, member } = &artifact.source else { continue };
            // On macOS one archive holds both programs.
            let mut file = scratch.join(&artifact.digest.hex);
            if !file.exists() {
                let downloader =
                    Downloader::new(url, self.options.mirror.as_deref(), self.timeout, self.progress)?;
                self.notice(&format!("downloading {}", downloader.shown_url()));
                let actual = downloader.save(&file, artifact.digest.algorithm).await?;
                verify(downloader.shown_url(), artifact, actual)?;
            }
            if let Some(member) = member.clone() {
                let (archive, binary) = (file, scratch.join(program.name()));
                file = binary.clone();
                let unpack = move || {
                    unpack::member(&archive, &member, &binary)
                        .map_err(|cause| BinariesError::Unpack { member, cause })
                };
                blocking::run(unpack).await?;
            }
            self.cache.insert(program, artifact, &file)?;
        }
        Ok(())
    }

    fn notice(&self, text: &str) {
        self.progress.send(Event::Notice(text));
    }
}

fn verify(name: String, artifact: &Artifact, actual: Digest) -> Result<(), BinariesError> {
    if actual == artifact.digest {
        return Ok(());
    }
    Err(BinariesError::Mismatch { name, expected: artifact.digest.clone(), actual })
}
