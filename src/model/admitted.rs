//! The objects that a policy engine's webhook would be sent for one document.

use serde::{Deserialize, Serialize};

use super::kyverno;
use crate::manifest::{FieldPath, Object};

/// An object as the server returned it, without Secret values and without what differs from run to run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct AdmittedObject {
    pub json: String,
    /// The version that the cluster holds, if this is an update.
    pub old_json: Option<String>,
    /// The plural by which the API names its kind.
    pub resource: String,
    /// `None` for the document's own object.
    pub derived: Option<Derivation>,
}

/// How a workload leads to a Pod, a PersistentVolumeClaim or a Job.
#[derive(Debug, Clone, Hash, Serialize, Deserialize)]
pub(crate) struct Derivation {
    /// Where in the workload its `metadata` and `spec` are written.
    pub template: FieldPath,
    /// The controller that creates it.
    pub user: String,
    /// How many Pods the workload runs.
    pub replicas: u64,
}

/// Whether Kyverno or Gatekeeper would judge other objects by this one.
pub(crate) fn is_engine_policy(object: &Object) -> bool {
    let group = object.api_version.split_once('/').map_or("", |(group, _)| group);
    match group {
        "templates.gatekeeper.sh" | "constraints.gatekeeper.sh" | "mutations.gatekeeper.sh" => true,
        _ => kyverno::is_policy(object),
    }
}
