//! Installs CRDs, and waits until the server validates by them.

use serde_json::Value;

use super::cluster::{CrdInstall, condition};
use super::context::Context;
use super::stored_form;
use super::validate::{Validation, Validator, add_write, validate};
use crate::manifest::{FieldPath, items};
use crate::model::{ApplyMethod, Checked, Diagnostic, Rule};
use crate::plan::{Crd, InstallMode, ResolvedObject, strip_exported_metadata};
use crate::testenv::{ApiError, Effect, Response};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

/// Checks a desired CRD whole, and stores as little of it as will do.
pub(super) async fn check_and_install(validator: &Validator<'_>, crd: &Crd) -> Result<Validation, ApiError> {
    let (context, object) = (validator.context(), validator.object());
    let is_update = validator.seeded.is_stored;
    let mut validation = validate(validator).await?;

    // A refused CRD is stored all the same if the server takes it. The refusal may be only of the apply method,
    // and the CRD's resources can then still be checked.
    let mut body = validator.body.value.clone();
    strip_exported_metadata(&mut body);
    stored_form::alter(context, object, &mut body);
    // Only a write at full size shows whether etcd takes a large CRD.
    if !object.is_large() {
        stored_form::remove_crd_descriptions(&context.plan.setup, &mut body);
    }
    if is_update {
        stored_form::add_column(&mut body);
    }
    // A CRD that has a finding must not be installed merely because its faulty part is unused.
    let part = stored_form::used_part(&context.plan.setup, &crd.name, &body)
        .filter(|_| !validation.has_failed() && !object.is_large());
    let response = match store_part(context, object, part).await? {
        Some(response) => response,
        None => {
            context
                .cluster
                .client
                .create(ApplyMethod::ServerSide, &object.reference, &body, Effect::Store)
                .await?
        }
    };
    let mut is_installed = response.is_success();
    if !validation.has_failed() {
        add_write(validator, response, &mut validation).await?;
    }
    if is_installed
        && let Some(why) =
            await_served(context, object, crd, is_update.then_some(stored_form::NEW_COLUMN)).await?
    {
        validation.create = Checked::Failed;
        validation.add([Diagnostic::from_server(Rule::Server, why).on(FieldPath::of("spec.names"))]);
        is_installed = false;
    }
    // A CRD that lost a clash of names must not unseat the winner.
    let is_served_by_other = matches!(context.cluster.crd_install(&crd.group_kind), Some(CrdInstall::Served { crd, .. }) if crd != object.reference);
    if !is_installed && !is_served_by_other {
        context.cluster.record_crd_install(crd.group_kind.clone(), CrdInstall::Rejected);
    }
    Ok(validation)
}

/// Installs a live CRD. `store_whole` is awaited unless a part will do. The inner error says why it is not served.
pub(super) async fn install_live(
    context: Context<'_>,
    object: &ResolvedObject,
    crd: &Crd,
    body: &Value,
    store_whole: impl Future<Output = Result<Response, ApiError>>,
) -> Result<Result<Response, String>, ApiError> {
    let part = stored_form::used_part(&context.plan.setup, &crd.name, body);
    let is_partial = part.is_some();
    let installing = async {
        let response = match store_part(context, object, part).await? {
            Some(response) => response,
            None => store_whole.await?,
        };
        Ok(match response.status() {
            Some(status) => Err(status.message),
            None => await_served(context, object, crd, None).await?.map_or(Ok(response), Err),
        })
    };
    let validating = async {
        if !is_partial {
            return Ok(None);
        }
        let response =
            context.cluster.client.for_setup().post(&object.reference, body, Effect::DryRun).await?;
        Ok::<_, ApiError>(response.status().filter(|status| !status.is_already_exists()))
    };
    let (installed, refusal) = futures::try_join!(installing, validating)?;
    let installed = refusal.map_or(installed, |status| Err(status.message));
    if let Err(why) = &installed {
        let failure = match &crd.schema_file {
            Some(file) => CrdInstall::SchemaRefused(format!("the server refuses {file} as a CRD: {why}")),
            None if crd.template.is_some() => CrdInstall::Rejected,
            None => CrdInstall::Failed(why.clone()),
        };
        context.cluster.record_crd_install(crd.group_kind.clone(), failure);
    }
    Ok(installed)
}

/// `None` if there is no `part`, or if the server refuses it.
async fn store_part(
    context: Context<'_>,
    object: &ResolvedObject,
    part: Option<Value>,
) -> Result<Option<Response>, ApiError> {
    let Some(part) = part else { return Ok(None) };
    let response = context
        .cluster
        .client
        .for_setup()
        .create(ApplyMethod::ServerSide, &object.reference, &part, Effect::Store)
        .await?;
    Ok(response.is_success().then_some(response))
}

/// Waits until a stored CRD is served, with `column` if one is given. Otherwise says why it never will be.
async fn await_served(
    context: Context<'_>,
    object: &ResolvedObject,
    crd: &Crd,
    column: Option<&str>,
) -> Result<Option<String>, ApiError> {
    let client = &context.cluster.client;
    let waiting_for = format!("the CRD {} to be established", crd.name);
    if context.plan.setup.may_clash(object) || context.plan.setup.install == InstallMode::Full {
        let names = || async {
            let stored = client.read(&object.reference).await?.json();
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
        crd.resources().find(|resource| context.plan.setup.installs_version(&crd.name, resource.version()))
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
    let crd_install = CrdInstall::Served { crd: object.reference.clone(), backdated: Default::default() };
    context.cluster.record_crd_install(crd.group_kind.clone(), crd_install);
    if context.plan.setup.install == InstallMode::Full {
        context.cluster.prepare_for_post(&crd.group_kind).await?;
    }
    Ok(None)
}

/// Policies find their parameters through discovery, and remember a miss for 30 s.
pub(super) async fn await_discovery(context: Context<'_>) -> Result<(), ApiError> {
    let client = &context.cluster.client;
    let is_served = |crd: &&Crd| {
        !crd.served.is_empty()
            && matches!(context.cluster.crd_install(&crd.group_kind), Some(CrdInstall::Served { .. }))
    };
    let kinds: Vec<_> = context
        .plan
        .on_cluster
        .iter()
        .filter_map(|object| object.crd.as_deref())
        .filter(is_served)
        .map(|crd| &crd.group_kind)
        .collect();
    let listed = || async {
        let listed: std::collections::HashSet<_> =
            client.grouped_resources().await?.iter().map(|resource| resource.group_kind()).collect();
        Ok(kinds.iter().all(|kind| listed.contains(kind)).then_some(()))
    };
    client.poll("the CRDs to appear in discovery", listed).await
}
