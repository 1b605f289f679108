//! Matches the policies of one language and phase with the requests, and gives each rule's verdict.

use std::collections::HashMap;

use serde_json::Value;

use super::case::{Candidate, Case, candidates, policies_to_ask};
use super::condition_result::Conditions;
use super::context::Context;
use super::installed::Installed;
use super::language::Language;
use super::matching::Review;
use super::policy::{Phase, Policy, PolicyRule};
use super::results::{CaseResults, RuleResult, Status};
use super::rewrite::Rewritten;
use super::runner::Runner;
use super::user::user_info;
use crate::policies::admission::Admission;
use crate::policies::engine::Engines;
use crate::policies::request::Request;
use crate::sources::SourceError;

/// What the rules said about one request.
#[derive(Default)]
pub(super) struct Evaluation<'a> {
    pub verdicts: Vec<Verdict<'a>>,
    /// The object, if a policy has changed it.
    pub mutated: Option<Value>,
}

pub(super) struct Verdict<'a> {
    pub policy: &'a Policy<'a>,
    pub rule: &'a PolicyRule,
    pub result: RuleResult,
}

pub(super) struct Evaluator<'a> {
    pub admission: &'a Admission<'a>,
    pub installed: &'a Installed<'a>,
    pub engines: &'a Engines<'a>,
}

