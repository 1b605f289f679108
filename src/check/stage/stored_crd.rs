//! How the CRD that is stored differs from the one that is judged.

use serde_json::{Value, json};

use super::pruning;
use crate::check::judge::Scope;
use crate::check::plan::{Extent, Subject};
use crate::manifest::FieldPath;
use crate::model::ApplyMethod;
use crate::testenv::{ApiError, Effect, Response};

/// A column that only the release's version of a CRD has. The server builds its tables and its
/// validators together, so once the column shows, the old schema is gone.
pub(super) const NEW_COLUMN: &str = "dryrun-release";

/// The server would call a conversion webhook even for a dry run.
pub(super) fn without_webhook(crd: &mut Value) {
    FieldPath::of("spec.conversion").remove(crd);
}

/// Takes out what no verdict depends on. The server decodes a stored CRD many times over, so
/// judging it whole and storing it slim costs half as much as storing it whole.
pub(super) fn slim(scope: Scope<'_>, crd: &mut Value) {
    let scene = &scope.plan.scene;
    if scene.extent == Extent::Whole {
        return;
    }
    let name = crd["metadata"]["name"].as_str().unwrap_or_default().to_owned();
    if let Some(Value::Array(versions)) = crd.pointer_mut("/spec/versions") {
        versions.retain(|version| {
            version["storage"] == true
                || scene.keeps_version(&name, version["name"].as_str().unwrap_or_default())
        });
    }
    versions(crd)
        .filter_map(|version| version.pointer_mut("/schema/openAPIV3Schema"))
        .for_each(remove_descriptions);
}

/// The part of a slim CRD that is in use, where that is known.
pub(super) fn pruned(scope: Scope<'_>, subject: &Subject, crd: &Value) -> Option<Value> {
    let used = scope.plan.scene.crd_uses.get(&subject.crd.as_ref()?.name)?;
    pruning::pruned(crd, used.fields.as_ref()?)
}

/// `None` if the server refuses it, and all of the CRD must be stored.
pub(super) async fn store_pruned(
    scope: Scope<'_>,
    subject: &Subject,
    pruned: &Value,
) -> Result<Option<Response>, ApiError> {
    let client = scope.cluster.client.for_setup();
    let response = client.create(ApplyMethod::ServerSide, &subject.address, pruned, Effect::Store).await?;
    Ok(response.is_success().then_some(response))
}

fn versions(crd: &mut Value) -> impl Iterator<Item = &mut Value> {
    let versions = crd.pointer_mut("/spec/versions").and_then(Value::as_array_mut);
    versions.into_iter().flatten().filter(|version| version.is_object())
}

fn remove_descriptions(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.shift_remove("description");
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
