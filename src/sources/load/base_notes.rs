//! Says which updates were not checked because a deploy unit of the base was not rendered.

use crate::model::{Diagnostic, DocumentSet, Finding, SkipReason, UnitState, rendered_secrets};

/// A unit that is not rendered in the desired state either has a finding already, and gets no note.
pub(super) fn unrendered_base_units(base: &DocumentSet, desired: &DocumentSet) -> Vec<Finding> {
    let secrets = std::cell::LazyCell::new(|| rendered_secrets(&base.documents));
    let notes = base.units.iter().filter_map(|loaded| {
        let id = &loaded.unit.id;
        let reason = match loaded.state {
            UnitState::Rendered | UnitState::NotRendered(SkipReason::OtherCluster) => return None,
            UnitState::Failed => SkipReason::InvalidBase,
            UnitState::NotRendered(reason) => reason,
        };
        let unchecked = match desired.units.iter().find(|now| now.unit.id == *id) {
            Some(now) if now.state == UnitState::Rendered => "the update",
            Some(_) => return None,
            None => "the removal",
        };
        let unit = secrets.redact(&id.to_string());
        let message = format!(
            "{unchecked} of {unit} was not checked, because it could not be rendered in the base: {}",
            loaded.explanation
        );
        Some(Diagnostic::not_checked(reason, message).about(&("base", id)).into_finding(None))
    });
    notes.collect()
}
