//! Runs the Pods and quota checks of a document, and puts its result together.

use super::pods::PodsCheck;
use super::quota_probes::{QuotaProbes, Usage, counted_objects};
use super::rollout::Rollout;
use super::validate::{Validation, Validator, dropped_fields};
use super::{diff, pods, rollout, webhooks};
use crate::model::{
    ApplyEffect, Checked, Checks, Diagnostic, KindClass, ObjectResult, OnUpdate, Operation, Pod, Rule,
    SkipReason,
};
use crate::plan::Allocation;
use crate::testenv::ApiError;

#[derive(serde::Serialize, serde::Deserialize)]
pub(super) struct StepResult {
    /// Its quota check does not yet cover the sums.
    pub result: ObjectResult,
    pub usage: Vec<Usage>,
    pub rollout: Option<Rollout>,
}

pub(super) async fn finish(
    validator: &Validator<'_>,
    mut validation: Validation,
    probes: &QuotaProbes,
) -> Result<StepResult, ApiError> {
    let (context, object, setup) = (validator.context(), validator.object(), &validator.context().plan.setup);
    let workload = if let KindClass::Workload(workload) = object.class { Some(workload) } else { None };
    let is_counted = probes.cover(&object.reference) && validator.step.effect == ApplyEffect::Applied;
    validation.add(forced_recreation(validator));
    validation.add(webhooks::unrun_note(validator));
    if matches!(object.class, KindClass::Pod | KindClass::Pvc) {
        validation.create = validation.create.and(pods::unknown_limits(validator));
    }

    // Parsing the response is most of our own cost for a document, so it is done only on demand.
    let has_pod_spec = workload.is_some() || object.class == KindClass::Pod;
    let wants_object = has_pod_spec
        || is_counted
        || setup.keeps_admitted
        || context.wants_defaulted
        || (context.wants_diff && setup.webhooks.mutates())
        || validator.seeded.before.is_some();
    let returned = match &validation.response {
        _ if !wants_object => None,
        Some(response) => Some(response.object()),
        None if validator.seeded.is_stored || validation.create == Checked::Passed => {
            validator.as_created().await?
        }
        None => None,
    };
    if let Some(returned) = returned.as_ref().filter(|_| has_pod_spec && validation.response.is_some()) {
        validation.add(dropped_fields(validator, returned).await?);
    }
    let decoded = validation.decoded.take();
    let admitted = returned
        .as_ref()
        .or(decoded.as_ref())
        .filter(|_| validation.create != Checked::Failed || validation.response.is_some());
    let unreached = Checked::NotChecked(if let Checked::NotChecked(reason) = validation.create {
        reason
    } else {
        SkipReason::EarlierError
    });

    let pods = match (workload, admitted) {
        (Some(workload), Some(value)) => pods::check(validator, workload, value, &mut validation).await?,
        (Some(_), None) => PodsCheck { checked: unreached, attempts: Vec::new() },
        (None, _) => PodsCheck { checked: Checked::NotApplicable, attempts: Vec::new() },
    };
    let (quota, usage) = match (admitted, object.unknown_usage()) {
        _ if !is_counted => (Checked::NotApplicable, Vec::new()),
        (_, Some(reason)) => (Checked::NotChecked(reason), Vec::new()),
        (None, None) => (unreached, Vec::new()),
        (Some(value), None) => {
            // A LimitRange gives its defaults only to a Pod that is created.
            let created = if object.class == KindClass::Pod && validator.seeded.is_stored {
                validator.as_created().await?
            } else {
                None
            };
            let measured = probes
                .measure(
                    context,
                    counted_objects(setup, object, created.as_ref().unwrap_or(value), &pods.attempts),
                )
                .await?;
            validation.add(measured.diagnostics);
            let unknown =
                object.reference.namespace.as_ref().and_then(|namespace| setup.unknown_quotas.get(namespace));
            (
                unknown.map_or(measured.checked, |reason| measured.checked.and(Checked::NotChecked(*reason))),
                measured.usage,
            )
        }
    };
    let rollout =
        match admitted.filter(|_| quota == Checked::Passed && validation.operation == Operation::Update) {
            Some(value) => rollout::measure(validator, value, probes).await?,
            None => None,
        };
    if object.class == KindClass::Service {
        show_written_addresses(validator, &mut validation).await?;
    }
    let pod = match pods.attempts.first() {
        Some(derived) => Some(&derived.attempt.response).filter(|response| response.is_success()),
        None => validation.response.as_ref().filter(|_| object.class == KindClass::Pod),
    };
    let pod = pod.map(|response| Box::new(Pod::of(&response.json())));
    let admitted = match admitted.filter(|_| setup.keeps_admitted) {
        Some(value) => {
            super::admitted::collect(validator, value, validation.operation, &pods.attempts).await?
        }
        None => Vec::new(),
    };
    let mutated = match returned.as_ref().filter(|_| validation.operation == Operation::Create) {
        Some(value) => diff::mutated_create(validator, value).await?,
        None => None,
    };
    let diff::Returned { changes, changed_object, defaulted } =
        returned.map(|value| diff::changes_and_defaulted(validator, value)).unwrap_or_default();
    let result = ObjectResult {
        checks: Checks { create: validation.create, update: validation.update, pods: pods.checked, quota },
        diagnostics: validation.diagnostics,
        operation: validation.operation,
        namespace: object.reference.namespace.clone(),
        was_sent: true,
        defaulted,
        changes,
        changed_object: changed_object.or(mutated),
        pod,
        admitted,
        facts: Default::default(),
    };
    Ok(StepResult { result, usage, rollout })
}

/// Replaces the cluster IPs that exist only on our server.
async fn show_written_addresses(
    validator: &Validator<'_>,
    validation: &mut Validation,
) -> Result<(), ApiError> {
    let (context, mut allocated) = (validator.context(), Vec::new());
    let allocations = &context.plan.setup.allocations;
    if validator.seeded.is_stored && !validation.diagnostics.is_empty() {
        // The address that the live version was given differs from run to run.
        let stored = context.cluster.client.read(&validator.object().reference).await?.json();
        for allocation in Allocation::all_in(&stored).difference(&allocations.requested) {
            if let Allocation::ClusterIp(address) = allocation {
                allocated.push(address.to_string());
            }
        }
    }
    for diagnostic in &mut validation.diagnostics {
        diagnostic.rewrite(|text| {
            allocations.restore_text(
                &allocated.iter().fold(text.to_owned(), |text, address| text.replace(address, "<allocated>")),
            )
        });
    }
    Ok(())
}

fn forced_recreation(validator: &Validator) -> Option<Diagnostic> {
    let (object, previous) =
        (validator.object(), &validator.context().plan.previous_of(validator.step)?.object);
    let is_forced = object.apply.on_update == OnUpdate::Recreate && object.apply.hook.is_none();
    (is_forced && previous.written.value() != object.written.value()).then(|| {
        Diagnostic::new(
            Rule::Recreated,
            "it is annotated with Force=true,Replace=true, so it will be deleted and created again",
        )
    })
}
