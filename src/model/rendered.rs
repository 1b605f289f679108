//! What a renderer knows of a document, beyond its content.

use std::sync::Arc;

use super::applied_by::AppliedBy;
use super::deploy_unit::DeployUnit;
use crate::manifest::{Location, ParsedDocument, Redactor, Template};

#[derive(Debug, Clone)]
pub(crate) struct Rendered {
    pub unit: Arc<DeployUnit>,
    pub applied_by: AppliedBy,
    pub written: Written,

    /// The Secret values that the renderer may have put in the document.
    pub secrets: Redactor,
}

impl Rendered {
    pub fn new(unit: &Arc<DeployUnit>, applied_by: AppliedBy, secrets: &Redactor) -> Self {
        Self { unit: unit.clone(), applied_by, written: Written::InFile, secrets: secrets.clone() }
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
