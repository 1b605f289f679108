//! The client for kube-apiserver: requests, the ways of applying, discovery and readiness.

mod apply;
mod discovery;
mod error;
mod go_sort;
mod lost_items;
mod patch;
mod readiness;
mod requests;
mod response;
mod schema;
mod watch;

pub(crate) use self::error::ApiError;
pub(crate) use self::lost_items::lost_items;
pub(crate) use self::readiness::Readiness;
pub(crate) use self::requests::{Client, Effect, SCRATCH_LABEL, SETUP_USER};
pub(crate) use self::response::Response;
pub(crate) use self::schema::Schema;
