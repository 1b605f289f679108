//! Works out what the cluster holds before the release, and what the release does to it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::catalogue::{Catalogue, Unknown};
use super::planner::Planner;
use super::{Extent, Plan, Prior, PriorSource, Removal, Standing, release};
use crate::manifest::{Content, Object, ObjectId};
use crate::model::{
    DeployUnit, Diagnostic, Document, Inputs, KindClass, ObjectRef, OnRemoval, Rule, Severity, SkipReason,
    UnitId,
};

pub(super) fn add(plan: &mut Plan, planner: &Planner, documents: &Inputs, catalogue: &Catalogue) {
    let [release, existing, base] = documents.parts();
    let identify = |object: &Object| identify(planner, catalogue, object);
    let ids = |part: &[Document]| {
        part.iter().filter_map(|document| identify(document.object()?)).collect::<HashSet<_>>()
    };
    let (released, in_setting) = (ids(release), ids(existing));
    let generated: HashSet<_> = released.iter().map(without_hash).filter(Option::is_some).collect();
    let judged: HashSet<_> = plan.tasks().filter_map(|(_, task)| task.subject.address.id()).collect();

    let skipped = release.iter().filter(|document| {
        document.object().is_some_and(|object| release::is_skipped(planner.check, object))
    });
    let from = |source| move |document| (document, source);
    let sources = existing
        .iter()
        .map(from(PriorSource::Setting))
        .chain(base.iter().filter(|document| document.skip.is_none()).map(from(PriorSource::Base)))
        .chain(skipped.map(from(PriorSource::Skipped)));

    let mut priors = IndexMap::new();
    let mut removals = IndexMap::new();
    let mut unconverted = Vec::new();
    let owners = release
        .iter()
        .filter_map(Document::unit)
        .flat_map(|owner| owner.lineage())
        .map(|owner| (&owner.id, owner))
        .collect();
    for (document, source) in sources {
        let Some(object) = document.object() else {
            plan.diagnostics
                .extend(unreadable(document, source).map(|diagnostic| (document.clone(), diagnostic)));
            continue;
        };
        let Some(id) = identify(object) else { continue };
        let standing = match source {
            _ if judged.contains(&id) => Standing::Replaced,
            PriorSource::Base if in_setting.contains(&id) => continue,
            PriorSource::Base if planner.is_kept(document) => Standing::Stays,
            PriorSource::Base => Standing::Dropped,
            PriorSource::Setting | PriorSource::Skipped => Standing::Stays,
        };
        if standing == Standing::Dropped
            && !released.contains(&id)
            && document.apply.on_removal == OnRemoval::Delete
            && document.unit().is_none_or(|owner| {
                lets_go(
                    owner,
                    &owners,
                    &documents.desired.unrendered().map(|unit| unit.id.clone()).collect::<Vec<_>>(),
                )
            })
        {
            removals.insert(id.clone(), removal(document, &id, generated.contains(&without_hash(&id))));
        }
        match catalogue.find(object).or_else(|| catalogue.built_ins.successor(object)) {
            Some(resource) => {
                let subject = planner.subject(document, object, &resource);
                priors
                    .insert(id, Prior { document: document.clone(), subject, source, standing, wave: None });
            }
            None if source == PriorSource::Skipped => {}
            None => {
                let why = match catalogue.explain(object) {
                    Unknown::Mistake(diagnostic) => diagnostic.message,
                    Unknown::MissingCrd if planner.extent == Extent::Whole => {
                        "no CRD defines its kind".to_owned()
                    }
                    // The release's own objects of the kind already have a finding.
                    Unknown::MissingCrd | Unknown::Aggregated => continue,
                };
                plan.diagnostics.push((document.clone(), source.not_stored(&id, &why)));
            }
        }
    }
    priors.retain(|id, prior| {
        prior.subject.address.path().is_some() && id.namespace.as_deref().is_none_or(ObjectRef::fits_url)
    });

    // Without its conversion webhook, the stored object cannot be read at another version.
    for (_, task) in plan.tasks() {
        let Some(id) = task.subject.address.id() else { continue };
        let moves = priors
            .get(&id)
            .is_some_and(|prior| prior.subject.address.resource != task.subject.address.resource);
        if moves && catalogue.crd(&id.group_kind).is_some_and(|crd| crd.converts_by_webhook) {
            unconverted.extend(priors.shift_remove(&id).map(|prior| {
                let why = "its change of version takes a conversion webhook";
                (prior.document, prior.source.not_stored(&id, why))
            }));
        }
    }
    plan.diagnostics.append(&mut unconverted);

    let indices: HashMap<_, _> = priors.keys().cloned().zip(0..).collect();
    for task in plan.tasks_mut() {
        task.prior = task.subject.address.id().and_then(|id| indices.get(&id).copied());
    }
    plan.priors = priors.into_values().collect();
    // An object in a document that cannot be read only seems to be gone.
    if release.iter().all(|document| document.object().is_some()) {
        plan.removals = removals.into_values().collect();
    }
}

