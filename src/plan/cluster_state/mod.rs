//! The one function that says what is on the cluster after the apply.
//!
//! It plays the base's apply through, and then the desired one, for one object at a time.

mod adoption;
mod assemble;
mod pruning;
mod timeline;

pub(super) use self::assemble::after_apply;
