//! Turns the inputs of a check into documents and deploy units.
//!
//! A module uses only those on lower lines:
//!
//! ```text
//! load                what one check reads; calls the right source for each `Input`
//! schemas             makes CRDs for `--schemas`
//! gitops              tools that deploy a whole cluster from a repository
//! appliers            how each tool applies an object
//! kustomize           builds one overlay, which may use charts
//! helm                renders one release
//! render              what those share: scratch folders, the cache, the server that Helm asks
//! fetch  git  fs      downloads, earlier commits, and the files of one source
//! images              asks registries whether they have an image
//! program, failure…   running a tool, and the ways in which it fails
//! ```
//!
//! To add a source, add a variant to [`Input`], a folder beside `helm` (or beside `gitops/flux`, if it finds
//! deploy units by itself) whose `load` returns a `DocumentSet`, and an arm in `load/rendered_inputs.rs`.
//! If the tool applies objects in a way of its own, also add a file to `appliers`.

mod appliers;
mod error;
mod failure;
mod fetch;
mod flux_annotations;
mod fs;
mod git;
mod gitops;
mod helm;
mod images;
mod input;
mod kustomize;
mod load;
mod local_repository;
mod local_source;
mod once_map;
mod program;
mod render;
mod schemas;
mod set_file;
mod tool_paths;
mod unit_statuses;
mod unredacted;
mod variable;

pub(crate) use self::error::SourceError;
pub(crate) use self::git::first_differing;
pub(crate) use self::images::ImageLookup;
pub use self::input::{ArgoCdEntry, Base, FluxCluster, HelmChart, Input, Overlay};
pub(crate) use self::load::{FileCache, InputSpec, changed_charts, charts_in};
pub use self::local_repository::LocalRepository;
pub use self::local_source::LocalSource;

pub(crate) use self::program::{ProgramOutput, find as find_program, output as program_output};
pub(crate) use self::render::{RenderCache, RenderServer, Renderer};
pub(crate) use self::schemas::{check_schema_folders, with_schema_crds};
pub use self::set_file::SetFile;
pub(crate) use self::unit_statuses::read_unit_statuses;
pub use self::variable::Variable;
