//! A Kustomization or a HelmRelease, and how far it has come.

use std::sync::Arc;

use serde_json::Value;

use super::envsubst::UNKNOWN;
use super::inventory::Reference;
use crate::manifest::{Redactor, items};
use crate::model::{DeployUnit, Document, UnitId};
use crate::sources::flux_annotations::FluxAnnotation;
use crate::sources::kustomize::Built;
use crate::sources::render::Failure;

pub(super) struct Unit {
    pub reference: Reference,
    pub owner: Arc<DeployUnit>,
    pub spec: Value,
    /// The Secret values that went into it.
    pub secrets: Redactor,
    /// The index of its own document.
    pub document: Option<usize>,
    /// The index of the unit that applies that document.
    pub parent: Option<usize>,
    pub state: State,
}

pub(super) enum State {
    New,
    /// Its source is not defined, so far.
    Lacks(Reference),
    /// It waits for its variables.
    Built(Vec<Built>),
    Done,
    Failed(Failure),
}

impl Unit {
    /// Stands for whatever applies the entry folder.
    pub fn entry(spec: Value) -> Self {
        let reference = Reference::new(&Value::Null, "");
        Self {
            reference,
            owner: DeployUnit::alone(UnitId::Entry),
            spec,
            secrets: Redactor::default(),
            document: None,
            parent: None,
            state: State::New,
        }
    }

    /// `None` unless `document` is a Kustomization or a HelmRelease.
    pub fn of(document: &Document) -> Option<Self> {
        let object = document.object()?;
        let reference = Reference::to(object)?;
        let Reference { namespace, name, .. } = reference.clone();
        let id = match reference.kind.as_str() {
            "Kustomization" => UnitId::Kustomization { namespace, name },
            "HelmRelease" => UnitId::HelmRelease { namespace, name },
            _ => return None,
        };
        let spec = object.value()["spec"].clone();
        let parent = document.unit().cloned();
        let prunes = reference.kind == "HelmRelease" || spec["prune"] == true;
        let deletes = spec["deletionPolicy"]
            .as_str()
            .filter(|policy| *policy != "MirrorPrune")
            .map_or(prunes, |policy| policy != "Orphan");
        let is_pruned = deletes
            && parent.as_ref().is_none_or(|parent| parent.prunes)
            && !object.has_flux_annotation(FluxAnnotation::NotPruned);

        // An unknown value that is only passed on makes just that variable unknown.
        let mut fields = spec.as_object().into_iter().flatten().filter(|(key, _)| *key != "postBuild");
        let not_here = |why: &str| State::Failed(Failure::Unavailable(why.to_owned()));
        let state = match document.skip.as_ref().map(|skip| skip.explanation.as_str()) {
            Some(why)
                if !object.json.contains(UNKNOWN)
                    || fields.any(|(_, value)| value.to_string().contains(UNKNOWN)) =>
            {
                not_here(why)
            }
            _ if spec["kubeConfig"].is_object() => not_here("spec.kubeConfig leads to another cluster"),
            _ => State::New,
        };
        let secrets = document.secrets().cloned().unwrap_or_default();
        Some(Self {
            reference,
            owner: Arc::new(DeployUnit {
                id,
                parent,
                prunes,
                is_pruned,
                namespace: None,
                depends_on: Vec::new(),
            }),
            spec,
            secrets,
            document: None,
            parent: None,
            state,
        })
    }

    pub fn is_release(&self) -> bool {
        matches!(self.owner.id, UnitId::HelmRelease { .. })
    }

    /// What it applies goes to another cluster, so nothing here can be waiting for it.
    pub fn is_elsewhere(&self) -> bool {
        self.spec["kubeConfig"].is_object()
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.state, State::New | State::Lacks(_))
    }

    pub fn dependencies(&self) -> impl Iterator<Item = Reference> {
        let Reference { kind, namespace, .. } = &self.reference;
        items(&self.spec["dependsOn"])
            .iter()
            .map(|entry| Reference { kind: kind.clone(), ..Reference::new(entry, namespace) })
    }

    pub fn source(&self) -> Reference {
        Reference::new(&self.spec["sourceRef"], &self.reference.namespace)
    }
}