impl<'a> Evaluator<'a> {
    /// One evaluation for each request.
    pub async fn run(
        &self,
        language: Language,
        phase: Phase,
        requests: &[&Request],
    ) -> Result<Vec<Evaluation<'a>>, SourceError> {
        let policies = self.rewritten(language, phase);
        if policies.is_empty() {
            return Ok(requests.iter().map(|_| Evaluation::default()).collect());
        }
        let (reviews, mut candidates) = self.candidates(&policies, requests);
        let failed = self.apply_match_conditions(&policies, &reviews, &mut candidates).await?;
        let mut evaluations = self.evaluate(&policies, &reviews, candidates).await?;
        failed.into_iter().for_each(|(position, verdict)| evaluations[position].verdicts.push(verdict));
        Ok(evaluations)
    }

    /// The classic validating rules, as Kyverno runs them once more within a request that its webhook has got.
    pub async fn run_again(&self, requests: &[&Request]) -> Result<Vec<Evaluation<'a>>, SourceError> {
        let policies = self.rewritten(Language::Classic, Phase::Validate);
        let (reviews, candidates) = self.candidates(&policies, requests);
        self.evaluate(&policies, &reviews, candidates).await
    }

    fn candidates<'r>(
        &self,
        policies: &[Rewritten],
        requests: &[&'r Request],
    ) -> (Vec<Review<'r>>, Vec<Vec<Candidate>>) {
        let reviews: Vec<_> = requests.iter().map(|request| Review::new(self.admission, request)).collect();
        let all =
            reviews.iter().map(|review| candidates(policies, &self.installed.settings, review)).collect();
        (reviews, all)
    }

    /// Drops or doubts the candidates whose match conditions do not hold. Returns the errors, each with the position of
    /// its review.
    async fn apply_match_conditions(
        &self,
        policies: &[Rewritten<'a>],
        reviews: &[Review<'_>],
        candidates: &mut [Vec<Candidate>],
    ) -> Result<Vec<(usize, Verdict<'a>)>, SourceError> {
        let of_policy = |(index, one): (usize, &Rewritten<'a>)| {
            Some((index, Rewritten::new(one.policy.match_conditions.as_deref()?, &[], false)))
        };
        let (owners, conditions): (Vec<_>, Vec<_>) =
            policies.iter().enumerate().filter_map(of_policy).unzip();
        let needed_by = |own: &Vec<Candidate>| {
            let needed = (0..owners.len()).filter(|&at| own.iter().any(|one| one.policy == owners[at]));
            needed.map(|policy| Candidate { policy, rule: 0, doubt: None }).collect()
        };
        let evaluations =
            self.evaluate(&conditions, reviews, candidates.iter().map(needed_by).collect()).await?;
        let mut failed = Vec::new();
        for (position, (own, evaluation)) in candidates.iter_mut().zip(evaluations).enumerate() {
            for Verdict { policy, rule, result } in evaluation.verdicts {
                let is_its =
                    |one: &Candidate| policies[one.policy].policy.object.index == policy.object.index;
                match Conditions::read(rule, &result, reviews[position].request) {
                    Conditions::Hold => {}
                    Conditions::DoNotHold => own.retain(|one| !is_its(one)),
                    Conditions::Fail(error) => {
                        let first = own.iter().find(|one| is_its(one));
                        failed.extend(first.map(|one| {
                            let policy = policies[one.policy].policy;
                            let rule = &policy.rules[one.rule];
                            let result = RuleResult::new(policy, rule, Status::ConditionError, error);
                            (position, Verdict { policy, rule, result })
                        }));
                        own.retain(|one| !is_its(one));
                    }
                    Conditions::Unknown(why) => {
                        own.iter_mut().filter(|one| is_its(one)).for_each(|one| one.doubt = Some(why.clone()))
                    }
                }
            }
        }
        Ok(failed)
    }

    /// `candidates` has one list for each review.
    async fn evaluate(
        &self,
        policies: &[Rewritten<'a>],
        reviews: &[Review<'_>],
        candidates: Vec<Vec<Candidate>>,
    ) -> Result<Vec<Evaluation<'a>>, SourceError> {
        let Some(engine) = self.installed.engine.as_ref().filter(|_| !policies.is_empty()) else {
            return Ok(reviews.iter().map(|_| Evaluation::default()).collect());
        };
        let prepared = self.prepare(policies, reviews, candidates);
        let pairings: Vec<_> =
            prepared.iter().filter_map(|one| Some((one.case.as_ref()?, &one.asked[..]))).collect();
        let runner = Runner { engine, engines: self.engines, policies };
        let mut answers = runner.results(&pairings).await?.into_iter();
        let evaluate = |one: &Prepared| {
            let answer = one.case.as_ref().and_then(|_| answers.next()).unwrap_or_default();
            let verdicts = one.candidates.iter().flat_map(|candidate| verdicts(policies, candidate, &answer));
            Evaluation { verdicts: verdicts.collect(), mutated: answer.mutated }
        };
        Ok(prepared.iter().map(evaluate).collect())
    }

    fn rewritten(&self, language: Language, phase: Phase) -> Vec<Rewritten<'a>> {
        let Installed { policies, exceptions, .. } = self.installed;
        let chosen = policies.iter().filter(|one| (one.language, one.phase) == (language, phase));
        let rewrite = |policy: &'a Policy<'a>| {
            let own: Vec<_> =
                exceptions.iter().filter(|one| one.left_out.is_none() && one.is_for(policy)).collect();
            Rewritten::new(policy, &own, self.admission.view.is_complete)
        };
        chosen.filter(|policy| policy.evaluated_rules().next().is_some()).map(rewrite).collect()
    }

    fn prepare(
        &self,
        policies: &[Rewritten],
        reviews: &[Review],
        candidates: Vec<Vec<Candidate>>,
    ) -> Vec<Prepared> {
        let lookups =
            policies.iter().flat_map(|one| one.policy.evaluated_rules()).flat_map(|rule| &rule.lookups);
        let (context, mut users) = (Context::new(self.admission, lookups), HashMap::new());
        let prepare = |(review, mut candidates): (&Review, Vec<Candidate>)| {
            let request = review.request;
            let user = || {
                users
                    .entry(request.user.clone())
                    .or_insert_with(|| user_info(self.admission, &request.user))
                    .clone()
            };
            let case = (!candidates.is_empty())
                .then(|| Case::new(review, policies, &mut candidates, &context, user));
            let asked = policies_to_ask(&candidates);
            Prepared { case: case.filter(|_| !asked.is_empty()), candidates, asked }
        };
        reviews.iter().zip(candidates).map(prepare).collect()
    }
}

struct Prepared {
    candidates: Vec<Candidate>,
    asked: Vec<usize>,
    /// `None` if no policy is asked.
    case: Option<Case>,
}

fn verdicts<'a>(policies: &[Rewritten<'a>], candidate: &Candidate, answer: &CaseResults) -> Vec<Verdict<'a>> {
    let policy = policies[candidate.policy].policy;
    let (rule, title) = (&policy.rules[candidate.rule], policy.title());
    let own = answer.results.iter().filter(|result| result.policy == title && result.rule == rule.name);
    let mut results: Vec<_> = own.cloned().collect();
    let is_unanswered = results.is_empty() && policy.language == Language::Cel;
    if let Some(why) = candidate.doubt.clone().or(is_unanswered.then(|| "kyverno gave no result".into())) {
        results = vec![RuleResult::new(policy, rule, Status::Unfinished, why)];
    }
    results.into_iter().map(|result| Verdict { policy, rule, result }).collect()
}
