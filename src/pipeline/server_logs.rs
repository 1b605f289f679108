//! Removes Secret values from the logs of a failed server.

use crate::manifest::Redactor;
use crate::model::{Inputs, objects_of, rendered_secrets, server_messages};
use crate::testenv::ControlPlaneError;

const MAX_LINE_BYTES: usize = 1000;

/// The server's log quotes what it could not decode, and a webhook's may quote whole requests.
pub(crate) fn without_secrets(error: ControlPlaneError, inputs: &Inputs) -> ControlPlaneError {
    let ControlPlaneError::Server { problem, logs } = error else { return error };
    let mut redactor = Redactor::default();
    for part in inputs.parts() {
        redactor.learn_secrets_in(objects_of(part));
        redactor.absorb(&rendered_secrets(part));
    }
    // A webhook may log a value of several lines, or a part of one.
    let redactor = redactor.with_fragments();
    let mask = |line| {
        let mut line = redactor.redact(server_messages::without_go_value(line));
        line.truncate(line.floor_char_boundary(MAX_LINE_BYTES));
        line
    };
    let logs: Vec<_> = logs.lines().map(mask).collect();
    ControlPlaneError::Server { problem: redactor.redact(&problem), logs: logs.join("\n") }
}
