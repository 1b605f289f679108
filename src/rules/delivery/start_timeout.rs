//! `start-timeout`: a deploy unit gives up before a workload that it waits for can be ready.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::start_time::{StartTime, StartupSettings};
use crate::model::{Diagnostic, Rule, RuleFindings, Severity, UnitId, workload};
use crate::rules::cluster::place::Place;
use crate::rules::cluster::steps::{Occasion, OnFailure, Step, StepKind, Timeout, Waiting, format_duration};
use crate::rules::cluster::{Cluster, ClusterObject, PodSet};

/// A step that is certain to wait, and for how long.
#[derive(Clone, Copy)]
struct Waiter<'c, 'a> {
    step: &'c Step<'a>,
    timeout: &'c Timeout,
}

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    if cluster.steps().all().is_empty() {
        return;
    }
    for pods in cluster.pods().all() {
        let waiters = waiters(cluster, pods.owner);
        if !waiters.is_empty()
            && let Some(start) = StartupSettings::of(cluster, pods)
        {
            check_workload(cluster, pods, &start, waiters, findings);
        }
    }
    check_nested_steps(cluster, findings);
}

fn waiters<'c, 'a>(cluster: &'c Cluster<'a>, object: ClusterObject) -> Vec<Waiter<'c, 'a>> {
    let steps = cluster.steps().awaiting(object, Occasion::ThisApply).into_iter();
    let certain = steps.filter(|(_, waiting)| *waiting == Waiting::Yes);
    certain.filter_map(|(step, _)| Some(Waiter { step, timeout: step.settings.timeout.as_ref()? })).collect()
}

impl<'a> Waiter<'_, 'a> {
    fn place(self) -> Place<'a> {
        let label = format!("{} waits for {}", self.step.id, format_duration(self.timeout.duration));
        self.step.object.at(self.timeout.field.clone(), label)
    }

    /// A Kustomization without a timeout has one that follows from its interval.
    fn remedy(self) -> String {
        let field = self.timeout.field.parent().unwrap_or_default().key("timeout");
        format!("set {field} of {} higher", self.step.id)
    }
}

fn check_workload(
    cluster: &Cluster,
    pods: &PodSet,
    start: &StartupSettings,
    direct: Vec<Waiter>,
    findings: &mut RuleFindings,
) {
    let mut seen: HashSet<&UnitId> = direct.iter().map(|waiter| &waiter.step.id).collect();
    for waiter in direct {
        let least = start.least(waiter.step.waits_as_helm3);
        let is_too_short = |time: &StartTime, waiter: Waiter| time.duration > waiter.timeout.duration;
        if least.as_ref().is_none_or(|least| !is_too_short(least, waiter))
            && let Some(allowed) =
                start.allowed().filter(|time| is_too_short(time, waiter) && pods.replicas > 0)
        {
            report_allowance(pods, &allowed, waiter, findings);
        }
        let Some(least) = least else { continue };
        // A Kustomization that waits for the step waits for the workload too.
        let mut pending = vec![waiter];
        while let Some(waiter) = pending.pop() {
            if is_too_short(&least, waiter) {
                report_least(pods, start, &least, waiter, findings);
            } else {
                let outer = outer_waiters(cluster, waiter.step).into_iter();
                pending.extend(outer.filter(|outer| seen.insert(&outer.step.id)));
            }
        }
    }
}

fn outer_waiters<'c, 'a>(cluster: &'c Cluster<'a>, step: &Step) -> Vec<Waiter<'c, 'a>> {
    let mut outer = waiters(cluster, step.object);
    outer.retain(|outer| outer.step.kind == StepKind::Kustomization);
    outer
}

fn report_least(
    pods: &PodSet,
    start: &StartupSettings,
    least: &StartTime,
    waiter: Waiter,
    findings: &mut RuleFindings,
) {
    let (step, on_failure) = (waiter.step, waiter.step.settings.on_failure);
    let message = format!(
        "{} needs at least {} to be ready ({}), but {} gives up after {}; then it {on_failure}",
        pods.owner,
        format_duration(least.duration),
        least.cause,
        step.id,
        format_duration(waiter.timeout.duration),
    );
    let never_succeeds = matches!(on_failure, OnFailure::Stuck { .. } | OnFailure::Remediated { .. });
    let mitigation = match on_failure {
        OnFailure::Retried { .. } => Some("a later attempt will find the Pods ready"),
        _ if start.is_running => {
            Some("the base has the same Pods, so this fails only once they are replaced")
        }
        _ if step.is_suspended() => Some("this fails only once the release is resumed"),
        _ => None,
    };
    let diagnostic = Diagnostic::new(Rule::StartTimeout, message)
        .about(&(&step.id, &pods.owner.written.kind, pods.owner.namespace, pods.owner.name))
        .with_severity(if never_succeeds && mitigation.is_none() {
            Severity::Error
        } else {
            Severity::Warning
        })
        .with_help([waiter.remedy()])
        .with_help(mitigation);
    let delay = pods
        .owner
        .at(least.field.clone(), format!("{} needs {}", pods.owner, format_duration(least.duration)));
    findings.add_between(waiter.place(), delay, workload::for_replicas(diagnostic, pods.replicas));
}

