//! Keeps what the server returned for a document, for the policy engines to judge.

use serde_json::Value;

use super::validate::{DerivedAttempt, Validator, dry_run_intermediate_owner};
use crate::manifest::{FieldPath, items, parse_json, secret, text};
use crate::model::workload::RANDOM_SUFFIX;
use crate::model::{AdmittedObject, Derivation, KindClass, Operation, Workload, workload};
use crate::testenv::ApiError;

/// `object` is the document as the server returned or decoded it, and `attempts` are its Pod and claims.
pub(super) async fn collect(
    validator: &Validator<'_>,
    object: &Value,
    operation: Operation,
    attempts: &[DerivedAttempt],
) -> Result<Vec<AdmittedObject>, ApiError> {
    let (resolved, setup) = (validator.object(), &validator.context().plan.setup);
    let own_json = |mut value: Value| {
        if resolved.class == KindClass::Service {
            setup.allocations.restore(&mut value);
        }
        if resolved.written.holds_secrets {
            secret::mask_values(&mut value);
        }
        repeatable(value, resolved.reference.name.is_some())
    };
    let before = validator.seeded.before.as_ref().filter(|_| operation == Operation::Update);
    let mut admitted = vec![AdmittedObject {
        json: own_json(object.clone()),
        old_json: before.and_then(|json| parse_json(json.as_bytes()).ok()).map(own_json),
        resource: resolved.reference.resource.plural.clone(),
        derived: None,
    }];
    let KindClass::Workload(workload) = resolved.class else { return Ok(admitted) };
    let derived = |DerivedAttempt { derived, reference, attempt }: &DerivedAttempt| {
        let response = Some(&attempt.response).filter(|response| response.is_success());
        let value = response.map_or_else(|| derived.object.clone(), |response| response.object());
        let (template, replicas) = (derived.template.clone(), workload.replicas(object));
        let json = repeatable(value, derived.object["metadata"]["name"].is_string());
        AdmittedObject {
            json: with_fixed_uid(json, object),
            old_json: None,
            resource: reference.resource.plural.clone(),
            derived: Some(Derivation { template, user: derived.creator.to_owned(), replicas }),
        }
    };
    admitted.extend(attempts.iter().map(derived));
    // A ReplicaSet holds nothing that its Deployment and its Pod do not, but many policies are about Jobs.
    if workload == Workload::CronJob
        && let Some(job) = dry_run_intermediate_owner(&validator.requester, workload, object).await?
    {
        admitted.push(derived(&job));
    }
    Ok(admitted)
}

/// The JSON of `object` without what our server chose at random or by the clock.
pub(super) fn repeatable(mut object: Value, is_named: bool) -> String {
    if let Some(prefix) = object["metadata"]["generateName"].as_str().filter(|_| !is_named) {
        object["metadata"]["name"] = workload::generated_name(prefix).into();
    }
    for field in ["resourceVersion", "creationTimestamp", "managedFields", "generation"] {
        FieldPath::of("metadata").key(field).remove(&mut object);
    }
    let mut json = with_fixed_uid(object.to_string(), &object);
    let volumes = items(&object["spec"]["volumes"]).iter().map(|volume| text(&volume["name"]));
    for name in volumes.filter(|name| name.strip_prefix("kube-api-access-").is_some_and(|end| end.len() == 5))
    {
        json = json.replace(&format!("\"{name}\""), &format!("\"kube-api-access-{RANDOM_SUFFIX}\""));
    }
    json
}

/// A Job's selector and labels repeat the uid of `owner`.
fn with_fixed_uid(json: String, owner: &Value) -> String {
    let uid = owner["metadata"]["uid"].as_str().filter(|uid| uid.len() == workload::UID.len());
    uid.map(|uid| json.replace(uid, workload::UID)).unwrap_or(json)
}
