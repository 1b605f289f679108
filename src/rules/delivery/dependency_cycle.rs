//! `dependency-cycle`: Kustomizations and HelmReleases that wait for each other for ever.

use std::collections::HashSet;

use crate::model::{Diagnostic, Rule, RuleFindings, Severity};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::order::{ApplyOrder, Need, Purpose, Wait, WaitReason};

/// What a wait is for, from the most certain to block to the least. Cycles of the first kind of wait are looked for
/// first, then those of the first two kinds, and so on, so that a shorter, doubtful cycle never hides a certain one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WaitKind {
    /// Flux cannot apply the unit.
    Structure,
    /// A ConfigMap or a Secret is missing.
    Data,
    /// The base has that ConfigMap or Secret, so only a new cluster lacks it.
    DeployedData,
}

impl WaitKind {
    fn of(wait: &Wait) -> Self {
        match wait.need().filter(|need| need.purpose != Purpose::Object) {
            None => Self::Structure,
            Some(need) if need.provider.is_deployed => Self::DeployedData,
            Some(_) => Self::Data,
        }
    }
}

/// Gives one diagnostic for each cycle.
pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let order = cluster.order();
    let mut in_cycles: Vec<_> =
        order.waits.iter().filter(|wait| order.waits_for(wait.on, wait.from)).collect();
    in_cycles.sort_by_key(|wait| WaitKind::of(wait));
    let mut reported = HashSet::new();
    for wait in in_cycles {
        let (kind, is_new) = (WaitKind::of(wait), !reported.contains(&(wait.from.0, wait.on.0)));
        let Some((document, field)) = order.cause(wait).filter(|_| is_new) else { continue };
        let Some(rest) = order.chain(wait.on, wait.from, |other| WaitKind::of(other) <= kind) else {
            continue;
        };
        let cycle = || std::iter::once(wait).chain(rest.iter().copied());
        reported.extend(cycle().map(|wait| (wait.from.0, wait.on.0)));
        let edges: Vec<_> = cycle().filter_map(|wait| describe(order, wait)).collect();
        let mut members: Vec<_> = cycle().map(|wait| order.id(wait.on)).collect();
        members.dedup();
        let message = format!("these wait for each other: {}", edges.join("; "));
        // Only a wait for health has a timeout.
        let timed_out = cycle().find(|wait| wait.need().is_some_and(|need| need.purpose == Purpose::Pods));
        let outcome = timed_out.and_then(|wait| cluster.steps().get(order.id(wait.from)));
        let mut diagnostic = Diagnostic::new(Rule::DependencyCycle, message)
            .with_help(outcome.map(|step| format!("after its timeout, {}", step.after_first_failure())));
        if kind == WaitKind::Data {
            diagnostic =
                diagnostic.with_help(["if what is needed is first made outside Git, pass it with --with"]);
        } else if kind == WaitKind::DeployedData {
            let help = "the base has or already uses what is needed, so this stops only a new cluster";
            diagnostic = diagnostic.with_severity(Severity::Warning).with_help([help]);
        }
        findings.on_desired.push((document, diagnostic.about(&members).on(field)));
    }
}

