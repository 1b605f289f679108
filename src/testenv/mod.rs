//! A throwaway etcd and kube-apiserver on loopback: their binaries, their processes and the API client.

mod apiserver;
pub(crate) mod binaries;
pub(crate) mod child;
pub(crate) mod cleanup;
mod client;
pub(crate) mod components;
mod credentials;
pub(crate) mod envtest;
mod error;
mod etcd;
mod flag;
pub(crate) mod kubeconfig;
pub(crate) mod machine;
mod process;
mod seccomp;
mod servers;
mod webhooks;
mod workdir;

pub(crate) use self::apiserver::AdmissionProfile;
pub(crate) use self::binaries::BinariesError;
pub use self::binaries::{
    Binaries, BinaryOptions, ControllerBinaries, KubernetesVersion, Origin, PinnedTool, PinnedVersion,
    RenderTool,
};
pub(crate) use self::child::{die_with_parent, limit_memory};
pub(crate) use self::client::{
    ApiError, Client, Effect, Readiness, Response, SCRATCH_LABEL, SETUP_USER, Schema, lost_items,
};
pub(crate) use self::error::ControlPlaneError;
pub use self::flag::ApiserverFlag;
pub(crate) use self::flag::Authorization;
pub(crate) use self::seccomp::deny_network;
pub use self::servers::ServerOptions;
pub(crate) use self::servers::Servers;
pub use self::webhooks::WebhookProgram;
pub(crate) use self::webhooks::{WebhookWatcher, Webhooks, switch_off};
pub(crate) use self::workdir::Workdir;
