//! Has Kyverno evaluate the policies of one language and phase, unless the cache has the answer.

use std::collections::HashMap;

use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};
use serde_json::Value;

use super::batches::{self, Batch};
use super::case::{Candidate, Case, candidates, policies_to_ask};
use super::cli::{self, Failure};
use super::context::Context;
use super::installed::Installed;
use super::language::Language;
use super::matching::Subject;
use super::output::Printed;
use super::policy::{Phase, Policy, PolicyRule};
use super::results::{Answer, RuleResult, Status};
use super::rewrite::Rewritten;
use super::user::user_info;
use crate::cache::Store;
use crate::model::CacheKey;
use crate::policies::admission::Admission;
use crate::policies::engine::{Engine, Engines};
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

/// A case with the indices of its policies.
type Question<'a> = (&'a Case, &'a [usize]);

impl<'a> Evaluator<'a> {
    /// One evaluation for each request.
    pub async fn run(
        &self,
        language: Language,
        phase: Phase,
        requests: &[&Request],
    ) -> Result<Vec<Evaluation<'a>>, SourceError> {
        let policies = self.rewritten(language, phase);
        let Some(engine) = self.installed.engine.as_ref().filter(|_| !policies.is_empty()) else {
            return Ok(requests.iter().map(|_| Evaluation::default()).collect());
        };
        let prepared = self.prepare(&policies, requests);
        let questions: Vec<_> =
            prepared.iter().filter_map(|one| Some((one.case.as_ref()?, &one.asked[..]))).collect();
        let starts = Starts { engine, engines: self.engines, policies: &policies };
        let mut answers = starts.cached(self.engines.store, &questions).await?.into_iter();
        let evaluate = |one: &Prepared| {
            let answer = one.case.as_ref().and_then(|_| answers.next()).unwrap_or_default();
            let verdicts =
                one.candidates.iter().flat_map(|candidate| verdicts(&policies, candidate, &answer));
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

    fn prepare(&self, policies: &[Rewritten], requests: &[&Request]) -> Vec<Prepared> {
        let lookups =
            policies.iter().flat_map(|one| one.policy.evaluated_rules()).flat_map(|rule| &rule.lookups);
        let (context, mut users) = (Context::new(self.admission, lookups), HashMap::new());
        let prepare = |request: &&Request| {
            let subject = Subject::new(self.admission, request);
            let mut candidates = candidates(policies, &self.installed.settings, &subject);
            let user = || {
                users
                    .entry(request.user.clone())
                    .or_insert_with(|| user_info(self.admission, &request.user))
                    .clone()
            };
            let case = (!candidates.is_empty())
                .then(|| Case::new(&subject, policies, &mut candidates, &context, user));
            let asked = policies_to_ask(&candidates);
            Prepared { case: case.filter(|_| !asked.is_empty()), candidates, asked }
        };
        requests.iter().map(prepare).collect()
    }
}

struct Prepared {
    candidates: Vec<Candidate>,
    asked: Vec<usize>,
    /// `None` if no policy is asked.
    case: Option<Case>,
}

fn verdicts<'a>(policies: &[Rewritten<'a>], candidate: &Candidate, answer: &Answer) -> Vec<Verdict<'a>> {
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

struct Starts<'a> {
    engine: &'a Engine,
    engines: &'a Engines<'a>,
    policies: &'a [Rewritten<'a>],
}

