//! Gets the results of cases from the cache, or else from as few starts of `kyverno apply` as will do.

use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};

use super::batches::{self, Batch};
use super::case::Case;
use super::cli::{self, Failure};
use super::output::Printed;
use super::policy::Policy;
use super::results::{CaseResults, RuleResult, Status};
use super::rewrite::Rewritten;
use crate::model::CacheKey;
use crate::policies::engine::{Engine, Engines};
use crate::sources::SourceError;

/// A case with the indices of its policies.
type Pairing<'a> = (&'a Case, &'a [usize]);

pub(super) struct Runner<'a> {
    pub engine: &'a Engine,
    pub engines: &'a Engines<'a>,
    pub policies: &'a [Rewritten<'a>],
}

impl Runner<'_> {
    /// In the order of the pairings.
    pub async fn results(&self, pairings: &[Pairing<'_>]) -> Result<Vec<CaseResults>, SourceError> {
        let store = self.engines.store;
        let key = |&(case, asked): &Pairing| {
            let policies: Vec<_> = asked.iter().map(|&index| self.policies[index].key).collect();
            let is_kept = store.is_open() && !asked.iter().any(|&index| self.policies[index].is_unrepeatable);
            is_kept
                .then(|| CacheKey::of(&("kyverno", self.engine.key, policies, case.object.to_string(), case)))
        };
        let keys: Vec<_> = pairings.iter().map(key).collect();
        let mut answers: Vec<Option<CaseResults>> = keys.iter().map(|key| store.get((*key)?)).collect();
        let missing: Vec<_> = (0..pairings.len()).filter(|&position| answers[position].is_none()).collect();
        let open: Vec<_> = missing.iter().map(|&position| pairings[position]).collect();
        let first = self.policies[0].policy;
        let batches = batches::divide(first.language, first.phase, &open);
        let mut running = Vec::new();
        for Batch { policies, cases, .. } in &batches {
            running.push(self.answer(policies, cases.iter().map(|&position| open[position]).collect()));
        }
        for (batch, fresh) in batches.iter().zip(try_join_all(running).await?) {
            for (position, answer) in batch.cases.iter().map(|&position| missing[position]).zip(fresh) {
                let holds_secrets = pairings[position].0.is_sensitive && answer.mutated.is_some();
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
        pairings: Vec<Pairing<'s>>,
    ) -> BoxFuture<'s, Result<Vec<CaseResults>, SourceError>> {
        async move {
            let policies: Vec<_> = indices.iter().map(|&index| &self.policies[index]).collect();
            let cases: Vec<_> = pairings.iter().map(|(case, _)| *case).collect();
            let turn = self.engines.turn().await;
            let printed = cli::apply(self.engine, &policies, &cases).await?;
            drop(turn);
            let has_first_kind = |case: &Case| case.object["kind"] == cases[0].object["kind"];
            match printed {
                Ok(printed) => {
                    Ok(pairings.iter().zip(printed).map(|(one, printed)| self.read(*one, printed)).collect())
                }
                Err(_) if indices.len() > 1 => self.answer_in_halves(indices, &pairings).await,
                Err(Failure::Unknown) if !cases.iter().all(|case| has_first_kind(case)) => {
                    let (first, others) = pairings.iter().partition(|(case, _)| has_first_kind(case));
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
        pairings: &[Pairing<'_>],
    ) -> Result<Vec<CaseResults>, SourceError> {
        let (first, second) = indices.split_at(indices.len() / 2);
        let mut answers = self.answer(first, pairings.to_vec()).await?;
        let changed = pairings.iter().zip(&answers).map(|((case, _), answer)| Case {
            object: answer.mutated.as_ref().unwrap_or(&case.object).clone(),
            ..(*case).clone()
        });
        let changed: Vec<_> = changed.collect();
        let next: Vec<_> = changed.iter().zip(pairings).map(|(case, (_, asked))| (case, *asked)).collect();
        for (answer, later) in answers.iter_mut().zip(self.answer(second, next).await?) {
            answer.results.extend(later.results);
            answer.mutated = later.mutated.or(answer.mutated.take());
        }
        Ok(answers)
    }

    fn read(&self, (case, asked): Pairing, printed: Printed) -> CaseResults {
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
        CaseResults { results, mutated: printed.object.filter(|object| *object != case.object) }
    }
}

const CRASHED: &str = "kyverno failed on objects of this kind";

fn unfinished(policy: &Policy, failure: &Failure, case: &Case) -> CaseResults {
    let why = match failure {
        Failure::Policy(why) if !case.is_sensitive => why,
        Failure::Policy(_) | Failure::Unknown => CRASHED,
    };
    let results =
        policy.evaluated_rules().map(|rule| RuleResult::new(policy, rule, Status::Unfinished, why.into()));
    CaseResults { results: results.collect(), mutated: None }
}
