//! An object that two Flux objects apply, each undoing the other.

use crate::manifest::{FieldPath, ObjectId};
use crate::model::{Diagnostic, Document, Ownership, Rule, UnitId};

/// For `later`, which defines the same object as `earlier`, where neither [`defers`].
pub(crate) fn check(id: &ObjectId, earlier: &Document, later: &Document) -> Option<Diagnostic> {
    let [first, second] = [claimant(earlier)?, claimant(later)?];
    let message = format!("{id} is applied by both {first} and {second}");
    let help = "each overwrites the other's fields, and pruning it from one deletes it for both";
    (first != second).then(|| {
        Diagnostic::new(Rule::DualOwnership, message).on(FieldPath::of("metadata.name")).with_help([help])
    })
}

pub(crate) fn defers(document: &Document) -> bool {
    document.apply.ownership == Ownership::Shared
}

/// Who keeps the object as the document has it, if anybody does.
fn claimant(document: &Document) -> Option<&UnitId> {
    let yields = document.apply.ownership != Ownership::Exclusive;
    Some(&document.unit()?.id).filter(|id| id.is_flux() && !yields && document.skip.is_none())
}
