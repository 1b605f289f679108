//! Builds overlays with the user's kustomize, in a scratch copy of the files that they name.

mod build;
mod build_files;
mod chart_files;
mod chart_origins;
mod command;
mod data_files;
mod fields;
mod gather;
mod helm_charts;
mod input;
mod kustomization_file;
mod options;
mod output;
mod remote_base;
mod secrets;

pub(crate) use self::build::build;
pub(crate) use self::build_files::BuildFiles;
pub(crate) use self::command::build_gathered;
pub(crate) use self::input::load;
pub(crate) use self::kustomization_file::{
    KUSTOMIZATION_FILES, is_overlay, kustomization_in, read_kustomization,
};
pub(crate) use self::options::{BuildOptions, HelmCharts, HelmChartsOptions, LoadRestrictor};
