//! Flux objects that wait for each other for ever.

use std::collections::HashSet;

use super::order::{Order, Reason, Wait};
use crate::model::{Diagnostic, Rule};

/// One remark for each cycle, with the index of its document.
pub(crate) fn check(order: &Order) -> Vec<(usize, Diagnostic)> {
    let mut reported = HashSet::new();
    let mut diagnostics = Vec::new();
    for wait in &order.waits {
        let Some((document, field)) =
            order.cause(wait).filter(|_| !reported.contains(&(wait.from.0, wait.on.0)))
        else {
            continue;
        };
        let Some(rest) = order.chain(wait.on, wait.from, |_| true) else { continue };
        let cycle = || std::iter::once(wait).chain(rest.iter().copied());
        reported.extend(cycle().map(|wait| (wait.from.0, wait.on.0)));
        let edges: Vec<_> = cycle().filter_map(|wait| describe(order, wait)).collect();
        diagnostics.push((
            document,
            Diagnostic::new(
                Rule::DependencyCycle,
                format!("these wait for each other: {}", edges.join("; ")),
            )
            .on(field),
        ));
    }
    diagnostics
}

fn describe(order: &Order, wait: &Wait) -> Option<String> {
    let (from, on) = (&order.steps[wait.from.0].id, &order.steps[wait.on.0].id);
    Some(match &wait.reason {
        Reason::OwnEarlierPhase => return None,
        Reason::DependsOn { .. } => format!("{from} depends on {on}"),
        Reason::AppliedBy => format!("{from} is applied by {on}"),
        Reason::Health => format!("{from} waits for the health of {on}"),
        Reason::Needs { definition, .. } => format!("{from} needs {definition} from {on}"),
    })
}
