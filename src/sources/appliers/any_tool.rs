//! kubectl, server-side or client-side, for manifests that may be meant for any tool.
//!
//! The annotations of Helm, Argo CD and Flux all count, but only so far as none of the tools would disagree with a
//! pass: hooks are recreated and never refused, and their order gives only warnings.

use super::annotations::{ARGO_HOOK, Annotations, HELM_HOOK};
use super::applier::{Applier, ApplyDecision};
use crate::manifest::Object;
use crate::model::{
    Application, ApplyMethod, ApplyOptions, ApplyPosition, OnRemoval, OnUpdate, OrderEnforcement, Phase,
    RecreateOn,
};
use crate::sources::flux_annotations::FluxAnnotation;

pub(super) struct AnyTool {
    pub method: ApplyMethod,
}

impl Applier for AnyTool {
    fn decide(&self, object: &Object, annotations: &Annotations) -> ApplyDecision {
        // Most objects have no annotation of Flux, and one search of their text shows that.
        let flux = |annotation| object.json.contains("fluxcd.io/") && object.has_flux_annotation(annotation);
        let (helm_hook, argo_hook) = (annotations.get(HELM_HOOK), annotations.get(ARGO_HOOK));
        let is_hook = !matches!(helm_hook, "" | "crd-install") || !matches!(argo_hook, "" | "Skip");
        let on_update = if is_hook {
            OnUpdate::Recreate
        } else if flux(FluxAnnotation::IfNotPresent) || flux(FluxAnnotation::Ignored) {
            OnUpdate::Leave
        } else if annotations.has_sync_option("Force=true") && annotations.has_sync_option("Replace=true") {
            OnUpdate::Recreate
        } else if flux(FluxAnnotation::Forced) {
            OnUpdate::RecreateIfRefused(RecreateOn::Immutable)
        } else {
            OnUpdate::Patch
        };
        let is_kept = annotations.is_kept_by_helm()
            || annotations.has_sync_option("Prune=false")
            || flux(FluxAnnotation::NotPruned);
        let on_removal = match (is_hook, is_kept) {
            (true, _) => OnRemoval::MayBeGone,
            (false, true) => OnRemoval::Keep,
            (false, false) => OnRemoval::Delete,
        };
        ApplyDecision::Apply(ApplyOptions {
            method: self.method,
            on_update,
            on_removal,
            applications: vec![application(object, annotations, is_hook)],
            order: OrderEnforcement::Possible,
            hook: is_hook.then(|| [helm_hook, argo_hook].concat()),
            ..ApplyOptions::default()
        })
    }
}

/// Only what is certain to precede the ordinary objects on a first install is put ahead of them.
fn application(object: &Object, annotations: &Annotations, is_hook: bool) -> Application {
    let is_early = annotations.has_helm_item(HELM_HOOK, "pre-install")
        || annotations.list(ARGO_HOOK).any(|phase| phase == "PreSync");
    let phase = match object.kind.as_str() {
        "Namespace" | "CustomResourceDefinition" if !is_hook => Phase::Crds,
        _ if is_early => Phase::PreHooks,
        _ => Phase::Main,
    };
    let weight = if is_early { annotations.sync_wave() } else { 0 };
    let at = ApplyPosition { phase, weight, ..ApplyPosition::default() };
    let is_awaited = is_early && matches!(object.kind.as_str(), "Job" | "Pod");
    Application { awaited_at: is_awaited.then(|| at.clone()), ..Application::at(at) }
}
