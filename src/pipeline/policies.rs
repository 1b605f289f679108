//! Has Kyverno and Gatekeeper judge the documents that the server has admitted.

use super::policy_server::LazyPolicyServer;
use super::server::Server;
use crate::error::RunError;
use crate::model::{ClusterView, Focus};
use crate::plan::Plan;
use crate::policies::{self, Admission, Engines, KyvernoState, PolicyFindings};

pub(super) async fn evaluate(
    plan: &Plan,
    view: ClusterView<'_>,
    focus: Option<&Focus>,
    engines: &Engines<'_>,
    server: &Server<'_>,
    of_mutation: KyvernoState,
) -> Result<PolicyFindings, RunError> {
    if !plan.setup.keeps_admitted {
        return Ok(PolicyFindings::default());
    }
    let admission = Admission::new(view, |index| focus.is_none_or(|focus| focus.documents[index]));
    let for_cel = LazyPolicyServer::new(server, view.inputs);
    server
        .check
        .server
        .progress
        .timed("policies", Box::pin(policies::evaluate(&admission, engines, &for_cel, of_mutation)))
        .await
}
