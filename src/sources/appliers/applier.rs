//! What dryrun needs to know of a tool that applies objects.

use super::annotations::Annotations;
use crate::manifest::Object;
use crate::model::ApplyOptions;

pub(super) trait Applier {
    /// What the tool does with `object`.
    fn decide(&self, object: &Object, annotations: &Annotations) -> ApplyDecision;
}

pub(super) enum ApplyDecision {
    Apply(ApplyOptions),
    /// The tool gives the object this name, and then applies it.
    NameAndApply(String, ApplyOptions),
    /// The tool never applies the object. The text completes "skipped 2 documents: …".
    Never(&'static str),
    /// The tool drops the object, because it does not know the value of this annotation.
    Unrecognised(&'static str),
}
