//! How the object that is stored differs from the one that is checked.

use serde_json::{Value, json};

use super::context::Context;
use super::crd_pruning;
use crate::manifest::{FieldPath, items, text};
use crate::model::{KindClass, WebhookClient};
use crate::plan::{ClusterSetup, InstallMode, ResolvedObject};
use crate::testenv::{SCRATCH_LABEL, switch_off};

/// A printer column that only the desired version of a CRD has. The server builds its tables and its
/// validators together, so once the column shows, the old schema is gone.
pub(super) const NEW_COLUMN: &str = "dryrun-release";

pub(super) fn is_altered(context: Context<'_>, object: &ResolvedObject) -> bool {
    matches!(object.class, KindClass::Crd | KindClass::PolicyBinding(_) | KindClass::ApiService)
        || (object.class == KindClass::Webhook && context.cluster.webhooks.is_some())
        || object.unknown_limits().next().is_some()
}

/// Makes `body` safe to store. It stays as valid or as invalid as it was.
pub(super) fn alter(context: Context<'_>, object: &ResolvedObject, body: &mut Value) {
    let route = |body: &mut Value| Some(context.cluster.webhooks.as_ref()?.route(body));
    match object.class {
        // A check calls copies of the webhooks. Another program finds the configuration itself.
        KindClass::Webhook => {
            let unrouted = (context.plan.setup.install == InstallMode::Full).then(|| route(body)).flatten();
            for client in unrouted.unwrap_or_else(|| WebhookClient::all_in(body)) {
                switch_off(body, &client);
            }
            if context.plan.setup.install == InstallMode::Full {
                exempt_scratch_namespaces_from_webhooks(body);
            }
        }
        KindClass::Crd if route(body).is_some_and(|unrouted| unrouted.is_empty()) => {}
        // The server would call a conversion webhook even for a dry run.
        KindClass::Crd => drop(FieldPath::of("spec.conversion").remove(body)),
        // The server would dial the Service, and answer 503 for the whole group.
        KindClass::ApiService => ["service", "caBundle", "insecureSkipTLSVerify"]
            .iter()
            .for_each(|field| drop(FieldPath::of("spec").key(field).remove(body))),
        KindClass::PolicyBinding(_) => drop(exempt_scratch_namespaces(body, &["spec", "matchResources"])),
        // A limit that we made up must not refuse other objects.
        _ => object.unknown_limits().for_each(|placeholder| drop(placeholder.path.remove(body))),
    }
}

pub(super) fn exempt_scratch_namespaces_from_webhooks(configuration: &mut Value) {
    for webhook in configuration.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
        exempt_scratch_namespaces(webhook, &[]);
    }
}

/// `parents` lead to the `namespaceSelector`. `None` if the object is malformed, which the server will say.
fn exempt_scratch_namespaces(object: &mut Value, parents: &[&str]) -> Option<()> {
    let mut selector = object;
    for &key in parents.iter().chain(&["namespaceSelector"]) {
        selector = selector.as_object_mut()?.entry(key).or_insert(Value::Null);
        if selector.is_null() {
            *selector = json!({});
        }
    }
    let ours = json!({"key": SCRATCH_LABEL, "operator": "DoesNotExist"});
    let expressions = items(&selector["matchExpressions"]).iter().cloned().chain([ours]).collect();
    selector.as_object_mut()?.insert("matchExpressions".to_owned(), expressions);
    Some(())
}

/// The server decodes a stored CRD many times over, and most of a CRD is descriptions.
pub(super) fn remove_crd_descriptions(setup: &ClusterSetup, crd: &mut Value) {
    if setup.install == InstallMode::Minimal {
        versions(crd)
            .filter_map(|version| version.pointer_mut("/schema/openAPIV3Schema"))
            .for_each(remove_descriptions);
    }
}

/// Only the versions and fields of a CRD that the inputs use. `None` if that is all of it.
///
/// The result may be valid where the CRD is not, so the server must be asked about the whole CRD too.
pub(super) fn used_part(setup: &ClusterSetup, name: &str, crd: &Value) -> Option<Value> {
    let usage = setup.crd_usage.get(name)?;
    let mut part = crd.clone();
    let versions = part.pointer_mut("/spec/versions")?.as_array_mut()?;
    let count = versions.len();
    versions.retain(|version| version["storage"] == true || usage.versions.contains(text(&version["name"])));
    let has_fewer_versions = versions.len() < count;
    usage
        .fields
        .as_ref()
        .and_then(|fields| crd_pruning::pruned(&part, fields))
        .or(has_fewer_versions.then_some(part))
}

fn versions(crd: &mut Value) -> impl Iterator<Item = &mut Value> {
    let versions = crd.pointer_mut("/spec/versions").and_then(Value::as_array_mut);
    versions.into_iter().flatten().filter(|version| version.is_object())
}

pub(super) fn remove_descriptions(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| keyword != "description" || !value.is_string());
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                properties.values_mut().for_each(remove_descriptions)
            }
            ("items" | "additionalProperties", inner) => remove_descriptions(inner),
            _ => {}
        }
    }
}

pub(super) fn add_column(crd: &mut Value) {
    for version in versions(crd) {
        version["additionalPrinterColumns"] =
            json!([{"name": NEW_COLUMN, "type": "string", "jsonPath": ".kind"}]);
    }
}
