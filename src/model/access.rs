//! What an apply asks of RBAC, and what the authorizer answers.

use std::sync::Arc;

use super::resource::ObjectRef;
use super::state_index::StateIndex;
use super::user::User;

pub(crate) const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, serde::Serialize)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Verb {
    Get,
    List,
    Create,
    Update,
    Patch,
    Delete,
}

/// One request of a user, as the authorizer sees it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub user: Arc<User>,
    pub verb: Verb,
    /// It has no name where the request has none in its path, as a POST has not.
    pub object: ObjectRef,
}

/// A Role, a ClusterRole or a binding.
#[derive(Debug, Clone, Hash)]
pub(crate) struct RbacObject {
    pub reference: ObjectRef,
    pub json: String,
}

/// All that the server is told and asked.
#[derive(Default, Hash)]
pub(crate) struct AccessReview {
    /// What the cluster holds, or gets from an administrator. The last version of an object counts.
    pub stored: Vec<RbacObject>,
    /// What a limited user applies. It grants nothing unless the server lets that user apply it.
    pub applied: Vec<(Arc<User>, RbacObject)>,
    pub requests: Vec<Access>,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct AccessAnswers {
    /// For each of [`AccessReview::applied`], the server's words if it grants more than its user holds.
    pub escalations: Vec<Option<String>>,
    /// For each of [`AccessReview::requests`].
    pub is_allowed: Vec<bool>,
}

/// The requests that one user makes for one object or Helm release.
pub(crate) struct RequiredAccess {
    /// The document that gets the finding.
    pub document: StateIndex,
    pub purpose: Purpose,
    /// Indices into [`AccessReview::requests`]. They differ only in their verbs and names.
    pub requests: std::ops::Range<usize>,
    /// An index into [`AccessReview::applied`].
    pub applied: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub(crate) enum Purpose {
    Apply,
    /// The apply deletes the object.
    Prune,
    /// Its Kustomization would delete the object once it is removed from Git.
    LaterPrune,
    /// Helm keeps the release's revisions in Secrets.
    ReleaseRecords,
    /// `install.createNamespace`.
    ReleaseNamespace,
}

/// The rights that the limited users of a plan need.
#[derive(Default)]
pub(crate) struct RequiredRights {
    pub review: AccessReview,
    pub required: Vec<RequiredAccess>,
}
