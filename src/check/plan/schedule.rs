//! Decides what is stored, and when.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::catalogue::Catalogue;
use super::{
    Allocations, Cached, Crd, Extent, OnUpdate, Plan, Prior, Role, Scene, Standing, Subject, Task, Treatment,
    Wave,
};
use crate::api::Readiness;
use crate::check::Check;
use crate::control_plane::ApiserverFlag;
use crate::manifest::GroupKind;

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

/// What the documents of a run ask of each other.
struct Demand {
    extent: Extent,
    complete: bool,
    has_policies: bool,
    has_claims: bool,
    /// The kinds that policies take as parameters, with a name unless any may be meant.
    parameters: HashSet<(GroupKind, Option<String>)>,
    /// The names of the CRDs that must be installed.
    crds: HashSet<String>,
}

pub(super) fn assign(plan: &mut Plan, check: &Check, catalogue: &Catalogue, extent: Extent) {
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
    let versions = if demand.has_policies || extent == Extent::Whole {
        BTreeMap::new()
    } else {
        versions_in_use(plan, catalogue)
    };
    plan.scene = Scene { clashing, versions, extent, ..scene(plan, check, &demand) };
}

/// Leaves out the CRDs that are updated, since an update is judged against all their versions.
fn versions_in_use(plan: &Plan, catalogue: &Catalogue) -> BTreeMap<String, BTreeSet<String>> {
    let mut versions: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let priors = || plan.priors.iter();
    for subject in priors().map(|prior| &prior.subject).chain(plan.tasks().map(|(_, task)| &task.subject)) {
        let resource = &subject.address.resource;
        if let Some(crd) = catalogue.crd(&resource.group_kind()) {
            versions.entry(crd.name.clone()).or_default().insert(resource.version().to_owned());
        }
    }
    for crd in priors()
        .filter(|prior| prior.standing == Standing::Replaced)
        .filter_map(|prior| prior.subject.crd.as_ref())
    {
        versions.remove(&crd.name);
    }
    versions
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
        match (subject.handling.on_update, task.prior) {
            _ if task.superseded && subject.address.id().is_some_and(|id| stored.contains(&id)) => {
                task.treatment = Treatment::CreateOnly
            }
            (OnUpdate::Leave, Some(_)) if !matches!(subject.role, Role::LimitRange | Role::Binding(_)) => {
                task.treatment = Treatment::CreateOnly
            }
            (OnUpdate::RunAgain | OnUpdate::Recreate, Some(prior))
                if !matches!(subject.role, Role::Crd | Role::Namespace) =>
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
        let parameters = parameters(plan);
        let used = plan.tasks().map(|(_, task)| task.subject.address.resource.group_kind());
        let used: HashSet<_> = used.chain(parameters.iter().map(|(kind, _)| kind.clone())).collect();
        let crds = used.iter().filter_map(|kind| catalogue.crd(kind)).map(|crd| crd.name.clone());
        Self {
            extent,
            complete: check.complete,
            has_policies: plan.final_subjects().any(|subject| matches!(subject.role, Role::Binding(_))),
            has_claims: plan.final_subjects().any(|subject| {
                subject.role == Role::Claim || subject.object.json.contains("\"volumeClaimTemplate")
            }),
            crds: crds.chain(clashing.iter().cloned()).collect(),
            parameters,
        }
    }

    fn is_parameter(&self, subject: &Subject) -> bool {
        let kind = subject.address.resource.group_kind();
        self.parameters.contains(&(kind.clone(), None))
            || self.parameters.contains(&(kind, subject.address.name.clone()))
    }

    /// Whether another verdict depends on its being there.
    fn is_definition(&self, subject: &Subject) -> bool {
        match subject.role {
            Role::Crd => subject.address.name.as_ref().is_some_and(|name| self.crds.contains(name)),
            Role::Namespace | Role::LimitRange | Role::Quota | Role::Binding(_) => true,
            Role::Policy(_) => self.has_policies,
            Role::StorageClass if self.has_claims => true,
            Role::PriorityClass | Role::PodPrerequisite if self.complete => true,
            Role::ApiService => false,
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
        let wave = match subject.role {
            // Its group would answer 503.
            Role::ApiService => return None,
            // The old one would be in force beside the new, and any change to one is allowed.
            Role::LimitRange | Role::Binding(_) if prior.standing != Standing::Stays => return None,
            Role::LimitRange => Wave::Limits,
            Role::Binding(_) => Wave::Bindings,
            Role::Crd | Role::Namespace => Wave::Frame,
            Role::StorageClass | Role::PriorityClass | Role::PodPrerequisite => Wave::Classes,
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
            return match subject.role {
                Role::ApiService => Treatment::DryRun,
                _ if needs_write => Treatment::DryRunThenWrite,
                Role::Crd if is_new && !self.has_policies => Treatment::DryRunAtOnce,
                _ => Treatment::DryRun,
            };
        }
        let defines_parameters = subject
            .crd
            .as_ref()
            .is_some_and(|crd| self.parameters.iter().any(|(kind, _)| *kind == crd.group_kind));
        Treatment::Define(match subject.role {
            Role::Crd | Role::Namespace if is_new => Wave::Frame,
            Role::Crd | Role::Namespace if self.has_policies && !defines_parameters => Wave::UnderPolicies,
            Role::Crd | Role::Namespace => Wave::FrameChanges,
            Role::StorageClass | Role::PriorityClass | Role::PodPrerequisite if is_new => Wave::Classes,
            Role::LimitRange | Role::Policy(_) => Wave::Limits,
            Role::Binding(_) => Wave::Bindings,
            _ => Wave::Parameters,
        })
    }
}

fn parameters(plan: &Plan) -> HashSet<(GroupKind, Option<String>)> {
    let with_role = |wanted: fn(Role) -> bool| {
        plan.final_subjects()
            .filter(move |subject| wanted(subject.role))
            .map(|subject| subject.object.value())
    };
    let policies: Vec<_> = with_role(|role| matches!(role, Role::Policy(_))).collect();
    let mut parameters = HashSet::new();
    for binding in with_role(|role| matches!(role, Role::Binding(_))) {
        for policy in
            policies.iter().filter(|policy| policy["metadata"]["name"] == binding["spec"]["policyName"])
        {
            let kind = &policy["spec"]["paramKind"];
            let name = binding["spec"]["paramRef"]["name"]
                .as_str()
                .filter(|name| !name.is_empty())
                .map(str::to_owned);
            if let (Some(api_version), Some(kind)) = (kind["apiVersion"].as_str(), kind["kind"].as_str()) {
                parameters.insert((GroupKind::of(api_version, kind), name));
            }
        }
    }
    parameters
}

fn scene(plan: &Plan, check: &Check, demand: &Demand) -> Scene {
    let stored = plan.priors.iter().filter(|prior| prior.wave.is_some()).map(|prior| &prior.subject);
    let sent: Vec<_> = stored.chain(plan.tasks().map(|(_, task)| &task.subject)).collect();
    let mut scene = Scene::default();

    let written = sent.iter().flat_map(|subject| subject.allocations.iter().copied()).collect();
    scene.allocations = match check.server.apiserver_flags.iter().any(ApiserverFlag::sets_service_range) {
        true => Allocations::untranslated(written),
        false => Allocations::new(&written),
    };

    let defined = plan.final_subjects().filter(|subject| subject.role == Role::Namespace);
    let defined: HashSet<_> = defined.filter_map(|subject| subject.address.name.as_deref()).collect();
    let has_quotas = plan.final_subjects().any(|subject| subject.role == Role::Quota);
    for subject in sent.iter().copied().chain(plan.final_subjects().filter(|_| has_quotas)) {
        let Some(namespace) = subject.address.namespace.as_deref() else { continue };
        // Pod Security looks up a Pod's Namespace, and a policy looks up any object's.
        let is_looked_up = subject.role.runs_pods()
            || demand.has_policies
            || demand.complete
            || demand.extent == Extent::Whole;
        let may_exist = !demand.complete || SYSTEM_NAMESPACES.contains(&namespace);
        if is_looked_up && may_exist && !defined.contains(namespace) {
            scene.stand_ins.insert(namespace.to_owned());
        }
        if demand.complete && subject.role.runs_pods() {
            scene.accounts.insert(namespace.to_owned());
        }
    }
    if demand.complete && demand.extent == Extent::Whole {
        scene.accounts.extend(defined.into_iter().chain(SYSTEM_NAMESPACES).map(str::to_owned));
    }

    for subject in plan.final_subjects().filter(|subject| demand.is_definition(subject)) {
        scene.cached.extend(match subject.role {
            Role::Binding(kind) => {
                scene.policies.insert((kind, subject.address.resource.api_version.clone()));
                Some(Cached::Namespaces)
            }
            Role::Namespace if subject.object.json.contains("pod-security.kubernetes.io/") => {
                Some(Cached::Namespaces)
            }
            Role::LimitRange => Some(Cached::LimitRanges),
            Role::StorageClass => Some(Cached::StorageClasses),
            Role::PriorityClass if demand.complete => Some(Cached::PriorityClasses),
            _ => None,
        });
    }
    for prior in plan.priors.iter().filter(|prior| prior.standing == Standing::Replaced) {
        scene.cached.extend(match prior.subject.role {
            Role::Claim => Some(Cached::StorageClasses),
            Role::Namespace => Some(Cached::Namespaces),
            _ => None,
        });
    }

    let names_system_class = demand.complete
        && sent.iter().any(|subject| subject.object.json.contains("\"priorityClassName\":\"system-"));
    if names_system_class {
        scene.cached.insert(Cached::PriorityClasses);
    }
    if names_system_class || sent.iter().any(|subject| subject.may_be_seeded()) {
        scene.readiness = Readiness::Seeded;
    }
    scene
}