impl Starts<'_> {
    async fn cached(&self, store: &Store, questions: &[Question<'_>]) -> Result<Vec<Answer>, SourceError> {
        let is_unrepeatable: Vec<_> = self
            .policies
            .iter()
            .map(|one| one.policy.evaluated_rules().any(PolicyRule::is_unrepeatable))
            .collect();
        let key = |&(case, asked): &Question| {
            let policies: Vec<_> = asked.iter().map(|&index| self.policies[index].key).collect();
            let is_kept = store.is_open() && !asked.iter().any(|&index| is_unrepeatable[index]);
            is_kept
                .then(|| CacheKey::of(&("kyverno", self.engine.key, policies, case.object.to_string(), case)))
        };
        let keys: Vec<_> = questions.iter().map(key).collect();
        let mut answers: Vec<Option<Answer>> = keys.iter().map(|key| store.get((*key)?)).collect();
        let missing: Vec<_> = (0..questions.len()).filter(|&position| answers[position].is_none()).collect();
        let open: Vec<_> = missing.iter().map(|&position| questions[position]).collect();
        let first = self.policies[0].policy;
        let batches = batches::divide(first.language, first.phase, &open);
        let mut running = Vec::new();
        for Batch { policies, cases, .. } in &batches {
            running.push(self.answer(policies, cases.iter().map(|&position| open[position]).collect()));
        }
        for (batch, fresh) in batches.iter().zip(try_join_all(running).await?) {
            for (position, answer) in batch.cases.iter().map(|&position| missing[position]).zip(fresh) {
                let holds_secrets = questions[position].0.is_sensitive && answer.mutated.is_some();
                let has_crashed = answer.results.iter().any(|result| result.message == CRASHED);
                keys[position]
                    .filter(|_| !holds_secrets && !has_crashed)
                    .into_iter()
                    .for_each(|key| store.put(key, &answer));
                answers[position] = Some(answer);
            }
        }
        Ok(answers.into_iter().flatten().collect())
    }

    /// If the start fails, its policies and then its kinds are tried in halves, so that the rest is still evaluated.
    fn answer<'s>(
        &'s self,
        indices: &'s [usize],
        questions: Vec<Question<'s>>,
    ) -> BoxFuture<'s, Result<Vec<Answer>, SourceError>> {
        async move {
            let policies: Vec<_> = indices.iter().map(|&index| &self.policies[index]).collect();
            let cases: Vec<_> = questions.iter().map(|(case, _)| *case).collect();
            let turn = self.engines.turn().await;
            let printed = cli::apply(self.engine, &policies, &cases).await?;
            drop(turn);
            let has_first_kind = |case: &Case| case.object["kind"] == cases[0].object["kind"];
            match printed {
                Ok(printed) => {
                    Ok(questions.iter().zip(printed).map(|(one, printed)| self.read(*one, printed)).collect())
                }
                Err(_) if indices.len() > 1 => self.answer_in_halves(indices, &questions).await,
                Err(Failure::Unknown) if !cases.iter().all(|case| has_first_kind(case)) => {
                    let (first, others) = questions.iter().partition(|(case, _)| has_first_kind(case));
                    let (first, others) =
                        (self.answer(indices, first).await?, self.answer(indices, others).await?);
                    let (mut first, mut others) = (first.into_iter(), others.into_iter());
                    Ok(cases
                        .iter()
                        .filter_map(|case| if has_first_kind(case) { first.next() } else { others.next() })
                        .collect())
                }
                Err(failure) => {
                    Ok(cases.iter().map(|case| unfinished(policies[0].policy, &failure, case)).collect())
                }
            }
        }
        .boxed()
    }

    /// The second half of the policies gets the objects as the first half has left them.
    async fn answer_in_halves(
        &self,
        indices: &[usize],
        questions: &[Question<'_>],
    ) -> Result<Vec<Answer>, SourceError> {
        let (first, second) = indices.split_at(indices.len() / 2);
        let mut answers = self.answer(first, questions.to_vec()).await?;
        let changed = questions.iter().zip(&answers).map(|((case, _), answer)| Case {
            object: answer.mutated.as_ref().unwrap_or(&case.object).clone(),
            ..(*case).clone()
        });
        let changed: Vec<_> = changed.collect();
        let next: Vec<_> = changed.iter().zip(questions).map(|(case, (_, asked))| (case, *asked)).collect();
        for (answer, later) in answers.iter_mut().zip(self.answer(second, next).await?) {
            answer.results.extend(later.results);
            answer.mutated = later.mutated.or(answer.mutated.take());
        }
        Ok(answers)
    }

    fn read(&self, (case, asked): Question, printed: Printed) -> Answer {
        let mut results = Vec::new();
        for policy in asked.iter().map(|&index| self.policies[index].policy) {
            let key = policy.key();
            for reported in printed.results.iter().filter(|reported| reported.policy == key) {
                let exact = policy.evaluated_rules().find(|rule| rule.name.as_ref() == Some(&reported.rule));
                let rule = exact
                    .or_else(|| policy.evaluated_rules().find(|rule| rule.is_reported_as(&reported.rule)));
                results.extend(rule.map(|rule| RuleResult::read(policy, rule, reported, case)));
            }
        }
        Answer { results, mutated: printed.object.filter(|object| *object != case.object) }
    }
}

const CRASHED: &str = "kyverno failed on objects of this kind";

fn unfinished(policy: &Policy, failure: &Failure, case: &Case) -> Answer {
    let why = match failure {
        Failure::Policy(why) if !case.is_sensitive => why,
        Failure::Policy(_) | Failure::Unknown => CRASHED,
    };
    let results =
        policy.evaluated_rules().map(|rule| RuleResult::new(policy, rule, Status::Unfinished, why.into()));
    Answer { results: results.collect(), mutated: None }
}
