//! The server on which Gatekeeper's CEL runs. It keeps its policies, so it is used for nothing else.

use serde_json::Value;
use tokio::sync::OnceCell;

use super::server::Server;
use super::server_logs::without_secrets;
use super::session::Session;
use crate::cache::Store;
use crate::error::RunError;
use crate::execute::{self, Cluster};
use crate::model::{CacheKey, DisabledApis, Inputs, Status};
use crate::policies::PolicyServer;
use crate::testenv::ApiError;

pub(super) struct LazyPolicyServer<'a> {
    server: &'a Server<'a>,
    inputs: &'a Inputs,
    session: OnceCell<Session>,
}

impl<'a> LazyPolicyServer<'a> {
    pub fn new(server: &'a Server<'a>, inputs: &'a Inputs) -> Self {
        Self { server, inputs, session: OnceCell::new() }
    }

    async fn ask<'s, T, F>(&'s self, request: impl FnOnce(&'s Cluster) -> F) -> Result<T, RunError>
    where
        F: Future<Output = Result<T, ApiError>>,
    {
        let session = self
            .session
            .get_or_try_init(|| Box::pin(self.server.take_empty(DisabledApis::default())))
            .await?;
        let answer = session.servers.supervise(Box::pin(request(&session.cluster))).await;
        Ok(answer.map_err(|error| without_secrets(error, self.inputs))?)
    }
}

impl PolicyServer for LazyPolicyServer<'_> {
    type Error = RunError;

    async fn cache(&self) -> Result<(Store, CacheKey), RunError> {
        Ok((self.server.store().await?, self.server.identity().await?.key))
    }

    async fn compile(&self, policy: &Value) -> Result<Option<Status>, RunError> {
        self.ask(|cluster| execute::compile_policy(cluster, policy)).await
    }

    async fn enforce(&self, policies: &[Value]) -> Result<Vec<Option<Status>>, RunError> {
        self.ask(|cluster| execute::enforce_policies(cluster, policies)).await
    }

    async fn review(&self, spec: Value) -> Result<Option<Status>, RunError> {
        self.ask(|cluster| execute::try_review(cluster, spec)).await
    }
}
