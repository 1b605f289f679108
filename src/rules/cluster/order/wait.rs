//! The nodes and the edges of the graph.

use std::fmt;

use crate::manifest::{FieldPath, GroupKind};
use crate::model::FluxRef;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::rules) enum Phase {
    /// The unit's CRDs and Namespaces are applied, which Flux does first.
    PrerequisitesApplied,
    Applied,
    Ready,
}

impl Phase {
    pub const ALL: [Self; 3] = [Self::PrerequisitesApplied, Self::Applied, Self::Ready];
}

/// The unit with this index reaches this phase.
pub(in crate::rules) type Event = (usize, Phase);

/// The event `from` cannot happen before the event `on`.
pub(in crate::rules) struct Wait {
    pub from: Event,
    pub on: Event,
    pub reason: WaitReason,
}

pub(in crate::rules) enum WaitReason {
    OwnEarlierPhase,
    /// `place` is the index of the entry of `dependsOn`, if that is known.
    DependsOn {
        place: Option<usize>,
    },
    /// A ResourceSet applies a step only once the one before is ready.
    EarlierStep,
    AppliedBy,
    Health,
    /// The entry of the unit's `sources` with this index.
    Source {
        place: usize,
    },
    Needs(Need),
}

/// An object that one unit makes and another cannot do without.
pub(in crate::rules) struct Need {
    pub prerequisite: Prerequisite,
    pub purpose: Purpose,
    /// The desired document that names the prerequisite, and where.
    pub document: usize,
    pub field: FieldPath,
    pub provider: Provider,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(in crate::rules) enum Prerequisite {
    Crd(GroupKind),
    Namespace(String),
    /// A ConfigMap or a Secret.
    Data(FluxRef),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::rules) enum Purpose {
    /// The server refuses an object without its CRD or its Namespace.
    Object,
    /// `postBuild.substituteFrom`.
    Variables,
    /// `valuesFrom`.
    HelmValues,
    /// The Pods of a workload that the unit waits for.
    Pods,
}

#[derive(Clone, Copy)]
pub(in crate::rules) struct Provider {
    /// The desired document that makes the prerequisite. `None` for `install.createNamespace`.
    pub document: Option<usize>,
    /// The base has it too, or runs with it already, so it is missing only on a new cluster.
    pub is_deployed: bool,
}

impl Wait {
    pub fn need(&self) -> Option<&Need> {
        if let WaitReason::Needs(need) = &self.reason { Some(need) } else { None }
    }
}

impl fmt::Display for Prerequisite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crd(kind) => write!(f, "the CRD of {}", kind.kind),
            Self::Namespace(name) => write!(f, "the Namespace {name}"),
            Self::Data(object) => object.fmt(f),
        }
    }
}
