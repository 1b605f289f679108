//! What the server said to each item of a plan, and how that adds up to a result for each document.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::constraint_crds::blame_template;
use super::quota_probes::NamespaceQuotas;
use super::quota_totals::{QuotaUser, check_quotas};
use super::result::StepResult;
use crate::model::{Checked, Diagnostic, Document, Execution, Inputs, ObjectResult, SkipReason};
use crate::plan::{Action, Plan, PlannedDocument, WorkItem};

/// The result of one [`WorkItem`]. This is what the cache keeps.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer(pub(super) AnswerKind);

#[derive(Serialize, Deserialize)]
pub(super) enum AnswerKind {
    /// Why the live object could not be stored, if it could not.
    Live(Option<Diagnostic>),
    Step(StepResult),
    Quotas(NamespaceQuotas),
}

pub(crate) type Answers = HashMap<WorkItem, Arc<Answer>>;

/// Gives one result for each desired document. One that has no answer is not checked.
pub(crate) fn assemble(plan: &Plan, inputs: &Inputs, answers: &Answers) -> Execution {
    let answer = |item: WorkItem| answers.get(&item).map(|answer| &answer.0);
    let sent = |index| match answer(WorkItem::Step(index)) {
        Some(AnswerKind::Step(result)) => Some(result),
        _ => None,
    };
    let documents = plan.documents.iter().zip(&inputs.desired.documents).enumerate();
    let mut results: Vec<_> =
        documents.map(|(index, (planned, document))| result_of(planned, document, sent(index))).collect();

    let mut users: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, result) in results.iter_mut().enumerate() {
        if let Some((step, sent)) = plan.step(index).zip(sent(index))
            && let Some(namespace) = &step.object.reference.namespace
        {
            let user = QuotaUser { step, usage: &sent.usage, rollout: sent.rollout.as_ref(), result };
            users.entry(namespace).or_default().push(user);
        }
    }
    for (namespace, users) in users {
        if let Some(AnswerKind::Quotas(quotas)) = answer(WorkItem::Quotas(namespace.clone())) {
            check_quotas(quotas, users);
        }
    }
    let failures = plan.live.iter().enumerate().filter_map(|(position, live)| {
        let Some(AnswerKind::Live(failure)) = answer(WorkItem::Live(position)) else { return None };
        let note = failure.as_ref().filter(|note| !blame_template(plan, live, note, &mut results))?;
        Some((live.index, note.clone()))
    });
    Execution { unstored: failures.collect(), results }
}

fn result_of(planned: &PlannedDocument, document: &Document, sent: Option<&StepResult>) -> ObjectResult {
    let unsent = |create| {
        let namespace = document.object().and_then(|object| object.namespace.clone());
        ObjectResult::unsent(planned.applicable.unsent(create), namespace)
    };
    let mut result = match (sent, &planned.action) {
        (Some(sent), _) => sent.result.clone(),
        (None, Action::Skip(reason)) => unsent(Checked::NotChecked(*reason)),
        (None, Action::Reject) => unsent(Checked::Failed),
        // The rules still apply to a document that the report leaves out.
        (None, Action::Submit(step)) => ObjectResult {
            was_sent: true,
            namespace: step.object.reference.namespace.clone(),
            ..unsent(Checked::NotChecked(SkipReason::Excluded))
        },
    };
    result.diagnostics.splice(..0, planned.diagnostics.iter().cloned());
    result
}
