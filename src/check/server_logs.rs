//! Makes the logs of a failed server fit to show.

use crate::manifest::Redactor;
use crate::model::{Inputs, objects_of, rendered_secrets};
use crate::testenv::ControlPlaneError;

/// The server's log quotes what it could not decode.
pub(super) fn without_secrets(error: ControlPlaneError, documents: &Inputs) -> ControlPlaneError {
    let ControlPlaneError::Server { problem, logs } = error else { return error };
    let mut redactor = Redactor::default();
    for part in documents.parts() {
        redactor.learn_secrets_in(objects_of(part));
        redactor.absorb(&rendered_secrets(part));
    }
    let logs: Vec<_> =
        logs.lines().map(|line| redactor.redact(line.split(", got &").next().unwrap_or(line))).collect();
    ControlPlaneError::Server { problem: redactor.redact(&problem), logs: logs.join("\n") }
}
