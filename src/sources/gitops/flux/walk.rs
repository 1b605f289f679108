//! The units and objects that have been found so far, on the way from the entry folder.

use std::path::Path;

use super::kustomization;
use super::object_index::ObjectIndex;
use super::sources::{SourceOrigin, SourceResolver};
use super::unit::{FluxUnit, Progress};
use crate::model::{Document, SkipReason, is_flux_group};
use crate::paths::normalize;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::gitops::limits::{MAX_DEPTH, MAX_UNITS};
use crate::sources::helm::RenderContext;
use crate::sources::input::FluxCluster;
use crate::sources::render::Renderer;

pub(super) struct Walk<'a> {
    pub renderer: &'a Renderer<'a>,
    pub cluster: &'a FluxCluster,
    /// The entry folder, from the repository's root.
    pub entry: &'a Path,
    pub sources: SourceResolver<'a>,
    pub context: RenderContext<'a>,
    pub object_index: ObjectIndex,
    pub units: Vec<FluxUnit>,
    pub documents: Vec<Document>,
    /// How many of the documents ResourceSets have made.
    pub objects_of_resource_sets: usize,
}

impl Walk<'_> {
    /// Whether `unit` is the Kustomization of the entry folder, as `flux bootstrap` writes it.
    pub fn applies_entry(&self, unit: &FluxUnit) -> bool {
        unit.is_kustomization()
            && unit.deploy_unit.destination.is_local()
            && normalize(kustomization::path_of(&unit.spec)) == self.entry
            && matches!(
                self.sources.find(&unit.source(), &self.object_index, 0),
                Ok(SourceOrigin::ThisRepository { .. })
            )
    }

    /// Records what the unit at `parent` applies, and adds the deploy units among that.
    pub fn finish_unit(&mut self, parent: usize, documents: RenderResult<Vec<Document>>) {
        self.units[parent].state =
            documents.as_ref().map_or_else(|failure| Progress::Failed(failure.clone()), |_| Progress::Done);
        for mut document in documents.unwrap_or_default() {
            // Flux reads its own objects, ConfigMaps and Secrets only from the cluster that it runs on.
            if document.cluster().is_some() {
                if document.object().is_some_and(|object| is_flux_group(&object.group_kind().group)) {
                    let why = "the Flux of another cluster reconciles them; check that cluster with --flux";
                    document.skip(SkipReason::OtherCluster, why);
                }
                self.documents.push(document);
                continue;
            }
            self.object_index.add(&document);
            let index = Some(self.documents.len());
            if let Some(mut unit) = FluxUnit::of(&document).filter(|_| !kustomization::is_ignored(&document))
            {
                if self.applies_entry(&unit) {
                    unit.state = Progress::Done;
                } else if unit.deploy_unit.lineage().count() > MAX_DEPTH || self.units.len() > MAX_UNITS {
                    unit.state = Progress::Failed(Failure::broken(
                        "nesting",
                        "",
                        "Kustomizations or ResourceSets are nested without end",
                    ));
                }
                match self.units.iter_mut().find(|known| known.reference == unit.reference) {
                    Some(known) => {
                        known.document = known.document.or(index);
                        known.other_parents.extend(document.unit().map(|parent| parent.id.clone()));
                    }
                    None => self.units.push(FluxUnit { document: index, ..unit }),
                }
            }
            self.documents.push(document);
        }
    }
}
