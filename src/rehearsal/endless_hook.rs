//! A hook that is waited for and that never ends. A rehearsal goes on past it, and a real release does not.

use super::entry::Entry;
use super::progress::idling_field;
use super::wording::{as_warning, stalled};
use crate::manifest::FieldPath;
use crate::model::{AppliedBy, ClusterView, Diagnostic};

pub(super) fn endless_hook(view: ClusterView, entry: &Entry) -> Option<Diagnostic> {
    let is_awaited = entry.object.apply.applications.iter().any(|one| one.awaited_at.is_some());
    let object = (entry.is_hook() && is_awaited).then(|| entry.object.value())?;
    let (spec, field) = (&object["spec"], |key| FieldPath::of("spec").key(key));
    // Argo CD takes such a Pod as done once it is ready.
    let is_helms = matches!(view.document(entry.index).applied_by(), AppliedBy::Helm { .. });
    match entry.id.group_kind.kind.as_str() {
        "Pod" if is_helms && spec["restartPolicy"].as_str().is_none_or(|policy| policy == "Always") => {
            let message =
                "the hook cannot finish, because Helm waits for its Pod to end, and that is always restarted";
            Some(
                stalled(message.into(), field("restartPolicy"))
                    .with_help(["set restartPolicy to Never or OnFailure"]),
            )
        }
        "Job" => {
            let key = idling_field(spec)?;
            let message = "the hook cannot finish, because the Job controller makes no Pod for it";
            let found = stalled(message.into(), field(key));
            Some(as_warning(found, "another controller, such as Kueue, may start it".into()))
        }
        _ => None,
    }
}
