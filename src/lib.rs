//! Tells whether a real Kubernetes cluster will take a set of manifests, with no cluster.

mod finding;
mod manifest;

pub use finding::{Finding, Location, Position, Rule, Severity, Snippet, Waiver};
