//! Follows a Flux cluster from its entry folder through every Kustomization and HelmRelease.

mod assignment;
mod conclusion;
mod crds;
mod envsubst;
mod inventory;
mod kustomization;
mod order;
mod release;
mod releases;
mod sources;
mod unit;
mod values;
mod variables;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;
use serde_json::json;

pub(super) use self::crds::supply_crds;
use self::inventory::{Inventory, Reference};
use self::sources::{Sources, Supply};
use self::unit::{State, Unit};
use self::variables::Variables;
use super::SourceError;
use super::helm::Installed;
use super::inputs::FluxCluster;
use super::render::{Failure, Outcome, RenderContext, Renderer, Tree};
use crate::manifest::Redactor;
use crate::model::{Applier, Document, DocumentSet, Rendered};
use crate::paths::normalize;

/// With a name prefix, a Kustomization can make new ones of itself for ever.
const MAX_DEPTH: usize = 24;
const MAX_UNITS: usize = 10_000;

pub(super) async fn read(
    renderer: &Renderer<'_>,
    cluster: &FluxCluster,
    (root, entry): (&Arc<Tree>, &Path),
    prior: RenderContext<'_>,
    installed: &mut Installed,
) -> Result<DocumentSet, SourceError> {
    renderer.cache.note_read(root.working_path(Path::new("")));
    let sources = Sources::new(renderer, cluster, root).await;
    let mut walk = Walk {
        renderer,
        cluster,
        entry,
        sources,
        prior,
        inventory: Inventory::default(),
        units: Vec::new(),
        documents: Vec::new(),
    };
    prior.existing.iter().for_each(|document| walk.inventory.add(document));
    walk.enter().await;
    while walk.build().await || walk.substitute() || walk.render_releases(installed).await {}
    conclusion::conclude(walk.units, walk.documents, &walk.inventory, prior.existing, root.name(entry))
}

struct Walk<'a> {
    renderer: &'a Renderer<'a>,
    cluster: &'a FluxCluster,
    entry: &'a Path,
    sources: Sources<'a>,
    prior: RenderContext<'a>,
    inventory: Inventory,
    units: Vec<Unit>,
    documents: Vec<Document>,
}