fn describe(order: &ApplyOrder, wait: &Wait) -> Option<String> {
    let (from, on) = (order.id(wait.from), order.id(wait.on));
    Some(match &wait.reason {
        WaitReason::OwnEarlierPhase => return None,
        WaitReason::DependsOn { .. } => format!("{from} depends on {on}"),
        WaitReason::AppliedBy => format!("{from} is applied by {on}"),
        WaitReason::Source { place } => {
            format!("{from} needs {} from {on}", order.units[wait.from.0].loaded.sources[*place].0)
        }
        WaitReason::EarlierStep => format!("{from} waits for {on} of an earlier step"),
        WaitReason::Health => format!("{from} waits for the health of {on}"),
        WaitReason::Needs(Need { prerequisite, purpose: Purpose::Pods, .. }) => {
            format!("{from} waits for Pods that need {prerequisite} from {on}")
        }
        WaitReason::Needs(need) => format!("{from} needs {} from {on}", need.prerequisite),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{Scenario, kustomization, release};

    const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: key}}";
    const ON_REFERENCE: &str = "Deployment spec.template.spec.containers[0].envFrom[0].secretRef.name";

    fn workload(spec: &str, reference: &str) -> String {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: till}}, spec: {{template: {{spec: {{containers: \
            [{{name: main, envFrom: [{{secretRef: {{name: key, {reference}}}}}]}}]}}}}, {spec}}}}}"
        )
    }

    /// The step `keys` makes the Secret once the step `app` is ready.
    fn late_secret(app: &str, workload: &str, secret: &str) -> Scenario {
        Scenario::flux(&[&kustomization("app", app), &kustomization("keys", "dependsOn: [{name: app}]")])
            .applying("app", &[workload])
            .applying("keys", &[secret])
    }

    #[test]
    fn a_step_that_waits_for_pods_waits_for_their_secrets() {
        let external = |policy| {
            format!(
                "{{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {{name: key}}, spec: {{target: {{creationPolicy: {policy}}}}}}}"
            )
        };
        let checked = "healthChecks: [{kind: Deployment, name: till, namespace: default}]";
        let cron_job = workload("", "").replace("apps/v1, kind: Deployment", "batch/v1, kind: CronJob");
        let cron_job = cron_job.replace("spec: {template", "spec: {jobTemplate: {spec: {template") + "}}";
        for (app, workload, secret, is_cycle) in [
            ("wait: true", workload("", ""), SECRET, true),
            (checked, workload("", ""), SECRET, true),
            ("wait: true", workload("", ""), &external("Owner"), true),
            ("wait: true", workload("", ""), &external("Merge"), false),
            ("", workload("", ""), SECRET, false),
            (&checked.replace("till", "other"), workload("", ""), SECRET, false),
            ("wait: dryrun-var-0123abcd", workload("", ""), SECRET, false),
            ("wait: true, healthCheckExprs: [{kind: Deployment}]", workload("", ""), SECRET, false),
            ("wait: true", workload("replicas: 0", ""), SECRET, false),
            ("wait: true", workload("", "optional: true"), SECRET, false),
            ("wait: true", cron_job, SECRET, false),
        ] {
            let expected = Vec::from_iter(is_cycle.then(|| format!("error {ON_REFERENCE}")));
            assert_eq!(
                late_secret(app, &workload, secret).findings(check),
                expected,
                "{app} {workload} {secret}"
            );
        }
    }

    #[test]
    fn a_secret_that_the_cluster_has_stops_only_a_new_one() {
        let scenario = || late_secret("wait: true", &workload("", ""), SECRET);
        assert_eq!(scenario().over_units(scenario()).findings(check), [format!("warning {ON_REFERENCE}")]);
        let made_by_hand = Scenario::flux(&[&kustomization("app", "")]).applying("app", &[&workload("", "")]);
        assert_eq!(scenario().over_units(made_by_hand).findings(check), [format!("warning {ON_REFERENCE}")]);
        let existing = SECRET.replace("name: key", "name: key, namespace: default");
        assert_eq!(scenario().with(&[&existing]).findings(check), [""; 0]);
    }

    #[test]
    fn a_release_needs_its_values_and_the_secrets_of_its_pods() {
        let with_release = |spec| {
            late_secret("wait: true", &release("till", spec), SECRET).applying("till", &[&workload("", "")])
        };
        let found = with_release("").diagnostics(check).remove(0).1;
        assert_eq!(
            found.message,
            "these wait for each other: HelmRelease default/till waits for Pods that need Secret default/key from \
            Kustomization flux-system/keys; Kustomization flux-system/keys depends on Kustomization flux-system/app; \
            Kustomization flux-system/app waits for the health of HelmRelease default/till"
        );
        assert!(found.help[0].ends_with("stuck until somebody changes it"), "{:?}", found.help);
        assert_eq!(with_release("install: {disableWait: true}").findings(check), [""; 0]);
        let reads_values = "install: {disableWait: true}, valuesFrom: [{kind: Secret, name: key}]";
        assert_eq!(with_release(reads_values).findings(check), ["error HelmRelease spec.valuesFrom[0]"]);
    }

    #[test]
    fn a_ready_expression_closes_a_cycle_only_if_it_reads_the_status() {
        let additive = "{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux}, \
            spec: {patch: '--feature-gates=AdditiveCELDependencyCheck=true'}}";
        for (expression, other, cycles) in [
            ("dep.metadata.labels.v == self.metadata.labels.v", SECRET, 0),
            ("self.status.observedGeneration > 0", SECRET, 0),
            ("dep.status.conditions.all(c, c.status == \"True\")", SECRET, 1),
            ("dep.?status.hasValue()", SECRET, 1),
            ("dep[\"status\"].observedGeneration > 0", SECRET, 1),
            ("true", additive, 1),
        ] {
            let first = kustomization("a", &format!("dependsOn: [{{name: b, readyExpr: '{expression}'}}]"));
            let scenario = Scenario::flux(&[&first, &kustomization("b", "dependsOn: [{name: a}]"), other]);
            assert_eq!(scenario.findings(check).len(), cycles, "{expression}");
        }
    }

    #[test]
    fn a_ring_of_two_thousand_steps_is_one_finding() {
        let step =
            |at| kustomization(&format!("s{at}"), &format!("dependsOn: [{{name: s{}}}]", (at + 1) % 2000));
        let steps: Vec<_> = (0..2000).map(step).collect();
        let scenario = Scenario::flux(&steps.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(scenario.findings(check), ["error Kustomization spec.dependsOn[0]"]);
    }
}
