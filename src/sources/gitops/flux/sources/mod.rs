//! Finds the files of Flux sources and the charts of HelmReleases.

mod artifact;
mod chart_version;
mod charts;
mod resolver;
mod revision;
mod this_repository;

pub(super) use self::resolver::{SourceOrigin, SourceResolver};
