//! Talking to kube-apiserver: requests, the ways of applying, and what the answers mean.

mod answer;
mod apply;
mod client;
mod discovery;
mod patch;
mod readiness;
mod resource;
mod schema;

pub(crate) use answer::{Answer, Cause, Refusal};
pub use apply::ApplyMode;
pub(crate) use apply::Method;
pub(crate) use client::{Client, Effect, Fault};
pub(crate) use readiness::Readiness;
pub(crate) use resource::{Address, Patching, Resource};
pub(crate) use schema::Schema;

/// Who stores what the cluster already holds. Pod Security lets this user through.
pub(crate) const SETUP_USER: &str = "dryrun:setup";

/// Both families, so that IPv6 and dual-stack Services are judged on their merits.
pub(crate) const SERVICE_RANGES: &str = "10.96.0.0/12,fd00:10:96::/108";
