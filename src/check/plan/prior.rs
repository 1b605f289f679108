//! Works out what the cluster holds before the release, and what the release does to it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::catalogue::{Catalogue, Unknown};
use super::handling::Handling;
use super::{Extent, Plan, Planner, Prior, PriorSource, Removal, Role, Standing, release};
use crate::api::Address;
use crate::finding::{Rule, Severity};
use crate::manifest::{Content, Document, Object, ObjectId, Owner, OwnerId, Remark};
use crate::source::Documents;

pub(super) fn add(plan: &mut Plan, planner: &Planner, documents: &Documents, catalogue: &Catalogue) {
    let [release, setting, base] = documents.parts();
    let identify = |object: &Object| identify(planner, catalogue, object);
    let ids = |part: &[Document]| {
        part.iter().filter_map(|document| identify(document.object()?)).collect::<HashSet<_>>()
    };
    let (released, in_setting) = (ids(release), ids(setting));
    let generated: HashSet<_> = released.iter().map(without_hash).filter(Option::is_some).collect();
    let judged: HashSet<_> = plan.tasks().filter_map(|(_, task)| task.subject.address.id()).collect();

    let skipped = release.iter().filter(|document| {
        document.object().is_some_and(|object| release::is_skipped(planner.check, object))
    });
    let from = |source| move |document| (document, source);
    let sources = setting
        .iter()
        .map(from(PriorSource::Setting))
        .chain(base.iter().filter(|document| document.withheld().is_none()).map(from(PriorSource::Base)))
        .chain(skipped.map(from(PriorSource::Skipped)));

    let mut priors = IndexMap::new();
    let mut removals = IndexMap::new();
    let mut unconverted = Vec::new();
    let owners = release
        .iter()
        .filter_map(Document::owner)
        .flat_map(|owner| owner.lineage())
        .map(|owner| (&owner.id, owner))
        .collect();
    for (document, source) in sources {
        let Some(object) = document.object() else {
            plan.remarks.extend(unreadable(document, source).map(|remark| (document.clone(), remark)));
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
            && Handling::of(object, document.applier(), planner.check.apply).pruned
            && document.owner().is_none_or(|owner| lets_go(owner, &owners, &documents.release.gaps))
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
                    Unknown::Mistake(remark) => remark.message,
                    Unknown::MissingCrd if planner.extent == Extent::Whole => {
                        "no CRD defines its kind".to_owned()
                    }
                    // The release's own objects of the kind already have a finding.
                    Unknown::MissingCrd | Unknown::Aggregated => continue,
                };
                plan.remarks.push((document.clone(), source.not_stored(&id, &why)));
            }
        }
    }
    priors.retain(|id, prior| {
        prior.subject.address.path().is_some() && id.namespace.as_deref().is_none_or(Address::fits_url)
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
    plan.remarks.append(&mut unconverted);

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
fn lets_go(owner: &Owner, now: &HashMap<&OwnerId, &Owner>, gaps: &[OwnerId]) -> bool {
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

fn unreadable(document: &Document, source: PriorSource) -> Option<Remark> {
    let error = document.remarks.iter().find(|remark| remark.is_error())?.clone();
    let message = match document.content {
        Content::Foreign => format!("a document of {source} is no Kubernetes object, and was left out"),
        _ => format!("a document of {source} cannot be read, and was left out: {}", error.message),
    };
    Some(error.reworded(Rule::NotChecked, message))
}

/// For the name of an object that a kustomize generator made.
fn without_hash(id: &ObjectId) -> Option<ObjectId> {
    let (stem, hash) = id.name.rsplit_once('-')?;
    let is_hash = hash.len() == 10 && hash.chars().all(|c| "2456789bcdfghkmt".contains(c));
    is_hash.then(|| ObjectId { name: stem.to_owned(), ..id.clone() })
}

/// With a successor under a new hash, no data is lost.
fn removal(document: &Document, id: &ObjectId, has_successor: bool) -> Removal {
    let remark = match Role::of(&id.group_kind).holds_data() && !has_successor {
        true => Remark::new(Rule::Removed, format!("the release removes {id}, and data goes with it")),
        false => {
            Remark::new(Rule::Removed, format!("the release removes {id}")).with_severity(Severity::Note)
        }
    };
    Removal { document: document.clone(), namespace: id.namespace.clone(), remark }
}

impl PriorSource {
    pub fn not_stored(self, id: &ObjectId, why: &str) -> Remark {
        let consequence = match self {
            Self::Base => "so no update of it was checked",
            Self::Setting | Self::Skipped => "so it had no effect",
        };
        Remark::new(Rule::NotChecked, format!("{id} of {self} could not be stored, {consequence}: {why}"))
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
