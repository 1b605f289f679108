//! What a violation of a constraint does to the request.

/// From the mildest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Action {
    Dryrun,
    Warn,
    Deny,
}
