//! Watches a collection.

use futures::stream::BoxStream;
use futures::{AsyncBufReadExt, StreamExt};
use serde_json::Value;

use super::error::ApiError;
use super::requests::Client;
use crate::manifest::parse_json;

/// The server ends a watch after this long, before the client would take a quiet one for dead.
const WATCH_SECONDS: u32 = 240;

impl Client {
    /// The watch events of the collection at `path` that follow the resource version `since`.
    pub async fn watch(
        &self,
        path: &str,
        since: &str,
    ) -> Result<BoxStream<'static, Result<Value, ApiError>>, ApiError> {
        let broken = |error: &dyn std::error::Error| ApiError::Transport(error.to_string());
        let uri = format!("{path}?watch=true&resourceVersion={since}&timeoutSeconds={WATCH_SECONDS}");
        let request = http::Request::get(uri).body(Vec::new()).map_err(|error| broken(&error))?;
        let lines = self.kube.request_stream(request).await.map_err(|error| broken(&error))?.lines();
        let event = move |line: std::io::Result<String>| {
            parse_json(line.map_err(|error| broken(&error))?.as_bytes())
                .map_err(|_| ApiError::Unexpected("a watch event".into()))
        };
        Ok(lines.map(event).boxed())
    }
}
