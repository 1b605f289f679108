//! Pods and claims that the server refuses to let a controller create.

use super::diagnoser::{Diagnoser, Diagnosis};
use crate::manifest::{GroupKind, ObjectId};
use crate::rehearsal::entry::Entry;
use crate::rehearsal::placement::Cause;
use crate::rehearsal::progress::{Rollout, must_stay_available};
use crate::rehearsal::wording::{self, activity, note, stalled};
use crate::rehearsal::{controller_messages, fields};

impl Diagnoser<'_, '_> {
    pub(super) fn on_refused(&self, entry: &Entry, rollout: &Rollout, message: &str) -> Diagnosis {
        let object = entry.object.value();
        let stalls =
            |field| stalled(format!("{} cannot finish: FailedCreate: {message}", activity(entry)), field);
        let Some((quota, resource)) = controller_messages::exceeded_quota(message) else {
            return self.on_fault(entry, stalls(fields::template(&object)));
        };
        let has_made_up_count = |other: &Rollout| {
            other.object["kind"] == "DaemonSet"
                && other.object["metadata"]["namespace"] == rollout.object["metadata"]["namespace"]
        };
        let is_shared = self.checked.competes_for_quota(entry);
        if self.checked.has_made_nodes && self.rollouts.iter().any(has_made_up_count) {
            let message =
                "whether its Pods fit the quota depends on the number of Nodes; pass them with --with";
            return Diagnosis::Uncertain(
                (!is_shared).then(|| note("quota", message, fields::pod_spec(&object))),
            );
        }
        let field = fields::of_cause(&object, &Cause::Resource(resource.to_owned()), &self.history.topology);
        let pods = rollout.pods.len();
        let is_surge = rollout.current.len() < pods && must_stay_available(rollout.object, pods as u64) > 0;
        match self
            .on_fault(entry, stalls(field).with_help(is_surge.then(|| wording::room_for_a_surge(entry))))
        {
            Diagnosis::Fails(_) if is_shared => Diagnosis::ExceedsSharedQuota(ObjectId {
                group_kind: GroupKind::new("", "ResourceQuota"),
                namespace: entry.id.namespace.clone(),
                name: quota.to_owned(),
            }),
            diagnosis => diagnosis,
        }
    }
}
