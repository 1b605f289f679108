//! Tells whether a real Kubernetes cluster will take a set of manifests, with no cluster.

mod api;
mod binaries;
mod blocking;
mod control_plane;
mod finding;
mod manifest;
mod progress;
mod source;
mod tls;
