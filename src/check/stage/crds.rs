//! Installs CRDs, and knows when the server judges by them.

use serde_json::Value;

use super::stored_crd::{NEW_COLUMN, add_column, pruned, slim, store_pruned, without_webhook};
use crate::check::cluster::{Installation, condition};
use crate::check::judge::{Judge, Ruling, Scope};
use crate::check::plan::{Crd, Extent, Subject};
use crate::manifest::{FieldPath, items};
use crate::model::{ApplyMethod, Diagnostic, Rule};
use crate::testenv::{ApiError, Effect, Response};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

pub(super) async fn judge_and_install(judge: &Judge<'_>, crd: &Crd) -> Result<Ruling, ApiError> {
    let (scope, subject) = (judge.scope, judge.subject());
    let replaces = judge.held.stored;
    let mut ruling = judge.rule(Effect::DryRun).await?;

    // Also tried after a refusal that may be only the mode's, so that its resources are still checked.
    let mut body = subject.held_body(&scope.plan.scene);
    without_webhook(&mut body);
    // Only a write at full size shows whether etcd takes it.
    if !subject.is_large() {
        slim(scope, &mut body);
    }
    if replaces {
        add_column(&mut body);
    }
    // A CRD that has a finding must not pass for want of its faulty part.
    let pruned = match pruned(scope, subject, &body).filter(|_| ruling.is_accepted() && !subject.is_large()) {
        Some(pruned) => store_pruned(scope, subject, &pruned).await?,
        None => None,
    };
    let response = match pruned {
        Some(response) => response,
        None => {
            scope
                .cluster
                .client
                .create(ApplyMethod::ServerSide, &subject.address, &body, Effect::Store)
                .await?
        }
    };
    let mut installed = response.is_success();
    if ruling.is_accepted() {
        judge.add_answer(response, &mut ruling).await?;
    }
    if installed && let Some(why) = await_served(scope, subject, crd, replaces.then_some(NEW_COLUMN)).await? {
        ruling.add([Diagnostic::new(Rule::Server, why).on(FieldPath::of("spec.names"))]);
        installed = false;
    }
    // A CRD that lost its kind to another must not unseat the winner.
    let is_served_by_other = matches!(scope.cluster.installation(&crd.group_kind), Some(Installation::Served { crd, .. }) if crd != subject.address);
    if !installed && !is_served_by_other {
        scope.cluster.record_installation(crd.group_kind.clone(), Installation::Rejected);
    }
    Ok(ruling)
}

/// Installs the used part of a CRD that is not judged, while the server looks over all of it.
/// `None` if all of it must be stored; otherwise why it cannot be installed, if so.
pub(super) async fn install_pruned(
    scope: Scope<'_>,
    subject: &Subject,
    body: &Value,
) -> Result<Option<Result<Response, String>>, ApiError> {
    let (Some(crd), Some(pruned)) = (&subject.crd, pruned(scope, subject, body)) else { return Ok(None) };
    let installing = async {
        let Some(response) = store_pruned(scope, subject, &pruned).await? else { return Ok(None) };
        Ok(Some(await_served(scope, subject, crd, None).await?.map_or(Ok(response), Err)))
    };
    // A POST is validated before the server finds that the object exists.
    let client = scope.cluster.client.for_setup();
    let (installed, whole) =
        futures::try_join!(installing, client.post(&subject.address, body, Effect::DryRun))?;
    let refusal = whole.refusal().filter(|_| !whole.is_already_exists());
    Ok(installed.map(|installed| refusal.map_or(installed, |refusal| Err(refusal.message))))
}

/// Waits until a stored CRD is served, with `column` if one is given. Otherwise says why it never will be.
pub(super) async fn await_served(
    scope: Scope<'_>,
    subject: &Subject,
    crd: &Crd,
    column: Option<&str>,
) -> Result<Option<String>, ApiError> {
    let client = &scope.cluster.client;
    let waiting_for = format!("the CRD {} to be established", crd.name);
    if scope.plan.scene.may_clash(subject) || scope.plan.scene.extent == Extent::Whole {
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
pub(super) async fn await_discovery(scope: Scope<'_>) -> Result<(), ApiError> {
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
