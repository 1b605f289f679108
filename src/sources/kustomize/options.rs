//! How the tool that deploys a kustomization runs kustomize.

use std::path::PathBuf;

use crate::model::{Document, UnitId};
use crate::sources::helm::RenderContext;
use crate::sources::local_repository::LocalRepository;

#[derive(Clone, Copy)]
pub(crate) struct BuildOptions<'a> {
    /// The unit that is built, if `--changed` may leave it out.
    pub unit: Option<&'a UnitId>,
    pub restrictor: LoadRestrictor,
    pub helm_charts: HelmCharts<'a>,
    /// Folders that are used instead of remote bases, remote files and Helm repositories.
    pub repositories: &'a [LocalRepository],
}

/// Which files a kustomization may name, as in kustomize's `--load-restrictor`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LoadRestrictor {
    /// The files below its own folder. This is kustomize's default.
    RootOnly,
    /// Any file of its source. Flux builds in this way.
    Unrestricted,
}

/// What becomes of a kustomization's `helmCharts`.
#[derive(Clone, Copy)]
pub(crate) enum HelmCharts<'a> {
    /// The build fails. The text completes "FILE has helmCharts, which …".
    Refused(&'static str),
    /// They are rendered, as under kustomize's `--enable-helm`.
    Enabled(HelmChartsOptions<'a>),
}

#[derive(Clone, Copy)]
pub(crate) struct HelmChartsOptions<'a> {
    /// Folders of charts by name, which are used instead of downloads.
    pub charts: &'a [PathBuf],
    /// The CRDs of `context` and of `others` are among the API versions that the charts see.
    pub context: RenderContext<'a>,
    pub others: &'a [Document],
    /// Unless they are empty, these replace the cluster's Kubernetes version and API versions.
    pub kube_version: &'a str,
    pub api_versions: &'a [String],
}
