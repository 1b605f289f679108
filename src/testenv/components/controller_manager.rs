//! How kube-controller-manager is started.

use std::path::PathBuf;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::component::{Component, Launch, ServerAccess};
use crate::testenv::client::{ApiError, Client};

pub(crate) struct ControllerManager {
    pub path: PathBuf,
    /// Names for `--controllers`. The ServiceAccount controller always runs, since no Pod is admitted without it.
    pub controllers: &'static [&'static str],
}

impl Component for ControllerManager {
    fn name(&self) -> &'static str {
        "kube-controller-manager"
    }

    fn launch(&self, access: &ServerAccess) -> Launch {
        let flags = vec![
            format!("--kubeconfig={}", access.kubeconfig.display()),
            format!("--controllers={}", [self.controllers, &["serviceaccount"]].concat().join(",")),
            "--leader-elect=false".into(),
            "--secure-port=0".into(),
            "--kube-api-qps=500".into(),
            "--kube-api-burst=500".into(),
        ];
        Launch::Command { path: self.path.clone(), flags }
    }

    /// It serves no health endpoint here, so a ServiceAccount that it creates is the sign.
    fn ready<'a>(&'a self, client: &'a Client) -> BoxFuture<'a, Result<(), ApiError>> {
        let exists = move |namespace: &'static str| {
            client.poll(self.name(), move || async move {
                let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/default");
                Ok(client.get(&path).await?.is_success().then_some(()))
            })
        };
        async move { exists("kube-system").await.and(exists("default").await) }.boxed()
    }
}
