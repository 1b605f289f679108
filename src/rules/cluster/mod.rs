//! The cluster as the apply leaves it, indexed so that each rule takes time in proportion to its size.

pub(super) mod absence;
pub(super) mod autoscalers;
pub(super) mod backends;
pub(super) mod digraph;
pub(super) mod field_pattern;
mod index;
pub(super) mod moves;
pub(super) mod names;
mod object;
mod objects;
pub(super) mod operators;
pub(super) mod order;
pub(super) mod place;
pub(super) mod pod_references;
mod pods;
pub(super) mod steps;
pub(super) mod unknown_labels;
pub(super) mod unknown_values;
pub(super) mod webhooks;

pub(super) use self::index::Cluster;
pub(super) use self::object::ClusterObject;
pub(super) use self::pods::{PodSet, is_controller_label};
use crate::model::RuleFindings;

/// A rule.
pub(super) type Check = fn(&Cluster, &mut RuleFindings);
