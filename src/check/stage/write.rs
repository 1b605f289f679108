//! Real writes, for what a dry run cannot judge.

use crate::check::judge::{Judge, Ruling, Scope};
use crate::check::plan::{Allocation, Subject, Treatment};
use crate::model::KindClass;
use crate::report::Operation;
use crate::testenv::{ApiError, Response};

const ATTEMPTS: usize = 50;
const ETCD_LIMIT_BYTES: usize = 1536 << 10;

pub(super) async fn for_real(judge: &Judge<'_>, ruling: &mut Ruling) -> Result<(), ApiError> {
    let subject = judge.subject();
    let can_be_deleted = !matches!(subject.class, KindClass::Crd | KindClass::Namespace);
    let is_recreated = ruling.operation == Operation::Recreate && judge.held.stored && can_be_deleted;
    if is_recreated {
        // No controller runs that would take its finalizers off.
        let client = judge.scope.cluster.client.for_setup();
        client
            .patch_as_controller(&subject.address, &serde_json::json!({"metadata": {"finalizers": null}}))
            .await?;
        client.delete(&subject.address).await?;
    }
    let response = match judge.held.stored && !is_recreated {
        true => judge.write().await?,
        false => sparing_allocations(judge.scope, subject, || judge.write()).await?,
    };
    judge.add_answer(response, ruling).await
}

/// Defaults can make a small object too large for etcd. The plan cannot know, so this leaves no trace.
pub(super) async fn if_grown_large(judge: &Judge<'_>, ruling: &mut Ruling) -> Result<(), ApiError> {
    let subject = judge.subject();
    let is_large = ruling.result.as_ref().is_some_and(|response| response.size() > ETCD_LIMIT_BYTES);
    let is_plain_create =
        judge.task.treatment == Treatment::DryRun && judge.task.prior.is_none() && !judge.task.superseded;
    if !is_large || !is_plain_create || !ruling.is_accepted() || subject.address.path().is_none() {
        return Ok(());
    }
    judge.add_answer(judge.write().await?, ruling).await?;
    judge.scope.cluster.client.for_setup().delete(&subject.address).await.map(drop)
}

/// Creates an object, and again if it is a Service that drew by chance what another asks for by number.
pub(super) async fn sparing_allocations<F>(
    scope: Scope<'_>,
    subject: &Subject,
    create: impl Fn() -> F,
) -> Result<Response, ApiError>
where
    F: Future<Output = Result<Response, ApiError>>,
{
    let allocations = &scope.plan.scene.allocations;
    if subject.class != KindClass::Service
        || allocations.requested.is_empty()
        || subject.address.path().is_none()
    {
        return create().await;
    }
    let own = Allocation::all_in(&subject.body(&scope.plan.scene).value);
    for _ in 1..ATTEMPTS {
        let response = create().await?;
        if Allocation::all_in(&response.json())
            .difference(&own)
            .all(|drawn| !allocations.requested.contains(drawn))
        {
            return Ok(response);
        }
        scope.cluster.client.for_setup().delete(&subject.address).await?;
    }
    create().await
}
