//! Evaluates Rego templates with the real `opa`.

mod capabilities;
mod output;
mod run;
mod scanner;
mod source;

pub(super) use self::run::evaluate;
pub(super) use self::source::RegoSource;
