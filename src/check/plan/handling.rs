//! How the user's tool treats one object, by the marks that Helm, Argo CD and Flux put on it.

use serde::Deserialize;
use serde_json::Value;

use crate::api::{ApplyMode, Method};
use crate::manifest::{Applier, FluxMark, HelmMethod, Object, parse_json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Handling {
    pub method: Method,
    pub on_update: OnUpdate,
    /// Whether the tool deletes it once it leaves the release.
    pub pruned: bool,
}

/// What the tool does when the object already exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum OnUpdate {
    Patch,
    /// A hook is made afresh for each release, by design.
    RunAgain,
    Recreate,
    RecreateIfRefused,
    Leave,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    metadata: Value,
}

impl Handling {
    /// Where the applier is known, the marks of other tools mean nothing.
    pub fn of(object: &Object, applier: Applier, mode: ApplyMode) -> Self {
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
            |mark| is_marked && (is_flux || applier == Applier::Configured) && object.has_flux_mark(mark);
        let is_hook = !matches!(annotation("helm.sh/hook"), "" | "crd-install")
            || !matches!(annotation("argocd.argoproj.io/hook"), "" | "Skip");

        let method = match mode {
            ApplyMode::Server => Method::ServerSide,
            ApplyMode::ArgoCd if argo("Replace=true") => Method::Replace,
            ApplyMode::ArgoCd if argo("ServerSideApply=true") => Method::ServerSide,
            ApplyMode::Client | ApplyMode::ArgoCd => Method::Kubectl,
            ApplyMode::Helm3 => Method::Helm3,
        };
        let on_update = if applier == (Applier::HelmCrds { replaces: false }) {
            OnUpdate::Leave
        } else if is_hook {
            OnUpdate::RunAgain
        } else if flux(FluxMark::IfNotPresent) || flux(FluxMark::Ignored) {
            OnUpdate::Leave
        } else if argo("Force=true") && argo("Replace=true") {
            OnUpdate::Recreate
        } else if flux(FluxMark::Forced) || applier == (Applier::Flux { force: true }) {
            OnUpdate::RecreateIfRefused
        } else {
            OnUpdate::Patch
        };
        let is_kept = annotation("helm.sh/resource-policy") == "keep"
            || argo("Prune=false")
            || flux(FluxMark::NotPruned)
            || matches!(applier, Applier::HelmCrds { .. });
        Self { method, on_update, pruned: !is_hook && !is_kept }
    }
}
