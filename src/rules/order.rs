//! What waits for what, while Flux fills a new cluster.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;

use crate::manifest::{FieldPath, GroupKind, Object, ServedKind};
use crate::model::{Applier, Document, UnitId};

const CLUSTER_WIDE_GROUPS: [&str; 6] = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "certificates.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "storage.k8s.io",
];

/// A Kustomization or a HelmRelease. It names other steps by index.
pub(crate) struct Step {
    pub id: UnitId,
    pub document: Option<usize>,
    pub parent: Option<usize>,
    /// Each with its place in `dependsOn`.
    pub depends_on: Vec<(usize, usize)>,
    /// Those that must be ready before it is.
    pub awaits: Vec<usize>,
    pub creates_namespace: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Definition {
    Crd(GroupKind),
    Namespace(String),
}

impl Definition {
    pub fn of(object: &Object) -> Option<Self> {
        match object.group_kind().as_strs() {
            ("", "Namespace") => object.name.clone().map(Self::Namespace),
            _ => ServedKind::of(object).map(|kind| Self::Crd(kind.group_kind)),
        }
    }
}

impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crd(kind) => write!(f, "the CRD of {}", kind.kind),
            Self::Namespace(name) => write!(f, "the Namespace {name}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    /// Its CRDs and Namespaces are applied, which Flux does first.
    Defined,
    Applied,
    Ready,
}

pub(super) type Event = (usize, Phase);

pub(super) struct Wait {
    pub from: Event,
    pub on: Event,
    pub reason: Reason,
}

pub(super) enum Reason {
    OwnEarlierPhase,
    DependsOn { place: usize },
    AppliedBy,
    Health,
    Needs { definition: Definition, document: usize },
}

pub(crate) struct Order {
    pub(super) steps: Vec<Step>,
    pub(super) waits: Vec<Wait>,
    by_event: HashMap<Event, Vec<usize>>,
}

impl Order {
    pub fn new(steps: Vec<Step>, documents: &[Document], exists: &impl Fn(&Definition) -> bool) -> Self {
        let mut waits = Vec::new();
        let mut wait = |from, on, reason| waits.push(Wait { from, on, reason });
        let mut providers: HashMap<Definition, HashSet<Event>> = HashMap::new();
        for (index, step) in steps.iter().enumerate() {
            let [defined, applied, ready] =
                [Phase::Defined, Phase::Applied, Phase::Ready].map(|phase| (index, phase));
            step.depends_on.iter().for_each(|&(place, other)| {
                wait(defined, (other, Phase::Ready), Reason::DependsOn { place })
            });
            step.parent
                .into_iter()
                .for_each(|parent| wait(defined, (parent, Phase::Applied), Reason::AppliedBy));
            step.awaits
                .iter()
                .filter(|other| **other != index)
                .for_each(|&other| wait(ready, (other, Phase::Ready), Reason::Health));
            wait(applied, defined, Reason::OwnEarlierPhase);
            wait(ready, applied, Reason::OwnEarlierPhase);
            if let Some(namespace) = &step.creates_namespace {
                providers.entry(Definition::Namespace(namespace.clone())).or_default().insert(defined);
            }
        }
        let indices: HashMap<_, _> = steps.iter().map(|step| &step.id).zip(0..).collect();
        let objects = documents.iter().enumerate().filter_map(|(index, document)| {
            Some((index, *indices.get(&document.unit()?.id)?, document.object()?, document.applier()))
        });
        let objects: Vec<_> = objects.collect();
        for (_, step, object, applier) in &objects {
            let phase = if matches!(applier, Applier::Helm(_)) { Phase::Applied } else { Phase::Defined };
            if let Some(definition) = Definition::of(object) {
                providers.entry(definition).or_default().insert((*step, phase));
            }
        }
        let kinds = objects.iter().filter_map(|(_, _, object, _)| ServedKind::of(object));
        let scopes = kinds.map(|kind| (kind.group_kind, kind.namespaced)).collect();
        let mut seen = HashSet::new();
        for &(document, step, object, _) in &objects {
            let namespace = object.namespace.clone().filter(|_| is_namespaced(&object.group_kind(), &scopes));
            for definition in
                namespace.map(Definition::Namespace).into_iter().chain([Definition::Crd(object.group_kind())])
            {
                // Of several providers, any may come first.
                let provider =
                    providers.get(&definition).filter(|all| all.len() == 1).and_then(|all| all.iter().next());
                if let Some(&provider) = provider.filter(|provider| {
                    provider.0 != step && !exists(&definition) && seen.insert((step, definition.clone()))
                }) {
                    wait((step, Phase::Applied), provider, Reason::Needs { definition, document });
                }
            }
        }
        let mut by_event: HashMap<_, Vec<_>> = HashMap::new();
        waits.iter().enumerate().for_each(|(index, wait)| by_event.entry(wait.from).or_default().push(index));
        Self { steps, waits, by_event }
    }

    /// The shortest chain of `wanted` waits by which `from` waits for `to`.
    pub(super) fn chain(&self, from: Event, to: Event, wanted: impl Fn(&Wait) -> bool) -> Option<Vec<&Wait>> {
        let mut reached_by: HashMap<Event, Option<&Wait>> = HashMap::from([(from, None)]);
        let mut queue = VecDeque::from([from]);
        while let Some(event) = queue.pop_front() {
            if event == to {
                let mut chain: Vec<_> =
                    std::iter::successors(reached_by[&to], |wait| reached_by[&wait.from]).collect();
                chain.reverse();
                return Some(chain);
            }
            for wait in self
                .by_event
                .get(&event)
                .into_iter()
                .flatten()
                .map(|&index| &self.waits[index])
                .filter(|wait| wanted(wait))
            {
                reached_by.entry(wait.on).or_insert_with(|| {
                    queue.push_back(wait.on);
                    Some(wait)
                });
            }
        }
        None
    }

    /// The document and the field that cause a wait, where the user wrote one.
    pub(super) fn cause(&self, wait: &Wait) -> Option<(usize, FieldPath)> {
        match &wait.reason {
            Reason::DependsOn { place } => {
                Some((self.steps[wait.from.0].document?, FieldPath::of("spec.dependsOn").index(*place)))
            }
            Reason::Needs { definition: Definition::Crd(_), document } => {
                Some((*document, FieldPath::of("kind")))
            }
            Reason::Needs { document, .. } => Some((*document, FieldPath::of("metadata.namespace"))),
            Reason::OwnEarlierPhase | Reason::AppliedBy | Reason::Health => None,
        }
    }
}

/// Renderers give a namespace even to what has none. Where no CRD tells, the kind's name is the best guess.
fn is_namespaced(kind: &GroupKind, by_crds: &HashMap<GroupKind, bool>) -> bool {
    by_crds.get(kind).copied().unwrap_or_else(|| match kind.as_strs() {
        ("", kind) => !["Namespace", "Node", "PersistentVolume"].contains(&kind),
        (group, kind) => {
            !CLUSTER_WIDE_GROUPS.contains(&group) && !kind.starts_with("Cluster") && !kind.ends_with("Class")
        }
    })
}
