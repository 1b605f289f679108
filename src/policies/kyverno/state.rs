//! What the steps of one check pass on to each other.

use std::collections::HashMap;

use serde_json::Value;

use super::loading::KnownLoadErrors;
use crate::manifest::FieldPath;
use crate::policies::outcome::Outcome;
use crate::policies::request::Request;

/// A document's index, and the template if the request is for an object that the document leads to.
pub(super) type RequestId = (usize, Option<FieldPath>);

#[derive(Default)]
pub(crate) struct KyvernoState {
    pub(super) load_errors: KnownLoadErrors,
    /// What the mutating policies had to say.
    pub(super) outcomes: HashMap<RequestId, Vec<Outcome>>,
    /// The mutated objects that the server does not get, because a policy may have copied a Secret's value in them.
    pub(super) unsent: HashMap<RequestId, Value>,
}

pub(super) fn id_of(request: &Request) -> RequestId {
    (request.document, request.derived.as_ref().map(|derived| derived.template.clone()))
}
