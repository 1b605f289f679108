//! Gatekeeper's templates and constraints, with the real opa and the real server.

mod changes;
mod fixtures;
mod guards;
mod templates;
mod verdicts;