/// Whether an object that `owner` had in the base, and no longer seems to have, is really deleted.
fn lets_go(owner: &DeployUnit, now: &HashMap<&UnitId, &DeployUnit>, gaps: &[UnitId]) -> bool {
    let is_unseen = owner.lineage().any(|owner| gaps.contains(&owner.id));
    let mut gone = owner.lineage().take_while(|owner| !now.contains_key(&owner.id));
    !is_unseen
        && now
            .get(&owner.id)
            .map_or_else(|| owner.prunes && gone.all(|owner| owner.is_pruned), |owner| owner.prunes)
}

/// The identity under which a cluster holds it, whether or not this server serves its version.
fn identify(planner: &Planner, catalogue: &Catalogue, object: &Object) -> Option<ObjectId> {
    let namespace = object.namespace.as_deref().unwrap_or(&planner.check.namespace);
    let at_any_version = || catalogue.crd(&object.group_kind())?.resources().next();
    match catalogue.find(object).or_else(|| catalogue.built_ins.successor(object)).or_else(at_any_version) {
        Some(resource) => resource.address(namespace, object.name.as_deref()).id(),
        None => Some(ObjectId {
            group_kind: object.group_kind(),
            namespace: Some(namespace.to_owned()),
            name: object.name.clone()?,
        }),
    }
}

fn unreadable(document: &Document, source: PriorSource) -> Option<Diagnostic> {
    let error = document.diagnostics.iter().find(|diagnostic| diagnostic.is_error())?.clone();
    let message = match document.parsed.content {
        Content::OtherYaml => format!("a document of {source} is no Kubernetes object, and was left out"),
        _ => format!("a document of {source} cannot be read, and was left out: {}", error.message),
    };
    Some(Diagnostic::not_checked(SkipReason::InvalidBase, message).in_place_of(&error))
}

/// For the name of an object that a kustomize generator made.
fn without_hash(id: &ObjectId) -> Option<ObjectId> {
    let (stem, hash) = id.name.rsplit_once('-')?;
    let is_hash = hash.len() == 10 && hash.chars().all(|c| "2456789bcdfghkmt".contains(c));
    is_hash.then(|| ObjectId { name: stem.to_owned(), ..id.clone() })
}

/// With a successor under a new hash, no data is lost.
fn removal(document: &Document, id: &ObjectId, has_successor: bool) -> Removal {
    let diagnostic = match KindClass::of(&id.group_kind).holds_data() && !has_successor {
        true => Diagnostic::new(Rule::Removed, format!("the release removes {id}, and data goes with it")),
        false => {
            Diagnostic::new(Rule::Removed, format!("the release removes {id}")).with_severity(Severity::Note)
        }
    };
    Removal { document: document.clone(), namespace: id.namespace.clone(), diagnostic }
}

impl PriorSource {
    pub fn not_stored(self, id: &ObjectId, why: &str) -> Diagnostic {
        let consequence = match self {
            Self::Base => "so no update of it was checked",
            Self::Setting | Self::Skipped => "so it had no effect",
        };
        Diagnostic::not_checked(
            SkipReason::InvalidBase,
            format!("{id} of {self} could not be stored, {consequence}: {why}"),
        )
    }
}

impl std::fmt::Display for PriorSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Setting => "--with",
            Self::Base => "the base",
            Self::Skipped => "a skipped kind",
        })
    }
}
