//! Pods and claims that wait for an object which their tool applies only once they are ready.

use super::diagnoser::{Diagnoser, Diagnosis};
use crate::manifest::{FieldPath, ObjectId};
use crate::rehearsal::entry::Entry;
use crate::rehearsal::fields;
use crate::rehearsal::wording::{activity, stalled};
use crate::rules::pod_needs;

impl Diagnoser<'_, '_> {
    pub(super) fn on_later(&self, entry: &Entry, later: &Entry, event: &str, field: FieldPath) -> Diagnosis {
        let message = format!(
            "{} cannot finish, because it waits for {}, which is applied only after it: {event}",
            activity(entry),
            later.id
        );
        self.on_fault(
            entry,
            stalled(message, field).also_at(later.index, FieldPath::of("metadata.name"), "applied later"),
        )
    }

    pub(super) fn on_missing(&self, entry: &Entry, missing: &ObjectId, event: &str) -> Diagnosis {
        let Some(later) = self.history.holds_back(&entry.id, |later| later.id == *missing) else {
            return Diagnosis::Proceeds;
        };
        let object = entry.object.value();
        let need = pod_needs(&object, entry.id.namespace.as_deref().unwrap_or_default())
            .into_iter()
            .find(|need| need.id == *missing);
        self.on_later(entry, later, event, need.map_or(fields::pod_spec(&object), |need| need.field))
    }
}
