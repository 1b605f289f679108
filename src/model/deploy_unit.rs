//! Deploy units: the sets of objects that one tool applies together.

use std::sync::Arc;

use serde::Serialize;

use super::app_project::ProjectMembership;
use super::destination::Destination;
use super::flux_ref::FluxRef;
use super::helm_command::HelmCommand;
use super::skip_reason::SkipReason;
use super::value_origins::GivenValues;
use crate::manifest::{FieldPath, Object};

/// The namespace that a cluster has before Flux applies anything.
pub(crate) const FLUX_NAMESPACE: &str = "flux-system";

/// A chart, an overlay, a Kustomization, a HelmRelease or an Application: what applies a set of objects together.
#[derive(Debug, Clone)]
pub(crate) struct DeployUnit {
    /// A unit has the same id in the desired state and in the base.
    pub id: UnitId,
    /// The unit that applies the Kustomization or HelmRelease itself.
    pub parent: Option<Arc<DeployUnit>>,
    /// Whether the tool deletes the objects that are removed from the unit.
    pub prunes: bool,
    /// Whether the unit's objects are deleted when its own Kustomization or HelmRelease is removed.
    /// Under Argo CD it is always true, and each object's `on_removal` decides.
    pub is_pruned: bool,
    /// The namespace that its namespaced objects go to, where that is known without rendering it.
    pub namespace: Option<String>,
    /// The units of its `dependsOn`.
    pub depends_on: Vec<UnitId>,
    pub destination: Destination,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(crate) enum UnitId {
    Chart {
        release: String,
    },
    Overlay(String),
    /// The entry folder of a Flux cluster, if no Kustomization in it has that folder as its path.
    Entry,
    Kustomization {
        namespace: String,
        name: String,
    },
    HelmRelease {
        namespace: String,
        name: String,
    },
    ResourceSet {
        namespace: String,
        name: String,
    },
    /// The entry of `--argocd`, if that is a file or a plain folder.
    ArgoCdEntry,
    Application {
        namespace: String,
        name: String,
    },
    ApplicationSet {
        namespace: String,
        name: String,
    },
}

impl DeployUnit {
    /// A unit that no other unit applies or orders.
    pub fn alone(id: UnitId) -> Arc<Self> {
        Self::alone_in(id, None)
    }

    pub fn alone_in(id: UnitId, namespace: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            id,
            parent: None,
            prunes: true,
            is_pruned: true,
            namespace,
            depends_on: Vec::new(),
            destination: Destination::default(),
        })
    }

    /// This unit, then its parent, and so on.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |unit| unit.parent.as_deref())
    }
}

impl UnitId {
    /// The unit that the object defines, such as a Flux Kustomization or an Argo CD Application.
    pub fn of(object: &Object) -> Option<Self> {
        if object.api_version.starts_with("argoproj.io/") {
            let (namespace, name) = (object.namespace.clone().unwrap_or_default(), object.name.clone()?);
            return match object.kind.as_str() {
                "Application" => Some(Self::Application { namespace, name }),
                "ApplicationSet" => Some(Self::ApplicationSet { namespace, name }),
                _ => None,
            };
        }
        Self::named_by(&FluxRef::to(object)?)
    }

    pub fn named_by(reference: &FluxRef) -> Option<Self> {
        let FluxRef { kind, namespace, name } = reference.clone();
        match kind.as_str() {
            "Kustomization" => Some(Self::Kustomization { namespace, name }),
            "ResourceSet" => Some(Self::ResourceSet { namespace, name }),
            "HelmRelease" => Some(Self::HelmRelease { namespace, name }),
            _ => None,
        }
    }
    pub fn is_flux(&self) -> bool {
        !matches!(self, Self::Chart { .. } | Self::Overlay(_) | Self::ArgoCdEntry) && !self.is_argo_cd()
    }

    /// Whether it is an Application or an ApplicationSet.
    pub fn is_argo_cd(&self) -> bool {
        matches!(self, Self::Application { .. } | Self::ApplicationSet { .. })
    }
}

