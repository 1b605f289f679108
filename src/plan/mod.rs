//! Decides what happens to each document: whether it is sent, what is stored first, and in which order.
//!
//! [`build`] is a pure function of the inputs, the options and a snapshot of discovery.

mod actions;
mod allocations;
mod build;
mod cluster_state;
mod crd;
mod crd_usage;
mod disabled_apis;
mod group_findings;
mod live_objects;
mod options;
mod pod_defaults;
mod policy_parameters;
mod removed_apis;
mod resolved_object;
mod rest_mapper;
mod rights;
mod schedule;
mod setup;
mod step;
#[cfg(test)]
mod tests;
mod unknown_kind;
mod webhooks;
mod work;

pub(crate) use self::allocations::Allocation;
pub(crate) use self::build::{Plan, build};
pub(crate) use self::crd::Crd;
pub(crate) use self::crd_usage::UsedFields;
pub(crate) use self::disabled_apis::unused_apis;
pub(crate) use self::options::{InstallMode, PlanOptions, ServerReuse};
pub(crate) use self::removed_apis::is_built_in_group;
pub(crate) use self::resolved_object::ResolvedObject;
pub(crate) use self::rest_mapper::api_versions_to_discover;
pub(crate) use self::rights::required_rights;
pub(crate) use self::setup::{ClusterSetup, Informer, strip_exported_metadata};
pub(crate) use self::step::{
    Action, ApplyStep, LiveObject, LiveOrigin, PlannedDocument, PreviousVersion, Stage, StoreReason, Strategy,
};
pub(crate) use self::work::{
    Selection, SharedContents, Work, WorkItem, affected_documents, can_share_a_server, restrict,
};
