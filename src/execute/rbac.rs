//! Stores roles and bindings on a server that runs the RBAC authorizer, and asks it what users may do.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::cluster::Cluster;
use crate::manifest::{items, parse_json, text};
use crate::model::{
    Access, AccessAnswers, AccessReview, ApplyMethod, LabelSelector, ObjectRef, RBAC_GROUP, RbacObject,
    Resource, User, Verb, server_messages,
};
use crate::testenv::{ApiError, Effect, Readiness};

/// The namespace in which the authorizer is probed. It need not hold anything.
const PROBE_NAMESPACE: &str = "kube-system";

pub(crate) async fn review_access(
    cluster: &Cluster,
    review: &AccessReview,
) -> Result<AccessAnswers, ApiError> {
    cluster.client.wait_until(Readiness::Validating).await?;
    let last: HashMap<_, _> = review.stored.iter().map(|object| (&object.reference, object)).collect();
    let last: Vec<_> = last.into_values().collect();
    cluster.each((0..last.len()).collect(), |index| replace(cluster, last[index])).await?;
    await_authorizer(cluster).await?;

    // A binding can be applied once its role is there, and may give its user the right to apply more.
    let mut escalations = vec![None; review.applied.len()];
    let mut pending: Vec<_> = (0..review.applied.len()).collect();
    loop {
        let try_apply = |index: usize| {
            let (user, object) = &review.applied[index];
            async move {
                let (client, body) = (cluster.client.impersonating(user.clone()), body_of(object));
                client.create(ApplyMethod::ServerSide, &object.reference, &body, Effect::DryRun).await
            }
        };
        let mut allowed = Vec::new();
        for (index, response) in cluster.each(std::mem::take(&mut pending), try_apply).await? {
            // The ordinary check reports an object that is invalid.
            let refusal = response.status().filter(|status| [403, 404].contains(&status.code));
            if refusal.is_some() { &mut pending } else { &mut allowed }.push(index);
            escalations[index] = refusal.and_then(|status| server_messages::escalation(&status));
        }
        if allowed.is_empty() {
            break;
        }
        cluster.each(allowed, |index| replace(cluster, &review.applied[index].1)).await?;
        await_authorizer(cluster).await?;
    }
    Ok(AccessAnswers { escalations, is_allowed: authorize(cluster, &review.requests).await? })
}

/// Fills the aggregated ClusterRoles, and returns once the authorizer knows all that is stored.
pub(crate) async fn await_authorizer(cluster: &Cluster) -> Result<(), ApiError> {
    fill_aggregated_roles(cluster).await?;
    // The authorizer has an informer for each of the four kinds, and each delivers its events in order.
    let name = format!("dryrun-probe-{}", cluster.next_probe_round());
    let (mut stored, mut probes) = (Vec::new(), Vec::new());
    for (kind, namespace, verb) in [("ClusterRole", "", Verb::Get), ("Role", PROBE_NAMESPACE, Verb::List)] {
        let role =
            json!({"rules": [{"apiGroups": [""], "resources": ["probes"], "verbs": [verb.to_string()]}]});
        let binding = json!({
            "roleRef": {"apiGroup": RBAC_GROUP, "kind": kind, "name": name},
            "subjects": [{"kind": "User", "name": name}],
        });
        stored.push(cluster.set_up(&resource(kind), namespace, &name, role).await?);
        stored.push(cluster.set_up(&resource(&format!("{kind}Binding")), namespace, &name, binding).await?);
        let object = Resource::namespaced("v1", "Probe", "probes").object(PROBE_NAMESPACE, None);
        probes.push(Access { user: Arc::new(User::new(&name)), verb, object });
    }
    for probe in &probes {
        let is_known = || async { Ok(is_allowed(cluster, probe).await?.then_some(())) };
        cluster.client.poll("the authorizer to know the roles and bindings", is_known).await?;
    }
    for reference in &stored {
        cluster.client.delete(reference).await?;
    }
    Ok(())
}

fn resource(kind: &str) -> Arc<Resource> {
    let scoped = if kind.starts_with("Cluster") { Resource::cluster_wide } else { Resource::namespaced };
    scoped(&format!("{RBAC_GROUP}/v1"), kind, &format!("{}s", kind.to_lowercase()))
}

fn body_of(object: &RbacObject) -> Value {
    parse_json(object.json.as_bytes()).unwrap_or_default()
}

