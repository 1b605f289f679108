//! The user's own webhook programs, and the only way by which kube-apiserver can reach anything but etcd.
//!
//! A stored webhook is made to name an ExternalName Service that stands in for its program. The server asks the relay
//! on its egress socket for that name, and the relay connects it to the program's port on loopback.

mod certificate;
mod envtest_routes;
mod listener;
mod probe;
mod process;
mod program;
mod relay;
mod routing;
mod running;
mod stand_ins;
mod startup;
mod watcher;

pub use self::program::WebhookProgram;
pub(crate) use self::routing::switch_off;
pub(crate) use self::running::Webhooks;
pub(crate) use self::watcher::WebhookWatcher;
