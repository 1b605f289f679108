//! Decides, once and without I/O, what happens to each document.

mod allocations;
mod catalogue;
mod crd;
mod crd_use;
mod duplicates;

mod parameter;
mod planner;
mod pod_defaults;
mod prior;
mod release;
mod removed_apis;

mod scene;
mod schedule;
mod subject;

pub(super) use self::allocations::Allocation;
pub(super) use self::catalogue::BuiltIns;
pub(super) use self::crd::Crd;
pub(super) use self::crd_use::Fields;
pub(super) use self::pod_defaults::PodDefaults;
pub(super) use self::removed_apis::is_built_in_group;
pub(super) use self::scene::{Cached, Scene};
pub(crate) use self::subject::Sealing;
pub(super) use self::subject::{Body, Subject};
use std::sync::Arc;

use self::catalogue::Catalogue;
use self::planner::Planner;
use super::Check;
use crate::manifest::Object;
use crate::model::{Diagnostic, Document, Inputs, KindClass};

pub(super) struct Plan {
    /// One for each document of the release.
    pub items: Vec<Item>,
    /// What the cluster holds before the release.
    pub priors: Vec<Prior>,
    /// What is said of the setting and the base without asking the server.
    pub diagnostics: Vec<(Document, Diagnostic)>,
    pub removals: Vec<Removal>,
    pub scene: Scene,
    /// A better plan can be made with the list of all built-in kinds.
    pub has_unknown_kinds: bool,
}

pub(crate) struct Item {
    pub fate: Fate,
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) enum Fate {
    Rejected,
    Skipped,
    Judged(Box<Task>),
}

/// A document that goes to the server.
#[derive(Debug, Hash)]
pub(super) struct Task {
    pub subject: Subject,
    /// The index of what it replaces among the priors.
    pub prior: Option<usize>,
    pub treatment: Treatment,
    /// A later document defines the same object.
    pub superseded: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Treatment {
    DryRun,
    /// A dry run that nothing stored can affect, so it need not wait for any wave.
    DryRunAtOnce,
    /// Another version of it is stored and stays, so only a POST can judge it.
    CreateOnly,
    /// Other verdicts depend on it, so it is judged and stored first.
    Define(Wave),
    /// Only a real write shows whether it can be stored.
    DryRunThenWrite,
}

impl Treatment {
    pub fn stores(self) -> bool {
        matches!(self, Self::Define(_) | Self::DryRunThenWrite)
    }
}

/// The order in which objects are stored. Each wave may rely on those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Wave {
    /// CRDs and Namespaces, in their earliest form.
    Frame,
    Classes,
    /// The objects of the setting and the base.
    Contents,
    /// Changes to CRDs and Namespaces.
    FrameChanges,
    /// Changes to classes, and policy parameters.
    Parameters,
    /// From here on the server refuses things for the cluster's own reasons.
    Limits,
    Bindings,
    /// Changes to CRDs and Namespaces where policies must see them.
    UnderPolicies,
}

/// An object of the setting or the base.
pub(super) struct Prior {
    pub document: Document,
    pub subject: Subject,
    pub source: PriorSource,
    pub standing: Standing,
    /// `None` if storing it would change no verdict.
    pub wave: Option<Wave>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum PriorSource {
    Setting,
    Base,
    /// A document that `--skip` passes over. It is applied all the same, so others may rely on it.
    Skipped,
}

/// What the release does to a prior object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Standing {
    Stays,
    Replaced,
    Dropped,
}

/// An object that the release deletes.
pub(super) struct Removal {
    pub document: Document,
    pub namespace: Option<String>,
    pub diagnostic: Diagnostic,
}

/// How much of the setting is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Extent {
    /// Only what can change a verdict.
    #[default]
    Needed,
    /// All of it, for somebody else's client.
    Whole,
}

/// Whether the server will be asked about other documents later.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lifetime {
    OneRun,
    Kept,
}

