//! Runs the mutating policies, and writes their changes into the documents, so that the server gets those.

use serde_json::Value;

use super::context::Plurals;
use super::evaluator::{Evaluation, Evaluator, Verdict};
use super::installed::Installed;
use super::language::Language;
use super::matching::Review;
use super::outcomes::outcome;
use super::policy::Phase;
use super::results::Status;
use super::state::{KyvernoState, id_of};
use crate::manifest::{FieldPath, ObjectId, placeholder, text};
use crate::model::{
    AdmittedObject, ApplyEffect, DerivedMutation, Document, Inputs, LiveSource, Mutation, Placeholder,
    StateIndex,
};
use crate::policies::admission::{Admission, ClusterObject};
use crate::policies::engine::Engines;
use crate::policies::outcome::{Effect, Outcome};
use crate::policies::request::Request;
use crate::sources::SourceError;

const UNSENT: &str =
    "the object holds a Secret's value, so the server checked it without this policy's changes";

/// The inputs with the documents as Kyverno leaves them. `None` if it changes none.
///
/// The base is mutated too, by the policies of its time, since the cluster holds it so.
pub(crate) async fn mutate_documents(
    admission: &Admission<'_>,
    engines: &Engines<'_>,
    state: &mut KyvernoState,
) -> Result<Option<Inputs>, SourceError> {
    let (view, mut changed) = (admission.view, None);
    let mut requests: Vec<_> =
        admission.requests.iter().filter(|one| one.derived.is_none()).cloned().collect();
    requests.extend(unadmitted(admission));

    let live_of = |request: &Request| {
        let entry = &view.state.live[view.state.desired[request.document].as_ref()?.live?];
        Some(&entry.document).filter(|_| entry.source == LiveSource::Base)
    };
    let create_of_old = |(position, request): (usize, &Request)| {
        let object = request.old.clone().filter(|_| live_of(request).is_some())?;
        Some((position, Request { object, old: None, ..request.clone() }))
    };
    let (positions, creates): (Vec<_>, Vec<_>) =
        requests.iter().enumerate().filter_map(create_of_old).unzip();
    let earlier: Vec<_> =
        (0..view.state.live.len()).filter_map(|one| ClusterObject::at(view, StateIndex::Live(one))).collect();
    for (position, mutated) in
        positions.into_iter().zip(run(admission, &earlier, engines, state, &creates).await?)
    {
        let request = &mut requests[position];
        let Some(mutation) = mutated.mutation.filter(|_| mutated.may_be_sent) else { continue };
        let (inputs, id) =
            (changed.get_or_insert_with(|| view.inputs.clone()), live_of(request).and_then(id_as_written));
        let base = inputs.base.iter_mut().flat_map(|base| &mut base.documents);
        base.filter(|one| id_as_written(one) == id).for_each(|one| edit(one, |value| mutation.apply(value)));
        edit(&mut inputs.desired.documents[request.document], |value| mutation.keep_additions(value));
        mutation.keep_additions(&mut request.object);
        request.old = Some(mutation.after);
    }

    for (request, mutated) in
        requests.iter().zip(run(admission, &admission.objects, engines, state, &requests).await?)
    {
        if let Some(mutation) = mutated.record(request, state) {
            let inputs = changed.get_or_insert_with(|| view.inputs.clone());
            edit(&mut inputs.desired.documents[request.document], |value| mutation.apply(value));
        }
    }
    Ok(changed)
}

/// The inputs with what Kyverno does to the Pods, claims and Jobs of the workloads. `None` if it changes none.
pub(crate) async fn mutate_derived(
    admission: &Admission<'_>,
    engines: &Engines<'_>,
    state: &mut KyvernoState,
) -> Result<Option<Inputs>, SourceError> {
    let mut changed = None;
    let requests: Vec<_> = admission.requests.iter().filter(|one| one.derived.is_some()).cloned().collect();
    for (request, mutated) in
        requests.iter().zip(run(admission, &admission.objects, engines, state, &requests).await?)
    {
        if let (Some(mutation), Some(derived)) = (mutated.record(request, state), &request.derived) {
            let inputs = changed.get_or_insert_with(|| admission.view.inputs.clone());
            let mutation = DerivedMutation { template: derived.template.clone(), mutation };
            inputs.desired.documents[request.document].derived_mutations.push(mutation);
        }
    }
    Ok(changed)
}

fn id_as_written(document: &Document) -> Option<ObjectId> {
    ObjectId::as_written(document.object()?)
}

