//! Installs CRDs, and knows when the server judges by them.

use serde_json::{Value, json};

use crate::api::{Effect, Fault, Method};
use crate::check::cluster::{Installation, condition};
use crate::check::judge::{Judge, Ruling, Scope};
use crate::check::plan::{Crd, Extent, Subject};
use crate::finding::Rule;
use crate::manifest::{FieldPath, Remark, items};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

/// A column that only the release's version of a CRD has. The server builds its tables and its
/// validators together, so once the column shows, the old schema is gone.
const NEW_COLUMN: &str = "dryrun-release";

pub(super) async fn judge_and_install(judge: &Judge<'_>, crd: &Crd) -> Result<Ruling, Fault> {
    let (scope, subject) = (judge.scope, judge.subject());
    let replaces = judge.held.stored;
    let mut ruling = judge.rule(Effect::DryRun).await?;

    // Also tried after a refusal that may be only the mode's, so that its resources are still checked.
    let mut body = subject.held_body(&scope.plan.scene.allocations);
    without_webhook(&mut body);
    // Only a write at full size shows whether etcd takes it.
    if !subject.is_large() {
        slim(scope, &mut body);
    }
    if replaces {
        add_column(&mut body);
    }
    let answer =
        scope.cluster.client.create(Method::ServerSide, &subject.address, &body, Effect::Store).await?;
    let mut installed = answer.is_success();
    if ruling.is_accepted() {
        judge.add_answer(answer, &mut ruling).await?;
    }
    if installed && let Some(why) = await_served(scope, subject, crd, replaces.then_some(NEW_COLUMN)).await? {
        ruling.add([Remark::new(Rule::Server, why).on(FieldPath::of("spec.names"))]);
        installed = false;
    }
    // A CRD that lost its kind to another must not unseat the winner.
    let is_served_by_other = matches!(scope.cluster.installation(&crd.group_kind), Some(Installation::Served { crd, .. }) if crd != subject.address);
    if !installed && !is_served_by_other {
        scope.cluster.record_installation(crd.group_kind.clone(), Installation::Rejected);
    }
    Ok(ruling)
}

/// Waits until a stored CRD is served, with `column` if one is given. Otherwise says why it never will be.
pub(super) async fn await_served(
    scope: Scope<'_>,
    subject: &Subject,
    crd: &Crd,
    column: Option<&str>,
) -> Result<Option<String>, Fault> {
    let client = &scope.cluster.client;
    let waiting_for = format!("the CRD {} to be established", crd.name);
    if scope.plan.scene.clashing.contains(&crd.name) || scope.plan.scene.extent == Extent::Whole {
        let names = || async {
            let stored = client.read(&subject.address).await?.json();
            let Some(accepted) = condition(&stored["status"]["conditions"], "NamesAccepted") else {
                return Ok(None);
            };
            let why = || {
                format!(
                    "the CRD never becomes Established: {}",
                    accepted["message"].as_str().unwrap_or_default()
                )
            };
            // After an update the condition may still be that of the old names.
            let is_current = stored["status"]["acceptedNames"] == stored["spec"]["names"];
            Ok(if accepted["status"] == "False" { Some(Some(why())) } else { is_current.then_some(None) })
        };
        if let Some(why) = client.poll(&waiting_for, names).await? {
            return Ok(Some(why));
        }
    }
    if let Some(resource) =
        crd.resources().find(|resource| scope.plan.scene.keeps_version(&crd.name, resource.version()))
    {
        let path = format!("{}?limit=1", resource.path());
        let served = || async {
            let table = client.get_as(&path, TABLE).await?;
            let has = |column| {
                items(&table.json()["columnDefinitions"]).iter().any(|defined| defined["name"] == column)
            };
            Ok((table.is_success() && column.is_none_or(has)).then_some(()))
        };
        client.poll(&waiting_for, served).await?;
    }
    let installation = Installation::Served { crd: subject.address.clone(), aged: Default::default() };
    scope.cluster.record_installation(crd.group_kind.clone(), installation);
    if scope.plan.scene.extent == Extent::Whole {
        scope.cluster.prepare_for_post(&crd.group_kind).await?;
    }
    Ok(None)
}

/// Policies find their parameters through discovery, and remember a miss for 30 s.
pub(super) async fn await_discovery(scope: Scope<'_>) -> Result<(), Fault> {
    let client = &scope.cluster.client;
    let is_served = |crd: &&Crd| {
        !crd.served.is_empty()
            && matches!(scope.cluster.installation(&crd.group_kind), Some(Installation::Served { .. }))
    };
    let kinds: Vec<_> = scope
        .plan
        .final_subjects()
        .filter_map(|subject| subject.crd.as_deref())
        .filter(is_served)
        .map(|crd| &crd.group_kind)
        .collect();
    let listed = || async {
        let listed: std::collections::HashSet<_> =
            client.all_resources().await?.iter().map(|resource| resource.group_kind()).collect();
        Ok(kinds.iter().all(|kind| listed.contains(kind)).then_some(()))
    };
    client.poll("the CRDs to appear in discovery", listed).await
}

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

fn add_column(crd: &mut Value) {
    for version in versions(crd) {
        version["additionalPrinterColumns"] =
            json!([{"name": NEW_COLUMN, "type": "string", "jsonPath": ".kind"}]);
    }
}
