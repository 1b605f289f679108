//! The parts of a cluster that can run beside etcd and kube-apiserver.

mod component;
mod controller_manager;
mod kubelet;
mod running;
pub(crate) mod test_tools;

pub(crate) use self::controller_manager::ControllerManager;
pub(crate) use self::kubelet::{KubeletStandIn, missing_dependency};
pub(crate) use self::running::Components;