/// Requests for the documents that the server refused, which it may take once they are mutated, and for the Namespaces
/// that a narrowed run does not send, whose labels others depend on.
fn unadmitted(admission: &Admission) -> Vec<Request> {
    let view = admission.view;
    let plurals = std::cell::LazyCell::new(|| Plurals::new(view.inputs.objects()));
    let request = |(index, document, object, _): (usize, &Document, &crate::manifest::Object, _)| {
        let (result, at) = (&view.results[index], ClusterObject::at(view, StateIndex::Desired(index))?);
        if !result.admitted.is_empty() || !(result.was_sent || at.is(("", "Namespace"))) {
            return None;
        }
        let (json, resource) = (at.unmasked_value().to_string(), plurals.of(&object.group_kind()));
        Some(Request::new(
            index,
            &AdmittedObject { json, old_json: None, resource, derived: None },
            (document, None),
        ))
    };
    let applied = view.desired_objects().filter(|(.., entry)| entry.effect != ApplyEffect::Ignored);
    applied.filter_map(request).filter(|request| request.object["metadata"].is_object()).collect()
}

/// A policy may copy a value that is not known here to another field.
fn edit(document: &mut Document, change: impl FnOnce(&mut Value)) {
    document.edit(change);
    let (Some(first), Some(object)) = (document.placeholders.first().cloned(), document.object()) else {
        return;
    };
    for path in FieldPath::of_strings(&object.value(), placeholder::is_in) {
        if document.placeholders.iter().all(|known| known.path != path) {
            document.placeholders.push(Placeholder { path, ..first.clone() });
        }
    }
}

#[derive(Default)]
struct Mutated {
    mutation: Option<Mutation>,
    /// The server's answers are shown and cached, so it gets no text that a policy computed from a Secret's value.
    may_be_sent: bool,
    outcomes: Vec<Outcome>,
}

impl Mutated {
    /// Keeps what validation needs, and returns the mutation if the server is to get it.
    fn record(self, request: &Request, state: &mut KyvernoState) -> Option<Mutation> {
        state.outcomes.insert(id_of(request), self.outcomes);
        let mutation = self.mutation?;
        if self.may_be_sent {
            return Some(mutation);
        }
        state.unsent.insert(id_of(request), mutation.after);
        None
    }
}

/// Runs the mutating policies among `objects`: first the classic ones, then those in CEL.
async fn run<'a>(
    admission: &Admission<'a>,
    objects: &[ClusterObject<'a>],
    engines: &Engines<'_>,
    state: &mut KyvernoState,
    requests: &[Request],
) -> Result<Vec<Mutated>, SourceError> {
    let mut installed = Installed::read(admission, objects);
    if requests.is_empty() || !installed.acts_in(Phase::Mutate) {
        return Ok(Vec::new());
    }
    installed.load(engines, &mut state.load_errors).await?;
    let evaluator = Evaluator { admission, installed: &installed, engines };
    let (mut current, mut verdicts) =
        (requests.to_vec(), Vec::from_iter(requests.iter().map(|_| Vec::new())));
    for language in [Language::Classic, Language::Cel] {
        let evaluations = evaluator.run(language, Phase::Mutate, &current.iter().collect::<Vec<_>>()).await?;
        for (position, Evaluation { verdicts: own, mutated }) in evaluations.into_iter().enumerate() {
            if let Some(object) = mutated {
                current[position].object = object;
                current[position].is_sensitive |= own.iter().any(|verdict| verdict.policy.is_sensitive);
            }
            verdicts[position].extend(own);
        }
    }
    let all = requests.iter().zip(current).zip(verdicts);
    Ok(all.map(|((before, after), verdicts)| mutated(&evaluator, before, after, &verdicts)).collect())
}

fn mutated(evaluator: &Evaluator, before: &Request, after: Request, verdicts: &[Verdict]) -> Mutated {
    let review = Review::new(evaluator.admission, before);
    let mut outcomes: Vec<_> =
        verdicts.iter().filter_map(|verdict| outcome(evaluator, &review, verdict)).collect();
    if before.object == after.object {
        return Mutated { outcomes, ..Mutated::default() };
    }
    let is_secret = text(&before.object["kind"]) == "Secret";
    let mut applied = verdicts.iter().filter(|verdict| verdict.result.status == Status::Pass);
    let computing = applied.find(|verdict| after.is_sensitive && may_compute_text(verdict));
    if let Some(Verdict { result, .. }) = computing.filter(|_| !is_secret) {
        let (policy, rule, field) = (result.policy.clone(), result.rule.clone(), FieldPath::default());
        outcomes.push(Outcome {
            policy,
            rule,
            effect: Effect::NotChecked,
            message: UNSENT.into(),
            field,
            help: None,
        });
    }
    let mutation = Mutation { before: before.object.clone(), after: after.object };
    Mutated { mutation: Some(mutation), may_be_sent: computing.is_none() && !is_secret, outcomes }
}

/// A strategic merge patch without variables writes only what the policy itself holds.
fn may_compute_text(Verdict { policy, rule, .. }: &Verdict) -> bool {
    let patch = &rule.body["mutate"]["patchStrategicMerge"];
    policy.is_sensitive
        || patch.is_null()
        || ["{{", "$("].iter().any(|start| super::code::text_of(patch).contains(start))
}
