//! Has Kyverno and Gatekeeper judge the documents that the server has admitted.

use crate::error::RunError;
use crate::model::{ClusterView, Focus};
use crate::plan::Plan;
use crate::policies::{self, Admission, Engines, PolicyFindings};
use crate::progress::Progress;

pub(super) async fn evaluate(
    plan: &Plan,
    view: ClusterView<'_>,
    focus: Option<&Focus>,
    engines: &Engines<'_>,
    progress: &Progress,
) -> Result<PolicyFindings, RunError> {
    if !plan.setup.keeps_admitted {
        return Ok(PolicyFindings::default());
    }
    let admission = Admission::new(view, |index| focus.is_none_or(|focus| focus.documents[index]));
    Ok(progress.timed("policies", Box::pin(policies::evaluate(&admission, engines))).await?)
}
