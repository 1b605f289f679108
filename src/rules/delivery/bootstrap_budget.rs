//! `bootstrap-budget`: the timeouts along the longest chain of waits add up to more than `--bootstrap-budget`.

use std::collections::HashMap;
use std::time::Duration;

use crate::model::{Diagnostic, Rule, RuleFindings};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::order::{Event, Phase, Wait, WaitReason};
use crate::rules::cluster::steps::{Step, Timeout, format_duration};

/// How often a controller looks at a dependency again: the default of `--requeue-dependency`.
const DEPENDENCY_POLL: Duration = Duration::from_secs(30);
/// How many steps the message lists.
const MAX_LISTED: usize = 10;

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let Some(budget) = cluster.view.bootstrap_budget else { return };
    let (total, path) = longest_path(cluster);
    if total <= budget {
        return;
    }
    let timed: Vec<_> = path.iter().filter_map(|wait| timeout_of(cluster, wait)).collect();
    let dependencies: Vec<_> = path.iter().filter(|wait| is_dependency(wait)).collect();
    let mut parts: Vec<_> = (timed.iter().take(MAX_LISTED))
        .map(|(step, timeout)| format!("{} for {}", format_duration(timeout.duration), step.id))
        .collect();
    parts.extend(
        (timed.len() > MAX_LISTED).then(|| format!("{} more deploy units", timed.len() - MAX_LISTED)),
    );
    let (polls, each) = (dependencies.len(), format_duration(DEPENDENCY_POLL));
    parts.extend((polls > 0).then(|| format!("{polls} dependsOn at {each}")));
    let message = format!(
        "filling a new cluster can take {}, which exceeds the budget of {}: {}",
        format_duration(total),
        format_duration(budget),
        parts.join(", ")
    );
    let diagnostic = Diagnostic::new(Rule::BootstrapBudget, message).for_group().with_help([
        "lower a timeout or remove a dependsOn; each deploy unit that fails and is retried adds to this time",
    ]);
    let checked = timed.iter().filter_map(|(step, timeout)| Some((step.object.checked_document()?, timeout)));
    let place = (checked.max_by_key(|(_, timeout)| timeout.duration))
        .map(|(document, timeout)| (document, timeout.field.clone()))
        .or_else(|| dependencies.iter().find_map(|wait| cluster.order().cause(wait)));
    findings.on_desired.extend(place.map(|(document, field)| (document, diagnostic.on(field))));
}

/// The latest time at which a unit is ready, and the waits that lead there, from the first.
fn longest_path<'c>(cluster: &'c Cluster) -> (Duration, Vec<&'c Wait>) {
    let order = cluster.order();
    let mut latest: HashMap<Event, (Duration, Option<&Wait>)> = HashMap::new();
    let mut last: Option<(Duration, Event)> = None;
    for event in order.events_in_order() {
        // A cycle has a finding of its own, and no length.
        let waits = order.waits_of(event).filter(|wait| !order.waits_for(wait.on, event));
        let ends = waits.map(|wait| (latest[&wait.on].0.saturating_add(cost(cluster, wait)), Some(wait)));
        let (end, wait) = ends.max_by_key(|(end, _)| *end).unwrap_or_default();
        latest.insert(event, (end, wait));
        last = last.filter(|(longest, _)| *longest >= end).or(Some((end, event)));
    }
    let Some((total, last)) = last else { return Default::default() };
    let mut path: Vec<_> = std::iter::successors(latest[&last].1, |wait| latest[&wait.on].1).collect();
    path.reverse();
    (total, path)
}

fn cost(cluster: &Cluster, wait: &Wait) -> Duration {
    match timeout_of(cluster, wait) {
        Some((_, timeout)) => timeout.duration,
        None if is_dependency(wait) => DEPENDENCY_POLL,
        None => Duration::ZERO,
    }
}

fn is_dependency(wait: &Wait) -> bool {
    matches!(wait.reason, WaitReason::DependsOn { .. })
}

/// The step and its timeout, if `wait` is the time between the apply and the readiness of a step that waits.
fn timeout_of<'c, 'a>(cluster: &'c Cluster<'a>, wait: &Wait) -> Option<(&'c Step<'a>, &'c Timeout)> {
    let is_for_health = wait.from.1 == Phase::Ready && matches!(wait.reason, WaitReason::OwnEarlierPhase);
    let step = cluster.steps().get(cluster.order().id(wait.from)).filter(|_| is_for_health)?;
    Some((step, step.install_settings.timeout.as_ref().filter(|_| step.install_settings.waits())?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{Scenario, kustomization, release};

    fn within(seconds: u64, scenario: &mut Scenario) -> Vec<String> {
        scenario.bootstrap_budget = Some(Duration::from_secs(seconds));
        scenario.diagnostics(check).into_iter().map(|(_, found)| found.message).collect()
    }

    #[test]
    fn the_longest_chain_of_timeouts_must_fit() {
        let (first, after) = ("wait: true, timeout: 5m", "dependsOn: [{name: a}]");
        for (a, b, child, seconds) in [
            (first, format!("{after}, wait: true, timeout: 2m"), None, 450),
            (first, "wait: true, timeout: 2m".to_owned(), None, 300),
            (first, format!("{after}, timeout: 2m"), None, 330),
            ("timeout: 5m", after.to_owned(), None, 30),
            (
                first,
                "dependsOn: [{name: a, readyExpr: 'true'}], wait: true, timeout: 2m".to_owned(),
                None,
                300,
            ),
            // A parent and its child wait at the same time.
            (first, after.to_owned(), Some("timeout: 1m"), 330),
            (first, after.to_owned(), Some("timeout: 9m"), 570),
            ("", after.to_owned(), Some("timeout: 9m"), 540),
            ("", after.to_owned(), Some("install: {disableWait: true}"), 30),
        ] {
            let child = child.map(|spec| release("c", spec));
            let mut scenario = Scenario::flux(&[&kustomization("a", a), &kustomization("b", &b)])
                .applying("a", child.as_deref().as_slice());
            assert_eq!(scenario.findings(check), [""; 0]);
            assert_eq!(within(seconds, &mut scenario).len(), 0, "{a} | {b} | {child:?}");
            assert_eq!(within(seconds - 1, &mut scenario).len(), 1, "{a} | {b} | {child:?}");
        }
    }

    #[test]
    fn the_finding_lists_the_path_and_is_on_its_longest_timeout() {
        let mut scenario = Scenario::flux(&[
            &release("a", ""),
            &release("b", "dependsOn: [{name: a}], install: {timeout: 1h}"),
        ]);
        assert_eq!(
            within(600, &mut scenario),
            [
                "filling a new cluster can take 1h5m30s, which exceeds the budget of 10m: 5m for HelmRelease default/a, \
            1h for HelmRelease default/b, 1 dependsOn at 30s"
            ]
        );
        assert_eq!(scenario.findings(check), ["error HelmRelease spec.install.timeout"]);
    }

    #[test]
    fn a_cycle_has_no_length() {
        let mut scenario = Scenario::flux(&[
            &release("a", "dependsOn: [{name: b}]"),
            &release("b", "dependsOn: [{name: a}]"),
        ]);
        assert_eq!(within(1, &mut scenario), [""; 0]);
    }
}
