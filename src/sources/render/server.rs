//! The server that Helm asks about APIs and objects.

use std::path::Path;
use std::process::Command;

use futures::future::BoxFuture;

use crate::manifest::ServedKind;
use crate::model::Document;
use crate::sources::once_map::CacheKey;

/// An API server that starts when the first chart is rendered.
pub(crate) trait RenderServer: Sync {
    /// A part of the cache key that differs between Kubernetes versions.
    fn identity(&self) -> String;

    /// Stores `objects` on the server, serves `kinds`, and returns a command for `program` with its kubeconfig.
    fn connect<'a>(
        &'a self,
        program: &'a Path,
        objects: &'a LookupObjects,
        kinds: &'a [ServedKind],
    ) -> BoxFuture<'a, Result<Connection, String>>;

    /// Fails if the server no longer answers, so that its death is not reported as a fault of the chart.
    fn confirm_alive(&self) -> BoxFuture<'_, Result<(), String>>;
}

pub(crate) struct Connection {
    pub command: Command,
    /// The server's Kubernetes version, such as `1.34.3`.
    pub version: String,
}

/// The objects that `lookup` can find.
pub(crate) struct LookupObjects {
    pub documents: Vec<Document>,
    pub key: CacheKey,
}

impl LookupObjects {
    pub(in crate::sources) fn new(documents: Vec<Document>) -> Self {
        let key = CacheKey::of(&documents.iter().map(Document::object).collect::<Vec<_>>());
        Self { documents, key }
    }
}
