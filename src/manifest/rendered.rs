//! What a renderer knows of a document, beyond its content.

use std::sync::Arc;

use serde_json::Value;

use super::document::Document;
use super::field_path::{FieldPath, Step};
use super::{Redactor, Template};

#[derive(Debug, Clone)]
pub(crate) struct Rendered {
    pub owner: Arc<Owner>,
    pub applier: Applier,
    pub written: Written,
    /// Why the server is not asked about it.
    pub withheld: Option<String>,
    /// The Secret values that may have gone into it.
    pub secrets: Redactor,
    /// Its chart was given placeholders for encrypted values.
    pub has_placeholders: bool,
}

impl Rendered {
    pub fn new(owner: &Arc<Owner>, applier: Applier, secrets: &Redactor) -> Self {
        Self {
            owner: owner.clone(),
            applier,
            written: Written::InFile,
            withheld: None,
            secrets: secrets.clone(),
            has_placeholders: false,
        }
    }
}

/// Where a person would look for a rendered document.
#[derive(Debug, Clone)]
pub(crate) enum Written {
    /// Somewhere in its file, as a generator is.
    InFile,
    InTemplate(Arc<Template>),
    /// As this document, before patches and variables.
    As(Arc<Document>),
    /// In no file of the user's. This document asks for it.
    Elsewhere(Arc<Document>),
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

/// A chart, an overlay, a Kustomization or a HelmRelease: what applies a set of objects together.
#[derive(Debug)]
pub(crate) struct Owner {
    /// The same in the release and in its base.
    pub id: OwnerId,
    /// The owner of the document that defines this one.
    pub parent: Option<Arc<Owner>>,
    /// Whether it deletes the objects that leave it.
    pub prunes: bool,
    /// Whether it is deleted itself, with its objects, when its document goes.
    pub is_pruned: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum OwnerId {
    Chart {
        release: String,
    },
    Overlay(String),
    /// The entry folder of a Flux cluster, where no Kustomization claims it.
    Entry,
    Kustomization {
        namespace: String,
        name: String,
    },
    HelmRelease {
        namespace: String,
        name: String,
    },
}

impl Owner {
    pub fn alone(id: OwnerId) -> Arc<Self> {
        Arc::new(Self { id, parent: None, prunes: true, is_pruned: true })
    }

    /// Itself, then its ancestors.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |owner| owner.parent.as_deref())
    }
}

impl OwnerId {
    pub fn is_flux(&self) -> bool {
        !matches!(self, Self::Chart { .. } | Self::Overlay(_))
    }
}

impl std::fmt::Display for OwnerId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Chart { .. } => f.write_str("the chart"),
            Self::Overlay(folder) => write!(f, "the overlay {folder}"),
            Self::Entry => f.write_str("the entry folder"),
            Self::Kustomization { namespace, name } => write!(f, "Kustomization {namespace}/{name}"),
            Self::HelmRelease { namespace, name } => write!(f, "HelmRelease {namespace}/{name}"),
        }
    }
}

/// Where `written` has what `rendered` has at `path`. `None` if something else put it there.
pub(super) fn trace(path: &FieldPath, mut rendered: &Value, mut written: &Value) -> Option<FieldPath> {
    let mut traced = FieldPath::default();
    for step in path.steps() {
        let (step, ours, theirs) = match step {
            Step::Key(key) => {
                let Some(ours) = rendered.get(key) else { break };
                (step.clone(), ours, written.get(key)?)
            }
            Step::Index(index) => {
                let Some(ours) = rendered.get(index) else { break };
                // A strategic merge reorders a list.
                let items = written.as_array()?;
                let is_namesake = |item: &Value| item["name"].is_string() && item["name"] == ours["name"];
                let is_unmoved = rendered.as_array()?.len() == items.len();
                let found = items.iter().position(|item| item == ours);
                let found =
                    found.or_else(|| items.iter().position(is_namesake)).or(is_unmoved.then_some(*index))?;
                (Step::Index(found), ours, &items[found])
            }
        };
        (traced, rendered, written) = (traced.child(step), ours, theirs);
    }
    let is_same = match (rendered, written) {
        (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => true,
        (_, Value::String(text)) if text.contains("${") => true,
        // A name keeps its place when it gains a prefix or a suffix.
        (Value::String(ours), Value::String(theirs)) if traced == FieldPath::of("metadata.name") => {
            ours.contains(theirs)
        }
        _ => rendered == written,
    };
    is_same.then_some(traced)
}
