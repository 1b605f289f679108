//! Helm 3, Helm 4 and Flux's helm-controller, which runs Helm 4 as a library.
//! <https://github.com/helm/helm/blob/v4.2.0/pkg/action/upgrade.go>

use super::annotations::{Annotations, HELM_DELETE_POLICY, HELM_HOOK};
use super::applier::{Applier, ApplyDecision};
use super::kind_order;
use crate::manifest::Object;
use crate::model::{
    Adoption, Application, ApplyMethod, ApplyOptions, ApplyPosition, ChartPart, CrdPolicy, HelmAction,
    HelmRun, HelmRunner, Inventory, KindClass, OnAppearance, OnGenerateName, OnRemoval, OnUpdate, Ownership,
    Phase, ReleaseName,
};

#[derive(Clone)]
pub(super) struct Helm {
    /// `None` for manifests that were rendered elsewhere. These do not say which CRDs came from `crds/`.
    release: Option<ReleaseName>,
    part: ChartPart,
    action: HelmAction,
    method: ApplyMethod,
    crds: CrdPolicy,
    takes_ownership: bool,
    waits: bool,
    on_appearance: OnAppearance,
}

impl Helm {
    /// Helm 4, whose default is server-side apply.
    pub fn version_4(action: HelmAction) -> Self {
        Self {
            release: None,
            part: ChartPart::Templates,
            action,
            method: ApplyMethod::ServerSide,
            crds: CrdPolicy::Create,
            takes_ownership: false,
            waits: false,
            on_appearance: OnAppearance::Update,
        }
    }

    /// <https://github.com/helm/helm/blob/v3.19.0/pkg/kube/client.go>
    pub fn version_3(action: HelmAction) -> Self {
        Self { method: ApplyMethod::Helm3, on_appearance: OnAppearance::Refuse, ..Self::version_4(action) }
    }

    /// The model for a part of a release that was rendered here. `self` is the `helm` program.
    pub fn running(self, run: &HelmRun, part: ChartPart) -> Self {
        let cli = Self { release: Some(run.release.clone()), part, crds: run.crd_policy(), ..self };
        let HelmRunner::Controller(options) = run.runner else {
            // Helm 4 installs `crds/` by server-side apply, which also updates a CRD that exists.
            let replaces_crds = cli.action == HelmAction::Install && cli.method == ApplyMethod::ServerSide;
            return Self { crds: if replaces_crds { CrdPolicy::CreateReplace } else { cli.crds }, ..cli };
        };
        let method = match (options.server_side, options.replaces) {
            (true, _) => ApplyMethod::ServerSide,
            (false, true) => ApplyMethod::Replace,
            (false, false) => ApplyMethod::Helm3,
        };
        let only_creates = !options.server_side && cli.action == HelmAction::Install;
        Self {
            method,
            takes_ownership: options.takes_ownership,
            waits: options.waits,
            on_appearance: if only_creates { OnAppearance::Refuse } else { OnAppearance::Update },
            ..cli
        }
    }

    /// The files of `crds/` are in no manifest, so Helm never deletes their objects.
    fn crd_file(&self) -> ApplyOptions {
        let replaces = self.crds == CrdPolicy::CreateReplace;
        let application =
            (self.crds != CrdPolicy::Skip).then(|| Application::at(ApplyPosition::start_of(Phase::Crds)));
        ApplyOptions {
            method: if replaces { ApplyMethod::ServerSide } else { self.method },
            on_update: if replaces { OnUpdate::Patch } else { OnUpdate::Leave },
            applications: application.into_iter().collect(),
            inventory: Inventory::Unlisted,
            ..ApplyOptions::default()
        }
    }

