//! Removes Secret values from the logs of a failed server.

use crate::manifest::Redactor;
use crate::model::{Inputs, objects_of, rendered_secrets, server_messages};
use crate::testenv::ControlPlaneError;

/// The server's log quotes what it could not decode.
pub(crate) fn without_secrets(error: ControlPlaneError, inputs: &Inputs) -> ControlPlaneError {
    let ControlPlaneError::Server { problem, logs } = error else { return error };
    let mut redactor = Redactor::default();
    for part in inputs.parts() {
        redactor.learn_secrets_in(objects_of(part));
        redactor.absorb(&rendered_secrets(part));
    }
    let logs: Vec<_> =
        logs.lines().map(|line| redactor.redact(server_messages::without_go_value(line))).collect();
    ControlPlaneError::Server { problem: redactor.redact(&problem), logs: logs.join("\n") }
}
