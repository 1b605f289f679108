//! Why there is no verdict.

use crate::binaries::BinariesError;
use crate::control_plane::ControlPlaneError;
use crate::finding::Finding;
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
            Cause::Source(_) | Cause::NoDocuments(_) => ErrorKind::Input,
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
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    ControlPlane(#[from] ControlPlaneError),
}

impl Cause {
    /// `notes` say which files were skipped.
    pub fn no_documents(notes: &[Finding]) -> Self {
        let lines = notes.iter().filter_map(|note| {
            Some(format!("\n  {}: {}", note.location.as_ref()?.file.escape_debug(), note.message))
        });
        Self::NoDocuments(lines.take(20).collect())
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