/// A binding's `roleRef` cannot be changed, so the old version goes first. An invalid object leaves it in place.
async fn replace(cluster: &Cluster, object: &RbacObject) -> Result<(), ApiError> {
    let (client, body) = (&cluster.client, body_of(object));
    if client.post(&object.reference, &body, Effect::Store).await?.is_already_exists() {
        client.delete(&object.reference).await?;
        client.post(&object.reference, &body, Effect::Store).await?;
    }
    Ok(())
}

/// Does the work of kube-controller-manager, without which `admin`, `edit` and `view` grant nothing:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/controller/clusterroleaggregation/clusterroleaggregation_controller.go>.
async fn fill_aggregated_roles(cluster: &Cluster) -> Result<(), ApiError> {
    let cluster_roles = resource("ClusterRole");
    let list = cluster.client.get(&cluster_roles.path()).await?.json();
    let roles = items(&list["items"]);
    for role in roles.iter().filter(|role| role["aggregationRule"].is_object()) {
        let rules = aggregated_rules(role, roles);
        if items(&role["rules"]).iter().ne(rules.iter().copied()) {
            let reference = cluster_roles.object("", Some(text(&role["metadata"]["name"])));
            cluster.client.patch_as_controller(&reference, &json!({ "rules": rules })).await?;
        }
    }
    Ok(())
}

/// The rules of the plain roles that `role` selects, directly or through other aggregated roles.
fn aggregated_rules<'a>(role: &'a Value, roles: &'a [Value]) -> Vec<&'a Value> {
    let (mut pending, mut selected) = (vec![role], IndexSet::new());
    while let Some(role) = pending.pop() {
        for selector in items(&role["aggregationRule"]["clusterRoleSelectors"]) {
            let Ok(selector) = LabelSelector::parse(selector) else { continue };
            for (index, other) in roles.iter().enumerate() {
                if selector.matches(&other["metadata"]["labels"]) && selected.insert(index) {
                    pending.push(other);
                }
            }
        }
    }
    let plain =
        selected.into_iter().map(|index| &roles[index]).filter(|role| role["aggregationRule"].is_null());
    plain.flat_map(|role| items(&role["rules"])).collect()
}

/// Most roles name no object, so one answer without a name usually stands for many requests.
async fn authorize(cluster: &Cluster, requests: &[Access]) -> Result<Vec<bool>, ApiError> {
    let without_name = |request: &Access| Access {
        object: ObjectRef { name: None, ..request.object.clone() },
        ..request.clone()
    };
    let general: IndexSet<_> = requests.iter().map(without_name).collect();
    let answers =
        cluster.each((0..general.len()).collect(), |index| is_allowed(cluster, &general[index])).await?;
    let answer =
        |request: &Access| general.get_index_of(&without_name(request)).is_some_and(|at| answers[at].1);
    let mut allowed: Vec<_> = requests.iter().map(answer).collect();
    let named = (0..requests.len()).filter(|&index| !allowed[index] && requests[index].object.name.is_some());
    for (index, is_allowed) in
        cluster.each(named.collect(), |index| is_allowed(cluster, &requests[index])).await?
    {
        allowed[index] = is_allowed;
    }
    Ok(allowed)
}

async fn is_allowed(cluster: &Cluster, Access { user, verb, object }: &Access) -> Result<bool, ApiError> {
    let resource = &object.resource;
    // A request for one Namespace counts as a request in it, so a RoleBinding can allow it.
    let namespace = if resource.api_version == "v1" && resource.kind == "Namespace" {
        &object.name
    } else {
        &object.namespace
    };
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": user.name, "groups": user.all_groups(), "resourceAttributes": {
            "verb": verb.to_string(),
            "group": resource.group_kind().group,
            "resource": resource.plural,
            "namespace": namespace,
            "name": object.name,
        }},
    });
    let reviews =
        Resource::cluster_wide("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews");
    let response = cluster.client.post(&reviews.object("", None), &review, Effect::Store).await?;
    response.expect_success()?;
    Ok(response.json()["status"]["allowed"] == true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_gathers_rules_through_other_aggregated_roles_even_in_a_circle() {
        let role = |label: &str, selects: Option<&str>, rule: &str| {
            let aggregation =
                selects.map(|label| json!({"clusterRoleSelectors": [{"matchLabels": {"to": label}}]}));
            json!({"metadata": {"labels": {"to": label}}, "aggregationRule": aggregation, "rules": [rule]})
        };
        let roles = [
            role("edit", Some("admin"), "stale"),
            role("admin", Some("edit"), "stale"),
            role("edit", None, "write"),
            role("other", None, "read"),
        ];
        assert_eq!(aggregated_rules(&roles[0], &roles), ["write"]);
    }
}