fn report_allowance(pods: &PodSet, allowed: &StartTime, waiter: Waiter, findings: &mut RuleFindings) {
    let step = waiter.step;
    let message = format!(
        "{} may take {} to start, by {}, but {} gives up after {}; then it {}",
        pods.owner,
        format_duration(allowed.duration),
        allowed.cause,
        step.id,
        format_duration(waiter.timeout.duration),
        step.settings.on_failure,
    );
    let diagnostic = Diagnostic::new(Rule::StartTimeout, message)
        .about(&("allowance", &step.id, &pods.owner.written.kind, pods.owner.namespace, pods.owner.name))
        .with_severity(Severity::Note);
    findings.add_between(
        waiter.place(),
        pods.owner.at(allowed.field.clone(), "the startup probe"),
        diagnostic,
    );
}

/// One note for each Kustomization, about the step with the longest timeout among those that it applies.
fn check_nested_steps(cluster: &Cluster, findings: &mut RuleFindings) {
    let mut longest = IndexMap::<&UnitId, (Waiter, Waiter)>::new();
    for step in cluster.steps().all().iter().filter(|step| step.settings.waits()) {
        let Some(inner) = step.settings.timeout.as_ref().map(|timeout| Waiter { step, timeout }) else {
            continue;
        };
        let parent =
            outer_waiters(cluster, step).into_iter().find(|it| step.object.unit() == Some(&it.step.id));
        if let Some(outer) = parent.filter(|outer| outer.timeout.duration < inner.timeout.duration) {
            let pair = longest.entry(&outer.step.id).or_insert((outer, inner));
            if pair.1.timeout.duration < inner.timeout.duration {
                pair.1 = inner;
            }
        }
    }
    for (outer, inner) in longest.into_values() {
        let message = format!(
            "{} may take {}, but {}, which waits for it, gives up after {}; then it {}",
            inner.step.id,
            format_duration(inner.timeout.duration),
            outer.step.id,
            format_duration(outer.timeout.duration),
            outer.step.settings.on_failure,
        );
        let diagnostic =
            Diagnostic::new(Rule::StartTimeout, message).about(&"nested").with_severity(Severity::Note);
        findings.add_between(outer.place(), inner.place(), diagnostic);
    }
}

#[cfg(test)]
mod tests {
    use super::check;
    use crate::rules::testing::wiring::{UNKNOWN, containers, deployment, workload};
    use crate::rules::testing::{Scenario, application, kustomization, release};

    fn delayed(seconds: u64) -> String {
        format!("readinessProbe: {{initialDelaySeconds: {seconds}}}")
    }

    fn applied_by(step: &str, workload: &str) -> Scenario {
        Scenario::flux(&[step]).applying("app", &[workload])
    }

