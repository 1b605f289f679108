//! The programs that have pins.

use std::fmt;

/// A program that renders or judges inputs. One on PATH is preferred to a pinned one.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
    serde::Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RenderTool {
    /// Renders and pulls charts.
    Helm,
    /// Builds overlays and Kustomizations.
    Kustomize,
    /// Prints Flux's CRDs, and pulls OCI artifacts.
    Flux,
    /// Evaluates Kyverno's policies.
    Kyverno,
    /// Evaluates Gatekeeper's templates that are written in Rego.
    Opa,
}

impl RenderTool {
    /// Every tool that renders.
    pub const ALL: &[Self] = &[Self::Helm, Self::Kustomize, Self::Flux];

    /// The policy engines, which only inputs with a policy need.
    pub const ENGINES: &[Self] = &[Self::Kyverno, Self::Opa];

    /// Whether PATH has it, or for kustomize a kubectl, which has kustomize built in.
    pub fn is_on_path(self) -> bool {
        which::which(<&str>::from(self)).is_ok()
            || (self == Self::Kustomize && which::which("kubectl").is_ok())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Program {
    KubeApiserver,
    Etcd,
    KubeControllerManager,
    KubeScheduler,
    Tool(RenderTool),
}

impl Program {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::KubeApiserver, Self::Etcd, Self::KubeControllerManager, Self::KubeScheduler]
            .into_iter()
            .chain(RenderTool::ALL.iter().chain(RenderTool::ENGINES).copied().map(Self::Tool))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::KubeApiserver => "kube-apiserver",
            Self::Etcd => "etcd",
            Self::KubeControllerManager => "kube-controller-manager",
            Self::KubeScheduler => "kube-scheduler",
            Self::Tool(tool) => tool.into(),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
