//! Decides whether a fault is certain on the real cluster too.

use super::diagnoser::{Diagnoser, Diagnosis};
use crate::model::Diagnostic;
use crate::rehearsal::checked_inputs::placing_placeholder;
use crate::rehearsal::entry::Entry;
use crate::rehearsal::fields;
use crate::rehearsal::placement::Cause;
use crate::rehearsal::wording::as_warning;

impl Diagnoser<'_, '_> {
    /// A fault that is certain here, unless the real cluster has other Pods than we made.
    pub(super) fn on_fault(&self, entry: &Entry, found: Diagnostic) -> Diagnosis {
        let facts = self.checked.facts_of(entry);
        let class = facts.absent.iter().find(|(need, _)| need.id.group_kind.kind.ends_with("Class"));
        let limits = self.history.apply_order.live.iter().chain(self.history.apply_order.desired());
        let is_unknown = |other: &Entry| {
            other.id.namespace == entry.id.namespace && other.object.unknown_limits().next().is_some()
        };
        let doubt = (entry
            .document()
            .is_none()
            .then(|| "it is not part of the release, and ran before it".to_owned()))
        .or_else(|| {
            let mutator = self.checked.mutator_of(entry)?;
            Some(format!(
                "{} {} may change its Pods, and is not asked about them in a rehearsal",
                mutator.kind,
                mutator.name.as_ref()?
            ))
        })
        .or_else(|| Some(format!("{} is not among the inputs, and may make the difference", class?.0.id)))
        .or_else(|| {
            limits
                .into_iter()
                .any(is_unknown)
                .then(|| "a limit of its namespace is encrypted or a variable".to_owned())
        });
        match doubt {
            _ if placing_placeholder(entry).is_some() => Diagnosis::Uncertain(None),
            Some(why) => Diagnosis::Uncertain(Some(as_warning(found, why))),
            None => Diagnosis::Fails(found),
        }
    }

    /// A Pod that none of these Nodes takes.
    pub(super) fn on_room(&self, entry: &Entry, cause: &Cause, found: Diagnostic) -> Diagnosis {
        let is_tied_to_its_node =
            entry.id.group_kind.kind == "DaemonSet" || fields::node_name(&entry.object.value()).is_some();
        if is_tied_to_its_node || matches!(cause, Cause::ClaimInUse(_)) {
            return self.on_fault(entry, found);
        }
        match (
            self.on_fault(entry, found),
            self.checked.node_autoscaler.filter(|_| !self.checked.has_made_nodes),
        ) {
            (Diagnosis::Fails(found), Some(autoscaler)) => {
                Diagnosis::Uncertain(Some(as_warning(found, format!("{autoscaler} may add a Node for it"))))
            }
            (Diagnosis::Fails(found), None) if self.checked.has_made_nodes => Diagnosis::Fails(
                found
                    .with_help(["the Nodes were made to suit the manifests, so these contradict each other"]),
            ),
            (diagnosis, _) => diagnosis,
        }
    }
}
