//! Flux Operator, which applies the objects of a ResourceSet.
//! <https://github.com/controlplaneio-fluxcd/flux-operator/blob/v0.58.1/docs/api/v1/resourceset.md>

use super::annotations::Annotations;
use super::applier::{Applier, ApplyDecision};
use crate::manifest::Object;
use crate::model::{
    Application, ApplyOptions, ApplyPosition, Inventory, OnGenerateName, OnMissingNamespace, OnRemoval,
    OnUpdate, Ownership, RecreateOn, ResourceSetStep,
};
use crate::sources::flux_annotations::OperatorAnnotation;

pub(super) struct FluxOperator {
    /// The ResourceSet itself has the annotation `force`.
    pub force: bool,
    pub step: ResourceSetStep,
}

impl Applier for FluxOperator {
    fn decide(&self, object: &Object, _: &Annotations) -> ApplyDecision {
        let has = |annotation| object.has_operator_annotation(annotation);
        let is_forced = self.force || has(OperatorAnnotation::Forced);
        let at = ApplyPosition { weight: self.step.index as i64, ..ApplyPosition::default() };
        // A CronJob is ready before it has run.
        let awaited_at = (self.step.is_awaited && object.kind != "CronJob").then(|| at.clone());
        ApplyDecision::Apply(ApplyOptions {
            applications: vec![Application { awaited_at, ..Application::at(at) }],
            on_update: if is_forced {
                OnUpdate::RecreateIfRefused(RecreateOn::Immutable)
            } else {
                OnUpdate::Patch
            },
            on_removal: if has(OperatorAnnotation::NotPruned) { OnRemoval::Keep } else { OnRemoval::Delete },
            inventory: Inventory::Kustomization,
            ownership: Ownership::Exclusive,
            on_missing_namespace: OnMissingNamespace::Refuse,
            on_generate_name: OnGenerateName::Refuse,
            ..ApplyOptions::default()
        })
    }
}
