//! From the server's ruling on a document to all that the report needs of it.

use std::sync::Arc;

use serde_json::Value;

use super::pods;
use super::quota::{Counted, Meters, Usage};
use crate::check::judge::{Judge, Ruling};
use crate::check::plan::Allocation;
use crate::manifest::{FieldPath, items, parse_json, secret};
use crate::model::{Change, Diagnostic, KindClass, OnUpdate, Rule, SkipReason, changes};
use crate::report::Operation;
use crate::testenv::ApiError;

#[derive(Clone, Default)]
pub(crate) struct Outcome {
    pub diagnostics: Vec<Diagnostic>,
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
            diagnostics: vec![Diagnostic::not_checked(
                SkipReason::EarlierError,
                "not checked, because its CRD was rejected",
            )],
            ..Self::default()
        }
    }

    pub(super) fn crd_failed(why: &str) -> Self {
        let diagnostic = Diagnostic::new(Rule::UnknownKind, format!("its CRD could not be installed: {why}"));
        Self { diagnostics: vec![diagnostic.on(FieldPath::of("kind"))], ..Self::default() }
    }
}

pub(super) async fn outcome(
    judge: &Judge<'_>,
    mut ruling: Ruling,
    meters: &Meters,
) -> Result<Outcome, ApiError> {
    let (scope, subject) = (judge.scope, judge.subject());
    let is_workload = matches!(subject.class, KindClass::Workload(_));
    let is_metered = meters.cover(&subject.address);
    let mut outcome = Outcome { operation: ruling.operation, ..Outcome::default() };
    ruling.add(forced_recreation(judge));

    // Parsing the answer is most of our own cost for a document, so it is done only on demand.
    let wants_result = is_workload || is_metered || scope.check.keep_defaulted || judge.held.before.is_some();
    let result = match &ruling.result {
        _ if !wants_result => None,
        Some(response) => Some(response.object()),
        None if judge.held.stored => judge.as_created().await?,
        None => None,
    };
    if let Some(object) = result.as_ref().filter(|_| ruling.is_accepted()) {
        let mut trials = Vec::new();
        if let KindClass::Workload(workload) = subject.class {
            let controller = scope.cluster.client.acting_as(workload.controller());
            trials =
                pods::try_all(&controller, workload, object, scope.plan.scene.pod_defaults.as_ref()).await?;
            pods::report(&trials, workload.replicas(object), &mut ruling);
            if !scope.plan.scene.policies.is_empty() && ruling.is_accepted() {
                let trial = pods::try_go_between(&scope.cluster.client, workload, object).await?;
                pods::report(trial.as_slice(), workload.replicas(object), &mut ruling);
            }
        }
        if is_metered {
            // A LimitRange gives its defaults only to a Pod that is created.
            let created = if subject.class == KindClass::Pod && judge.held.stored {
                judge.as_created().await?
            } else {
                None
            };
            let counted = Counted::all(scope, subject, created.as_ref().unwrap_or(object), &trials);
            let (usage, diagnostics) = meters.measure(scope, counted).await?;
            outcome.usage = usage;
            ruling.add(diagnostics);
        }
    }
    if let Some(object) = result {
        present(judge, object, &mut outcome);
    }
    let allocations = &scope.plan.scene.allocations;
    if subject.class == KindClass::Service && judge.held.stored && !ruling.is_accepted() {
        // The address that the base drew differs from run to run.
        let stored = scope.cluster.client.read(&subject.address).await?.json();
        for drawn in Allocation::all_in(&stored).difference(&allocations.requested) {
            let Allocation::ClusterIp(address) = drawn else { continue };
            for diagnostic in &mut ruling.diagnostics {
                diagnostic.message = diagnostic.message.replace(&address.to_string(), "<allocated>");
            }
        }
    }
    for diagnostic in ruling.diagnostics.iter_mut().filter(|_| subject.class == KindClass::Service) {
        diagnostic.message = allocations.restore_text(&diagnostic.message);
    }
    for diagnostic in
        ruling.diagnostics.iter_mut().filter(|diagnostic| diagnostic.message.contains("AdmissionPolicy"))
    {
        diagnostic.help.extend(missing_context(judge, &diagnostic.message));
    }
    outcome.diagnostics = ruling.diagnostics;
    Ok(outcome)
}

