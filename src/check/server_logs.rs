//! Makes the logs of a failed server fit to show.

use crate::control_plane::ControlPlaneError;
use crate::manifest::Redactor;
use crate::source::Documents;

/// The server's log quotes what it could not decode.
pub(super) fn without_secrets(error: ControlPlaneError, documents: &Documents) -> ControlPlaneError {
    let ControlPlaneError::Server { problem, logs } = error else { return error };
    let mut redactor = Redactor::default();
    for part in documents.parts() {
        redactor.learn_secrets_in(part);
        redactor.absorb(&Redactor::of_rendered(part));
    }
    let logs: Vec<_> =
        logs.lines().map(|line| redactor.redact(line.split(", got &").next().unwrap_or(line))).collect();
    ControlPlaneError::Server { problem: redactor.redact(&problem), logs: logs.join("\n") }
}
