//! `webhook-window`: a unit may apply an object while the webhook that must admit it is registered and not yet ready.

use std::collections::HashSet;

use super::fail_closed::{Intercepted, WebhookServer};
use crate::manifest::FieldPath;
use crate::model::{self, Diagnostic, LiveSource, Rule, RuleFindings, Severity};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::PodSet;
use crate::rules::cluster::digraph::Targets;
use crate::rules::cluster::order::{ApplyOrder, Phase};
use crate::rules::cluster::steps::{Occasion, Waiting};
use crate::rules::cluster::webhooks::{Registration, Webhook};

/// The unit at `user` applies an object that a webhook of the unit at `installer` must admit.
#[derive(Clone, Copy)]
struct Use<'c, 'a> {
    user: usize,
    installer: usize,
    intercepted: Intercepted<'c, 'a>,
}

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let order = cluster.order();
    if order.units.is_empty() {
        return;
    }
    let mut reported = HashSet::new();
    for server in WebhookServer::all_in(cluster) {
        let workloads = server.running();
        // The Pods of `--with` are running already.
        let is_new = |pods: &&PodSet| order.units.applying(pods.owner.document).is_some();
        if workloads.is_empty() || !workloads.iter().all(is_new) {
            continue;
        }
        let uses = uses(cluster, &server);
        let answered = events_with_an_answer(cluster, &workloads, &uses);
        for it in uses.iter().filter(|it| is_exposed(cluster, it, &workloads, &answered)) {
            if reported.insert((it.user, it.installer)) {
                report(cluster, it, workloads[0], findings);
            }
        }
    }
}

/// A controller creates a refused Pod again by itself, so no step fails on one.
fn uses<'c, 'a>(cluster: &'c Cluster<'a>, server: &WebhookServer<'c, 'a>) -> Vec<Use<'c, 'a>> {
    let units = &cluster.order().units;
    let uses = server.intercepted(cluster).into_iter().filter_map(|intercepted| {
        let Intercepted { webhook, write } = intercepted;
        let is_applied = !write.is_derived_pod && write.object.checked_document().is_some();
        let is_installed = live_source(cluster, webhook) != Some(LiveSource::With);
        let (user, installer) =
            (units.applying(write.object.document)?, units.applying(webhook.source.document)?);
        (is_applied && is_installed && user != installer).then_some(Use { user, installer, intercepted })
    });
    uses.collect()
}

/// Where the webhook comes from, if the cluster has it before the apply.
fn live_source(cluster: &Cluster, webhook: &Webhook) -> Option<LiveSource> {
    Some(cluster.live_version(webhook.source)?.source)
}

/// The events after which the webhook is known to answer: a step has waited for its Pods, or it has admitted an object.
fn events_with_an_answer(cluster: &Cluster, workloads: &[&PodSet], uses: &[Use]) -> Targets {
    let order = cluster.order();
    let healthy = workloads.iter().flat_map(|pods| order.events_awaiting(cluster.steps(), pods.owner));
    let admitted = uses.iter().filter(|it| {
        let Intercepted { webhook, write } = it.intercepted;
        webhook.registration == Registration::Applied
            && order.waits_for((it.user, Phase::Applied), (it.installer, Phase::Applied))
            && cluster.webhooks().gets_creation(webhook, write)
    });
    order.targets(healthy.chain(admitted.map(|it| (it.user, Phase::Applied))))
}

fn is_exposed(cluster: &Cluster, it: &Use, workloads: &[&PodSet], answered: &Targets) -> bool {
    let order = cluster.order();
    let [user, installer] = [it.user, it.installer].map(|unit| (unit, Phase::PrerequisitesApplied));
    let is_safe = order.waits_for_any(user, answered)
        || order.waits_for_unknown(user)
        // The object comes before the webhook, or the webhook after its Pods.
        || order.waits_for(installer, (it.user, Phase::Applied))
        || order.waits_for_any(installer, answered)
        || is_registered_once_ready(cluster, it.intercepted.webhook, workloads);
    !is_safe
}

/// A release that waits runs its post-install hooks only when its workloads are ready.
fn is_registered_once_ready(cluster: &Cluster, webhook: &Webhook, workloads: &[&PodSet]) -> bool {
    let apply = &webhook.source.document.apply;
    let is_awaited = |pods: &&PodSet| {
        let mut steps = cluster.steps().awaiting(pods.owner, Occasion::NewCluster).into_iter();
        steps.any(|(step, waiting)| waiting == Waiting::Yes && webhook.source.unit() == Some(&step.id))
    };
    apply.hook.is_some()
        && apply.applications.iter().all(|application| application.at.phase >= model::Phase::PostHooks)
        && workloads.iter().any(is_awaited)
}

