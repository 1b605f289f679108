//! The parts of a cluster that run beside etcd and kube-apiserver.

mod controller_manager;
mod controllers;
mod informer;
mod informers;
mod kubelet;
mod load_balancer;
mod missing;
mod namespace_sweeper;
mod new_kinds;
mod node_adder;
mod provisioner;
mod scheduler;
mod stand_in;
#[cfg(test)]
pub(crate) mod test_tools;

pub(crate) use self::controllers::Controllers;
pub(crate) use self::informer::Key;
pub(crate) use self::provisioner::{IS_DEFAULT_CLASS, stand_in_class};
