//! An object that two Flux objects apply, each undoing the other.

use crate::finding::Rule;
use crate::manifest::{Applier, Document, FieldPath, FluxMark, ObjectId, Remark};

/// For `later`, which defines the same object as `earlier`, where neither [`defers`].
pub(crate) fn check(id: &ObjectId, earlier: &Document, later: &Document) -> Option<Remark> {
    let [first, second] = [claimant(earlier)?, claimant(later)?];
    let message = format!("{id} is applied by both {first} and {second}");
    let help = "each overwrites the other's fields, and pruning it from one deletes it for both";
    (first != second).then(|| {
        Remark::new(Rule::DualOwnership, message).on(FieldPath::of("metadata.name")).with_help([help])
    })
}

/// Whether it is marked to share its object with another owner.
pub(crate) fn defers(document: &Document) -> bool {
    let is_marked = |mark| document.object().is_some_and(|object| object.has_flux_mark(mark));
    matches!(document.applier(), Applier::Flux { .. })
        && (is_marked(FluxMark::IfNotPresent) || is_marked(FluxMark::Merged))
}

/// Who keeps the object as the document has it, if anybody does.
fn claimant(document: &Document) -> Option<&crate::manifest::OwnerId> {
    let object = document.object()?;
    let yields = match document.applier() {
        Applier::Flux { .. } => false,
        Applier::Helm(_) => object.mark("helm.sh/hook").is_some(),
        Applier::HelmCrds { .. } | Applier::Configured => true,
    };
    Some(&document.owner()?.id).filter(|id| id.is_flux() && !yields && document.withheld().is_none())
}
