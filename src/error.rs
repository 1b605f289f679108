//! Why there is no verdict.

use crate::binaries::BinariesError;
use crate::control_plane::ControlPlaneError;
use crate::manifest::Reading;
use crate::source::SourceError;

/// The check could not be made. Its message says why, and what to do.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Cause>);

/// What stood in the way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The options contradict each other.
    Options,
    /// An input is missing, or there are no documents at all.
    Input,
    /// There is no verified kube-apiserver and etcd to run.
    Binaries,
    /// The servers did not start, died or stopped answering.
    Server,
}

impl Error {
    /// What stood in the way.
    pub fn kind(&self) -> ErrorKind {
        match *self.0 {
            Cause::Options(_) => ErrorKind::Options,
            Cause::Source(_) | Cause::NoDocuments(_) | Cause::NothingRendered(_) => ErrorKind::Input,
            Cause::ControlPlane(ControlPlaneError::Binaries(_)) => ErrorKind::Binaries,
            Cause::ControlPlane(_) => ErrorKind::Server,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{0}")]
    Options(&'static str),
    #[error("the input holds no Kubernetes documents{0}")]
    NoDocuments(String),
    #[error("none of the input could be rendered{0}")]
    NothingRendered(String),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    ControlPlane(#[from] ControlPlaneError),
}

impl Cause {
    /// Its notes say what was skipped.
    pub fn no_documents(release: &Reading) -> Self {
        let lines = release.findings.iter().filter_map(|note| {
            Some(format!("\n  {}: {}", note.location.as_ref()?.file.escape_debug(), note.message))
        });
        let notes = lines.take(20).collect();
        if release.gaps.is_empty() { Self::NoDocuments(notes) } else { Self::NothingRendered(notes) }
    }
}

impl From<BinariesError> for Cause {
    fn from(error: BinariesError) -> Self {
        Self::ControlPlane(error.into())
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(Box::new(cause))
    }
}
