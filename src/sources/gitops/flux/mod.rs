//! Follows a Flux cluster from its entry folder through every Kustomization, HelmRelease and ResourceSet.

mod build_kustomizations;
mod chart_placeholders;
mod common_metadata;
mod crds;
mod envsubst;
mod field_table;
mod fields;
mod helm_release;
mod input;
mod kustomization;
mod object_index;
mod placeholders;
mod post_render;
mod render_releases;
mod resource_set;
mod sources;
mod substitution;
mod summary;
mod unit;
mod values;
mod variables;
mod walk;

pub(crate) use self::crds::add_flux_crds;
pub(crate) use self::input::load;
