//! Talking to kube-apiserver: requests, the ways of applying, and what the answers mean.

mod answer;
mod apply;
mod client;
mod discovery;
mod patch;
mod readiness;
mod resource;
mod schema;

use std::net::{Ipv4Addr, Ipv6Addr};

pub(crate) use answer::{Answer, Cause, Refusal};
pub use apply::ApplyMode;
pub(crate) use apply::Method;
pub(crate) use client::{Client, Effect, Fault};
pub(crate) use readiness::Readiness;
pub(crate) use resource::{Address, Patching, Resource};
pub(crate) use schema::Schema;

/// Who stores what the cluster already holds. Pod Security lets this user through.
pub(crate) const SETUP_USER: &str = "dryrun:setup";

/// Each as its first address and its prefix length. With both, dual-stack Services are judged on their merits.
pub(crate) const V4_SERVICE_RANGE: (Ipv4Addr, u32) = (Ipv4Addr::new(10, 96, 0, 0), 12);
pub(crate) const V6_SERVICE_RANGE: (Ipv6Addr, u32) = (Ipv6Addr::new(0xfd00, 0x10, 0x96, 0, 0, 0, 0, 0), 108);
