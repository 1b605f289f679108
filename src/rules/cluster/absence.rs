//! How severe it is that no input provides an object. The cluster may have it all the same, so only `--complete` or a
//! base from which it is pruned proves that it is absent.

use super::object::ClusterObject;
use crate::model::{
    ClusterView, Deletion, Diagnostic, Disposition, Document, Inventory, PossibleProviders, Severity,
    StateIndex, UnitId,
};

/// The objects of the base that the apply deletes for good.
pub(in crate::rules) fn pruned_objects(view: ClusterView<'_>) -> Vec<ClusterObject<'_>> {
    let entries = view.state.live.iter().enumerate().filter(|(_, entry)| {
        entry.disposition == Disposition::Pruned
            && matches!(entry.deletion, Some(Deletion::Pruned | Deletion::Contained(_)))
    });
    entries.filter_map(|(index, _)| ClusterObject::of(view, StateIndex::Live(index))).collect()
}

/// `None` if the object may simply not have been supplied. `pruned` is what provided it in the base, if anything did.
pub(in crate::rules) fn proven_severity(
    view: ClusterView,
    pruned: Option<ClusterObject>,
) -> Option<Severity> {
    match view.is_complete {
        true => Some(Severity::Error),
        false => pruned.map(|pruned| severity_if_pruned(pruned.document)),
    }
}

/// The severity of needing an object of the base that the inputs no longer have. kubectl prunes only if it is asked to.
pub(in crate::rules) fn severity_if_pruned(document: &Document) -> Severity {
    if document.apply.inventory == Inventory::Unknown { Severity::Warning } else { Severity::Error }
}

/// Whether it comes from a Flux or Argo CD repository, which usually holds most of its cluster.
pub(in crate::rules) fn is_from_gitops(object: ClusterObject) -> bool {
    object.unit().is_some_and(|unit| !matches!(unit, UnitId::Chart { .. } | UnitId::Overlay(_)))
}

/// The note for an object that one of the unrendered `units` may hold. `absence` says what was not found.
pub(in crate::rules) fn unproven(absence: &str, units: &PossibleProviders) -> Diagnostic {
    Diagnostic::not_checked(units.reason(), format!("{absence}, but it may be in {units}"))
}

/// Names the object of the base that provided it.
pub(in crate::rules) fn with_pruned(diagnostic: Diagnostic, pruned: Option<ClusterObject>) -> Diagnostic {
    diagnostic.with_help(pruned.map(|pruned| format!("the base has {pruned}, which this change removes")))
}
