//! The client for kube-apiserver: requests, the ways of applying, discovery and readiness.

mod apply;
mod discovery;
mod patch;
mod readiness;
mod requests;
mod response;
mod schema;

pub(crate) use self::readiness::Readiness;
pub(crate) use self::requests::ApiError;
pub(crate) use self::requests::Client;
pub(crate) use self::requests::Effect;
pub(crate) use self::requests::SETUP_USER;
pub(crate) use self::response::Response;
pub(crate) use self::response::Status;
pub(crate) use self::response::StatusCause;
pub(crate) use self::schema::Schema;
