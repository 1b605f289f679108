//! All that was learnt about one desired document.

use strum::IntoStaticStr;

use super::admitted::AdmittedObject;
use super::changes::Change;
use super::checks::Checks;
use super::diagnostic::Diagnostic;
use super::pod::Pod;
use super::server_facts::ServerFacts;
use super::state_index::StateIndex;

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct ObjectResult {
    pub checks: Checks,
    pub diagnostics: Vec<Diagnostic>,
    pub operation: Operation,
    /// The namespace that the object goes to, if it has one.
    pub namespace: Option<String>,
    pub was_sent: bool,
    /// The object as the server returned it, as JSON with Secret values masked, if that was asked for.
    pub defaulted: Option<String>,
    /// How it differs from its live version, if a diff was asked for.
    pub changes: Vec<Change>,
    /// The object as JSON with Secret values masked, if there are `changes`, or if it is new and a webhook has mutated it.
    pub changed_object: Option<String>,
    /// A workload's Pod, or the Pod that the document is, as the server admitted it.
    pub pod: Option<Box<Pod>>,
    /// What a policy engine would be sent, if the cluster has one's policies.
    pub admitted: Vec<AdmittedObject>,
    /// These have other inputs than the dry runs, so they are cached apart.
    #[serde(skip)]
    pub facts: ServerFacts,
}

impl ObjectResult {
    /// For a document about which the server was not asked.
    pub fn unsent(checks: Checks, namespace: Option<String>) -> Self {
        Self {
            checks,
            diagnostics: Vec::new(),
            operation: Operation::Create,
            namespace,
            was_sent: false,
            defaulted: None,
            changes: Vec::new(),
            changed_object: None,
            pod: None,
            admitted: Vec::new(),
            facts: ServerFacts::default(),
        }
    }
}

/// All that came of carrying a plan out.
pub(crate) struct Execution {
    /// One for each desired document.
    pub results: Vec<ObjectResult>,
    /// A note for each object that is not checked and could not be stored.
    pub unstored: Vec<(StateIndex, Diagnostic)>,
}

/// What applying a document does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, IntoStaticStr, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Operation {
    /// The cluster does not hold the object.
    #[default]
    Create,
    /// The cluster's object is changed.
    Update,
    /// The cluster's object is deleted and created again.
    Recreate,
}

impl Operation {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}
