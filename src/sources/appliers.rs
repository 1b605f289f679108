//! Works out how the user's tool applies each object, from the annotations of Helm, Argo CD and Flux.

use serde::Deserialize;
use serde_json::Value;

use super::flux_annotations::FluxAnnotation;
use crate::manifest::{Object, parse_json};
use crate::model::{
    Applier, ApplyMethod, ApplyMode, ApplyOptions, HelmMethod, Inputs, OnMissingNamespace, OnRemoval,
    OnUpdate, Ownership,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    metadata: Value,
}

pub(super) fn attach_options(inputs: &mut Inputs, mode: ApplyMode) {
    let sets = [&mut inputs.desired, &mut inputs.existing].into_iter().chain(&mut inputs.base);
    for document in sets.flat_map(|set| &mut set.documents) {
        if let Some(object) = document.object() {
            document.apply = options(object, document.applier(), mode);
        }
    }
}

/// Where the applier is known, the annotations of other tools mean nothing.
fn options(object: &Object, applier: Applier, mode: ApplyMode) -> ApplyOptions {
    let mode = match applier {
        Applier::Flux { .. }
        | Applier::HelmCrds { replaces: true }
        | Applier::Helm(HelmMethod::ServerSide) => ApplyMode::Server,
        Applier::Helm(HelmMethod::ClientSide) => ApplyMode::Helm3,
        _ => mode,
    };
    let is_flux = matches!(applier, Applier::Flux { .. });
    let is_marked =
        ["helm.sh/", "argoproj.io/", "fluxcd.io/"].iter().any(|domain| object.json.contains(domain));
    let head: Head =
        if is_marked { parse_json(object.json.as_bytes()).unwrap_or_default() } else { Head::default() };
    let annotation =
        |key: &str| head.metadata["annotations"][key].as_str().filter(|_| !is_flux).unwrap_or_default();
    let argo = |option: &str| {
        annotation("argocd.argoproj.io/sync-options").split(',').any(|set| set.trim() == option)
    };
    let flux =
        |mark| is_marked && (is_flux || applier == Applier::Configured) && object.has_flux_annotation(mark);
    let is_hook = !matches!(annotation("helm.sh/hook"), "" | "crd-install")
        || !matches!(annotation("argocd.argoproj.io/hook"), "" | "Skip");

    let method = match mode {
        ApplyMode::Server => ApplyMethod::ServerSide,
        ApplyMode::ArgoCd if argo("Replace=true") => ApplyMethod::Replace,
        ApplyMode::ArgoCd if argo("ServerSideApply=true") => ApplyMethod::ServerSide,
        ApplyMode::Client | ApplyMode::ArgoCd => ApplyMethod::Kubectl,
        ApplyMode::Helm3 => ApplyMethod::Helm3,
    };
    let on_update = if applier == (Applier::HelmCrds { replaces: false }) {
        OnUpdate::Leave
    } else if is_hook {
        OnUpdate::Recreate
    } else if flux(FluxAnnotation::IfNotPresent) || flux(FluxAnnotation::Ignored) {
        OnUpdate::Leave
    } else if argo("Force=true") && argo("Replace=true") {
        OnUpdate::Recreate
    } else if flux(FluxAnnotation::Forced) || applier == (Applier::Flux { force: true }) {
        OnUpdate::RecreateIfRefused
    } else {
        OnUpdate::Patch
    };
    let is_kept = annotation("helm.sh/resource-policy") == "keep"
        || argo("Prune=false")
        || flux(FluxAnnotation::NotPruned)
        || matches!(applier, Applier::HelmCrds { .. });
    let on_removal = if is_hook {
        OnRemoval::Untracked
    } else if is_kept {
        OnRemoval::Keep
    } else {
        OnRemoval::Delete
    };
    let ownership = match applier {
        Applier::Flux { .. } if flux(FluxAnnotation::IfNotPresent) || flux(FluxAnnotation::Merged) => {
            Ownership::Shared
        }
        Applier::Flux { .. } => Ownership::Exclusive,
        Applier::Helm(_) if annotation("helm.sh/hook").is_empty() => Ownership::Exclusive,
        _ => Ownership::Unenforced,
    };
    let on_missing_namespace =
        if is_flux { OnMissingNamespace::Refuse } else { OnMissingNamespace::UseDefault };
    let hook = is_hook.then(|| [annotation("helm.sh/hook"), annotation("argocd.argoproj.io/hook")].concat());
    ApplyOptions { method, on_update, on_removal, on_missing_namespace, ownership, hook }
}
