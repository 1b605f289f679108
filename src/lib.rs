//! Tells whether a real Kubernetes cluster will take a set of manifests, with no cluster.
//!
//! Each document is sent as a dry run to a real kube-apiserver, started on loopback for about a second.
//! Its answers are cached, so a document is sent again only when something changes that could change its verdict.
//!
//! # Check manifests
//!
//! ```no_run
//! # async fn example() -> Result<(), dryrun::Error> {
//! let mut check = dryrun::Check::new(["crds", "manifests"]);
//! check.namespace = "library".into();
//! let report = check.run().await?;
//! for finding in &report.findings {
//!     println!("{}[{}]: {}", finding.severity, finding.rule, finding.message);
//! }
//! assert!(!report.fails(dryrun::Severity::Error));
//! # Ok(()) }
//! ```
//!
//! # Test an operator
//!
//! ```no_run
//! # async fn example() -> Result<(), dryrun::Error> {
//! let mut options = dryrun::ControlPlaneOptions::default();
//! options.with.push("crds".into());
//! let control_plane = dryrun::ControlPlane::start(options).await?;
//! let client: dryrun::kube::Client = control_plane.client();
//! # Ok(()) }
//! ```

#![warn(missing_docs)]

mod batch;
mod blocking;
mod cache;
mod check;
mod checker;
mod control_plane;
#[cfg(test)]
mod differential;
mod error;
mod execute;
mod manifest;
mod model;
mod paths;
mod pipeline;
mod plan;
mod policies;
mod progress;
mod prune;
mod rehearsal;
mod report;
mod rules;
mod sources;
mod testenv;
mod tls;

pub use batch::Batch;
pub use check::Check;
pub use checker::Checker;
pub use control_plane::{ControlPlane, ControlPlaneOptions};
pub use testenv::cleanup::clean_up_and_exit;
pub use testenv::{
    ApiserverFlag, Binaries, BinaryOptions, ControllerBinaries, KubernetesVersion, Origin, PinnedTool,
    PinnedVersion, RenderTool, ServerOptions, WebhookProgram,
};

pub use error::{Error, ErrorKind};
/// The version of kube whose client [`ControlPlane::client`] returns.
pub use kube;
pub use manifest::{Location, Position, Snippet};
pub use model::{
    ApplyMode, Checked, Checks, Finding, Operation, Platform, RelatedLocation, RootCause, RootCauseKind,
    Rule, ServerStatus, SetIn, Severity, SkipReason, ToolVersion, User, Waiver,
};
pub use progress::{Event, Progress};
pub use prune::prune;
pub use report::{
    CheckedDocument, CheckedUnit, Date, DiffAction, FailedRun, FieldChange, Format, GraphFormat, ImageUse,
    LeftOut, Listing, ObjectDiff, RenderOptions, RenderedObject, Report, Run, Selector, Summary, UnitKind,
    UnitName, Verdict, WaiverEntry, printable,
};
pub use sources::{
    ArgoCdEntry, Base, FluxCluster, HelmChart, Input, LocalRepository, LocalSource, Overlay, SetFile,
    Variable,
};

/// Puts the verified binaries of `version` in the cache, unless they are there already.
///
/// # Errors
///
/// When the version is not pinned, cannot be fetched, or does not match its pin.
pub async fn fetch(options: &ServerOptions, version: KubernetesVersion) -> Result<Binaries, Error> {
    let provided =
        testenv::binaries::provide(&options.binaries, version, options.timeout, &options.progress).await;
    Ok(provided.map_err(error::RunError::from)?)
}

/// Puts the kube-controller-manager and kube-scheduler of `version` in the cache, unless they are there already.
///
/// # Errors
///
/// As for [`fetch`].
pub async fn fetch_controllers(
    options: &ServerOptions,
    version: KubernetesVersion,
) -> Result<ControllerBinaries, Error> {
    let provided = testenv::components::Controllers::provide_binaries(options, version).await;
    Ok(provided.map_err(error::RunError::from)?)
}

/// The versions whose kube-controller-manager and kube-scheduler are pinned for this platform, oldest first.
///
/// # Errors
///
/// As for [`pinned_versions`].
pub async fn pinned_controllers(options: &BinaryOptions) -> Result<Vec<PinnedVersion>, Error> {
    Ok(testenv::binaries::list_controllers(options).await.map_err(error::RunError::from)?)
}

/// Puts the pinned `tool` in the cache, unless it is there already. A check uses it only if PATH lacks the tool.
///
/// # Errors
///
/// As for [`fetch`].
pub async fn fetch_tool(options: &ServerOptions, tool: RenderTool) -> Result<PinnedTool, Error> {
    let provided =
        testenv::binaries::provide_tool(&options.binaries, tool, options.timeout, &options.progress).await;
    Ok(provided.map_err(error::RunError::from)?)
}

/// The tools that are pinned for this platform.
///
/// # Errors
///
/// As for [`pinned_versions`].
pub async fn pinned_tools(options: &BinaryOptions) -> Result<Vec<PinnedTool>, Error> {
    Ok(testenv::binaries::list_tools(options).await.map_err(error::RunError::from)?)
}

/// The versions that are pinned for this platform, oldest first.
///
/// # Errors
///
/// When the pins file cannot be read, or there is no cache folder.
pub async fn pinned_versions(options: &BinaryOptions) -> Result<Vec<PinnedVersion>, Error> {
    Ok(testenv::binaries::list(options).await.map_err(error::RunError::from)?)
}
