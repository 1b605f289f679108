//! One object that is on the cluster after the apply.

use std::fmt;

use super::unknown_values::{is_unknown, is_unknown_text};
use crate::manifest::{FieldPath, GroupKind, Object};
use crate::model::{ClusterView, Document, SkipReason, StateIndex, UnitId};

#[derive(Clone, Copy)]
pub(in crate::rules) struct ClusterObject<'a> {
    pub index: StateIndex,
    pub document: &'a Document,
    pub written: &'a Object,
    /// `None` for a cluster-scoped object.
    pub namespace: Option<&'a str>,
    /// Its `generateName`, if it has no name.
    pub name: &'a str,
}

impl<'a> ClusterObject<'a> {
    pub fn of(view: ClusterView<'a>, index: StateIndex) -> Option<Self> {
        let document = view.document(index);
        let written = document.object()?;
        let id = match index {
            StateIndex::Desired(index) => view.state.desired[index].as_ref()?.id.as_ref(),
            StateIndex::Live(index) => Some(&view.state.live[index].id),
        };
        let (namespace, name) = match id {
            Some(id) => (id.namespace.as_deref(), id.name.as_str()),
            None => (
                written.namespace.as_deref().or(Some(view.default_namespace)),
                written.generate_name.as_deref()?,
            ),
        };
        Some(Self { index, document, written, namespace, name })
    }

    pub fn group_kind(&self) -> GroupKind {
        self.written.group_kind()
    }

    pub fn unit(&self) -> Option<&'a UnitId> {
        self.document.unit_id()
    }

    /// The index of its desired document, if findings may be put on it. Those of `--with` and `--skip` get none.
    pub fn checked_document(&self) -> Option<usize> {
        let is_left_out = (self.document.skip.as_ref())
            .is_some_and(|skip| matches!(skip.reason, SkipReason::Excluded | SkipReason::NotApplied));
        match self.index {
            StateIndex::Desired(index) if !is_left_out => Some(index),
            _ => None,
        }
    }

    /// Whether all of `field` is as the cluster will get it, and none of it encrypted or a placeholder.
    pub fn knows(&self, field: &FieldPath) -> bool {
        let mut placeholders = self.document.placeholders.iter().map(|placeholder| &placeholder.path);
        let is_marked = placeholders.any(|path| path.starts_with(field) || field.starts_with(path));
        let has_unknown_text = || {
            is_unknown_text(&self.written.json) && field.get(&self.written.value()).is_some_and(is_unknown)
        };
        !is_marked && !has_unknown_text()
    }
}

/// Such as `Service shop/till`.
impl fmt::Display for ClusterObject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.written.kind, self.name),
            None => write!(f, "{} {}", self.written.kind, self.name),
        }
    }
}
