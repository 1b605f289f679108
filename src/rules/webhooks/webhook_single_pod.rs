//! `webhook-single-pod`: while the one Pod of a webhook that fails closed restarts, other deploy units cannot be applied.

use indexmap::IndexMap;

use super::fail_closed::WebhookServer;
use crate::manifest::FieldPath;
use crate::model::{Diagnostic, Rule, RuleFindings, Severity, Workload};
use crate::rules::cluster::Cluster;

/// From this many other units, the finding is a warning.
const MANY_UNITS: usize = 3;

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let replicas = FieldPath::of("spec.replicas");
    for server in WebhookServer::all_in(cluster) {
        let [pods] = server.running()[..] else { continue };
        let owner = pods.owner;
        let has_one =
            pods.replicas == 1 && pods.workload != Some(Workload::DaemonSet) && owner.knows(&replicas);
        if !has_one
            || cluster
                .autoscalers()
                .scaling(owner)
                .iter()
                .any(|it| it.min_replicas.is_none_or(|least| least > 1))
        {
            continue;
        }
        let mut users = IndexMap::new();
        for it in server.intercepted(cluster) {
            let unit = it.write.object.unit().filter(|unit| unit.is_flux() || unit.is_argo_cd());
            if let Some(unit) = unit.filter(|_| unit != owner.unit() && unit != it.webhook.source.unit()) {
                users.entry(unit).or_insert(it);
            }
        }
        // The worst outcome is that of a release which is not tried again.
        let step_of = |unit| cluster.steps().get(unit);
        let is_final = |unit| step_of(unit).is_some_and(|step| step.settings.on_failure.is_final());
        let example = users.iter().find(|(unit, it)| !it.write.is_derived_pod && is_final(unit));
        let Some((unit, example)) = example.or(users.first()) else { continue };
        let (webhook, write) = (example.webhook, example.write);
        let others = match users.len() - 1 {
            0 => String::new(),
            1 => " and of 1 more deploy unit".to_owned(),
            count => format!(" and of {count} more deploy units"),
        };
        let message = format!(
            "one Pod of {owner} serves {webhook}, which fails closed; while it is down, the server refuses objects of {unit}{others}, such as {write}"
        );
        let outcome = step_of(unit).filter(|_| !write.is_derived_pod);
        let diagnostic = Diagnostic::new(Rule::WebhookSinglePod, message)
            .about(server.service)
            .with_severity(if users.len() >= MANY_UNITS { Severity::Warning } else { Severity::Note })
            .with_help(outcome.map(|step| format!("then {}", step.after_failure())))
            .with_help(["run two replicas"]);
        let field = if pods.workload.is_some() { replicas.clone() } else { FieldPath::of("kind") };
        findings.add_between(
            owner.at(field, "the workload's replicas"),
            webhook.source.at(webhook.field.clone(), "the webhook"),
            diagnostic,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::check;
    use crate::rules::testing::webhooks::{PRICES, WebhookParts};
    use crate::rules::testing::wiring::{UNKNOWN, autoscaler};
    use crate::rules::testing::{Scenario, application, kustomization};

    /// The step `s0` has the webhook server, and each of `users` more steps has a ConfigMap.
    fn used_by(users: usize, server: &[&str], step: fn(&str, &str) -> String) -> Vec<String> {
        let steps: Vec<_> = (0..=users).map(|at| step(&format!("s{at}"), "")).collect();
        let entry = if steps[0].contains("argoproj") { Scenario::argo_cd } else { Scenario::flux };
        let mut scenario =
            entry(&steps.iter().map(String::as_str).collect::<Vec<_>>()).applying("s0", server);
        for at in 0..=users {
            scenario = scenario.applying(&format!("s{at}"), &[&PRICES.replace("prices", &format!("m{at}"))]);
        }
        scenario.findings(check)
    }

    #[test]
    fn the_severity_grows_with_the_other_steps() {
        let server = WebhookParts::for_config_maps("", "");
        for step in [kustomization, application] {
            for (users, severity) in [(0, None), (1, Some("note")), (2, Some("note")), (3, Some("warning"))] {
                let expected = Vec::from_iter(severity.map(|it| format!("{it} Deployment spec.replicas")));
                assert_eq!(used_by(users, &server.all(), step), expected, "{users}");
            }
        }
        assert_eq!(Scenario::of(&server.and(&[PRICES])).findings(check), [""; 0]);
    }

    #[test]
    fn a_second_pod_or_an_open_webhook_keeps_it_silent() {
        let server = WebhookParts::for_config_maps;
        let daemons = WebhookParts {
            workload: server("", "").workload.replace("Deployment", "DaemonSet"),
            ..server("", "")
        };
        let second = server("", "").workload.replace("name: till", "name: other");
        for (server, others, count) in [
            (server("", "replicas: 2"), vec![], 0),
            (server("", &format!("replicas: {UNKNOWN}")), vec![], 0),
            (server("failurePolicy: Ignore", ""), vec![], 0),
            (daemons, vec![], 0),
            (server("", ""), vec![second.as_str()], 0),
            (server("", ""), vec![&autoscaler("a", "minReplicas: 2")], 0),
            (server("", ""), vec![&autoscaler("a", "maxReplicas: 2")], 1),
        ] {
            let objects = server.and(&others);
            assert_eq!(used_by(1, &objects, kustomization).len(), count, "{objects:?}");
        }
    }
}
