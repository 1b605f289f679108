//! Runs admission policies of our own on reviews: resources whose `spec` holds what the policies are to evaluate.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::informers::InformerSync;
use super::resources;
use crate::model::{PolicyKind, Resource, Status};
use crate::testenv::{ApiError, Effect, Readiness};

const GROUP: &str = "policy.dryrun.invalid";

fn reviews() -> Arc<Resource> {
    Resource::cluster_wide(&format!("{GROUP}/v1"), "Review", "reviews")
}

fn for_reviews(spec: &Value) -> Value {
    let rule = json!({"apiGroups": [GROUP], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["reviews"]});
    let mut policy = json!({"spec": spec});
    policy["spec"]["matchConstraints"] = json!({"resourceRules": [rule]});
    policy
}

/// The refusal of a policy with this `spec`. Nothing is stored.
pub(crate) async fn compile_policy(cluster: &Cluster, spec: &Value) -> Result<Option<Status>, ApiError> {
    cluster.client.wait_until(Readiness::Validating).await?;
    send(cluster, &resources::validating_policies(), for_reviews(spec), "compile", Effect::DryRun).await
}

/// Puts the policies in force, and gives the refusal of each that cannot be stored. They stay on the server.
pub(crate) async fn enforce_policies(
    cluster: &Cluster,
    specs: &[Value],
) -> Result<Vec<Option<Status>>, ApiError> {
    cluster.client.wait_until(Readiness::Validating).await?;
    let policies = resources::validating_policies();
    let bindings = Resource::cluster_wide(
        &policies.api_version,
        "ValidatingAdmissionPolicyBinding",
        "validatingadmissionpolicybindings",
    );
    let store = async |index: usize| {
        let name = format!("review-{index}");
        let binding = json!({"spec": {"policyName": name, "validationActions": ["Deny"]}});
        cluster.set_up(&bindings, "", &name, binding).await?;
        send(cluster, &policies, for_reviews(&specs[index]), &name, Effect::Store).await
    };
    // The server tracks no owner for each field of an atomic map.
    let spec = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "x-kubernetes-map-type": "atomic"});
    let version = json!({"schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}});
    let refusals = cluster.each((0..specs.len()).collect(), store).await?;
    cluster.install_own_crd(&reviews(), version).await?.expect_success()?;
    let kinds = BTreeSet::from([(PolicyKind::Validating, policies.api_version.clone())]);
    InformerSync::new(cluster).await_policies(&kinds).await?;
    Ok(refusals.into_iter().map(|(_, refusal)| refusal).collect())
}

/// The refusal of a review with this `spec`.
pub(crate) async fn try_review(cluster: &Cluster, spec: Value) -> Result<Option<Status>, ApiError> {
    send(cluster, &reviews(), Value::from_iter([("spec", spec)]), "review", Effect::DryRun).await
}

async fn send(
    cluster: &Cluster,
    resource: &Arc<Resource>,
    mut object: Value,
    name: &str,
    effect: Effect,
) -> Result<Option<Status>, ApiError> {
    object["apiVersion"] = resource.api_version.as_str().into();
    (object["kind"], object["metadata"]) = (resource.kind.as_str().into(), json!({"name": name}));
    Ok(cluster.client.for_setup().post(&resource.object("", None), &object, effect).await?.status())
}
