//! Dry-runs the objects that a workload's controller would create.

use serde_json::Value;

use super::request::{Request, Requester};
use super::strip_and_retry::{Attempt, WorkingCopy, collect_errors};
use crate::execute::resources;
use crate::manifest::text;
use crate::model::{ApplyMethod, DerivedObject, ObjectRef, Resource, Workload};
use crate::testenv::{ApiError, Client};

/// A Pod, PersistentVolumeClaim, ReplicaSet or Job, and what the server said to it.
pub(crate) struct DerivedAttempt {
    pub derived: DerivedObject,
    pub reference: ObjectRef,
    pub attempt: Attempt,
}

/// One Pod of `object` and its PersistentVolumeClaims. `owner` sends `object`, which the server must have decoded.
/// Each is sent as its controller, unless another `client` is given.
pub(crate) async fn dry_run_pod(
    owner: &Requester<'_>,
    client: Option<&Client>,
    workload: Workload,
    object: &Value,
) -> Result<Vec<DerivedAttempt>, ApiError> {
    let mut pod = workload.pod(object);
    owner.context.plan.setup.set_pod_defaults(&mut pod.object);
    let pvcs = workload.pvcs(object).into_iter().map(|pvc| (resources::pvcs(), pvc));
    let mut attempts = Vec::new();
    for (resource, derived) in [(resources::pods(), pod)].into_iter().chain(pvcs) {
        let client = client.cloned().unwrap_or_else(|| owner.client.acting_as(derived.creator));
        attempts.push(dry_run(owner, client, &resource, derived).await?);
    }
    Ok(attempts)
}

/// The ReplicaSet of a Deployment or the Job of a CronJob. If those are valid, only a policy can refuse this.
pub(crate) async fn dry_run_intermediate_owner(
    owner: &Requester<'_>,
    workload: Workload,
    object: &Value,
) -> Result<Option<DerivedAttempt>, ApiError> {
    let Some((derived, creator)) = workload.intermediate_owner(object) else { return Ok(None) };
    let kind = text(&derived.object["kind"]);
    let resource =
        Resource::namespaced(text(&derived.object["apiVersion"]), kind, &format!("{}s", kind.to_lowercase()));
    dry_run(owner, owner.client.acting_as(creator), &resource, derived).await.map(Some)
}

async fn dry_run(
    owner: &Requester<'_>,
    client: Client,
    resource: &std::sync::Arc<Resource>,
    mut derived: DerivedObject,
) -> Result<DerivedAttempt, ApiError> {
    let mutations = owner.derived_mutations.iter().filter(|one| one.template == derived.template);
    mutations.for_each(|one| one.mutation.apply(&mut derived.object));
    let reference = resource.object(owner.reference.namespace.as_deref().unwrap_or_default(), None);
    // A controller POSTs the object as it is, as Helm 3 does.
    let method = ApplyMethod::Helm3;
    let requester = Requester { client, reference, method, previous: None, ..*owner };
    let attempt =
        collect_errors(&requester, Request::Post(method), &mut WorkingCopy::new(&derived.object)).await?;
    Ok(DerivedAttempt { derived, reference: requester.reference, attempt })
}
