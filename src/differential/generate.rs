//! Makes a pair of charts from a seed.
//!
//! Only hooks refer to other objects from a Pod. Helm does not wait for an ordinary workload, so it passes
//! one whose Pods can never start, and dryrun is right to differ.

use fastrand::Rng;

use super::chart::{Entry, History, Owner, Pair, Placement};
use super::objects::{Content, Kind, Subject};

const BEFORE: &str = "pre-install,pre-upgrade";
const AFTER: &str = "post-install,post-upgrade";
const EVENTS: &[&str] = &[
    BEFORE,
    BEFORE,
    BEFORE,
    BEFORE,
    AFTER,
    AFTER,
    "pre-install",
    "pre-upgrade",
    "post-install",
    "post-upgrade",
    "post-install,pre-upgrade",
    "pre-install,pre-upgrade,post-upgrade",
    "pre-delete",
    "test",
];
const DELETE_POLICIES: [&str; 3] = ["before-hook-creation", "hook-succeeded", "hook-failed"];
const POD_DEPENDENCIES: &[Kind] = &[
    Kind::ServiceAccount,
    Kind::ServiceAccount,
    Kind::Secret,
    Kind::ConfigMap,
    Kind::PriorityClass,
    Kind::PersistentVolumeClaim,
];
const INDEPENDENT: &[Kind] = &[
    Kind::ConfigMap,
    Kind::ConfigMap,
    Kind::Secret,
    Kind::ServiceAccount,
    Kind::PersistentVolumeClaim,
    Kind::PriorityClass,
    Kind::RoleBinding,
    Kind::Deployment,
    Kind::Job,
    Kind::Job,
    Kind::Pod,
];
const OWNERS: &[Owner] = &[
    Owner::Nobody,
    Owner::Nobody,
    Owner::ThisRelease,
    Owner::ThisRelease,
    Owner::ThisRelease,
    Owner::OtherRelease,
    Owner::OtherNamespace,
    Owner::Unlabelled,
];

pub(super) fn pair(seed: u64) -> Pair {
    let pair = Pair { seed, release: format!("p{seed}"), histories: Vec::new() };
    let mut generator = Generator { random: Rng::with_seed(seed), pair };
    // A pair is small, because its first failure hides whatever else it holds.
    match generator.random.u8(0..10) {
        0..4 => generator.add_hook_with_dependency(),
        4..6 => generator.add_container(Kind::CustomResourceDefinition, Kind::Widget),
        6 => generator.add_container(Kind::Namespace, Kind::ConfigMap),
        _ => generator.add_independent(),
    }
    if generator.chance(50) {
        generator.add_independent();
    }
    generator.pair
}

struct Generator {
    random: Rng,
    pair: Pair,
}