    fn ordinary(&self, object: &Object) -> ApplyOptions {
        let class = KindClass::of(&object.group_kind());
        if self.release.is_none() && class.holds_objects() {
            let applications = vec![Application::at(ApplyPosition::start_of(Phase::Crds))];
            return ApplyOptions { method: self.method, applications, ..ApplyOptions::default() };
        }
        let application = Application {
            at: ApplyPosition { kind: kind_order::place_of(&object.kind), ..ApplyPosition::default() },
            // Helm maps the kinds and checks the owners of the whole manifest before it runs any hook.
            looked_up_at: Some(ApplyPosition::end_of(Phase::Crds)),
            awaited_at: (self.waits && !matches!(object.kind.as_str(), "Job" | "CronJob"))
                .then(|| ApplyPosition::end_of(Phase::Main)),
            deleted_at: None,
        };
        ApplyOptions {
            method: self.method,
            applications: vec![application],
            inventory: Inventory::Release { is_new: self.action == HelmAction::Install },
            adoption: if self.takes_ownership {
                Adoption::Any
            } else {
                Adoption::Labelled(self.release.clone())
            },
            on_appearance: self.on_appearance,
            on_generate_name: OnGenerateName::Refuse,
            ownership: Ownership::Exclusive,
            ..ApplyOptions::default()
        }
    }

    /// <https://github.com/helm/helm/blob/v4.2.0/pkg/action/hooks.go>
    fn hook(&self, object: &Object, annotations: &Annotations) -> ApplyOptions {
        // Helm never deletes a CRD for a hook's policy.
        let has_policy = |policy| !object.is_crd() && annotations.has_helm_item(HELM_DELETE_POLICY, policy);
        let is_recreated =
            has_policy("before-hook-creation") || !(object.is_crd() || annotations.has(HELM_DELETE_POLICY));
        let events: &[_] = match self.action {
            HelmAction::Install => &[("pre-install", Phase::PreHooks), ("post-install", Phase::PostHooks)],
            HelmAction::Upgrade => &[("pre-upgrade", Phase::PreHooks), ("post-upgrade", Phase::PostHooks)],
            HelmAction::Unchanged => &[],
        };
        // A release that was rendered here has test hooks only if they are run.
        let runs_tests = self.release.is_some() && self.action != HelmAction::Unchanged;
        let tests = [("test", Phase::Tests), ("test-success", Phase::Tests)];
        let applications = events
            .iter()
            .chain(tests.iter().filter(|_| runs_tests))
            .filter(|(event, _)| annotations.has_helm_item(HELM_HOOK, event))
            .map(|&(_, phase)| {
                let at = ApplyPosition {
                    phase,
                    weight: annotations.hook_weight(),
                    name: object.name.clone().unwrap_or_default(),
                    kind: kind_order::place_of(&object.kind),
                };
                Application {
                    awaited_at: matches!(object.kind.as_str(), "Job" | "Pod").then(|| at.clone()),
                    deleted_at: has_policy("hook-succeeded").then(|| ApplyPosition::end_of(phase)),
                    ..Application::at(at)
                }
            });
        let applications: Vec<_> = applications.collect();
        let is_server_side = self.method == ApplyMethod::ServerSide;
        // Both an apply and a delete need a name.
        let on_generate_name = match is_server_side || is_recreated || has_policy("hook-succeeded") {
            true if applications.is_empty() => OnGenerateName::Unknown,
            true => OnGenerateName::Refuse,
            false => OnGenerateName::Create,
        };
        ApplyOptions {
            method: if is_server_side { self.method } else { ApplyMethod::Helm3 },
            on_update: match (is_recreated, is_server_side) {
                (true, _) => OnUpdate::Recreate,
                (false, true) => OnUpdate::Patch,
                (false, false) => OnUpdate::Refuse,
            },
            applications,
            inventory: Inventory::Unlisted,
            on_generate_name,
            hook: Some(annotations.get(HELM_HOOK).to_owned()),
            ..ApplyOptions::default()
        }
    }
}

impl Applier for Helm {
    fn decide(&self, object: &Object, annotations: &Annotations) -> ApplyDecision {
        let options = match self.part {
            ChartPart::Crds => self.crd_file(),
            ChartPart::Templates if annotations.has(HELM_HOOK) => self.hook(object, annotations),
            ChartPart::Templates => self.ordinary(object),
        };
        let on_removal = if annotations.is_kept_by_helm() { OnRemoval::Keep } else { OnRemoval::Delete };
        ApplyDecision::Apply(ApplyOptions { on_removal, ..options })
    }
}
