//! The ways in which a request ends without a verdict.

use std::time::Duration;

use crate::model::Status;

/// This never becomes a finding or a pass.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("cannot talk to kube-apiserver: {0}")]
    Transport(String),
    #[error("kube-apiserver gave {0}, which dryrun cannot read")]
    Unexpected(String),
    #[error("kube-apiserver failed on {request} with status {}: {}", status.code, status.message)]
    Server { request: String, status: Status },
    #[error("timed out after {} s waiting for {waiting_for}; --timeout sets the limit", limit.as_secs_f32())]
    Timeout { waiting_for: String, limit: Duration },
    /// A program of `--webhook` cannot be put to work.
    #[error("{0}")]
    Webhook(String),
}
