//! `no-effect`: a health check of a Kustomization or a HelmRelease that Flux never runs.

use crate::manifest::{FieldPath, items};
use crate::model::{Diagnostic, Rule, RuleFindings};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::steps::{Awaited, Step, StepKind};

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    for step in cluster.steps().all() {
        let Some((field, cause, help)) =
            ignored(step).filter(|(field, ..)| !items(&step.spec[field]).is_empty())
        else {
            continue;
        };
        let diagnostic =
            Diagnostic::new(Rule::NoEffect, format!("spec.{field} has no effect, since {cause}"));
        findings.add(step.object, diagnostic.on(FieldPath::of("spec").key(field)).with_help([help]));
    }
}

/// The field that the step's other settings turn off, why, and what to do.
fn ignored(step: &Step) -> Option<(&'static str, &'static str, &'static str)> {
    const EXPRESSIONS: &str = "healthCheckExprs";
    let never_waits = ["install", "upgrade"].iter().all(|action| step.spec[action]["disableWait"] == true);
    Some(match (step.kind, &step.settings.awaited) {
        (StepKind::Kustomization, Awaited::All) => (
            "healthChecks",
            "wait: true replaces it with a check of what the Kustomization itself applies",
            "remove one of the two",
        ),
        (StepKind::Kustomization, Awaited::Nothing) => (
            EXPRESSIONS,
            "the Kustomization waits for nothing",
            "set wait: true, or name the objects in healthChecks",
        ),
        (StepKind::Release, _) if step.spec["waitStrategy"]["name"] == "legacy" => {
            (EXPRESSIONS, "the wait strategy legacy evaluates no expressions", "use the wait strategy poller")
        }
        (StepKind::Release, _) if never_waits => {
            (EXPRESSIONS, "neither the install nor an upgrade waits", "remove disableWait")
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::check;
    use crate::rules::testing::{Scenario, kustomization, release};

    #[test]
    fn a_health_check_needs_a_step_that_runs_it() {
        let (expressions, checks) =
            ("healthCheckExprs: [{kind: Till}]", "healthChecks: [{kind: Till, name: a}]");
        let with_expressions =
            |step: fn(&str, &str) -> String, rest| step("a", &format!("{expressions}, {rest}"));
        for (step, field) in [
            (with_expressions(kustomization, ""), "healthCheckExprs"),
            (with_expressions(kustomization, "wait: false, healthChecks: []"), "healthCheckExprs"),
            (with_expressions(kustomization, "wait: true"), ""),
            (with_expressions(kustomization, checks), ""),
            (with_expressions(kustomization, "wait: dryrun-var-0123abcd"), ""),
            (kustomization("a", &format!("wait: true, {checks}")), "healthChecks"),
            (kustomization("a", checks), ""),
            (kustomization("a", ""), ""),
            (with_expressions(release, ""), ""),
            (with_expressions(release, "waitStrategy: {name: poller}"), ""),
            (with_expressions(release, "waitStrategy: {name: legacy}"), "healthCheckExprs"),
            (with_expressions(release, "install: {disableWait: true}"), ""),
            (
                with_expressions(release, "install: {disableWait: true}, upgrade: {disableWait: true}"),
                "healthCheckExprs",
            ),
            (release("a", "waitStrategy: {name: legacy}"), ""),
        ] {
            for scenario in [Scenario::flux(&[&step]), Scenario::of(&[&step])] {
                let found = scenario.diagnostics(check).into_iter().filter_map(|(_, found)| found.field);
                assert_eq!(found.collect::<String>().trim_start_matches("spec."), field, "{step}");
            }
        }
    }
}
