//! Gives each blocked workload one diagnosis, by the kind of its blockers.

use std::collections::BTreeMap;

use super::diagnoser::{Diagnoser, Diagnosis};
use crate::manifest::{FieldPath, ObjectId};
use crate::rehearsal::blockers::Blocker;
use crate::rehearsal::controller_messages::ReasonKind;
use crate::rehearsal::entry::Entry;
use crate::rehearsal::fields;
use crate::rehearsal::progress::Rollout;
use crate::rehearsal::recheck::Rechecks;
use crate::rehearsal::wording::note;

impl<'j, 's> Diagnoser<'j, 's> {
    /// The objects that a tool would still be waiting for.
    pub fn unready(&self) -> Vec<ObjectId> {
        self.blocked().map(|(entry, ..)| &entry.id).chain(self.without_room.keys()).cloned().collect()
    }

    /// What must be tried again before [`Diagnoser::diagnoses`] can be trusted.
    pub fn rechecks(&self) -> Rechecks<'s> {
        let mut rechecks = Rechecks::default();
        for (rollout, blocker) in self
            .rollouts
            .iter()
            .zip(self.blockers)
            .flat_map(|(rollout, blockers)| blockers.iter().map(move |blocker| (rollout, blocker)))
        {
            let id = self.history.identify(rollout.object);
            match blocker {
                _ if self.history.uncertain.contains_key(&id) => {}
                Blocker::Unscheduled { pod, reasons } => {
                    let is_decided = self.without_room.contains_key(&id)
                        || self.history.placement_dependent.contains_key(&id);
                    let waits_for_claim = reasons.iter().any(|reason| reason.kind == ReasonKind::Claim)
                        && self.unbound_claim(pod).is_some();
                    if !is_decided && !waits_for_claim && self.node_cause(pod, reasons).is_none() {
                        rechecks.unscheduled.push(pod);
                    }
                }
                Blocker::Refused { .. } => rechecks.namespaces.push(&rollout.object["metadata"]["namespace"]),
                Blocker::Unbound { claim, .. } => rechecks.claims.push(claim),
                Blocker::Missing { object, .. } => {
                    rechecks.has_missing_object |=
                        self.history.apply_order.remaining().any(|(_, later)| later.id == *object)
                }
                Blocker::Gated { .. } | Blocker::NoKubelet { .. } | Blocker::Unused { .. } => {}
            }
        }
        rechecks
    }

    pub fn diagnoses(&self) -> BTreeMap<ObjectId, Diagnosis> {
        let without_room = self.without_room.iter().map(|(id, (cause, found))| {
            (id.clone(), self.on_room(&self.history.applied[id], cause, found.clone()))
        });
        let mut diagnoses: BTreeMap<_, _> = without_room.collect();
        for (entry, rollout, blockers) in self.blocked() {
            let all: Vec<_> =
                blockers.iter().filter_map(|blocker| self.on_blocker(entry, rollout, blocker)).collect();
            // Which of a workload's Pods meets which obstacle may differ from run to run, so the gravest counts.
            let gravest = all.into_iter().min_by_key(|diagnosis| match diagnosis {
                Diagnosis::Fails(found) => (0, Some(found.message.clone())),
                Diagnosis::Uncertain(found) => (1, found.as_ref().map(|found| found.message.clone())),
                Diagnosis::DependsOnPlacement(found) => {
                    (2, found.as_ref().map(|found| found.message.clone()))
                }
                Diagnosis::ExceedsSharedQuota(_) => (0, None),
                Diagnosis::Proceeds => (3, None),
            });
            if let Some(diagnosis) = gravest {
                diagnoses.entry(entry.id.clone()).or_insert(diagnosis);
            }
        }
        diagnoses
    }

    fn on_blocker(&self, entry: &Entry, rollout: &Rollout, blocker: &Blocker) -> Option<Diagnosis> {
        let object = entry.object.value();
        let spec = fields::pod_spec(&object);
        Some(match blocker {
            Blocker::Unscheduled { pod, reasons } => self.on_unscheduled(entry, pod, reasons),
            Blocker::Gated { .. } => {
                let field = fields::first_written(&object, [spec.key("schedulingGates")])
                    .unwrap_or(spec.key("schedulerName"));
                Diagnosis::Uncertain(Some(note(
                    "gated",
                    "its Pods were not scheduled, because a gate or another scheduler decides on them",
                    field,
                )))
            }
            Blocker::NoKubelet { .. } => match fields::first_written(&object, [spec.key("nodeName")]) {
                Some(field) => Diagnosis::Uncertain(Some(note(
                    "node",
                    "its Pods were not rehearsed, because no ready Node has this name",
                    field,
                ))),
                None => Diagnosis::Proceeds,
            },
            Blocker::Missing { object, message, .. } => self.on_missing(entry, object, message),
            Blocker::Refused { message } => self.on_refused(entry, rollout, message),
            Blocker::Unbound { claim, event } => {
                let named = ["volumeName", "storageClassName"].map(|field| FieldPath::of("spec").key(field));
                self.on_unbound(
                    entry,
                    claim,
                    event.as_deref(),
                    fields::first_written(&object, named).unwrap_or(FieldPath::of("spec")),
                )
            }
            Blocker::Unused { claim } => return self.on_unused(entry, claim),
        })
    }
}
