//! Decides what is stored, and when.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::catalogue::Catalogue;
use super::crd::Crd;
use super::parameter::Parameter;
use super::scene::Scene;
use super::subject::Subject;
use super::{Extent, Lifetime, Plan, Prior, Standing, Task, Treatment, Wave, crd_use};
use crate::check::Check;
use crate::model::{Diagnostic, KindClass, OnUpdate, PolicyKind, Rule, SkipReason, workload};

/// What the documents of a run ask of each other.
pub(super) struct Demand {
    pub extent: Extent,
    pub complete: bool,
    pub has_policies: bool,
    has_claims: bool,
    has_updates: bool,
    parameters: Vec<Parameter>,
    /// The names of the CRDs that must be installed.
    crds: HashSet<String>,
}

pub(super) fn assign(
    plan: &mut Plan,
    check: &Check,
    catalogue: &Catalogue,
    extent: Extent,
    lifetime: Lifetime,
) {
    let clashing = clashing(plan);
    let demand = Demand::of(plan, check, catalogue, extent, &clashing);
    for prior in &mut plan.priors {
        prior.wave = demand.wave_of(prior);
    }
    let allocated_before: Vec<_> =
        plan.priors.iter().map(|prior| !prior.subject.allocations.is_empty()).collect();
    for task in plan.tasks_mut() {
        let frees_allocations = task.prior.is_some_and(|prior| allocated_before[prior]);
        task.treatment = demand.treatment_of(task, frees_allocations);
    }
    settle_existing(plan);
    note_ignored_crd_changes(plan);
    if demand.has_policies {
        note_unseen_updates(plan);
    }
    // A policy can ask for any version, and add any field.
    let may_use_all = demand.has_policies || extent == Extent::Whole;
    let crd_uses = if may_use_all { BTreeMap::new() } else { crd_use::of(plan, catalogue, lifetime) };
    plan.scene = Scene { clashing, crd_uses, extent, ..super::scene::of(plan, check, &demand) };
}

/// What policies rely on is stored before they are in force, so they see it only as a create.
fn note_unseen_updates(plan: &mut Plan) {
    let is_unseen = |task: &Task| {
        let is_early = matches!(task.treatment, Treatment::Define(wave) if wave < Wave::UnderPolicies);
        let is_exempt = matches!(task.subject.class, KindClass::Policy(_) | KindClass::Binding(_));
        is_early
            && !is_exempt
            && task
                .prior
                .is_some_and(|prior| plan.priors[prior].subject.object.json != task.subject.object.json)
    };
    let unseen: Vec<_> = plan.tasks().filter(|(_, task)| is_unseen(task)).map(|(index, _)| index).collect();
    for index in unseen {
        let message =
            "policies judged this change only as a create, since it is stored before they are in force";
        plan.items[index].diagnostics.push(Diagnostic::not_checked(SkipReason::EarlierError, message));
    }
}

fn note_ignored_crd_changes(plan: &mut Plan) {
    let is_ignored = |Task { subject, prior, .. }: &Task| {
        let differs = |prior: &Subject| {
            prior.object.json != subject.object.json
                && prior.object.value()["spec"] != subject.object.value()["spec"]
        };
        subject.class == KindClass::Crd
            && subject.apply.on_update == OnUpdate::Leave
            && prior.is_some_and(|prior| differs(&plan.priors[prior].subject))
    };
    let ignored: Vec<_> = plan.tasks().filter(|(_, task)| is_ignored(task)).map(|(index, _)| index).collect();
    for index in ignored {
        let message =
            "the upgrade leaves this CRD as it is on the cluster, so its resources are judged by the old one";
        let help = "Helm never updates crds/; apply the CRD yourself and pass it with --with, or in Flux set upgrade.crds: CreateReplace";
        plan.items[index].diagnostics.push(Diagnostic::new(Rule::NoEffect, message).with_help([help]));
    }
}

/// Deals with the objects that the server would hold although no update of them is to be judged.
fn settle_existing(plan: &mut Plan) {
    let stored: HashSet<_> = plan
        .tasks()
        .filter(|(_, task)| task.treatment.stores())
        .filter_map(|(_, task)| task.subject.address.id())
        .collect();
    let mut gone = Vec::new();
    for task in plan.tasks_mut() {
        let subject = &task.subject;
        match (subject.apply.on_update, task.prior) {
            _ if task.superseded && subject.address.id().is_some_and(|id| stored.contains(&id)) => {
                task.treatment = Treatment::CreateOnly
            }
            (OnUpdate::Leave, Some(_))
                if !matches!(subject.class, KindClass::LimitRange | KindClass::Binding(_)) =>
            {
                task.treatment = Treatment::CreateOnly
            }
            (OnUpdate::Recreate, Some(prior))
                if !matches!(subject.class, KindClass::Crd | KindClass::Namespace) =>
            {
                gone.push(prior)
            }
            _ => {}
        }
    }
    for prior in gone {
        plan.priors[prior].wave = None;
    }
}

/// The CRDs whose names may clash, where the release has a part in it.
fn clashing(plan: &Plan) -> BTreeSet<String> {
    let all: Vec<&Crd> = plan.final_subjects().filter_map(|subject| subject.crd.as_deref()).collect();
    let released = plan.tasks().filter_map(|(_, task)| task.subject.crd.as_deref());
    let pairs = released.flat_map(|ours| {
        all.iter().filter(|other| ours.may_clash_with(other)).map(move |other| [ours, other])
    });
    pairs.flatten().map(|crd| crd.name.clone()).collect()
}

