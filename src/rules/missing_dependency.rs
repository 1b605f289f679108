//! A dependency or a source that names nothing.

use std::fmt::Display;

use crate::manifest::FieldPath;
use crate::model::{Diagnostic, Rule, SkipReason};

#[derive(Clone, Copy)]
pub(crate) enum Certainty {
    AllIsSeen,
    /// A Kustomization was not rendered, and may define anything.
    SomeIsUnseen,
}

pub(crate) fn diagnostic(missing: &impl Display, field: FieldPath, certainty: Certainty) -> Diagnostic {
    let diagnostic = match certainty {
        Certainty::AllIsSeen => {
            Diagnostic::new(Rule::MissingDependency, format!("nothing defines {missing}"))
        }
        Certainty::SomeIsUnseen => Diagnostic::not_checked(
            SkipReason::NotRendered,
            format!("nothing defines {missing}, unless a Kustomization that was not rendered does"),
        ),
    };
    diagnostic.on(field)
}
