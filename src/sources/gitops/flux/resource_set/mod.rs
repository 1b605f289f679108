//! Makes the objects of a Flux Operator ResourceSet, by the behaviour that its documentation describes:
//! <https://github.com/controlplaneio-fluxcd/flux-operator/blob/v0.58.1/docs/api/v1/resourceset.md>.

mod copy_from;
mod expand;
mod fault;
mod inputs;
mod render;
mod summary;
mod templates;

pub(super) use self::expand::{WaitFor, expand_pending};
pub(super) use self::summary::{describe_order, notes_on};
