//! Has the server compile each template, and then evaluate each review.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::policy::{self, Denial};
use super::source::CelSource;
use crate::cache::Store;
use crate::model::{CacheKey, Status};
use crate::policies::gatekeeper::batch::{Batch, Case, CaseResult, Results};
use crate::policies::gatekeeper::unusable::Unusable;
use crate::sources::SourceError;

const CONCURRENT_REVIEWS: usize = 16;

/// An API server of its own, which is started by the first call that needs it. Policies are given as their `spec`,
/// without `matchConstraints`.
pub(crate) trait PolicyServer: Sync {
    type Error: From<SourceError> + Send;

    /// Where its answers are kept, and its part of their keys.
    fn cache(&self) -> impl Future<Output = Result<(Store, CacheKey), Self::Error>> + Send;

    /// The refusal of a dry run of the policy.
    fn compile(&self, policy: &Value) -> impl Future<Output = Result<Option<Status>, Self::Error>> + Send;

    /// Puts the policies in force for reviews, and gives the refusal of each that it could not store.
    fn enforce(
        &self,
        policies: &[Value],
    ) -> impl Future<Output = Result<Vec<Option<Status>>, Self::Error>> + Send;

    /// The refusal of a review with this `spec`.
    fn review(&self, spec: Value) -> impl Future<Output = Result<Option<Status>, Self::Error>> + Send;
}

pub(in crate::policies::gatekeeper) async fn evaluate<S: PolicyServer>(
    server: &S,
    batch: &Batch<'_, CelSource>,
) -> Result<Results, S::Error> {
    let mut compiled = BTreeMap::new();
    for (&template, source) in &batch.templates {
        let refusal = server.compile(&policy::as_written(source)).await?;
        compiled.insert(template, refusal.map(|refusal| policy::fault(source, &refusal)));
    }
    let can_fail = |case: &&Case| {
        compiled[&case.template].is_none() && !batch.templates[&case.template].validations.is_empty()
    };
    let used: BTreeMap<_, _> =
        batch.cases.iter().filter(can_fail).map(|case| (case.constraint, case.template)).collect();
    let policies: Vec<_> = used
        .iter()
        .map(|(number, template)| policy::for_reviews(batch.templates[template], *number))
        .collect();
    let refusals = if policies.is_empty() { Vec::new() } else { server.enforce(&policies).await? };
    for (template, _) in used.values().zip(refusals).filter(|(_, refusal)| refusal.is_some()) {
        let why = "its CEL is too long or too deeply nested for the policy that stands for it";
        compiled.insert(*template, Some(Unusable::Unsupported(why.into())));
    }

    let mut by_review = BTreeMap::<_, Vec<_>>::new();
    for case in batch.cases.iter().filter(|case| compiled[&case.template].is_none()) {
        by_review.entry(case.review).or_default().push(*case);
    }
    let asking: Vec<_> =
        by_review.into_iter().map(|(review, cases)| answer_review(server, batch, review, cases)).collect();
    let answered: Vec<_> = stream::iter(asking).buffer_unordered(CONCURRENT_REVIEWS).try_collect().await?;
    Ok(Results { compiled, cases: answered.into_iter().flatten().collect() })
}

/// The server gives only the first denial, and cuts warnings short. So the review is sent again after each denial.
async fn answer_review<S: PolicyServer>(
    server: &S,
    batch: &Batch<'_, CelSource>,
    review: usize,
    cases: Vec<Case>,
) -> Result<Vec<(Case, CaseResult)>, S::Error> {
    // For each case, the first validation that has no verdict yet, and the messages so far.
    let mut progress: Vec<(Case, usize, Vec<String>)> =
        cases.into_iter().map(|case| (case, 0, Vec::new())).collect();
    loop {
        let open = progress
            .iter()
            .filter(|(case, first, _)| *first < batch.templates[&case.template].validations.len());
        let open: Vec<_> = open
            .map(|(case, first, _)| (case.constraint, batch.constraints[&case.constraint], *first))
            .collect();
        if open.is_empty() {
            break;
        }
        let Some(refusal) = server.review(policy::review(&batch.reviews[&review], open.into_iter())).await?
        else {
            break;
        };
        let recorded = Denial::parse(&refusal.message).and_then(|denial| {
            let is_blamed = |case: &Case, first: usize| {
                case.constraint == denial.constraint && first <= denial.validation
            };
            let (case, first, messages) =
                progress.iter_mut().find(|(case, first, _)| is_blamed(case, *first))?;
            messages.push(denial.message(batch.templates[&case.template])?);
            *first = denial.validation + 1;
            Some(())
        });
        if recorded.is_none() {
            let why = "the object is too large for the server, or its CEL costs too much";
            let answer = |messages: Vec<_>| {
                if messages.is_empty() {
                    CaseResult::Unfinished(why.into())
                } else {
                    CaseResult::Violations(messages)
                }
            };
            return Ok(progress.into_iter().map(|(case, _, messages)| (case, answer(messages))).collect());
        }
    }
    Ok(progress.into_iter().map(|(case, _, messages)| (case, CaseResult::Violations(messages))).collect())
}
