//! Deploy units: the sets of objects that one tool applies together.

use std::sync::Arc;

use serde::Serialize;

use super::skip_reason::SkipReason;

/// The namespace that a cluster has before Flux applies anything.
pub(crate) const FLUX_NAMESPACE: &str = "flux-system";

/// A chart, an overlay, a Kustomization or a HelmRelease: what applies a set of objects together.
#[derive(Debug)]
pub(crate) struct DeployUnit {
    /// The same in the desired state and in the base.
    pub id: UnitId,
    /// The unit that applies the Kustomization or HelmRelease itself.
    pub parent: Option<Arc<DeployUnit>>,
    /// Whether it deletes the objects that leave it.
    pub prunes: bool,
    /// Whether it is deleted itself, with its objects, when its document goes.
    pub is_pruned: bool,
    /// The namespace that its namespaced objects go to, where that is known without rendering it.
    pub namespace: Option<String>,
    /// The units that must be ready before it is applied.
    pub depends_on: Vec<UnitId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub(crate) enum UnitId {
    Chart {
        release: String,
    },
    Overlay(String),
    /// The entry folder of a Flux cluster, where no Kustomization claims it.
    Entry,
    Kustomization {
        namespace: String,
        name: String,
    },
    HelmRelease {
        namespace: String,
        name: String,
    },
}

impl DeployUnit {
    pub fn alone(id: UnitId) -> Arc<Self> {
        Arc::new(Self {
            id,
            parent: None,
            prunes: true,
            is_pruned: true,
            namespace: None,
            depends_on: Vec::new(),
        })
    }

    /// Itself, then its ancestors.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |owner| owner.parent.as_deref())
    }
}

impl UnitId {
    pub fn is_flux(&self) -> bool {
        !matches!(self, Self::Chart { .. } | Self::Overlay(_))
    }
}

impl std::fmt::Display for UnitId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Chart { .. } => f.write_str("the chart"),
            Self::Overlay(folder) => write!(f, "the overlay {folder}"),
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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnitState {
    Rendered,
    /// It fails for the user's own tools too, and has an error.
    Failed,
    NotRendered(SkipReason),
}