fn report(cluster: &Cluster, it: &Use, pods: &PodSet, findings: &mut RuleFindings) {
    let (order, Intercepted { webhook, write }) = (cluster.order(), it.intercepted);
    let [user, installer] = [it.user, it.installer].map(|unit| order.id((unit, Phase::Applied)));
    let step = cluster.steps().get(user);
    let follows = order.waits_for((it.user, Phase::PrerequisitesApplied), (it.installer, Phase::Applied));
    let relation = match follows {
        true => {
            format!("{user} follows {installer}, but nothing makes it wait for the health of {}", pods.owner)
        }
        false => format!("nothing makes {user} wait for {installer}"),
    };
    let outcome =
        step.map(|step| format!("; then it {}", step.install_settings.on_failure)).unwrap_or_default();
    let message = format!("{relation}, so {webhook} may refuse {write} while it starts{outcome}");
    // If the cluster already has the webhook or the object, only a new cluster sees the race.
    let is_deployed = [webhook.source, write.object].into_iter().any(|object| {
        cluster.live_version(object).is_some_and(|live| live.source != LiveSource::EarlierStep)
    });
    // A program that registers its own webhook is running by then, and soon ready.
    let is_stuck = step
        .is_some_and(|step| step.install_settings.on_failure.is_final() && !step.is_suspended())
        && !(follows || is_deployed)
        && webhook.registration == Registration::Applied
        && cluster.webhooks().gets_creation(webhook, write);
    let diagnostic = Diagnostic::new(Rule::WebhookWindow, message)
        .about(&(user, installer))
        .for_group()
        .with_severity(if is_stuck { Severity::Error } else { Severity::Warning })
        .with_help([remedy(order, it, pods, follows)]);
    findings.add_between(
        write.object.at(FieldPath::of("kind"), "the object that it must admit"),
        webhook.source.at(webhook.field.clone(), format!("{installer} installs the webhook")),
        diagnostic,
    );
}

