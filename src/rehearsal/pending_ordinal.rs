//! A StatefulSet whose base has a pending Pod. The controller replaces no Pod until all are ready, so a corrected
//! template does not help: <https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#forced-rollback>

use super::entry::Entry;
use super::history::History;
use super::wording::{as_warning, stalled};
use crate::manifest::FieldPath;
use crate::model::Diagnostic;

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
