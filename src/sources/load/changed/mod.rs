//! `--changed`: decides which deploy units must be rendered.
//!
//! Those are the units whose inputs differ from the base, those that a change may affect, and those that may hold
//! what the verdict on either depends on. A unit's objects are unknown until it is rendered, so all of this goes by
//! the text of its inputs.

mod differences;
mod links;
mod needed_units;
mod references;

pub(super) use self::needed_units::{CheckOptions, mark_units, widen};
