//! A custom resource that may be applied before its CRD.

use super::order::{Definition, Order, Reason, Wait};
use crate::model::{Diagnostic, Rule};

/// Each remark comes with the index of its document.
pub(crate) fn check(order: &Order) -> Vec<(usize, Diagnostic)> {
    let is_declared = |wait: &Wait| !matches!(wait.reason, Reason::Needs { .. });
    let diagnostics = order.waits.iter().filter_map(|wait| {
        let Reason::Needs { definition: definition @ Definition::Crd(_), .. } = &wait.reason else { return None };
        // The other way round it is a cycle, which has a finding of its own.
        if order.chain(wait.from, wait.on, is_declared).or_else(|| order.chain(wait.on, wait.from, |_| true)).is_some() {
            return None;
        }
        let (user, provider) = (&order.steps[wait.from.0].id, &order.steps[wait.on.0].id);
        let message = format!("nothing makes {user} wait for {definition} from {provider}, so its first apply may fail");
        let help = "add dependsOn; a Kustomization is ready before its HelmReleases unless it has wait or healthChecks";
        let (document, field) = order.cause(wait)?;
        Some((document, Diagnostic::new(Rule::Unordered, message).on(field).with_help([help])))
    });
    diagnostics.collect()
}