impl std::fmt::Display for UnitId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Chart { .. } => f.write_str("the chart"),
            Self::Overlay(folder) => write!(f, "the overlay {folder}"),
            Self::ArgoCdEntry => f.write_str("the entry"),
            Self::Application { namespace, name } => write!(f, "Application {namespace}/{name}"),
            Self::ApplicationSet { namespace, name } => write!(f, "ApplicationSet {namespace}/{name}"),
            Self::ResourceSet { namespace, name } => write!(f, "ResourceSet {namespace}/{name}"),
            Self::Entry => f.write_str("the entry folder"),
            Self::Kustomization { namespace, name } => write!(f, "Kustomization {namespace}/{name}"),
            Self::HelmRelease { namespace, name } => write!(f, "HelmRelease {namespace}/{name}"),
        }
    }
}

/// A deploy unit of the input, and whether its objects are known.
#[derive(Debug, Clone)]
pub(crate) struct LoadedUnit {
    pub unit: Arc<DeployUnit>,
    pub state: UnitState,
    /// Why the unit was not rendered, without Secret values. Empty if it was.
    pub explanation: String,
    /// The numbered lines of a template's output that Helm could not parse, without Secret values. Otherwise empty.
    pub invalid_output: String,
    /// The entries of `dependsOn` and the source that no loaded object defines.
    pub unresolved: Vec<UnresolvedRef>,
    /// The sources and ArtifactGenerators without which it has no files, each with the field that leads to it.
    pub sources: Vec<(FluxRef, FieldPath)>,
    /// The units besides its parent that apply the Kustomization or HelmRelease itself.
    pub other_parents: Vec<UnitId>,
    /// The indices in [`DeployUnit::depends_on`] of the units that need not be ready, because of a `readyExpr`.
    pub unawaited_dependencies: Vec<usize>,
    pub health_checks: HealthChecks,
    pub awaited_objects: Vec<AwaitedObject>,
    /// The namespace that Helm creates for the release, by `install.createNamespace`.
    pub creates_namespace: Option<String>,
    /// The AppProject of an Argo CD Application.
    pub project: Option<ProjectMembership>,
    /// One for each chart that it has rendered.
    pub values: Vec<GivenValues>,
    /// Under `--rehearse`, for a chart that the helm program installs.
    pub helm: Option<Arc<HelmCommand>>,
    /// It applies its objects to the cluster of another run.
    pub is_elsewhere: bool,
    /// Under `--changed`, its files, values or definition differ from those of the base.
    pub has_changed: bool,
}

impl LoadedUnit {
    pub fn rendered(unit: Arc<DeployUnit>) -> Self {
        Self {
            unit,
            state: UnitState::Rendered,
            explanation: String::new(),
            invalid_output: String::new(),
            unresolved: Vec::new(),
            sources: Vec::new(),
            other_parents: Vec::new(),
            unawaited_dependencies: Vec::new(),
            health_checks: HealthChecks::Listed(Vec::new()),
            awaited_objects: Vec::new(),
            creates_namespace: None,
            project: None,
            values: Vec::new(),
            helm: None,
            is_elsewhere: false,
            has_changed: false,
        }
    }

    /// The units that must be ready before it is applied, each with its index in [`DeployUnit::depends_on`].
    pub fn awaited_dependencies(&self) -> impl Iterator<Item = (usize, &UnitId)> {
        let all = self.unit.depends_on.iter().enumerate();
        all.filter(|(place, _)| !self.unawaited_dependencies.contains(place))
    }
}

/// An object that must exist before a ResourceSet is applied.
#[derive(Debug, Clone)]
pub(crate) struct AwaitedObject {
    pub applied_by: UnitId,
    /// Flux applies these ahead of a unit's other objects.
    pub is_crd_or_namespace: bool,
    /// The index of the entry of `dependsOn` that names it.
    pub place: usize,
}

/// The units that must be ready before a Kustomization is.
#[derive(Debug, Clone)]
pub(crate) enum HealthChecks {
    /// `wait: true`: all the units that it applies.
    AllApplied,
    Listed(Vec<UnitId>),
}

/// A reference from a Kustomization or a HelmRelease to an object that was not found.
#[derive(Debug, Clone)]
pub(crate) struct UnresolvedRef {
    pub target: FluxRef,
    pub field: FieldPath,
    /// Whether the unit's files come from the target. Otherwise it is an entry of `dependsOn`.
    pub is_source: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnitState {
    Rendered,
    /// The user's own tools would fail to render it too, and it has an error finding.
    Failed,
    NotRendered(SkipReason),
}
