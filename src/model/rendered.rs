//! What a renderer knows of a document, beyond its content.

use std::sync::Arc;

use super::deploy_unit::DeployUnit;
use crate::manifest::{Location, ParsedDocument, Redactor, Template};

#[derive(Debug, Clone)]
pub(crate) struct Rendered {
    pub unit: Arc<DeployUnit>,
    pub applier: Applier,
    pub written: Written,

    /// The Secret values that the renderer may have put in the document.
    pub secrets: Redactor,
}

impl Rendered {
    pub fn new(unit: &Arc<DeployUnit>, applier: Applier, secrets: &Redactor) -> Self {
        Self { unit: unit.clone(), applier, written: Written::InFile, secrets: secrets.clone() }
    }
}

/// Where the user would edit a rendered document.
#[derive(Debug, Clone)]
pub(crate) enum Written {
    /// In its file, at no known line, like the output of a kustomize generator.
    InFile,
    InTemplate(Arc<Template>),
    /// As this document, before patches and variables.
    As(Arc<ParsedDocument>),
    /// In a downloaded chart. The HelmRelease starts on `line`, and has its `kind` at `location`.
    Elsewhere {
        line: usize,
        location: Arc<Location>,
    },
}

/// The tool that applies a rendered document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Applier {
    /// The tool that `--apply` names.
    Configured,
    Helm(HelmMethod),
    /// Helm, for a file of `crds/`. It never deletes a CRD, and updates one only under Flux's `CreateReplace`.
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
