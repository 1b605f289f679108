//! Dry-runs what a workload's controller would create.

use serde_json::Value;

use crate::check::cluster;
use crate::check::judge::{Ruling, hints, problem};
use crate::check::plan::PodDefaults;
use crate::model::{DerivedObject, ObjectRef, Resource, Rule, Workload, workload};
use crate::testenv::{ApiError, Client, Effect, Response};

/// One Pod or claim, and the server's answer to it.
pub(super) struct Trial {
    pub made: DerivedObject,
    pub address: ObjectRef,
    pub response: Response,
}

/// `object` is the workload as the server returned it.
pub(super) async fn try_all(
    client: &Client,
    workload: Workload,
    object: &Value,
    defaults: Option<&PodDefaults>,
) -> Result<Vec<Trial>, ApiError> {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    let claims = workload.claims(object).into_iter().map(|claim| (cluster::claims(), claim));
    let mut pod = workload.pod(object);
    defaults.inspect(|defaults| defaults.apply(&mut pod.object));
    let mut trials = Vec::new();
    for (resource, made) in [(cluster::pods(), pod)].into_iter().chain(claims) {
        let address = resource.address(namespace, None);
        let response = client.post(&address, &made.object, Effect::DryRun).await?;
        trials.push(Trial { made, address, response });
    }
    Ok(trials)
}

/// Only a policy can refuse the ReplicaSet of a valid Deployment, or the Job of a valid CronJob.
pub(super) async fn try_go_between(
    client: &Client,
    workload: Workload,
    object: &Value,
) -> Result<Option<Trial>, ApiError> {
    let Some((made, creator)) = workload.intermediate_owner(object) else { return Ok(None) };
    let text = |pointer: &str| made.object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let resource = Resource::namespaced(
        text("/apiVersion"),
        text("/kind"),
        &format!("{}s", text("/kind").to_lowercase()),
    );
    let address = resource.address(text("/metadata/namespace"), None);
    let mut response = client.acting_as(creator).post(&address, &made.object, Effect::DryRun).await?;
    response.warnings.retain(|warning| warning.contains("AdmissionPolicy"));
    Ok(Some(Trial { made, address, response }))
}

/// Adds what the workload's own check did not already say.
pub(super) fn report(trials: &[Trial], replicas: u64, ruling: &mut Ruling) {
    for Trial { made, address, response } in trials {
        let problems = response
            .refusal()
            .filter(|_| !response.is_already_exists())
            .map(|refusal| problem::parse(&refusal, &made.object));
        for problem in problems.unwrap_or_default() {
            if problem.message.contains("violates PodSecurity") {
                let violations =
                    |message: &str| message.split_once(" PodSecurity ").map(|(_, rest)| rest.to_owned());
                ruling
                    .diagnostics
                    .retain(|diagnostic| violations(&diagnostic.message) != violations(&problem.message));
            }
            let mut diagnostic = hints::diagnostic(&problem, Rule::Pod, &made.object).beneath(&made.template);
            diagnostic.message = format!(
                "its {}s would be refused: {}",
                address.resource.kind,
                without_random_name(&diagnostic.message)
            );
            ruling.add([workload::for_replicas(diagnostic, replicas)]);
        }
        for warning in &response.warnings {
            // The workload's own warning has the same words after a longer path.
            let words = warning.split_once(": ").map_or(warning.as_str(), |(_, words)| words);
            if !ruling.diagnostics.iter().any(|diagnostic| diagnostic.message.ends_with(words))
                && !warning.starts_with("metadata.name")
                && !warning.starts_with("metadata.generateName")
            {
                ruling.add([hints::warning(warning, &made.object).beneath(&made.template)]);
            }
        }
    }
}

/// `pods "web-x7k2p" is forbidden: why` would differ from run to run.
fn without_random_name(message: &str) -> &str {
    message
        .split_once("\" is forbidden: ")
        .filter(|(subject, _)| !subject.contains(':'))
        .map_or(message, |(_, why)| why)
}
