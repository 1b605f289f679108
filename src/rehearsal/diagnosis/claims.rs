//! PersistentVolumeClaims that are not bound, and the Pods that wait for them.

use serde_json::Value;

use super::diagnoser::{Diagnoser, Diagnosis};
use crate::manifest::{FieldPath, text};
use crate::model::UnitId;
use crate::rehearsal::blockers::Blocker;
use crate::rehearsal::controller_messages::Reason;
use crate::rehearsal::entry::Entry;
use crate::rehearsal::fields;
use crate::rehearsal::objects::id_of;
use crate::rehearsal::wording::{as_warning, note, stalled};
use crate::rules::pod_needs;

pub(super) const NO_VOLUME: &str =
    "the claim was not bound, because no PersistentVolume for it is among the inputs";

impl<'s> Diagnoser<'_, 's> {
    pub(super) fn unbound_claim(&self, pod: &Value) -> Option<(String, &'s Value)> {
        self.snapshot.claims_of(pod).into_iter().find(|(_, claim)| claim["status"]["phase"] == "Pending")
    }

    /// For a Pod that the scheduler refuses because a claim is missing or unbound.
    pub(super) fn on_claim_of(&self, entry: &Entry, pod: &Value, reason: &Reason) -> Diagnosis {
        let object = entry.object.value();
        let Some((name, claim)) = self.unbound_claim(pod) else {
            let needs = pod_needs(pod, text(&pod["metadata"]["namespace"]));
            let missing = needs
                .iter()
                .find(|need| reason.text.starts_with(&format!("persistentvolumeclaim {:?}", need.id.name)));
            return match missing
                .map(|need| self.on_missing(entry, &need.id, &format!("FailedScheduling: {}", reason.text)))
            {
                Some(Diagnosis::Proceeds) | None => Diagnosis::Uncertain(Some(note(
                    "claim",
                    "its Pods were not scheduled, because a claim of theirs is gone",
                    fields::pod_spec(&object).key("volumes"),
                ))),
                Some(diagnosis) => diagnosis,
            };
        };
        let field = fields::volume(&object, &name);
        let event = self.blockers.iter().flatten().find_map(|blocker| match blocker {
            Blocker::Unbound { claim: own, event } if own["metadata"]["uid"] == claim["metadata"]["uid"] => {
                event.as_deref()
            }
            _ => None,
        });
        let Some(own) = self.history.entry_of(claim).filter(|own| own.document().is_some()) else {
            return self.on_unbound(entry, claim, event, field);
        };
        let follows =
            note("claim", format!("its Pods were not scheduled, because {} is not bound", own.id), field);
        if self.history.uncertain.contains_key(&own.id) {
            Diagnosis::Uncertain(Some(follows))
        } else {
            Diagnosis::Fails(follows)
        }
    }

    /// Whether the claim could get no volume but those that are here.
    pub(super) fn knows_all_volumes(&self, claim: &Value) -> bool {
        let class = text(&claim["spec"]["storageClassName"]);
        let is_provisioned = self
            .snapshot
            .class_of(claim)
            .is_some_and(|class| !text(&class["provisioner"]).starts_with("kubernetes.io/"));
        let is_candidate = |volume: &Value| match claim["spec"]["volumeName"].as_str() {
            Some(name) => volume["metadata"]["name"] == name,
            None => text(&volume["spec"]["storageClassName"]) == class,
        };
        let is_whole = self.checked.view.is_complete && !self.checked.facts.may_have_unknown_pods;
        is_whole
            || (is_provisioned && claim["spec"]["volumeName"].is_null())
            || self.snapshot.all("PersistentVolume").iter().any(is_candidate)
    }

    /// `entry` is the claim, or the workload whose template it was made from.
    pub(super) fn on_unbound(
        &self,
        entry: &Entry,
        claim: &Value,
        event: Option<&str>,
        field: FieldPath,
    ) -> Diagnosis {
        let event = event
            .unwrap_or("no PersistentVolume is free for it")
            .replace(text(&claim["metadata"]["name"]), "CLAIM");
        let class = text(&claim["spec"]["storageClassName"]);
        let would_help = |later: &Entry| match later.id.group_kind.kind.as_str() {
            "StorageClass" => later.id.name == class,
            "PersistentVolume" => text(&later.object.value()["spec"]["storageClassName"]) == class,
            _ => false,
        };
        match self.history.holds_back(&entry.id, would_help) {
            Some(later) => self.on_later(entry, later, &event, field),
            None if self.knows_all_volumes(claim)
                && !self.history.apply_order.remaining().any(|(_, later)| would_help(later)) =>
            {
                let help = "no free PersistentVolume has its class, size and access modes, and no provisioner makes one";
                self.on_fault(
                    entry,
                    stalled(format!("the claim is never bound: {event}"), field).with_help([help]),
                )
            }
            None => Diagnosis::Uncertain(Some(note("volume", NO_VOLUME, field))),
        }
    }

    /// A claim that waits for its first Pod is a fault only if a tool waits for the claim.
    pub(super) fn on_unused(&self, entry: &Entry, claim: &Value) -> Option<Diagnosis> {
        self.history.is_awaited(&entry.id).then_some(())?;
        let (id, view) = (id_of(claim), self.checked.view);
        let mounts_it = |object: &Value| {
            pod_needs(object, id.namespace.as_deref().unwrap_or_default()).iter().any(|need| need.id == id)
        };
        let users: Vec<_> = self
            .snapshot
            .all("Pod")
            .iter()
            .filter(|pod| pod["metadata"]["namespace"] == claim["metadata"]["namespace"] && mounts_it(pod))
            .collect();
        if users.iter().any(|pod| pod["spec"]["nodeName"].is_null()) {
            return None;
        }
        let mut left_out =
            self.checked.rejected.iter().filter_map(|&index| view.inputs.desired.documents[index].object());
        if !users.is_empty() || left_out.any(|object| mounts_it(&object.value())) {
            return Some(Diagnosis::Uncertain(None));
        }
        const EVENT: &str = "WaitForFirstConsumer: waiting for first consumer to be created before binding";
        let field = fields::first_written(&entry.object.value(), [FieldPath::of("spec.storageClassName")])
            .unwrap_or(FieldPath::of("spec"));
        if let Some(later) = self.history.holds_back(&entry.id, |later| {
            later.id.namespace == id.namespace && mounts_it(&later.object.value())
        }) {
            return Some(self.on_later(entry, later, EVENT, field));
        }
        let found = stalled(
            format!(
                "the claim is never bound, because no Pod mounts it while the release waits for it: {EVENT}"
            ),
            field,
        );
        let is_certain = matches!(entry.object.unit, Some(UnitId::HelmRelease { .. }))
            && !self.checked.facts.may_have_unknown_pods;
        Some(match is_certain {
            true => self.on_fault(entry, found),
            false => Diagnosis::Uncertain(Some(as_warning(
                found,
                "a Pod that is not among the inputs may mount it".to_owned(),
            ))),
        })
    }
}
