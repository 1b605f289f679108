//! Why a check could not be made.

use crate::model::DocumentSet;
use crate::model::nodes::TooLarge;
use crate::sources::SourceError;
use crate::testenv::{BinariesError, ControlPlaneError, WebhookProgram};

/// The check could not be made. Its message says why, and what to do.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<RunError>);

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
    /// The servers or a webhook program did not start, died or stopped answering.
    Server,
}

impl Error {
    /// What stood in the way.
    pub fn kind(&self) -> ErrorKind {
        match *self.0 {
            RunError::Options(_)
            | RunError::Waiver(_)
            | RunError::ImageGlob(_)
            | RunError::UnknownUnit { .. }
            | RunError::UnnamedWebhook { .. }
            | RunError::RepeatedWebhook(_)
            | RunError::UnknownCluster { .. } => ErrorKind::Options,
            RunError::TooLarge(_)
            | RunError::ControlPlane(ControlPlaneError::Node { .. })
            | RunError::Source(_)
            | RunError::NoDocuments(_)
            | RunError::NothingRendered(_) => ErrorKind::Input,
            RunError::ControlPlane(ControlPlaneError::Binaries(_)) => ErrorKind::Binaries,
            RunError::ControlPlane(_) => ErrorKind::Server,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum RunError {
    #[error("{0}")]
    Options(&'static str),
    #[error("{0}")]
    Waiver(String),
    #[error("--images: {0}")]
    ImageGlob(#[from] globset::Error),
    #[error("--cluster {name}: nothing that was rendered has this destination; the clusters are {known}")]
    UnknownCluster { name: String, known: String },
    #[error("--only {name}: no deploy unit has this name; {hint}")]
    UnknownUnit { name: String, hint: String },
    #[error("--webhook {service}: no webhook configuration or CRD names this Service; {hint}")]
    UnnamedWebhook { service: String, hint: String },
    #[error("--webhook {0} is given twice")]
    RepeatedWebhook(String),
    #[error("the input holds no Kubernetes documents{0}")]
    NoDocuments(String),
    #[error("none of the input could be rendered{0}")]
    NothingRendered(String),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    ControlPlane(#[from] ControlPlaneError),
}

impl RunError {
    pub fn refuse_repeated_webhook(programs: &[WebhookProgram]) -> Result<(), Self> {
        WebhookProgram::repeated_in(programs).map_or(Ok(()), |it| Err(Self::RepeatedWebhook(it.to_string())))
    }

    /// The message lists the notes, which say what was skipped.
    pub fn no_documents(desired: &DocumentSet) -> Self {
        let lines = desired.findings.iter().filter_map(|note| {
            Some(format!("\n  {}: {}", note.location.as_ref()?.file.escape_debug(), note.message))
        });
        let notes = lines.take(20).collect();
        if desired.unrendered().next().is_none() {
            Self::NoDocuments(notes)
        } else {
            Self::NothingRendered(notes)
        }
    }
}

impl From<BinariesError> for RunError {
    fn from(error: BinariesError) -> Self {
        Self::ControlPlane(error.into())
    }
}

impl From<RunError> for Error {
    fn from(cause: RunError) -> Self {
        Self(Box::new(cause))
    }
}
