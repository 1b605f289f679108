//! What a renderer knows of a document, beyond its content.

use std::sync::Arc;

use super::deploy_unit::DeployUnit;
use crate::manifest::{Location, ParsedDocument, Redactor, Template};

#[derive(Debug, Clone)]
pub(crate) struct Rendered {
    pub unit: Arc<DeployUnit>,
    pub applier: Applier,
    pub written: Written,

    /// The Secret values that may have gone into it.
    pub secrets: Redactor,
}

impl Rendered {
    pub fn new(unit: &Arc<DeployUnit>, applier: Applier, secrets: &Redactor) -> Self {
        Self { unit: unit.clone(), applier, written: Written::InFile, secrets: secrets.clone() }
    }
}

/// Where a person would look for a rendered document.
#[derive(Debug, Clone)]
pub(crate) enum Written {
    /// Somewhere in its file, as the output of a generator is.
    InFile,
    InTemplate(Arc<Template>),
    /// As this document, before patches and variables.
    As(Arc<ParsedDocument>),
    /// In no file of the user's. The document that asks for it starts on `line`, and has its `kind` at `location`.
    Elsewhere {
        line: usize,
        location: Arc<Location>,
    },
}

/// The tool that applies a rendered document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Applier {
    /// Whichever `--apply` names.
    Configured,
    Helm(HelmMethod),
    /// Helm, from `crds/`: never deleted, and updated only where Flux is told to.
    HelmCrds {
        replaces: bool,
    },
    Flux {
        force: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HelmMethod {
    Configured,
    ServerSide,
    ClientSide,
}
