//! A dependency or a source that names nothing.

use std::fmt::Display;

use crate::finding::Rule;
use crate::manifest::{FieldPath, Remark};

#[derive(Clone, Copy)]
pub(crate) enum Certainty {
    AllIsSeen,
    /// A Kustomization was not rendered, and may define anything.
    SomeIsUnseen,
}

pub(crate) fn remark(missing: &impl Display, field: FieldPath, certainty: Certainty) -> Remark {
    let remark = match certainty {
        Certainty::AllIsSeen => Remark::new(Rule::MissingDependency, format!("nothing defines {missing}")),
        Certainty::SomeIsUnseen => Remark::new(
            Rule::NotChecked,
            format!("nothing defines {missing}, unless a Kustomization that was not rendered does"),
        ),
    };
    remark.on(field)
}
