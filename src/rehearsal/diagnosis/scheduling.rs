//! Pods that the scheduler has refused.

use serde_json::{Value, json};

use super::claims::NO_VOLUME;
use super::diagnoser::{Diagnoser, Diagnosis};
use crate::manifest::text;
use crate::rehearsal::controller_messages::{self, Reason, ReasonKind, reason_for};
use crate::rehearsal::demands::{certain_volumes, is_placed_by_chance};
use crate::rehearsal::entry::Entry;
use crate::rehearsal::objects::has_ended;
use crate::rehearsal::placement::{Cause, Moment, Term, eligible_nodes};
use crate::rehearsal::wording::{self, note};
use crate::rehearsal::{fields, overrides};

impl Diagnoser<'_, '_> {
    /// What keeps the Pod from every Node, if no other Pod has a part in it.
    pub(super) fn node_cause(&self, pod: &Value, reasons: &[Reason]) -> Option<Cause> {
        let is_lasting = |reason: &Reason| matches!(reason.kind, ReasonKind::Node);
        let cause =
            eligible_nodes(&self.history.topology, &pod["spec"], &certain_volumes(self.snapshot, pod)).err();
        cause.or_else(|| reasons.iter().all(is_lasting).then_some(Cause::NodeAffinity))
    }

    pub(super) fn on_unscheduled(&self, entry: &Entry, pod: &Value, reasons: &[Reason]) -> Diagnosis {
        let (topology, object) = (&self.history.topology, entry.object.value());
        let of_kind = |kind| reasons.iter().find(|reason| reason.kind == kind);
        if let Some(cause) = self.node_cause(pod, reasons) {
            let found =
                wording::unschedulable(entry, topology, &cause, &controller_messages::quote(reasons, &cause));
            return self.on_room(
                entry,
                &cause,
                found.with_help(wording::what_nodes_have(topology, &pod["spec"], &cause)),
            );
        }
        if let Some(reason) = of_kind(ReasonKind::Claim) {
            return self.on_claim_of(entry, pod, reason);
        }
        if let Some((reason, (name, claim))) = of_kind(ReasonKind::NoVolume).zip(self.unbound_claim(pod)) {
            let cause = Cause::Volume(name.clone());
            let found = wording::unschedulable(entry, topology, &cause, &reason.text);
            return match self.knows_all_volumes(claim) {
                true => self.on_room(entry, &cause, found),
                false => {
                    Diagnosis::Uncertain(Some(note("volume", NO_VOLUME, fields::volume(&object, &name))))
                }
            };
        }
        if let Some(diagnosis) = self.on_absent_neighbour(entry, pod) {
            return diagnosis;
        }
        if let Some(reason) = of_kind(ReasonKind::Other) {
            let message = format!(
                "its Pods were not scheduled, for want of what a driver or another Pod provides: {}",
                reason.text.replace(text(&pod["metadata"]["name"]), "POD")
            );
            return Diagnosis::Uncertain(Some(note("scheduler", message, fields::pod_spec(&object))));
        }
        let claims = self.snapshot.claims_of(pod);
        let fixed_volume = claims
            .iter()
            .find(|(_, claim)| !is_placed_by_chance(claim))
            .map(|(name, _)| Cause::Volume(name.clone()));
        let cause = of_kind(ReasonKind::VolumeElsewhere).and(fixed_volume);
        Diagnosis::DependsOnPlacement(
            cause.map(|cause| wording::may_lack_room(entry, topology, Moment::AtEnd, &cause)),
        )
    }

    /// For a term of affinity that selects no Pod on any Node.
    fn on_absent_neighbour(&self, entry: &Entry, pod: &Value) -> Option<Diagnosis> {
        let topology = &self.history.topology;
        let terms = Term::required_by(pod, "podAffinity").into_iter().enumerate();
        let (index, term) = terms.into_iter().find(|(_, term)| {
            let is_placed = |other: &&Value| {
                other["spec"]["nodeName"].is_string() && !overrides::is_nowhere(other) && !has_ended(other)
            };
            let mut placed = self.snapshot.all("Pod").iter().filter(is_placed);
            !term.selects(topology, pod) && !placed.any(|other| term.selects(topology, other))
        })?;
        let makes_it = |object: &Value, namespace: Option<&str>| {
            let labels = fields::template(object).key("metadata").key("labels").get(object);
            term.selects(topology, &json!({"metadata": {"namespace": namespace, "labels": labels}}))
        };
        let (cause, view) = (Cause::Affinity(index), self.checked.view);
        let (field, reason) = (fields::of_cause(&entry.object.value(), &cause, topology), reason_for(&cause));
        let is_wanted = |later: &Entry| {
            later.object.class.runs_pods() && makes_it(&later.object.value(), later.id.namespace.as_deref())
        };
        if let Some(later) = self.history.holds_back(&entry.id, is_wanted) {
            return Some(self.on_later(entry, later, &format!("FailedScheduling: {reason}"), field));
        }
        // Two Pods that each need the other are both waiting.
        let neighbour = self
            .snapshot
            .all("Pod")
            .iter()
            .find(|other| other["spec"]["nodeName"].is_null() && term.selects(topology, other));
        let needs_this = |other: &Value| {
            Term::required_by(other, "podAffinity")
                .iter()
                .any(|term| term.selects(topology, pod) && !term.selects(topology, other))
        };
        let mut inputs = view
            .state
            .available(&view.inputs.desired.documents)
            .filter_map(|(_, document)| document.object());
        let is_among_inputs = inputs.any(|object| {
            makes_it(&object.value(), object.namespace.as_deref().or(Some(view.default_namespace)))
        });
        let is_certain = neighbour.is_some_and(needs_this)
            || (view.is_complete && !is_among_inputs && !self.checked.facts.may_have_unknown_pods);
        Some(match (is_certain, is_among_inputs) {
            (true, _) => self.on_fault(entry, wording::unschedulable(entry, topology, &cause, &reason)),
            (_, true) => Diagnosis::Uncertain(Some(note(
                "neighbour",
                "its Pods were not scheduled, because the Pods that they must run beside were not",
                field,
            ))),
            _ => Diagnosis::Uncertain(Some(note(
                "neighbour",
                "its Pods were not scheduled, because the Pods that they must run beside are not among the inputs",
                field,
            ))),
        })
    }
}
