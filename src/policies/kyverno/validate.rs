//! Runs the validating policies on the requests, and gives the findings of all policies.

use std::borrow::Cow;
use std::collections::HashMap;

use super::evaluator::{Evaluation, Evaluator, Verdict};
use super::installed::Installed;
use super::language::Language;
use super::matching::Review;
use super::outcomes::{may_write, outcome, repaired_by};
use super::policy::Phase;
use super::results::Status;
use super::state::{KyvernoState, id_of};
use crate::model::kyverno;
use crate::policies::admission::Admission;
use crate::policies::engine::Engines;
use crate::policies::findings::PolicyFindings;
use crate::policies::outcome::{Effect, Outcome};
use crate::policies::request::Request;
use crate::sources::SourceError;

const EXISTING_VIOLATION: &str = "the cluster's version fails this rule too, so Kyverno admits the update, but a new cluster would refuse this object";

pub(crate) async fn validate(
    admission: &Admission<'_>,
    engines: &Engines<'_>,
    mut state: KyvernoState,
    findings: &mut PolicyFindings,
) -> Result<(), SourceError> {
    if !admission.objects.iter().any(|object| kyverno::is_policy(object.written)) {
        return Ok(());
    }
    let mut installed = Installed::read(admission, &admission.objects);
    installed.load(engines, &mut state.load_errors).await?;
    let evaluator = Evaluator { admission, installed: &installed, engines };
    let mutated = admission.requests.iter().map(|request| match state.unsent.remove(&id_of(request)) {
        Some(object) => Cow::Owned(Request { object, is_sensitive: true, ..request.clone() }),
        None => Cow::Borrowed(request),
    });
    let mutated: Vec<_> = mutated.collect();
    let requests: Vec<&Request> = mutated.iter().map(|request| &**request).collect();
    let (classic, cel) = futures::try_join!(
        evaluator.run(Language::Classic, Phase::Validate, &requests),
        evaluator.run(Language::Cel, Phase::Validate, &requests),
    )?;
    let reviews: Vec<_> = requests.iter().map(|request| Review::new(admission, request)).collect();
    let of_old = old_versions(&evaluator, &reviews, &classic).await?;

    let sources = installed.policies.iter().flat_map(|policy| {
        policy.rules.iter().map(|rule| ((policy.title(), rule.name.clone()), rule.source.as_str()))
    });
    let sources: HashMap<_, _> = sources.collect();
    let source_of =
        |one: &Outcome| sources.get(&(one.policy.clone(), one.rule.clone())).copied().unwrap_or_default();
    for (position, review) in reviews.iter().enumerate() {
        let of_mutation = state.outcomes.remove(&id_of(review.request)).unwrap_or_default();
        let mut outcomes = Vec::new();
        for verdict in classic[position].verdicts.iter().chain(&cel[position].verdicts) {
            let Some(mut found) = outcome(&evaluator, review, verdict) else { continue };
            let fails_too =
                |old: &Verdict| is_allowed_if_existing(old) && std::ptr::eq(old.rule, verdict.rule);
            let may_repair =
                |one: &&Outcome| one.effect == Effect::NotChecked && may_write(source_of(one), &found.field);
            if let Some(unevaluated) = of_mutation.iter().find(may_repair) {
                (found.effect, found.message, found.help) =
                    (Effect::NotChecked, repaired_by(&unevaluated.policy), None);
            } else if found.effect == Effect::Deny
                && is_allowed_if_existing(verdict)
                && of_old.get(&position).is_some_and(|old| old.verdicts.iter().any(fails_too))
            {
                (found.effect, found.help) = (Effect::Warn, Some(EXISTING_VIOLATION.into()));
            }
            outcomes.push(found);
        }
        findings.add(review.request, &[of_mutation, outcomes].concat(), source_of);
    }
    installed.report_left_out(admission, &reviews, findings);
    Ok(())
}

fn is_allowed_if_existing(verdict: &Verdict) -> bool {
    verdict.result.status == Status::Fail && verdict.rule.allows_existing_violations()
}

/// For each refused update, by its position, what the policies say to a create of its old version. Kyverno asks the same:
/// <https://github.com/kyverno/kyverno/blob/v1.17.1/pkg/engine/handlers/validation/validate_resource.go>
async fn old_versions<'a>(
    evaluator: &Evaluator<'a>,
    reviews: &[Review<'_>],
    evaluations: &[Evaluation<'_>],
) -> Result<HashMap<usize, Evaluation<'a>>, SourceError> {
    let (mut positions, mut creates) = (Vec::new(), Vec::new());
    for (position, (review, evaluation)) in reviews.iter().zip(evaluations).enumerate() {
        let is_refusal = |verdict: &Verdict| {
            is_allowed_if_existing(verdict)
                && outcome(evaluator, review, verdict).is_some_and(|one| one.effect == Effect::Deny)
        };
        if let Some(old) = review.request.old.as_ref().filter(|_| evaluation.verdicts.iter().any(is_refusal))
        {
            positions.push(position);
            creates.push(Request { object: old.clone(), old: None, ..review.request.clone() });
        }
    }
    let creates: Vec<_> = creates.iter().collect();
    Ok(positions.into_iter().zip(evaluator.run_again(&creates).await?).collect())
}
