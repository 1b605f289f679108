//! Gathers what the policies, the rules and the report read.

use crate::check::Check;
use crate::model::{ClusterView, Inputs, ObjectResult};
use crate::plan::Plan;

pub(super) fn view_of<'a>(
    check: &'a Check,
    inputs: &'a Inputs,
    plan: &'a Plan,
    results: &'a [ObjectResult],
) -> ClusterView<'a> {
    ClusterView {
        inputs,
        state: &plan.state,
        results,
        default_namespace: &check.namespace,
        is_complete: check.complete,
        bootstrap_budget: check.bootstrap_budget,
        webhook_services: &plan.setup.webhooks.services,
    }
}
