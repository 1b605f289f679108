//! The server that Helm asks about APIs and objects.

use std::path::Path;
use std::process::Command;

use futures::future::BoxFuture;

use super::memo::CacheKey;
use crate::manifest::ServedKind;
use crate::model::Document;

/// It starts when it is first needed.
pub(crate) trait RenderServer: Sync {
    /// Tells its renderings from those of another Kubernetes version.
    fn identity(&self) -> String;

    /// Makes it hold `held` and serve `kinds`, and leads `program` to it.
    fn connect<'a>(
        &'a self,
        program: &'a Path,
        held: &'a LookupObjects,
        kinds: &'a [ServedKind],
    ) -> BoxFuture<'a, Result<Connection, String>>;

    /// Fails unless it still answers. Otherwise its death would pass for a fault of the chart.
    fn confirm_alive(&self) -> BoxFuture<'_, Result<(), String>>;
}

pub(crate) struct Connection {
    pub command: Command,
    /// Such as `1.34.3`.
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
