//! One Kustomization, HelmRelease or Application.

use serde_json::Value;

use super::settings::ReconcileSettings;
use crate::model::UnitId;
use crate::rules::cluster::object::ClusterObject;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rules) enum StepKind {
    Kustomization,
    Release,
    Application,
}

/// Which apply a question is about. A release has other settings for an upgrade than for an install.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rules) enum Occasion {
    ThisApply,
    NewCluster,
}

pub(in crate::rules) struct Step<'a> {
    pub id: UnitId,
    pub kind: StepKind,
    /// The Kustomization, HelmRelease or Application itself.
    pub object: ClusterObject<'a>,
    pub spec: Value,
    /// For the apply under check, which with `--base` can be an upgrade.
    pub settings: ReconcileSettings,
    /// For the first apply on a new cluster.
    pub install_settings: ReconcileSettings,
    /// It is a release that uses Helm 3's test of readiness instead of kstatus.
    pub waits_as_helm3: bool,
}

impl Step<'_> {
    pub fn is_suspended(&self) -> bool {
        self.spec["suspend"] == true
    }

    pub fn settings_on(&self, occasion: Occasion) -> &ReconcileSettings {
        match occasion {
            Occasion::ThisApply => &self.settings,
            Occasion::NewCluster => &self.install_settings,
        }
    }

    /// A clause for messages, such as "Kustomization flux-system/apps is retried after 1m".
    pub fn after_failure(&self) -> String {
        format!("{} {}", self.id, self.settings.on_failure)
    }

    /// The same for a failure on a new cluster.
    pub fn after_first_failure(&self) -> String {
        format!("{} {}", self.id, self.install_settings.on_failure)
    }
}