    fn severities(scenario: Scenario) -> String {
        scenario
            .diagnostics(check)
            .iter()
            .map(|(_, found)| found.severity.name())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn the_outcome_depends_on_what_the_step_does_next() {
        let checked = "timeout: 1m, healthChecks: [{kind: Deployment, name: till, namespace: default}]";
        for (step, severity, outcome) in [
            (release("app", ""), "error", "stuck until"),
            (release("app", "install: {remediation: {retries: 2}}"), "error", "uninstalled and retried"),
            (release("app", "install: {strategy: {name: RetryOnFailure}}"), "warning", "retried after 5m"),
            (release("app", "suspend: true"), "warning", "stuck until"),
            (release("app", "timeout: 6m"), "", ""),
            (release("app", "timeout: 9m, install: {timeout: 1m}"), "error", "gives up after 1m"),
            (release("app", &format!("timeout: {UNKNOWN}")), "", ""),
            (release("app", "install: {disableWait: true}"), "", ""),
            (
                kustomization("app", "wait: true, interval: 6m"),
                "warning",
                "after 5m30s; then it is retried after 6m",
            ),
            (kustomization("app", "wait: true, interval: 10m"), "", ""),
            (kustomization("app", checked), "warning", "retried"),
            (kustomization("app", "timeout: 1m"), "", ""),
            (application("app", ""), "", ""),
        ] {
            let scenario = applied_by(&step, &deployment("", &delayed(360)));
            assert!(scenario.diagnostics(check).iter().all(|(_, it)| it.message.contains(outcome)), "{step}");
            assert_eq!(severities(scenario), severity, "{step}");
        }
    }

    #[test]
    fn the_least_time_comes_from_the_delays_and_the_kind() {
        let of_kind =
            |kind, spec, seconds| workload(&format!("{kind} till"), spec, &containers(&delayed(seconds)));
        let set = |spec| of_kind("apps/v1 StatefulSet", spec, 120);
        for (workload, severity) in [
            (deployment("", &delayed(300)), ""),
            (deployment("", &delayed(301)), "error"),
            (deployment("", "startupProbe: {initialDelaySeconds: 301}"), "error"),
            (deployment("", "livenessProbe: {initialDelaySeconds: 301}"), ""),
            (deployment("", "startupProbe: {periodSeconds: 10, failureThreshold: 31}"), "note"),
            (deployment("", "startupProbe: {periodSeconds: 10, failureThreshold: 30}"), ""),
            (deployment("", &format!("readinessProbe: {{initialDelaySeconds: {UNKNOWN}}}")), ""),
            (deployment("minReadySeconds: 101", &delayed(200)), "error"),
            (deployment("minReadySeconds: 301", ""), "error"),
            (deployment("replicas: 9", &delayed(200)), ""),
            (deployment("replicas: 0", &delayed(400)), "warning"),
            (deployment("paused: true", &delayed(400)), ""),
            (set("replicas: 2"), ""),
            (set("replicas: 3"), "error"),
            (set("replicas: 3, podManagementPolicy: Parallel"), ""),
            (set("replicas: 3, updateStrategy: {type: OnDelete}"), ""),
            (of_kind("apps/v1 DaemonSet", "", 400), "error"),
            (of_kind("batch/v1 Job", "", 400), ""),
        ] {
            assert_eq!(severities(applied_by(&release("app", ""), &workload)), severity, "{workload}");
        }
    }

    #[test]
    fn helm_3_waits_for_less() {
        let legacy = release("app", "waitStrategy: {name: legacy}");
        for (spec, seconds, severity) in [
            ("", 400, "error"),
            ("minReadySeconds: 400", 0, ""),
            ("strategy: {rollingUpdate: {maxUnavailable: 1}}", 400, ""),
        ] {
            assert_eq!(
                severities(applied_by(&legacy, &deployment(spec, &delayed(seconds)))),
                severity,
                "{spec}"
            );
        }
    }

    #[test]
    fn an_upgrade_fails_only_if_it_replaces_the_pods() {
        let step = release("app", "install: {timeout: 1h}, upgrade: {remediation: {retries: 1}}");
        let version = |seconds| applied_by(&step, &deployment("", &delayed(seconds)));
        assert_eq!(severities(version(400)), "");
        assert_eq!(severities(version(400).over_units(version(400))), "warning");
        let (kind, found) = version(400).over_units(version(10)).diagnostics(check).remove(0);
        assert!(found.is_error() && found.related.is_some() && kind == "HelmRelease");
        assert_eq!(
            found.message,
            "Deployment default/till needs at least 6m40s to be ready (400s before the first probe), but HelmRelease \
            default/app gives up after 5m; then it is rolled back and retried once, and is then stuck until somebody changes it"
        );
    }

    #[test]
    fn a_kustomization_also_waits_for_what_its_releases_wait_for() {
        for (outer, seconds, expected) in [
            ("wait: true, timeout: 5m", 400, "warning note"),
            ("wait: true, timeout: 5m", 10, "note"),
            ("wait: true, timeout: 10m", 400, ""),
            ("timeout: 5m", 400, ""),
        ] {
            let scenario = applied_by(&kustomization("app", outer), &release("chart", "timeout: 10m"))
                .applying("chart", &[&deployment("", &delayed(seconds))]);
            assert_eq!(severities(scenario), expected, "{outer} {seconds}");
        }
    }
}
