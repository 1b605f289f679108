//! Argo CD's sync of an Application, and its controller of ApplicationSets.
//! <https://github.com/argoproj/argo-cd/blob/v3.5.1/gitops-engine/pkg/sync/sync_context.go>

use std::sync::Arc;

use super::annotations::{ARGO_HOOK, Annotations, HELM_DELETE_POLICY, HELM_HOOK};
use super::applier::{Applier, ApplyDecision};
use super::kind_order;
use crate::manifest::Object;
use crate::model::{
    Application, ApplyMethod, ApplyOptions, ApplyPosition, Inventory, KindClass, OnGenerateName,
    OnMissingNamespace, OnRemoval, OnUpdate, Ownership, Phase, RecreateOn, SyncOptions, UnknownFields,
};

pub(super) struct ArgoCd {
    /// `None` under `--apply argocd`, where only each object's own annotations are known.
    pub application: Option<Arc<SyncOptions>>,
}

/// For the Namespace of `CreateNamespace=true`.
pub(super) struct ArgoCdNamespace {
    /// It has `managedNamespaceMetadata`, and so is also updated.
    pub is_managed: bool,
}

pub(super) struct ApplicationSetController;

/// Whether a sync applies the object, as it does all but some hooks.
pub(crate) fn is_synced_by_argo_cd(object: &Object) -> bool {
    match (ArgoCd { application: None }).decide(object, &Annotations::of(object)) {
        ApplyDecision::Apply(options) | ApplyDecision::NameAndApply(_, options) => {
            !options.applications.is_empty()
        }
        ApplyDecision::Never(_) | ApplyDecision::Unrecognised(_) => false,
    }
}

/// Argo CD's hook types, each with the Helm events that stand for it and its phase in a sync that succeeds.
const HOOK_TYPES: &[(&str, &[&str], Option<Phase>)] = &[
    ("PreSync", &["pre-install", "pre-upgrade"], Some(Phase::PreHooks)),
    ("Sync", &[], Some(Phase::Main)),
    ("PostSync", &["post-install", "post-upgrade"], Some(Phase::PostHooks)),
    ("SyncFail", &[], None),
    ("PreDelete", &["pre-delete"], None),
    ("PostDelete", &["post-delete"], None),
];

const DELETE_POLICIES: [(&str, &str); 3] = [
    ("BeforeHookCreation", "before-hook-creation"),
    ("HookSucceeded", "hook-succeeded"),
    ("HookFailed", "hook-failed"),
];

impl Applier for ArgoCd {
    fn decide(&self, object: &Object, annotations: &Annotations) -> ApplyDecision {
        let options = ordinary(object, annotations, self.application.as_deref());
        if !annotations.has(ARGO_HOOK)
            && (!annotations.has(HELM_HOOK) || annotations.get(HELM_HOOK) == "crd-install")
        {
            return ApplyDecision::Apply(options);
        }
        let types = hook_types(annotations);
        let Some(longest) = types.iter().map(|(name, _)| *name).max_by_key(|name| name.len()) else {
            let is_meant = annotations.list(ARGO_HOOK).all(|word| word == "Skip");
            return if is_meant {
                ApplyDecision::Never("Argo CD never applies a Skip hook, nor Helm's test and rollback hooks")
            } else {
                ApplyDecision::Unrecognised(ARGO_HOOK)
            };
        };
        let [is_recreated, is_deleted, is_deleted_on_failure] = DELETE_POLICIES.map(|(argo, helm)| {
            annotations.list("argocd.argoproj.io/hook-delete-policy").any(|policy| policy == argo)
                || annotations.list(HELM_DELETE_POLICY).any(|policy| policy == helm)
        });
        let applications = types.iter().filter_map(|(_, phase)| *phase).map(|phase| Application {
            deleted_at: is_deleted.then(|| ApplyPosition::start_of(Phase::End)),
            ..application(object, annotations, phase)
        });
        let options = ApplyOptions {
            on_update: if is_recreated || !(is_deleted || is_deleted_on_failure) {
                OnUpdate::Recreate
            } else {
                options.on_update
            },
            applications: applications.collect(),
            inventory: Inventory::Unlisted,
            // Each Application runs its own hooks, whatever another has left under their names.
            ownership: if self.application.is_some() { Ownership::Shared } else { options.ownership },
            hook: Some(types.iter().map(|(name, _)| *name).collect()),
            ..options
        };
        let revision = "0".repeat(self.application.as_ref().map_or(7, |sync| sync.revision_length));
        match (&object.name, &object.generate_name) {
            // The real name has the start of the commit and the time of the sync, at these lengths.
            (None, Some(prefix)) => ApplyDecision::NameAndApply(
                format!("{prefix}{revision}-{}-0000000000", longest.to_lowercase()),
                options,
            ),
            _ => ApplyDecision::Apply(options),
        }
    }
}

