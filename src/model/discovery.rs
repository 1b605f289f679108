//! The built-in APIs of a server.

use std::collections::HashMap;
use std::sync::Arc;

use super::resource::Resource;

/// A snapshot of what a server serves without any CRD.
#[derive(Debug, Clone, Default)]
pub(crate) struct Discovery {
    /// The server's minor version: 34 for 1.34.
    pub minor: u32,
    /// The resources of each API version that the inputs use. The list is empty if the version is not served.
    pub by_version: HashMap<String, Vec<Arc<Resource>>>,
    /// Every resource. The server completes this list late in its start, so it is read only to explain an unknown kind.
    pub all: Option<Vec<Arc<Resource>>>,
}

impl Discovery {
    pub fn find(&self, api_version: &str, kind: &str) -> Option<Arc<Resource>> {
        let resources = self.by_version.get(api_version)?;
        // kubectl finds a lower-case kind too, and leaves it to the server to refuse.
        resources
            .iter()
            .find(|resource| resource.kind == kind || resource.kind.to_lowercase() == kind)
            .cloned()
    }

    pub fn serves(&self, api_version: &str) -> bool {
        self.by_version.get(api_version).is_some_and(|resources| !resources.is_empty())
    }

    pub fn all_resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.all.iter().flatten()
    }
}

/// What a server is started without, to start faster.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct DisabledApis {
    /// API versions and resources, as `--runtime-config` names them.
    pub apis: Vec<String>,
    /// The admission plugins that would wait for those resources.
    pub plugins: Vec<&'static str>,
}
