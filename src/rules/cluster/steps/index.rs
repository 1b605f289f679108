//! Finds the step that applies an object, and those that wait for it.

use std::collections::HashMap;

use super::settings::{Awaited, ReconcileSettings};
use super::step::{Occasion, Step, StepKind};
use super::waiting::Waiting;
use crate::model::{AppliedBy, FluxControllers, HelmAction, UnitId};
use crate::rules::cluster::object::ClusterObject;
use crate::rules::cluster::objects::Objects;

/// Every step, including one among plain manifests, for which nothing is rendered.
pub(in crate::rules) struct Steps<'a> {
    all: Vec<Step<'a>>,
    by_id: HashMap<UnitId, usize>,
    /// By each name in their `healthChecks`.
    by_checked_name: HashMap<String, Vec<usize>>,
}

impl<'a> Steps<'a> {
    pub fn of(cluster: &Objects<'a>) -> Self {
        let releases = cluster.of_kind(("helm.toolkit.fluxcd.io", "HelmRelease"));
        let (controllers, actions) = match releases.is_empty() {
            true => Default::default(),
            false => (
                FluxControllers::among(cluster.objects().iter().map(|object| object.written)),
                helm_actions(cluster),
            ),
        };
        let kinds = [
            (StepKind::Kustomization, cluster.of_kind(("kustomize.toolkit.fluxcd.io", "Kustomization"))),
            (StepKind::Release, releases),
            (StepKind::Application, cluster.of_kind(("argoproj.io", "Application"))),
        ];
        let step = |kind, object: ClusterObject<'a>| {
            let (id, spec) = (UnitId::of(object.written)?, object.written.value()["spec"].take());
            let settings_for = |action| match kind {
                _ if !spec.is_object() => ReconcileSettings::UNKNOWN,
                StepKind::Kustomization => {
                    ReconcileSettings::of_kustomization(&spec, object.namespace.unwrap_or_default())
                }
                StepKind::Release => {
                    ReconcileSettings::of_release(&spec, action, controllers.retries_releases)
                }
                StepKind::Application => ReconcileSettings::of_application(&spec),
            };
            let settings = settings_for(actions.get(&id).copied().unwrap_or(HelmAction::Install));
            let install_settings = settings_for(HelmAction::Install);
            let strategy = spec["waitStrategy"]["name"].as_str();
            let waits_as_helm3 = kind == StepKind::Release
                && strategy.map_or(controllers.uses_helm3_defaults, |name| name != "poller");
            Some(Step { id, kind, object, spec, settings, install_settings, waits_as_helm3 })
        };
        let objects =
            kinds.into_iter().flat_map(|(kind, objects)| objects.into_iter().map(move |at| (kind, at)));
        let all: Vec<_> = objects.filter_map(|(kind, object)| step(kind, object)).collect();
        let by_id = all.iter().map(|step| step.id.clone()).zip(0..).collect();
        Self { by_id, by_checked_name: by_checked_name(&all), all }
    }

    pub fn all(&self) -> &[Step<'a>] {
        &self.all
    }

    /// `None` for other deploy units, and for a step whose own object is on another cluster.
    pub fn get(&self, id: &UnitId) -> Option<&Step<'a>> {
        self.by_id.get(id).map(|&position| &self.all[position])
    }

    /// The step that applies `object`.
    pub fn applying(&self, object: ClusterObject) -> Option<&Step<'a>> {
        self.get(object.unit()?)
    }

    /// The steps that wait, or may wait, for the health of `object` itself.
    pub fn awaiting(&self, object: ClusterObject, occasion: Occasion) -> Vec<(&Step<'a>, Waiting)> {
        let checking = self.by_checked_name.get(object.name).into_iter().flatten().map(|&at| &self.all[at]);
        let steps =
            self.applying(object).into_iter().chain(checking.filter(|step| object.unit() != Some(&step.id)));
        // Flux does not let a Kustomization wait for itself.
        let others = steps.filter(|step| step.object.index != object.index);
        let answers = others.map(|step| (step, step.waiting_for(object, occasion)));
        answers.filter(|(_, waiting)| *waiting != Waiting::No).collect()
    }
}

/// The health checks of a Kustomization with `kubeConfig` are about another cluster.
fn by_checked_name(steps: &[Step]) -> HashMap<String, Vec<usize>> {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (position, step) in steps.iter().enumerate().filter(|(_, step)| step.spec["kubeConfig"].is_null()) {
        let Awaited::Listed(checks) = &step.settings.awaited else { continue };
        for check in checks {
            let positions = by_name.entry(check.target.name.clone()).or_default();
            if positions.last() != Some(&position) {
                positions.push(position);
            }
        }
    }
    by_name
}

fn helm_actions<'a>(cluster: &Objects<'a>) -> HashMap<&'a UnitId, HelmAction> {
    let documents = cluster.view.inputs.desired.documents.iter();
    let actions = documents.filter_map(|document| match document.applied_by() {
        AppliedBy::Helm { run, .. } => Some((document.unit_id()?, run.action)),
        _ => None,
    });
    actions.collect()
}
