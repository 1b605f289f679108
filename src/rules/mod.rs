//! Checks across documents that no API server makes. They do no I/O.

pub(crate) mod dependency_cycle;
pub(crate) mod dual_ownership;
pub(crate) mod missing_dependency;
pub(crate) mod order;
pub(crate) mod references;
pub(crate) mod unordered;

pub(crate) use self::references::Providers;