/// A policy may fail for want of something that the cluster has and the input lacks.
fn missing_context(judge: &Judge<'_>, denial: &str) -> Option<String> {
    if denial.contains("failed to configure") {
        return Some("if the cluster has the policy's parameter and its CRD, pass them with --with".into());
    }
    let namespace = judge.subject().address.namespace.as_ref()?;
    (denial.contains("namespaceObject") && judge.scope.plan.scene.stand_ins.contains(namespace)).then(|| {
        format!("the policy read a stand-in for the Namespace {namespace}; pass the real one with --with")
    })
}

fn forced_recreation(judge: &Judge<'_>) -> Option<Diagnostic> {
    let subject = judge.subject();
    let prior = &judge.scope.plan.priors[judge.task.prior?].subject;
    let is_news = subject.apply.on_update == OnUpdate::Recreate
        && subject.apply.hook.is_none()
        && prior.object.value() != subject.object.value();
    is_news.then(|| {
        Diagnostic::new(
            Rule::Recreated,
            "it is marked Force=true,Replace=true, so it will be deleted and created again",
        )
    })
}

/// Fills in the diff and the defaulted object, in the user's own addresses and without Secret values.
fn present(judge: &Judge<'_>, mut object: Value, outcome: &mut Outcome) {
    let subject = judge.subject();
    let restore = |object: &mut Value| {
        if subject.class == KindClass::Service {
            judge.scope.plan.scene.allocations.restore(object);
        }
    };
    restore(&mut object);
    let before = judge.held.before.as_ref().filter(|_| subject.apply.on_update != OnUpdate::Leave);
    if let Some(mut before) = before.and_then(|json| parse_json::<Value>(json.as_bytes()).ok()) {
        restore(&mut before);
        let mut after = object.clone();
        for path in chosen_by_us(judge, &before, &after) {
            path.remove(&mut before);
            path.remove(&mut after);
        }
        let changes = changes::between_results(before, after).into_iter();
        outcome.changes = changes
            .map(|change| if subject.object.holds_secrets { change.masked() } else { change })
            .collect();
    }
    if judge.scope.check.keep_defaulted {
        if subject.object.holds_secrets {
            secret::mask_values(&mut object);
        }
        // These belong to our server, and a uid would make another refuse the object.
        for field in ["uid", "resourceVersion", "creationTimestamp"] {
            FieldPath::of("metadata").key(field).remove(&mut object);
        }
        outcome.defaulted = Some(object.to_string().into());
    }
}

/// The fields that neither release sets, and whose values here say nothing of a cluster's.
fn chosen_by_us(judge: &Judge<'_>, before: &Value, after: &Value) -> Vec<FieldPath> {
    let spec = FieldPath::of("spec");
    let groups = match judge.subject().class {
        KindClass::Claim => vec![vec![spec.key("storageClassName")]],
        KindClass::Service => {
            let ports = [before, after].map(|service| items(&service["spec"]["ports"]).len());
            let ports =
                (0..ports[0].max(ports[1])).map(|index| spec.key("ports").index(index).key("nodePort"));
            vec![
                vec![spec.key("clusterIP"), spec.key("clusterIPs")],
                ports.collect(),
                vec![spec.key("healthCheckNodePort")],
            ]
        }
        _ => return Vec::new(),
    };
    let prior = judge
        .task
        .prior
        .map(|prior| judge.scope.plan.priors[prior].subject.object.value())
        .unwrap_or_default();
    let is_written = |path: &FieldPath| {
        [&prior, &judge.body.value]
            .iter()
            .filter_map(|object| path.get(object))
            .any(|value| !value.is_null() && *value != "")
    };
    groups.into_iter().filter(|group| !group.iter().any(is_written)).flatten().collect()
}