impl Generator {
    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(0..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.u32(0..choices.len() as u32) as usize]
    }

    /// Hooks of one weight run in the order of their names, so the names are in no fixed order.
    fn subject(&mut self, kind: Kind) -> Subject {
        let number = usize::from(self.random.u8(1..10)) * 10 + self.pair.histories.len();
        Subject::new(kind, &self.pair.release, number)
    }

    fn add_independent(&mut self) {
        let kind = self.pick(INDEPENDENT);
        let subject = self.subject(kind);
        self.add(subject, None, true);
    }

    fn add_hook_with_dependency(&mut self) {
        let (kind, workload) = (self.pick(POD_DEPENDENCIES), self.pick(&[Kind::Job, Kind::Job, Kind::Pod]));
        let dependency = self.subject(kind);
        let needs = Some((kind, dependency.name.clone()));
        let placement = self.chance(50).then(early_hook);
        self.add(dependency, placement, true);
        let subject = Subject { needs, ..self.subject(workload) };
        self.add(subject, None, false);
    }

    /// Adds a Namespace or a CRD, and an object that cannot exist without it.
    fn add_container(&mut self, kind: Kind, content: Kind) {
        let container = self.subject(kind);
        let name = container.name.clone();
        let sound = if kind == Kind::Namespace { Placement::Template } else { Placement::CrdsFolder };
        let placement = self.chance(55).then_some(sound);
        self.add(container, placement, true);
        let is_on_cluster = self.pair.histories.last().is_some_and(|history| history.cluster.is_some());
        let mut subject = self.subject(content);
        if kind == Kind::Namespace {
            subject.namespace = name;
        }
        self.add(subject, None, is_on_cluster);
    }

    /// `placement` is that in the base. Most bases must install, or too few upgrades would be tested.
    fn add(&mut self, subject: Subject, placement: Option<Placement>, may_be_on_cluster: bool) {
        let cluster = (may_be_on_cluster && self.chance(18)).then(|| self.pick(OWNERS));
        let mut first = self.entry(&subject);
        let is_in_base = match (cluster, &placement) {
            (Some(_), _) => self.chance(35),
            (None, Some(_)) => true,
            (None, None) => self.chance(75),
        };
        first.placement = placement.unwrap_or(first.placement);
        let mut base = Vec::from_iter(is_in_base.then(|| first.clone()));
        let mut new = vec![first];
        for _ in 0..self.pick(&[0, 1, 1, 1, 2]) {
            self.change(&subject, &mut new);
        }
        if self.chance(4) {
            self.change(&subject, &mut base);
        }
        // dryrun is told of the cluster as it is before the upgrade, so the install must not delete the object.
        let cluster = cluster.filter(|_| !base.iter().any(deletes_itself));
        self.pair.histories.push(History { subject, cluster, base, new });
    }

    fn change(&mut self, subject: &Subject, entries: &mut Vec<Entry>) {
        let Some(entry) = entries.first_mut() else { return };
        match self.random.u8(0..22) {
            0..4 => entries.clear(),
            4..10 => entry.placement = self.placement(subject),
            10..14 => entry.content.immutable = 1,
            14..16 => entry.is_kept = !entry.is_kept,
            16 => entry.file += 1,
            17 => entry.content.mutable = 1,
            18 => entry.has_generated_name = may_generate_name(subject),
            19 | 20 => {
                let copy = Entry { file: self.random.u8(0..3), ..entry.clone() };
                entries.push(copy);
            }
            _ => {
                let copy = Entry { placement: self.placement(subject), ..entry.clone() };
                entries.push(copy);
            }
        }
    }

    fn entry(&mut self, subject: &Subject) -> Entry {
        Entry {
            placement: self.placement(subject),
            content: Content::default(),
            is_kept: self.chance(18),
            has_generated_name: may_generate_name(subject) && self.chance(4),
            file: self.random.u8(0..3),
        }
    }

    fn placement(&mut self, subject: &Subject) -> Placement {
        let in_crds_folder = match subject.kind {
            Kind::CustomResourceDefinition => 35,
            Kind::ConfigMap | Kind::Namespace | Kind::PriorityClass => 6,
            _ => 0,
        };
        if self.chance(in_crds_folder) {
            return Placement::CrdsFolder;
        }
        if subject.needs.is_none() && self.chance(58) {
            return Placement::Template;
        }
        let has_policies = self.chance(65);
        let delete_policies =
            DELETE_POLICIES.into_iter().filter(|_| has_policies && self.random.bool()).collect();
        Placement::Hook {
            events: self.pick(EVENTS),
            weight: self.pick(&[-5, 0, 0, 0, 5, 10]),
            delete_policies,
        }
    }
}

fn deletes_itself(entry: &Entry) -> bool {
    matches!(&entry.placement, Placement::Hook { delete_policies, .. } if delete_policies.contains(&"hook-succeeded"))
}

fn early_hook() -> Placement {
    Placement::Hook { events: BEFORE, weight: -10, delete_policies: Vec::new() }
}

fn may_generate_name(subject: &Subject) -> bool {
    matches!(subject.kind, Kind::Job | Kind::Pod | Kind::Deployment | Kind::RoleBinding | Kind::Widget)
}