impl Plan {
    pub fn new(
        check: &Check,
        documents: &Inputs,
        built_ins: &BuiltIns,
        extent: Extent,
        lifetime: Lifetime,
    ) -> Self {
        let [release, existing, base] =
            documents.parts().map(|part| part.iter().filter_map(Document::object).collect::<Vec<_>>());
        let crds = documents
            .objects()
            .filter_map(|object| Some((Arc::as_ptr(&object.json), Arc::new(Crd::of(object)?))));
        let planner = Planner { check, extent, crds: crds.collect() };

        let after = planner.catalogue(built_ins, &planner.in_force(documents));
        let before = planner.catalogue(built_ins, &[&release[..], &existing, &base].concat());
        let is_unknown = |objects: &[&Object], catalogue: &Catalogue| {
            objects.iter().any(|object| catalogue.find(object).is_none())
        };
        let has_unknown_kinds =
            is_unknown(&release, &after) || is_unknown(&existing, &before) || is_unknown(&base, &before);
        let items = release::plan(&planner, documents, &after);
        let mut plan = Self {
            items,
            priors: Vec::new(),
            diagnostics: Vec::new(),
            removals: Vec::new(),
            scene: Scene::default(),
            has_unknown_kinds,
        };
        prior::add(&mut plan, &planner, documents, &before);
        schedule::assign(&mut plan, check, &after, extent, lifetime);
        plan
    }

    /// The judged documents, with their indices.
    pub fn tasks(&self) -> impl Iterator<Item = (usize, &Task)> {
        self.items.iter().enumerate().filter_map(|(index, item)| match &item.fate {
            Fate::Judged(task) => Some((index, &**task)),
            Fate::Rejected | Fate::Skipped => None,
        })
    }

    fn tasks_mut(&mut self) -> impl Iterator<Item = &mut Task> {
        self.items.iter_mut().filter_map(|item| match &mut item.fate {
            Fate::Judged(task) => Some(&mut **task),
            Fate::Rejected | Fate::Skipped => None,
        })
    }

    /// The objects that the cluster holds after the release.
    pub fn final_subjects(&self) -> impl Iterator<Item = &Subject> {
        let staying =
            self.priors.iter().filter(|prior| prior.standing == Standing::Stays).map(|prior| &prior.subject);
        staying.chain(self.tasks().filter(|(_, task)| !task.superseded).map(|(_, task)| &task.subject))
    }

    /// The Secrets that are stored for a policy to read.
    pub fn secret_parameters(&self) -> impl Iterator<Item = &Object> {
        let held =
            self.priors.iter().filter(|prior| prior.standing == Standing::Stays && prior.wave.is_some());
        let defined = self.tasks().filter(|(_, task)| task.treatment.stores()).map(|(_, task)| &task.subject);
        let stored = held.map(|prior| &prior.subject).chain(defined);
        stored.filter(|subject| subject.class == KindClass::Secret).map(|subject| &subject.object)
    }

    pub fn crds(&self) -> impl Iterator<Item = &Crd> {
        let subjects =
            self.priors.iter().map(|prior| &prior.subject).chain(self.tasks().map(|(_, task)| &task.subject));
        subjects.filter_map(|subject| subject.crd.as_deref())
    }

    /// Plans with one fingerprint leave the server in the same state.
    pub fn fingerprint(&self) -> u128 {
        let priors: Vec<_> = self
            .priors
            .iter()
            .map(|prior| (&prior.subject, prior.source, prior.standing, prior.wave))
            .collect();
        // A claim's next version decides which class its last one is given.
        let leaves_trace = |task: &&Task| {
            task.treatment.stores() || (task.prior.is_some() && task.subject.class == KindClass::Claim)
        };
        let stored: Vec<_> = self.tasks().map(|(_, task)| task).filter(leaves_trace).collect();
        let versions: Vec<_> =
            self.tasks().filter_map(|(_, task)| Some((task.prior?, &task.subject.address))).collect();
        super::fingerprint(&(priors, stored, versions, &self.scene))
    }
}