impl Applier for ArgoCdNamespace {
    fn decide(&self, _: &Object, _: &Annotations) -> ApplyDecision {
        ApplyDecision::Apply(ApplyOptions {
            applications: vec![Application::at(ApplyPosition::start_of(Phase::Crds))],
            inventory: Inventory::Unlisted,
            ownership: Ownership::Shared,
            on_update: if self.is_managed { OnUpdate::Patch } else { OnUpdate::Leave },
            on_removal: OnRemoval::Keep,
            ..ApplyOptions::default()
        })
    }
}

/// The controller decodes each Application into Go's type, which drops unknown fields, and creates or updates that.
impl Applier for ApplicationSetController {
    fn decide(&self, _: &Object, _: &Annotations) -> ApplyDecision {
        ApplyDecision::Apply(ApplyOptions {
            method: ApplyMethod::Replace,
            unknown_fields: UnknownFields::Drop,
            inventory: Inventory::Tracked,
            ownership: Ownership::Contested,
            ..ApplyOptions::default()
        })
    }
}

/// Helm's events count only where Argo CD's own annotation names no type.
fn hook_types(annotations: &Annotations) -> Vec<(&'static str, Option<Phase>)> {
    let is_named = |name: &str| annotations.list(ARGO_HOOK).any(|listed| listed == name);
    let has_own = is_named("Skip") || HOOK_TYPES.iter().any(|(name, ..)| is_named(name));
    let types = HOOK_TYPES.iter().filter(|(name, events, _)| match has_own {
        true => is_named(name),
        false => annotations.list(HELM_HOOK).any(|event| events.contains(&event)),
    });
    types.map(|&(name, _, phase)| (name, phase)).collect()
}

fn ordinary(object: &Object, annotations: &Annotations, sync: Option<&SyncOptions>) -> ApplyOptions {
    let has = |option| annotations.has_sync_option(option);
    let method = if has("Replace=true") || sync.is_some_and(|sync| sync.replaces) {
        ApplyMethod::Replace
    } else if !has("ServerSideApply=false")
        && (has("ServerSideApply=true") || sync.is_some_and(|sync| sync.server_side))
    {
        ApplyMethod::ServerSide
    } else {
        ApplyMethod::Kubectl
    };
    let holds_others = KindClass::of(&object.group_kind()).holds_objects();
    let on_update = match method {
        ApplyMethod::Replace if has("Force=true") && !holds_others => OnUpdate::Recreate,
        ApplyMethod::Kubectl if has("Force=true") => {
            OnUpdate::RecreateIfRefused(RecreateOn::InvalidOrConflict)
        }
        // <https://github.com/argoproj/argo-cd/blob/v3.5.1/gitops-engine/pkg/utils/kube/resource_ops.go>
        ApplyMethod::Kubectl if object.api_version == "rbac.authorization.k8s.io/v1" => {
            OnUpdate::RecreateIfRefused(RecreateOn::RoleRef)
        }
        _ => OnUpdate::Patch,
    };
    // Argo CD never asks the server to be strict: <https://github.com/argoproj/argo-cd/issues/16817>.
    let drops_unknown_fields = (has("Validate=false") || sync.is_some()) && method != ApplyMethod::ServerSide;
    let ownership = match sync {
        None => Ownership::Unenforced,
        // A CRD gets no tracking annotation, so Argo CD cannot see that it is shared.
        Some(sync) if sync.fails_on_shared_resource && !object.is_crd() => Ownership::Exclusive,
        Some(_) => Ownership::Contested,
    };
    ApplyOptions {
        ownership,
        inventory: if sync.is_some() { Inventory::Tracked } else { Inventory::Unknown },
        on_missing_namespace: match sync.is_some_and(|sync| !sync.has_namespace) {
            true => OnMissingNamespace::Refuse,
            false => OnMissingNamespace::UseDefault,
        },
        method,
        on_update,
        on_removal: if has("Prune=false") || has("Prune=confirm") {
            OnRemoval::Keep
        } else {
            OnRemoval::Delete
        },
        unknown_fields: if drops_unknown_fields { UnknownFields::Drop } else { UnknownFields::Refuse },
        on_generate_name: if method == ApplyMethod::Replace {
            OnGenerateName::Create
        } else {
            OnGenerateName::Refuse
        },
        applications: vec![application(object, annotations, Phase::Main)],
        ..ApplyOptions::default()
    }
}

fn application(object: &Object, annotations: &Annotations, phase: Phase) -> Application {
    // Argo CD moves a Namespace or a CRD ahead of its first user.
    if KindClass::of(&object.group_kind()).holds_objects() {
        return Application::at(ApplyPosition::start_of(Phase::Crds));
    }
    let at = ApplyPosition {
        phase,
        weight: annotations.sync_wave(),
        kind: kind_order::place_of(&object.kind),
        ..ApplyPosition::default()
    };
    // The next wave starts once this one is healthy. A CronJob is healthy before it has run.
    let awaited_at = (object.kind != "CronJob").then(|| ApplyPosition { kind: usize::MAX, ..at.clone() });
    Application { awaited_at, ..Application::at(at) }
}
