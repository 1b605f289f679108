//! All that the sources have loaded for one check.

use std::collections::HashSet;

use super::deploy_unit::{DeployUnit, LoadedUnit, UnitState};
use super::document::{Document, objects_of};
use super::finding::Finding;
use super::skip_reason::SkipReason;
use crate::manifest::Object;

#[derive(Clone, Default)]
pub(crate) struct Inputs {
    /// The documents under check.
    pub desired: DocumentSet,
    /// `--with`: what the cluster already holds.
    pub existing: DocumentSet,
    /// `--base`: what was applied last.
    pub base: Option<DocumentSet>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct DocumentSet {
    pub documents: Vec<Document>,
    /// The findings that belong to no document, such as those on a whole file.
    pub findings: Vec<Finding>,
    /// Every deploy unit, also those that gave no document.
    pub units: Vec<LoadedUnit>,
}

impl Inputs {
    /// The desired, the existing and the base documents.
    pub fn parts(&self) -> [&[Document]; 3] {
        [
            &self.desired.documents,
            &self.existing.documents,
            self.base.as_ref().map_or(&[], |base| &base.documents),
        ]
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.parts().into_iter().flat_map(objects_of)
    }

    /// The API groups that their CRDs add to.
    pub fn defined_groups(&self) -> HashSet<&str> {
        self.objects().filter_map(Object::defined_group).collect()
    }
}

impl DocumentSet {
    pub fn append(&mut self, mut other: Self) {
        self.documents.append(&mut other.documents);
        self.findings.append(&mut other.findings);
        self.units.append(&mut other.units);
    }

    /// The units that apply unknown objects to this cluster.
    pub fn unrendered(&self) -> impl Iterator<Item = &DeployUnit> + Clone {
        let is_unknown = |loaded: &&LoadedUnit| {
            !matches!(loaded.state, UnitState::Rendered | UnitState::NotRendered(SkipReason::OtherCluster))
        };
        self.units.iter().filter(is_unknown).map(|loaded| &*loaded.unit)
    }
}
