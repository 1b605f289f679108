//! Why the servers could not be started or used.

use std::io;
use std::path::PathBuf;

use super::binaries::BinariesError;
use super::{machine, workdir};
use crate::manifest::Object;
use crate::model::{Document, Nodes};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ControlPlaneError {
    #[error(transparent)]
    Binaries(#[from] BinariesError),
    #[error("cannot set up a private folder in {}: {cause}; point TMPDIR at another", workdir::parent().display())]
    Workdir { cause: io::Error },
    #[error("cannot make credentials for the server: {0}")]
    Credentials(String),
    #[error("the open-file limit is {0}, and the servers need at least {min}; raise it with `ulimit -n`", min = machine::MIN_OPEN_FILES)]
    OpenFiles(u64),
    #[error("cannot find a free port on 127.0.0.1: {0}")]
    Port(io::Error),
    #[error("cannot start {}: {cause}", path.display())]
    Spawn { path: PathBuf, cause: io::Error },
    #[error("cannot make a client for the server: {0}")]
    Client(#[from] Box<kube::Error>),
    #[error("{}cannot register Node {name}: {cause}", place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default())]
    Node { place: Option<String>, name: String, cause: String },
    #[error("{problem}\n{logs}")]
    Server { problem: String, logs: String },
}

impl ControlPlaneError {
    /// If the server has refused a Node that is among `documents`, says where that is written.
    pub fn with_file_of_node(mut self, documents: &[Document]) -> Self {
        if let Self::Node { place, name, .. } = &mut self {
            let is_it = |node: &Object| Nodes::is_node(node) && node.name.as_ref() == Some(name);
            let document = documents.iter().rfind(|document| document.object().is_some_and(is_it));
            *place = document.map(|document| format!("{}:{}", document.file(), document.line()));
        }
        self
    }
}

impl From<io::Error> for ControlPlaneError {
    fn from(cause: io::Error) -> Self {
        Self::Workdir { cause }
    }
}
