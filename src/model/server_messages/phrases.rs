//! The words and patterns that several subjects share.

use regex::Regex;

pub(super) const INTERNAL_ERROR: &str = "Internal error occurred: ";
pub(super) const TYPED_PATCH: &str = "failed to create typed patch object";
pub(super) const TOO_LARGE: &[&str] = &[
    "etcdserver: request is too large",
    "rpc error: code = ResourceExhausted desc = trying to send message larger than max",
];

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
