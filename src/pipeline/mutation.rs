//! Has Kyverno mutate the documents before the server gives its verdict on them.
//!
//! A webhook sees the server's defaults, so the documents are sent as written first. A workload's Pod is made from the
//! mutated workload, so that takes one more round. A document that no policy changes is sent only once.

use std::sync::Arc;

use super::server::Server;
use super::view::view_of;
use super::{answers, discovery};
use crate::error::RunError;
use crate::execute::{self, Answer};
use crate::model::{Focus, Inputs, kyverno};
use crate::plan::{Plan, PlanOptions, Work};
use crate::policies::{Admission, Engines, KyvernoState, mutate_derived, mutate_documents};

#[derive(Default)]
pub(super) struct Mutated {
    /// The mutated inputs with their plan. `None` if no policy changes anything.
    pub changed: Option<(Inputs, Plan)>,
    pub state: KyvernoState,
    /// Holding the answers of the earlier rounds keeps them in memory.
    pub answers: Vec<Arc<Answer>>,
}

enum Round {
    Documents,
    Derived,
}

pub(super) async fn mutate(
    server: &Server<'_>,
    engines: &Engines<'_>,
    options: &PlanOptions,
    written: (&Inputs, &Plan),
    focus: Option<&Focus>,
) -> Result<Mutated, RunError> {
    let mut mutated = Mutated::default();
    if !written.0.objects().any(kyverno::may_mutate) {
        return Ok(mutated);
    }
    for round in [Round::Documents, Round::Derived] {
        let (inputs, plan) = mutated.changed.as_ref().map_or(written, |(inputs, plan)| (inputs, plan));
        let work = Work::of(plan);
        let answers = answers::answers(server, inputs, &work, &answers::wanted(&work, inputs, focus)).await?;
        let results = execute::assemble(plan, inputs, &answers).results;
        mutated.answers.extend(answers.into_values());
        let view = view_of(server.check, inputs, plan, &results);
        // A document outside the focus has an answer if it counts against the same quota.
        let (admission, state) = (Admission::new(view, |_| true), &mut mutated.state);
        let mutating = async {
            match round {
                Round::Documents => mutate_documents(&admission, engines, state).await,
                Round::Derived => mutate_derived(&admission, engines, state).await,
            }
        };
        if let Some(inputs) = server.check.server.progress.timed("policies", Box::pin(mutating)).await? {
            let (plan, _) = discovery::plan(server, &inputs, options).await?;
            mutated.changed = Some((inputs, plan));
        }
    }
    Ok(mutated)
}