impl Demand {
    fn of(
        plan: &Plan,
        check: &Check,
        catalogue: &Catalogue,
        extent: Extent,
        clashing: &BTreeSet<String>,
    ) -> Self {
        let parameters = Parameter::all_in(plan);
        let used = plan.tasks().map(|(_, task)| task.subject.address.resource.group_kind());
        let used: HashSet<_> =
            used.chain(parameters.iter().map(|parameter| parameter.kind.clone())).collect();
        let crds = used.iter().filter_map(|kind| catalogue.crd(kind)).map(|crd| crd.name.clone());
        Self {
            extent,
            complete: check.complete,
            has_updates: plan.priors.iter().any(|prior| prior.standing == Standing::Replaced),
            has_policies: plan.final_subjects().any(|subject| matches!(subject.class, KindClass::Binding(_))),
            has_claims: plan.final_subjects().any(|subject| {
                subject.class == KindClass::Claim || workload::may_have_claim_templates(&subject.object)
            }),
            crds: crds.chain(clashing.iter().cloned()).collect(),
            parameters,
        }
    }

    fn is_parameter(&self, subject: &Subject) -> bool {
        self.parameters.iter().any(|parameter| parameter.may_be(subject))
    }

    /// Whether another verdict depends on its being there.
    pub fn is_definition(&self, subject: &Subject) -> bool {
        match subject.class {
            KindClass::Crd => subject.address.name.as_ref().is_some_and(|name| self.crds.contains(name)),
            KindClass::Namespace | KindClass::LimitRange | KindClass::Quota | KindClass::Binding(_) => true,
            KindClass::Policy(_) => self.has_policies,
            KindClass::StorageClass if self.has_claims => true,
            KindClass::PriorityClass | KindClass::PodPrerequisite if self.complete => true,
            KindClass::ApiService => false,
            _ => self.is_parameter(subject),
        }
    }

    fn wave_of(&self, prior: &Prior) -> Option<Wave> {
        let subject = &prior.subject;
        let holds_allocations = !subject.allocations.is_empty();
        let is_needed = match prior.standing {
            Standing::Replaced => true,
            Standing::Stays => {
                self.extent == Extent::Whole || holds_allocations || self.is_definition(subject)
            }
            // Tools delete last, so its port is still taken while the release is applied.
            Standing::Dropped => holds_allocations,
        };
        let wave = match subject.class {
            // Its group would answer 503.
            KindClass::ApiService => return None,
            // The objects on the cluster were mutated when they were created.
            KindClass::Policy(PolicyKind::Mutating) | KindClass::Binding(PolicyKind::Mutating)
                if self.has_updates =>
            {
                Wave::Classes
            }
            // The old one would be in force beside the new, and any change to one is allowed.
            KindClass::LimitRange | KindClass::Binding(_) if prior.standing != Standing::Stays => {
                return None;
            }
            KindClass::LimitRange => Wave::Limits,
            KindClass::Binding(_) => Wave::Bindings,
            KindClass::Crd | KindClass::Namespace => Wave::Frame,
            KindClass::StorageClass | KindClass::PriorityClass | KindClass::PodPrerequisite => Wave::Classes,
            _ if self.is_parameter(subject) && subject.class != KindClass::Claim => Wave::Classes,
            _ => Wave::Contents,
        };
        is_needed.then_some(wave)
    }

    fn treatment_of(&self, task: &Task, frees_allocations: bool) -> Treatment {
        let subject = &task.subject;
        let is_new = task.prior.is_none();
        if task.superseded {
            return Treatment::DryRun;
        }
        if !self.is_definition(subject) || subject.address.path().is_none() {
            let needs_write = frees_allocations || !subject.allocations.is_empty() || subject.is_large();
            return match subject.class {
                KindClass::ApiService => Treatment::DryRun,
                _ if needs_write => Treatment::DryRunThenWrite,
                KindClass::Crd if is_new && !self.has_policies => Treatment::DryRunAtOnce,
                _ => Treatment::DryRun,
            };
        }
        let defines_parameters = subject
            .crd
            .as_ref()
            .is_some_and(|crd| self.parameters.iter().any(|parameter| parameter.kind == crd.group_kind));
        Treatment::Define(match subject.class {
            KindClass::Crd | KindClass::Namespace if is_new => Wave::Frame,
            KindClass::Crd | KindClass::Namespace if self.has_policies && !defines_parameters => {
                Wave::UnderPolicies
            }
            KindClass::Crd | KindClass::Namespace => Wave::FrameChanges,
            // The old default may have to step down first.
            _ if subject.is_default_priority() => Wave::Parameters,
            KindClass::StorageClass | KindClass::PriorityClass | KindClass::PodPrerequisite if is_new => {
                Wave::Classes
            }
            KindClass::PodPrerequisite if self.has_policies && !self.is_parameter(subject) => {
                Wave::UnderPolicies
            }
            KindClass::LimitRange | KindClass::Policy(_) => Wave::Limits,
            KindClass::Binding(_) => Wave::Bindings,
            _ => Wave::Parameters,
        })
    }
}
