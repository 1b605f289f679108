//! Why a template or a constraint is not evaluated.

use serde::{Deserialize, Serialize};

use crate::manifest::FieldPath;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Unusable {
    /// Gatekeeper cannot use it either.
    Invalid { field: FieldPath, why: String },
    /// It may work on a cluster. The text completes "was not evaluated: ".
    Unsupported(String),
    /// The same, but another run may get further, so it is not cached.
    Unfinished(String),
}

impl Unusable {
    pub fn invalid(field: FieldPath, why: impl Into<String>) -> Self {
        Self::Invalid { field, why: why.into() }
    }
}