/// Each step says whether it got anywhere.
impl Walk<'_> {
    /// After bootstrapping, the entry folder holds the Kustomization that applies it.
    async fn enter(&mut self) {
        let mut unit = Unit::entry(json!({"path": self.entry.to_string_lossy()}));
        unit.state = self
            .built(&Supply::ThisRepository { ignore: String::new() }, &unit)
            .await
            .map_or_else(State::Failed, State::Built);
        if let State::Built(built) = &unit.state {
            let documents = || built.iter().map(|built| &built.document);
            documents()
                .filter(|document| {
                    document.object().is_some_and(|object| object.kind.ends_with("Repository"))
                })
                .for_each(|source| self.inventory.add(source));
            unit = documents().filter_map(Unit::of).find(|unit| self.applies_entry(unit)).unwrap_or(unit);
        }
        self.units.push(unit);
    }

    fn applies_entry(&self, unit: &Unit) -> bool {
        !unit.is_release()
            && normalize(kustomization::path_of(&unit.spec)) == self.entry
            && matches!(
                self.sources.find(&unit.source(), &self.inventory, 0),
                Ok(Supply::ThisRepository { .. })
            )
    }

    async fn built(&self, supply: &Supply, unit: &Unit) -> Outcome<Vec<super::kustomize::Built>> {
        kustomization::build(self.renderer, &self.sources.open(supply).await?, &unit.spec).await
    }

    async fn build(&mut self) -> bool {
        let mut ready = Vec::new();
        for (index, unit) in
            self.units.iter_mut().enumerate().filter(|(_, unit)| unit.is_pending() && !unit.is_release())
        {
            match self.sources.find(&unit.source(), &self.inventory, 0) {
                Ok(supply) => ready.push((index, supply)),
                Err(source) => unit.state = State::Lacks(source),
            }
        }
        let builds: Vec<_> =
            ready.iter().map(|(index, supply)| self.built(supply, &self.units[*index])).collect();
        for ((index, _), built) in ready.iter().zip(join_all(builds).await) {
            self.units[*index].state = built.map_or_else(State::Failed, State::Built);
        }
        !ready.is_empty()
    }

    /// Takes those whose variables are all here; failing that, those that may bring what the others lack.
    fn substitute(&mut self) -> bool {
        let mut waiting = Vec::new();
        for (index, unit) in self.units.iter().enumerate() {
            if let State::Built(built) = &unit.state {
                let brings: HashSet<_> =
                    built.iter().filter_map(|built| Reference::to(built.document.object()?)).collect();
                let mut lacks = variables::sources(&unit.spec, &unit.reference.namespace);
                lacks.retain(|source| self.inventory.get(source).is_none() && !brings.contains(source));
                waiting.push((index, brings, lacks));
            }
        }
        let ranks = waiting.iter().map(|(index, brings, lacks)| {
            let can_wait =
                lacks.iter().any(|source| waiting.iter().any(|(_, others, _)| others.contains(source)));
            let is_leaf = !brings.iter().any(|brought| brought.kind == "Kustomization");
            (*index, (!lacks.is_empty()).then_some((can_wait, is_leaf)))
        });
        let ranks: Vec<_> = ranks.collect();
        let Some(best) = ranks.iter().map(|(_, rank)| *rank).min() else { return false };
        ranks.into_iter().filter(|(_, rank)| *rank == best).for_each(|(index, _)| self.finish(index));
        true
    }

    fn finish(&mut self, index: usize) {
        let State::Built(built) = std::mem::replace(&mut self.units[index].state, State::Done) else {
            return;
        };
        let unit = &self.units[index];
        let mut own = Inventory::default();
        built
            .iter()
            .filter(|_| unit.spec["postBuild"]["substituteFrom"].is_array())
            .for_each(|built| own.add(&built.document));
        let mut rendered =
            Rendered::new(&unit.owner, Applier::Flux { force: unit.spec["force"] == true }, &unit.secrets);
        rendered.secrets.learn_copied(built.iter().filter_map(|built| built.document.object()));
        let variables = Variables::gather(
            &unit.spec,
            &unit.reference.namespace,
            [&self.inventory, &own],
            &unit.secrets,
            &self.cluster.variables,
        );
        let documents = variables.map(|variables| {
            let mut documents: Vec<_> =
                built.iter().map(|built| variables.substitute(built, &rendered)).collect();
            documents
                .iter_mut()
                .for_each(|document| kustomization::finish(document, &unit.spec, &unit.owner.id));
            documents
        });
        self.adopt(index, documents);
    }

    /// Takes in what the unit at `parent` applies, and finds the units among it.
    fn adopt(&mut self, parent: usize, documents: Outcome<Vec<Document>>) {
        self.units[parent].state =
            documents.as_ref().map_or_else(|failure| State::Failed(failure.clone()), |_| State::Done);
        for document in documents.unwrap_or_default() {
            self.inventory.add(&document);
            let index = Some(self.documents.len());
            if let Some(mut unit) = Unit::of(&document).filter(|_| !kustomization::is_ignored(&document)) {
                if self.applies_entry(&unit) {
                    unit.state = State::Done;
                } else if unit.owner.lineage().count() > MAX_DEPTH || self.units.len() > MAX_UNITS {
                    unit.state =
                        State::Failed(Failure::Broken("Kustomizations are nested without end".into()));
                }
                match self.units.iter_mut().find(|known| known.reference == unit.reference) {
                    Some(known) => known.document = known.document.or(index),
                    None => self.units.push(Unit { document: index, parent: Some(parent), ..unit }),
                }
            }
            self.documents.push(document);
        }
    }
}

/// All that any of them took from Secrets.
fn secrets_of(units: &[Unit]) -> Redactor {
    let mut secrets = Redactor::default();
    units.iter().for_each(|unit| secrets.absorb(&unit.secrets));
    secrets
}
