//! Carries a plan out on a running server, and gives a result for each desired document.

mod admitted;
mod answers;
mod clean_up;
mod cluster;
mod constraint_crds;
mod context;
mod crd_pruning;
mod crds;
mod diff;
mod expressions;
mod informers;
mod live_objects;
mod pods;
#[cfg(test)]
mod pods_against_controllers;
mod prerequisites;
mod pvcs;
mod quota_probes;
mod quota_totals;
mod rbac;
mod resources;
mod result;
mod review_policies;
mod rollout;
mod schema_trials;
mod stages;
mod stored_form;
mod validate;
mod webhooks;
mod write;

pub(crate) use self::answers::{Answer, Answers, assemble};
pub(crate) use self::clean_up::clean_up;
pub(crate) use self::cluster::Cluster;
pub(crate) use self::context::Context;
pub(crate) use self::expressions::judge_expressions;
pub(crate) use self::informers::remove_probes;
pub(crate) use self::live_objects::storable_body;
pub(crate) use self::quota_probes::QuotaProbes;
pub(crate) use self::rbac::{await_authorizer, review_access};
pub(crate) use self::review_policies::{compile_policy, enforce_policies, try_review};
pub(crate) use self::schema_trials::try_schema;
pub(crate) use self::stages::run;
