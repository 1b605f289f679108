//! What the control plane must know to run one more component.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use futures::future::BoxFuture;

use crate::testenv::client::{ApiError, Client};

pub(crate) trait Component {
    /// Its name in errors, and that of its log file.
    fn name(&self) -> &'static str;

    fn launch(&self, access: &ServerAccess) -> Launch;

    /// Returns once the component does its work.
    fn ready<'a>(&'a self, client: &'a Client) -> BoxFuture<'a, Result<(), ApiError>>;
}

/// The ways in which a component can reach kube-apiserver.
pub(crate) struct ServerAccess<'a> {
    pub kubeconfig: &'a Path,
    pub client: &'a Client,
    /// For watches, which `client` does not offer.
    pub kube: &'a kube::Client,
}

pub(crate) enum Launch {
    /// A program, which runs in the servers' folder with an empty environment.
    Command { path: PathBuf, flags: Vec<String> },
    /// Work in this process, which ends only if it fails.
    Task(BoxFuture<'static, Result<Infallible, ApiError>>),
}
