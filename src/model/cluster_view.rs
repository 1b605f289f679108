//! What a rule reads, and what it gives back.

use std::time::Duration;

use super::cluster_state::{ClusterState, DesiredEntry};
use super::diagnostic::Diagnostic;
use super::document::Document;
use super::finding::Finding;
use super::inputs::Inputs;
use super::result::ObjectResult;
use super::state_index::StateIndex;
use super::webhook_client::ServiceRef;
use crate::manifest::Object;

/// All that a rule or a report may read.
#[derive(Clone, Copy)]
pub(crate) struct ClusterView<'a> {
    pub inputs: &'a Inputs,
    pub state: &'a ClusterState,
    /// One for each desired document.
    pub results: &'a [ObjectResult],
    /// The namespace of objects that name none.
    pub default_namespace: &'a str,
    /// `--complete`: the inputs are the whole cluster.
    pub is_complete: bool,
    /// `--bootstrap-budget`.
    pub bootstrap_budget: Option<Duration>,
    /// The Services whose webhooks the server has called.
    pub webhook_services: &'a [ServiceRef],
}

impl<'a> ClusterView<'a> {
    pub fn document(self, index: StateIndex) -> &'a Document {
        match index {
            StateIndex::Desired(index) => &self.inputs.desired.documents[index],
            StateIndex::Live(index) => &self.state.live[index].document,
        }
    }

    /// The desired documents that are objects, with their indices.
    pub fn desired_objects(
        self,
    ) -> impl Iterator<Item = (usize, &'a Document, &'a Object, &'a DesiredEntry)> {
        let documents = self.inputs.desired.documents.iter().zip(&self.state.desired).enumerate();
        documents.filter_map(|(index, (document, entry))| {
            Some((index, document, document.object()?, entry.as_ref()?))
        })
    }
}

/// What the rules have found.
#[derive(Default)]
pub(crate) struct RuleFindings {
    /// With the index of a desired document.
    pub on_desired: Vec<(usize, Diagnostic)>,
    /// With an index into [`ClusterState::live`].
    pub on_live: Vec<(usize, Diagnostic)>,
    /// About no document.
    pub general: Vec<Finding>,
}

impl RuleFindings {
    pub fn push(&mut self, document: StateIndex, diagnostic: Diagnostic) {
        match document {
            StateIndex::Desired(index) => self.on_desired.push((index, diagnostic)),
            StateIndex::Live(index) => self.on_live.push((index, diagnostic)),
        }
    }

    pub fn append(&mut self, mut other: Self) {
        self.on_desired.append(&mut other.on_desired);
        self.on_live.append(&mut other.on_live);
        self.general.append(&mut other.general);
    }
}
