//! Evaluates CEL templates as admission policies on the real API server.

mod policy;
mod run;
mod source;

pub(crate) use self::run::PolicyServer;
pub(super) use self::run::evaluate;
pub(super) use self::source::CelSource;
