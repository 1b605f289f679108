//! Rules about what a tool does as it applies, prunes and moves objects.

mod duplicate_object;
mod empty_base;
mod hook_order;
mod ignored_crd_change;
mod moved;
mod needs;
mod ownership;
mod project;
mod pruned_in_use;
mod removed;
mod shared_secret_target;

use super::cluster::Check;

pub(super) const RULES: &[Check] = &[
    duplicate_object::check,
    shared_secret_target::check,
    ownership::check,
    project::check,
    hook_order::check,
    pruned_in_use::check,
    ignored_crd_change::check,
    removed::check,
    moved::check,
    empty_base::check,
];
