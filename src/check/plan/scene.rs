//! Works out what the server needs besides the objects themselves.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::allocations::Allocations;
use super::crd_use::CrdUse;
use super::pod_defaults::PodDefaults;
use super::schedule::Demand;
use super::subject::Subject;
use super::{Extent, Plan, Standing, Wave};
use crate::check::Check;
use crate::manifest::SYSTEM_NAMESPACES;
use crate::model::{FLUX_NAMESPACE, KindClass, PolicyKind};
use crate::sources::Input;
use crate::testenv::{ApiserverFlag, Readiness};

#[derive(Debug, Default, Hash)]
pub(in crate::check) struct Scene {
    pub allocations: Allocations,
    /// Namespaces that nothing defines.
    pub stand_ins: BTreeSet<String>,
    /// Namespaces that need the `default` ServiceAccount.
    pub accounts: BTreeSet<String>,
    /// The API version of each kind of policy that is bound.
    pub policies: BTreeSet<(PolicyKind, String)>,
    /// The roles of which something is stored that admission reads from a cache.
    pub cached: BTreeSet<Cached>,
    /// CRDs that must be stored one by one, so that the same one always loses.
    pub clashing: BTreeSet<String>,
    /// By name, the CRDs that need not be stored whole.
    pub crd_uses: BTreeMap<String, CrdUse>,
    /// The mutating policies that shaped the prior objects, likewise.
    pub prior_policies: BTreeSet<(PolicyKind, String)>,
    /// The supplied claims by namespace and name, where a quota may count them.
    pub claims: BTreeSet<(String, String)>,
    /// Where something reads them, and the server does not add them itself.
    pub pod_defaults: Option<PodDefaults>,
    pub readiness: Readiness,
    pub extent: Extent,
}

impl Scene {
    /// Whether it is a CRD that must be stored on its own.
    pub fn may_clash(&self, subject: &Subject) -> bool {
        subject.crd.as_ref().is_some_and(|crd| self.clashing.contains(&crd.name))
    }

    pub fn keeps_version(&self, crd: &str, version: &str) -> bool {
        self.crd_uses.get(crd).is_none_or(|used| used.versions.contains(version))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Cached {
    Namespaces,
    LimitRanges,
    StorageClasses,
    PriorityClasses,
}

pub(super) fn of(plan: &Plan, check: &Check, demand: &Demand) -> Scene {
    let stored = plan.priors.iter().filter(|prior| prior.wave.is_some()).map(|prior| &prior.subject);
    let sent: Vec<_> = stored.chain(plan.tasks().map(|(_, task)| &task.subject)).collect();
    let mut scene = Scene::default();

    let written = sent.iter().flat_map(|subject| subject.allocations.iter().copied()).collect();
    scene.allocations = match check.server.apiserver_flags.iter().any(ApiserverFlag::sets_service_range) {
        true => Allocations::untranslated(written),
        false => Allocations::new(&written),
    };

    let defined = plan.final_subjects().filter(|subject| subject.class == KindClass::Namespace);
    let defined: HashSet<_> = defined.filter_map(|subject| subject.address.name.as_deref()).collect();
    let has_flux = check.inputs.iter().any(|input| matches!(input, Input::Flux(_)));
    let has_quotas = plan.final_subjects().any(|subject| subject.class == KindClass::Quota);
    for subject in sent.iter().copied().chain(plan.final_subjects().filter(|_| has_quotas)) {
        let Some(namespace) = subject.address.namespace.as_deref() else { continue };
        // Pod Security looks up a Pod's Namespace, and a policy looks up any object's.
        let is_looked_up = subject.class.runs_pods()
            || demand.has_policies
            || demand.complete
            || demand.extent == Extent::Whole;
        let may_exist = !demand.complete
            || SYSTEM_NAMESPACES.contains(&namespace)
            || (has_flux && namespace == FLUX_NAMESPACE);
        if is_looked_up && may_exist && !defined.contains(namespace) {
            scene.stand_ins.insert(namespace.to_owned());
        }
        if demand.complete && subject.class.runs_pods() {
            scene.accounts.insert(namespace.to_owned());
        }
    }
    if demand.complete && demand.extent == Extent::Whole {
        scene.accounts.extend(defined.into_iter().chain(SYSTEM_NAMESPACES).map(str::to_owned));
    }

    for subject in plan.final_subjects().filter(|subject| demand.is_definition(subject)) {
        scene.cached.extend(match subject.class {
            KindClass::Binding(kind) => {
                scene.policies.insert((kind, subject.address.resource.api_version.clone()));
                Some(Cached::Namespaces)
            }
            KindClass::Namespace if subject.object.json.contains("pod-security.kubernetes.io/") => {
                Some(Cached::Namespaces)
            }
            KindClass::LimitRange => Some(Cached::LimitRanges),
            KindClass::StorageClass => Some(Cached::StorageClasses),
            KindClass::PriorityClass if demand.complete => Some(Cached::PriorityClasses),
            _ => None,
        });
    }
    for prior in plan.priors.iter().filter(|prior| prior.standing == Standing::Replaced) {
        scene.cached.extend(match prior.subject.class {
            KindClass::Claim => Some(Cached::StorageClasses),
            KindClass::Namespace => Some(Cached::Namespaces),
            _ => None,
        });
    }

    for prior in plan.priors.iter().filter(|prior| prior.wave == Some(Wave::Classes)) {
        if let KindClass::Binding(kind) = prior.subject.class {
            scene.prior_policies.insert((kind, prior.subject.address.resource.api_version.clone()));
        }
    }
    let claims = plan.final_subjects().filter(|subject| has_quotas && subject.class == KindClass::Claim);
    scene.claims =
        claims.filter_map(|claim| claim.address.namespace.clone().zip(claim.address.name.clone())).collect();

    scene.pod_defaults =
        (!demand.complete && (demand.has_policies || has_quotas)).then(|| PodDefaults::of(plan));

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
