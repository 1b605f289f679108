//! Checks across documents that no API server makes. They do no I/O.

pub(crate) mod references;
pub(crate) mod workload;
