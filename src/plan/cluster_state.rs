//! The one function that says what is on the cluster after the apply.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::removed_apis::is_built_in_group;
use super::rest_mapper::RestMapper;
use crate::manifest::{Object, ObjectId};
use crate::model::{
    ApplyEffect, ClusterState, DeployUnit, DesiredEntry, Disposition, Document, DocumentSet, Inputs,
    LiveEntry, LiveSource, LoadedUnit, OnRemoval, OnUpdate, Ownership, SkipReason, UnitId, UnitState,
};

/// `mapper` must know every CRD of the inputs, because it decides which kinds are namespaced.
pub(super) fn after_apply(inputs: &Inputs, mapper: &RestMapper, default_namespace: &str) -> ClusterState {
    let [desired, existing, base] = inputs.parts();
    let identify = |document: &Document| mapper.id_of(document.object()?, default_namespace);
    let by_id = |documents| -> IndexMap<ObjectId, &Document> {
        let usable = <[Document]>::iter(documents).filter(|document| document.skip.is_none());
        usable.filter_map(|document| Some((identify(document)?, document))).collect()
    };
    let (existing, base) = (by_id(existing), by_id(base));
    let ids: Vec<_> = desired.iter().map(identify).collect();
    let winners = winners(desired, &ids);
    let replaces_live = |document: &Document| {
        is_applicable(document, mapper)
            && document.skip.is_none()
            && document.apply.on_update != OnUpdate::Leave
    };
    let pruning = Pruning::new(&inputs.desired);

    let mut live = IndexMap::new();
    for id in existing.keys().chain(base.keys().filter(|id| !existing.contains_key(*id))) {
        let winner = winners.get(id).map(|&index| &desired[index]);
        let is_updated = winner.is_some_and(replaces_live);
        // The base is what the same tool applied last, so an update goes over it. Otherwise `--with` knows better.
        let (document, source) = match (existing.get(id), base.get(id)) {
            (Some(document), previous) if previous.is_none() || !is_updated => (*document, LiveSource::With),
            _ => (base[id], LiveSource::Base),
        };
        let disposition = match source {
            _ if is_updated => Disposition::Updated,
            LiveSource::Base if winner.is_none() => pruning.disposition(document),
            LiveSource::Base | LiveSource::With => Disposition::Retained,
        };
        live.insert(id, LiveEntry { document: document.clone(), id: id.clone(), source, disposition });
    }

    let entries = desired.iter().zip(&ids).enumerate().map(|(index, (document, id))| {
        document.object()?;
        let live = id.as_ref().and_then(|id| live.get_index_of(id));
        let effect = match id {
            _ if !is_applicable(document, mapper) => ApplyEffect::Ignored,
            Some(id) if winners[id] != index => ApplyEffect::Superseded,
            _ if live.is_some() && !replaces_live(document) => ApplyEffect::Ignored,
            _ => ApplyEffect::Applied,
        };
        Some(DesiredEntry { id: id.clone(), live, effect })
    });
    ClusterState { desired: entries.collect(), live: live.into_values().collect() }
}

/// Whether its tool applies it, and the cluster can have its API. A custom resource's CRD may merely not be supplied.
fn is_applicable(document: &Document, mapper: &RestMapper) -> bool {
    let is_served =
        |object: &Object| !is_built_in_group(&object.group_kind().group) || mapper.find(object).is_some();
    document.object().is_some_and(is_served)
        && document.skip.as_ref().is_none_or(|skip| skip.reason != SkipReason::NotApplied)
}

/// For each object, the desired document whose version the cluster ends with: the last that does not give way.
fn winners<'a>(desired: &[Document], ids: &'a [Option<ObjectId>]) -> HashMap<&'a ObjectId, usize> {
    let mut winners = HashMap::new();
    for (index, id) in ids.iter().enumerate().filter_map(|(index, id)| Some((index, id.as_ref()?))) {
        let (document, winner) = (&desired[index], winners.entry(id).or_insert(index));
        let gives_way = document.skip.is_some() || document.apply.ownership == Ownership::Shared;
        if !gives_way || (document.skip.is_none() && desired[*winner].skip.is_some()) {
            *winner = index;
        }
    }
    winners
}

/// Decides what becomes of a base object that no desired document lists.
struct Pruning<'a> {
    units: HashMap<&'a UnitId, &'a LoadedUnit>,
    has_unreadable_document: bool,
}

impl<'a> Pruning<'a> {
    fn new(desired: &'a DocumentSet) -> Self {
        Self {
            units: desired.units.iter().map(|loaded| (&loaded.unit.id, loaded)).collect(),
            has_unreadable_document: desired.documents.iter().any(|document| document.object().is_none()),
        }
    }

    fn disposition(&self, document: &Document) -> Disposition {
        let is_unrendered = |loaded: &&LoadedUnit| loaded.state != UnitState::Rendered;
        let (may_be_listed, is_deleted) = match document.unit() {
            Some(unit) => (
                unit.lineage().filter_map(|unit| self.units.get(&unit.id)).any(is_unrendered),
                self.deletes(unit),
            ),
            // A plain base may be the earlier output of any unit.
            None => (self.units.values().any(is_unrendered), true),
        };
        match document.apply.on_removal {
            OnRemoval::Keep => Disposition::Retained,
            OnRemoval::Untracked => Disposition::Unknown,
            OnRemoval::Delete if may_be_listed => Disposition::Unknown,
            OnRemoval::Delete if !is_deleted => Disposition::Retained,
            OnRemoval::Delete if self.has_unreadable_document => Disposition::Unknown,
            OnRemoval::Delete => Disposition::Pruned,
        }
    }

    /// Whether a unit of the base deletes an object that it no longer has.
    fn deletes(&self, unit: &DeployUnit) -> bool {
        match self.units.get(&unit.id) {
            Some(current) => current.unit.prunes,
            None => {
                unit.prunes
                    && unit
                        .lineage()
                        .take_while(|unit| !self.units.contains_key(&unit.id))
                        .all(|unit| unit.is_pruned)
            }
        }
    }
}
