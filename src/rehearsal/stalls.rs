//! The stalls that a rehearsal gets past, and a real release does not. Nothing here does I/O.

use super::entry::Entry;
use super::history::History;
use super::progress::is_idle_job;
use super::wording::{as_warning, stalled};
use crate::manifest::FieldPath;
use crate::model::{AppliedBy, ClusterView, Diagnostic};

/// A hook that is waited for and that never ends.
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
        "Job" if is_idle_job(spec) => {
            let key = ["suspend", "managedBy"].into_iter().find(|key| !spec[*key].is_null());
            let message = "the hook cannot finish, because the Job controller makes no Pod for it";
            let found = stalled(message.into(), field(key.unwrap_or("parallelism")));
            Some(as_warning(found, "another controller, such as Kueue, may start it".into()))
        }
        _ => None,
    }
}

/// A StatefulSet whose new template would cure a Pod that is pending. It replaces no Pod until all are ready:
/// <https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#forced-rollback>
pub(super) fn pending_ordinal(history: &History, entry: &Entry) -> Option<Diagnostic> {
    (entry.id.group_kind.kind == "StatefulSet" && history.unschedulable_before.contains(&entry.id))
        .then_some(())?;
    let (new, old) = (entry.object.value(), entry.previous?.value());
    let is_in_order = new["spec"]["podManagementPolicy"] != "Parallel";
    (is_in_order && new["spec"]["template"] != old["spec"]["template"]).then_some(())?;
    let message = "the rollout may stall: a Pod of the base cannot be scheduled, and a StatefulSet replaces no Pod until all are ready";
    let help = "if that Pod is pending on the cluster, delete it after the apply";
    Some(as_warning(stalled(message.into(), FieldPath::of("spec.template")), help.into()))
}
