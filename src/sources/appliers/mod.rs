//! One model of each tool that applies objects, behind the trait [`applier::Applier`].
//!
//! A model turns an object's annotations into [`crate::model::ApplyOptions`]. `plan::cluster_state` then plays the
//! apply through from those options alone.

mod annotations;
mod any_tool;
mod applier;
mod argo_cd;
mod argo_cd_removal;
mod flux_operator;
mod helm;
mod kind_order;
mod kustomize_controller;
mod select;
mod users;

pub(super) use self::argo_cd::is_synced_by_argo_cd;
pub(super) use self::select::attach_options;
pub(crate) use self::users::{attach_users, names_account, sets_default_account};