fn remedy(order: &ApplyOrder, it: &Use, pods: &PodSet, follows: bool) -> String {
    let awaited = match order.id((it.installer, Phase::Applied)) {
        release @ model::UnitId::HelmRelease { .. } => format!("{release}, which must not have disableWait"),
        _ => pods.owner.to_string(),
    };
    match follows {
        true => {
            format!("set wait or healthChecks on the Kustomization that it depends on, to wait for {awaited}")
        }
        false => {
            format!(
                "add dependsOn, so that a chain of deploy units with wait or healthChecks leads to {awaited}"
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::check;
    use crate::rules::testing::webhooks::{PRICES, WebhookParts};
    use crate::rules::testing::{Scenario, kustomization, release};

    const AFTER: &str = "dependsOn: [{name: infra}]";
    const WARNING: &[&str] = &["warning ConfigMap kind"];

    fn two_steps(installer: &str, user: &str) -> Scenario {
        let server = WebhookParts::for_config_maps("", "");
        Scenario::flux(&[installer, user]).applying("infra", &server.all()).applying("app", &[PRICES])
    }

    #[test]
    fn a_kustomization_must_wait_for_the_health_of_the_webhook() {
        let checking =
            |name| format!("healthChecks: [{{kind: Deployment, name: {name}, namespace: default}}]");
        for (installer, user, expected) in [
            ("", "", WARNING),
            ("", AFTER, WARNING),
            ("wait: true", "", WARNING),
            ("wait: true", AFTER, &[]),
            (&checking("till"), AFTER, &[]),
            (&checking("other"), AFTER, WARNING),
            ("wait: true", "dependsOn: [{name: infra, readyExpr: 'true'}]", WARNING),
            ("wait: dryrun-var-0123abcd", AFTER, &[]),
            ("dependsOn: [{name: app}]", "", &[]),
        ] {
            let scenario = two_steps(&kustomization("infra", installer), &kustomization("app", user));
            assert_eq!(scenario.findings(check), expected, "{installer} | {user}");
        }
    }

    #[test]
    fn a_final_release_that_nothing_orders_is_an_error() {
        for (installer, user, expected) in [
            ("", "", &["error ConfigMap kind"][..]),
            ("", "install: {remediation: {retries: 3}}", WARNING),
            ("", "suspend: true", WARNING),
            ("", AFTER, &[]),
            ("install: {disableWait: true}", AFTER, WARNING),
        ] {
            let scenario = two_steps(&release("infra", installer), &release("app", user));
            assert_eq!(scenario.findings(check), expected, "{installer} | {user}");
        }
        let scenario = || two_steps(&release("infra", ""), &release("app", ""));
        assert_eq!(scenario().over_units(scenario()).findings(check), WARNING);
        let user_alone = Scenario::flux(&[&release("app", "")]).applying("app", &[PRICES]);
        assert_eq!(scenario().over_units(user_alone).findings(check), WARNING);
        assert_eq!(
            scenario().diagnostics(check)[0].1.message,
            "nothing makes HelmRelease default/app wait for HelmRelease default/infra, so the webhook till.example.com \
            may refuse ConfigMap default/prices while it starts; then it has no retries, so it is stuck until somebody changes it"
        );
    }

    #[test]
    fn the_wait_may_lead_through_a_release() {
        let server = WebhookParts::for_config_maps("", "");
        for (spec, expected) in [("wait: true", &[][..]), ("", WARNING)] {
            let scenario = Scenario::flux(&[&kustomization("infra", spec), &kustomization("app", AFTER)])
                .applying("infra", &[&release("chart", "")])
                .applying("chart", &server.all())
                .applying("app", &[PRICES]);
            assert_eq!(scenario.findings(check), expected, "{spec}");
        }
    }

    #[test]
    fn there_is_one_finding_for_the_first_step_that_meets_the_webhook() {
        let (server, hours) = (WebhookParts::for_config_maps("", ""), PRICES.replace("prices", "hours"));
        let later = kustomization("later", "dependsOn: [{name: app}]");
        let scenario = Scenario::flux(&[&kustomization("infra", ""), &kustomization("app", AFTER), &later])
            .applying("infra", &server.and(&[&PRICES.replace("prices", "own")]))
            .applying("app", &[PRICES, &hours])
            .applying("later", &[&PRICES.replace("prices", "late")]);
        assert_eq!(scenario.findings(check), WARNING);
    }

    #[test]
    fn a_webhook_that_is_ready_before_it_is_registered_has_no_window() {
        let server = WebhookParts::for_config_maps("", "");
        let steps = [("pods", "wait: true"), ("infra", "dependsOn: [{name: pods}]"), ("app", "")];
        let steps = steps.map(|(name, spec)| kustomization(name, spec));
        let scenario = || Scenario::flux(&steps.each_ref().map(String::as_str)).applying("app", &[PRICES]);
        let late = scenario().applying("pods", &server.all()[1..]).applying("infra", &server.all()[..1]);
        assert_eq!(late.findings(check), [""; 0]);
        assert_eq!(scenario().with(&server.all()).findings(check), [""; 0]);
        assert_eq!(scenario().applying("infra", &server.all()).with(&server.all()).findings(check), [""; 0]);
        assert_eq!(
            scenario().applying("infra", &server.all()[..1]).with(&server.all()[1..]).findings(check),
            [""; 0]
        );
    }

    #[test]
    fn kyverno_guards_its_own_policies() {
        let kyverno = WebhookParts::new("kyverno-svc", "", "", "");
        let workload = kyverno.workload.replace("name: main", "name: main, image: ghcr.io/kyverno/kyverno");
        let policy = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: p}}";
        let scenario = Scenario::flux(&[&release("infra", ""), &release("app", "")])
            .applying("infra", &[&kyverno.service, &workload])
            .applying("app", &[policy]);
        assert_eq!(scenario.findings(check), ["warning ClusterPolicy kind"]);
    }

    #[test]
    fn two_thousand_steps_in_a_chain_have_one_window() {
        let step =
            |at: usize| kustomization(&format!("s{at}"), &format!("dependsOn: [{{name: s{}}}]", at - 1));
        let steps: Vec<_> = [kustomization("s0", "")].into_iter().chain((1..2000).map(step)).collect();
        let mut scenario = Scenario::flux(&steps.iter().map(String::as_str).collect::<Vec<_>>())
            .applying("s0", &WebhookParts::for_config_maps("", "").all());
        for at in 1..2000 {
            scenario = scenario.applying(&format!("s{at}"), &[&PRICES.replace("prices", &format!("m{at}"))]);
        }
        assert_eq!(scenario.findings(check), WARNING);
    }
}
