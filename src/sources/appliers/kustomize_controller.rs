//! Flux's kustomize-controller.
//! <https://github.com/fluxcd/kustomize-controller/blob/main/internal/controller/kustomization_controller.go>

use super::annotations::Annotations;
use super::applier::{Applier, ApplyDecision};
use crate::manifest::Object;
use crate::model::{
    ApplyOptions, Inventory, OnGenerateName, OnMissingNamespace, OnRemoval, OnUpdate, Ownership, RecreateOn,
};
use crate::sources::flux_annotations::FluxAnnotation;

pub(super) struct KustomizeController {
    /// `spec.force`.
    pub force: bool,
}

impl Applier for KustomizeController {
    fn decide(&self, object: &Object, _: &Annotations) -> ApplyDecision {
        let has = |annotation| object.has_flux_annotation(annotation);
        let (is_created_once, is_ignored) = (has(FluxAnnotation::IfNotPresent), has(FluxAnnotation::Ignored));
        let on_update = if is_created_once || is_ignored {
            OnUpdate::Leave
        } else if self.force || has(FluxAnnotation::Forced) {
            OnUpdate::RecreateIfRefused(RecreateOn::Immutable)
        } else {
            OnUpdate::Patch
        };
        let is_kept = is_ignored || has(FluxAnnotation::NotPruned);
        let is_shared = is_created_once || has(FluxAnnotation::Merged);
        ApplyDecision::Apply(ApplyOptions {
            on_update,
            on_removal: if is_kept { OnRemoval::Keep } else { OnRemoval::Delete },
            inventory: Inventory::Kustomization,
            ownership: if is_shared { Ownership::Shared } else { Ownership::Exclusive },
            on_missing_namespace: OnMissingNamespace::Refuse,
            on_generate_name: OnGenerateName::Refuse,
            ..ApplyOptions::default()
        })
    }
}
