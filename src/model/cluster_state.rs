//! What is on the cluster before and after the apply. `plan::cluster_state` works it out.

use super::diagnostic::Diagnostic;
use super::document::Document;
use super::finding::Finding;
use super::inputs::Inputs;
use super::result::ObjectResult;
use crate::manifest::{Object, ObjectId};

pub(crate) struct ClusterState {
    /// One entry for each desired document. It is `None` if the document is no object.
    pub desired: Vec<Option<DesiredEntry>>,
    /// The objects that are on the cluster before the apply, each once.
    pub live: Vec<LiveEntry>,
}

pub(crate) struct DesiredEntry {
    /// `None` if the server is to generate its name.
    pub id: Option<ObjectId>,
    /// The index of its live version.
    pub live: Option<usize>,
    pub effect: ApplyEffect,
}

/// What applying a desired document does to the cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ApplyEffect {
    /// The cluster holds this version afterwards.
    Applied,
    /// Another document defines the same object, and the cluster ends with that one.
    Superseded,
    /// The tool leaves the live version as it is, or does not apply the document at all.
    Ignored,
}

pub(crate) struct LiveEntry {
    pub document: Document,
    pub id: ObjectId,
    pub source: LiveSource,
    pub disposition: Disposition,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LiveSource {
    With,
    Base,
}

/// What the apply does to a live object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Disposition {
    Retained,
    Updated,
    Pruned,
    /// It may stay or go: it is a hook, or the desired documents that could list it are unknown.
    Unknown,
}

impl ClusterState {
    /// The documents of the objects that the cluster holds after the apply.
    pub fn after_apply<'a>(
        &'a self,
        desired: &'a [Document],
    ) -> impl Iterator<Item = (StateIndex, &'a Document)> {
        let retained =
            self.live.iter().enumerate().filter(|(_, entry)| entry.disposition == Disposition::Retained);
        let applied =
            self.desired.iter().enumerate().filter(|(_, entry)| {
                entry.as_ref().is_some_and(|entry| entry.effect == ApplyEffect::Applied)
            });
        retained
            .map(|(index, entry)| (StateIndex::Live(index), &entry.document))
            .chain(applied.map(|(index, _)| (StateIndex::Desired(index), &desired[index])))
    }
}

/// A place in one of the lists of a [`ClusterState`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum StateIndex {
    Desired(usize),
    Live(usize),
}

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
}

impl<'a> ClusterView<'a> {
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
