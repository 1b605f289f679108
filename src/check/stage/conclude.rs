//! From the server's ruling on a document to all that the report needs of it.

use std::sync::Arc;

use serde_json::Value;

use super::pods;
use super::quota::{Counted, Meters, Usage};
use crate::api::Fault;
use crate::check::changes::{self, Change};
use crate::check::judge::{Judge, Ruling};
use crate::check::plan::{OnUpdate, Role};
use crate::finding::Rule;
use crate::manifest::{FieldPath, Remark, parse_json, secret};
use crate::report::Operation;

#[derive(Clone, Default)]
pub(in crate::check) struct Outcome {
    pub remarks: Vec<Remark>,
    pub operation: Operation,
    /// The server was not asked.
    pub skipped: bool,
    /// The object as the server returned it, as JSON with Secret values masked, where it is wanted.
    pub defaulted: Option<Arc<str>>,
    pub changes: Vec<Change>,
    pub(super) usage: Vec<Usage>,
}

impl Outcome {
    pub(super) fn crd_rejected() -> Self {
        Self {
            skipped: true,
            remarks: vec![Remark::new(Rule::NotChecked, "not checked, because its CRD was rejected")],
            ..Self::default()
        }
    }

    pub(super) fn crd_failed(why: &str) -> Self {
        let remark = Remark::new(Rule::UnknownKind, format!("its CRD could not be installed: {why}"));
        Self { remarks: vec![remark.on(FieldPath::of("kind"))], ..Self::default() }
    }
}

pub(super) async fn outcome(
    judge: &Judge<'_>,
    mut ruling: Ruling,
    meters: &Meters,
) -> Result<Outcome, Fault> {
    let (scope, subject) = (judge.scope, judge.subject());
    let is_workload = matches!(subject.role, Role::Workload(_));
    let is_metered = meters.cover(&subject.address);
    let mut outcome = Outcome { operation: ruling.operation, ..Outcome::default() };
    ruling.add(forced_recreation(judge));

    // Parsing the answer is most of our own cost for a document, so it is done only on demand.
    let wants_result = is_workload || is_metered || scope.check.keep_defaulted || judge.held.before.is_some();
    let result = match &ruling.result {
        _ if !wants_result => None,
        Some(answer) => Some(answer.object()),
        None if judge.held.stored => judge.as_created().await?,
        None => None,
    };
    if let Some(object) = result.as_ref().filter(|_| ruling.is_accepted()) {
        let mut trials = Vec::new();
        if let Role::Workload(workload) = subject.role {
            trials = pods::try_all(&scope.cluster.client.acting_as(workload.controller()), workload, object)
                .await?;
            pods::report(&trials, workload.replicas(object), &mut ruling);
        }
        if is_metered {
            let (usage, remarks) = meters.measure(scope, Counted::all(subject, object, &trials)).await?;
            outcome.usage = usage;
            ruling.add(remarks);
        }
    }
    if let Some(object) = result {
        present(judge, object, &mut outcome);
    }
    let allocations = &scope.plan.scene.allocations;
    for remark in ruling.remarks.iter_mut().filter(|_| subject.role == Role::Service) {
        remark.message = allocations.restore_text(&remark.message);
    }
    outcome.remarks = ruling.remarks;
    Ok(outcome)
}

fn forced_recreation(judge: &Judge<'_>) -> Option<Remark> {
    let subject = judge.subject();
    let prior = &judge.scope.plan.priors[judge.task.prior?].subject;
    let is_news =
        subject.handling.on_update == OnUpdate::Recreate && prior.object.value() != subject.object.value();
    is_news.then(|| {
        Remark::new(
            Rule::Recreated,
            "it is marked Force=true,Replace=true, so it will be deleted and created again",
        )
    })
}

/// Fills in the diff and the defaulted object, in the user's own addresses and without Secret values.
fn present(judge: &Judge<'_>, mut object: Value, outcome: &mut Outcome) {
    let subject = judge.subject();
    let restore = |object: &mut Value| {
        if subject.role == Role::Service {
            judge.scope.plan.scene.allocations.restore(object);
        }
    };
    restore(&mut object);
    let before = judge.held.before.as_ref().filter(|_| subject.handling.on_update != OnUpdate::Leave);
    if let Some(mut before) = before.and_then(|json| parse_json::<Value>(json.as_bytes()).ok()) {
        restore(&mut before);
        let changes = changes::between_results(before, object.clone()).into_iter();
        outcome.changes = changes
            .map(|change| if subject.object.holds_secrets { change.masked() } else { change })
            .collect();
    }
    if judge.scope.check.keep_defaulted {
        if subject.object.holds_secrets {
            secret::mask_values(&mut object);
        }
        outcome.defaulted = Some(object.to_string().into());
    }
}
