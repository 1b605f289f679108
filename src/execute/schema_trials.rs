//! Asks the server what a CRD's new schema prunes from stored resources, or refuses in them.
//!
//! Both schemas are installed side by side in groups of our own, since a resource may not fit the old one either.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::stored_form;
use crate::manifest::Object;
use crate::model::server_messages::split_field_message;
use crate::model::{Cause, FieldError, Resource, SchemaEffect, SchemaUpdate, UnknownFields};
use crate::testenv::{ApiError, Effect, Readiness};

/// Gives the effects on each of `stored`. There are none if the server refuses a schema, which has its own finding.
/// The CRDs stay on the server.
pub(crate) async fn try_schema(
    cluster: &Cluster,
    update: &SchemaUpdate,
    stored: &[&Object],
) -> Result<Vec<Vec<SchemaEffect>>, ApiError> {
    cluster.client.wait_until(Readiness::Validating).await?;
    let installed =
        futures::try_join!(install(cluster, update, &update.old), install(cluster, update, &update.new))?;
    let (Some(old), Some(new)) = installed else { return Ok(vec![Vec::new(); stored.len()]) };
    let compare = async |object: &Object| {
        let mut effects = effects_on(cluster, &new, update, object).await?;
        if !effects.is_empty() {
            let known = effects_on(cluster, &old, update, object).await?;
            effects.retain(|effect| !known.contains(effect));
        }
        Ok(Vec::from_iter(effects))
    };
    let effects = cluster.each((0..stored.len()).collect(), |index| compare(stored[index])).await?;
    Ok(effects.into_iter().map(|(_, effects)| effects).collect())
}

async fn install(
    cluster: &Cluster,
    update: &SchemaUpdate,
    schema: &Value,
) -> Result<Option<Arc<Resource>>, ApiError> {
    let (group, mut schema) =
        (format!("trial-{}.dryrun.invalid", cluster.next_probe_round()), schema.clone());
    stored_form::remove_descriptions(&mut schema);
    let resource =
        Resource::cluster_wide(&format!("{group}/{}", update.version), &update.kind.kind, "trials");
    let mut version = json!({"schema": {"openAPIV3Schema": schema}});
    if update.has_status_subresource {
        version["subresources"] = json!({"status": {}});
    }
    Ok(cluster.install_own_crd(&resource, version).await?.is_success().then_some(resource))
}

async fn effects_on(
    cluster: &Cluster,
    resource: &Arc<Resource>,
    update: &SchemaUpdate,
    object: &Object,
) -> Result<BTreeSet<SchemaEffect>, ApiError> {
    let mut body = object.value();
    // A schema sees no other metadata.
    (body["apiVersion"], body["metadata"]) =
        (resource.api_version.as_str().into(), json!({"name": object.name}));
    if let Some(fields) = body.as_object_mut().filter(|_| update.has_status_subresource) {
        fields.shift_remove("status");
    }
    let send = async |unknown_fields| {
        let client = cluster.client.for_setup().with_unknown_fields(unknown_fields);
        Ok::<_, ApiError>(client.post(&resource.object("", None), &body, Effect::DryRun).await?.errors(&body))
    };
    let mut errors = send(UnknownFields::Refuse).await?;
    // The server validates only once no field is unknown.
    if errors.iter().any(is_unknown_field) {
        errors.extend(send(UnknownFields::Drop).await?);
    }
    Ok(errors.into_iter().filter_map(effect).collect())
}

fn is_unknown_field(error: &FieldError) -> bool {
    matches!(error.cause, Cause::UnknownField | Cause::UnlocatedDecoding)
}

fn effect(error: FieldError) -> Option<SchemaEffect> {
    let field = error.field.as_deref().unwrap_or_default();
    let reason = match &error.cause {
        _ if is_unknown_field(&error) => return Some(SchemaEffect::Pruned(error.path)),
        Cause::CelRulesNotRun => return None,
        Cause::Required => format!("{field} is required"),
        Cause::Unsupported(_) => format!("{field} is none of the supported values"),
        _ => split_field_message(&error.message, field).reason,
    };
    Some(SchemaEffect::Refused { field: error.path, reason })
}
