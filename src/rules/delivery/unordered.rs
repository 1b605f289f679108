//! `unordered`: Flux may apply a unit before the CRD, the Namespace or the variables that another unit makes for it.

use crate::manifest::FieldPath;
use crate::model::{Diagnostic, Rule, RuleFindings, Severity, StateIndex};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::order::{ApplyOrder, Need, Prerequisite, Purpose, Wait};
use crate::rules::cluster::steps::{Step, StepKind};

const WATCH_LABEL: &str = "reconcile.fluxcd.io/watch";

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let order = cluster.order();
    for wait in &order.waits {
        // helm-controller asks again for absent values, and a Pod waits for its Secret, without any failure.
        let can_fail = |need: &&Need| matches!(need.purpose, Purpose::Object | Purpose::Variables);
        if let Some(need) = wait.need().filter(can_fail).filter(|_| is_unordered(order, wait)) {
            findings.on_desired.push((need.document, diagnostic(cluster, wait, need)));
        }
    }
}

fn is_unordered(order: &ApplyOrder, wait: &Wait) -> bool {
    let mut declared = order.waits_of(wait.from).filter(|other| other.need().is_none());
    let lacks_dependency =
        order.units[wait.from.0].loaded.unresolved.iter().any(|missing| !missing.is_source);
    // A cycle has a finding of its own.
    !declared.any(|other| order.waits_for(other.on, wait.on) || order.waits_for_unknown(other.on))
        && !lacks_dependency
        && !order.waits_for(wait.on, wait.from)
}

fn diagnostic(cluster: &Cluster, wait: &Wait, need: &Need) -> Diagnostic {
    let (user, provider) = (cluster.order().id(wait.from), cluster.order().id(wait.on));
    let step = cluster.steps().get(user);
    let outcome = step.map(|step| match fails_before_install(cluster, step, need) {
        true => "; the install has not begun by then, so it is retried".to_owned(),
        false => format!("; then it {}", step.install_settings.on_failure),
    });
    let message = format!(
        "nothing makes {user} wait for {} from {provider}, so its first apply may fail{}",
        need.prerequisite,
        outcome.unwrap_or_default()
    );
    let is_stuck = step.is_some_and(|step| {
        step.install_settings.on_failure.is_final()
            && !step.is_suspended()
            && !fails_before_install(cluster, step, need)
            && !need.provider.is_deployed
            && !cluster.view.inputs.desired.documents[need.document].apply.applications.is_empty()
    });
    let help =
        "add dependsOn; a Kustomization is ready before its HelmReleases unless it has wait or healthChecks";
    let stale = may_be_stale(cluster, need).then(|| {
        format!("a later commit may also be built with the old variables, unless {} has the label {WATCH_LABEL}: Enabled", need.prerequisite)
    });
    let diagnostic = Diagnostic::new(Rule::Unordered, message)
        .about(provider)
        .on(need.field.clone())
        .with_severity(if is_stuck { Severity::Error } else { Severity::Warning })
        .with_help([help])
        .with_help(stale);
    match need.provider.document {
        Some(index) => diagnostic.also_at(
            StateIndex::Desired(index),
            FieldPath::of("metadata.name"),
            format!("applied by {provider}"),
        ),
        None => diagnostic,
    }
}

/// helm-controller counts a failure only once Helm has stored the release, and tries again until then. Helm maps the
/// kinds of all but the hooks before that.
/// <https://github.com/fluxcd/helm-controller/blob/main/internal/reconcile/install.go>
fn fails_before_install(cluster: &Cluster, step: &Step, need: &Need) -> bool {
    step.kind == StepKind::Release
        && match &need.prerequisite {
            Prerequisite::Namespace(name) => step.spec["storageNamespace"] == name.as_str(),
            _ => cluster.view.inputs.desired.documents[need.document].apply.hook.is_none(),
        }
}

fn may_be_stale(cluster: &Cluster, need: &Need) -> bool {
    let documents = &cluster.view.inputs.desired.documents;
    let provider = need.provider.document.filter(|_| need.purpose == Purpose::Variables);
    provider.and_then(|index| documents[index].object()).is_some_and(|object| {
        // An ExternalSecret, for one, has the Secret's labels further down.
        !object.json.contains(&format!("\"{WATCH_LABEL}\":\"Enabled\""))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{Scenario, kustomization, release};

    const SHOP: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    const PRICES: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: prices, namespace: shop}}";
    const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tills.example.com}, \
        spec: {group: example.com, scope: Namespaced, names: {kind: Till, plural: tills}, versions: [{name: v1, served: true}]}}";
    const TILL: &str = "{apiVersion: example.com/v1, kind: Till, metadata: {name: a}}";

    fn two_steps(user: &str, provided: &str, used: &[&str]) -> Scenario {
        Scenario::flux(&[&kustomization("infra", ""), user])
            .applying("infra", &[provided])
            .applying("app", used)
    }

    #[test]
    fn a_namespace_or_a_crd_of_another_step_needs_a_wait() {
        let after = |entry: &str| kustomization("app", &format!("dependsOn: [{{name: infra, {entry}}}]"));
        let in_shop = ["warning ConfigMap metadata.namespace"];
        for (user, provided, used, expected) in [
            (kustomization("app", ""), SHOP, PRICES, &in_shop[..]),
            (kustomization("app", ""), CRD, TILL, &["warning Till kind"]),
            (after(""), SHOP, PRICES, &[]),
            (after("readyExpr: 'dep.metadata.generation > 0'"), SHOP, PRICES, &in_shop),
            (after("readyExpr: 'dep.status.observedGeneration > 0'"), SHOP, PRICES, &[]),
            (release("app", ""), SHOP, PRICES, &["error ConfigMap metadata.namespace"]),
            (release("app", "install: {remediation: {retries: 3}}"), SHOP, PRICES, &in_shop),
            (release("app", "suspend: true"), SHOP, PRICES, &in_shop),
            (release("app", "storageNamespace: shop"), SHOP, PRICES, &in_shop),
            (release("app", ""), CRD, TILL, &["warning Till kind"]),
            (release("app", "targetNamespace: shop, install: {createNamespace: true}"), SHOP, PRICES, &[]),
        ] {
            assert_eq!(two_steps(&user, provided, &[used]).findings(check), expected, "{user} {used}");
        }
    }

    #[test]
    fn what_the_cluster_has_cannot_stop_a_release() {
        let scenario = || two_steps(&release("app", ""), SHOP, &[PRICES]);
        assert_eq!(scenario().with(&[SHOP]).findings(check), [""; 0]);
        assert_eq!(
            scenario().over_units(scenario()).findings(check),
            ["warning ConfigMap metadata.namespace"]
        );
        let made_by_hand = Scenario::flux(&[&release("app", "")]).applying("app", &[PRICES]);
        assert_eq!(
            scenario().over_units(made_by_hand).findings(check),
            ["warning ConfigMap metadata.namespace"]
        );
    }

    #[test]
    fn only_the_first_step_that_fails_is_reported() {
        let other = PRICES.replace("prices", "hours");
        let steps = ["infra", "app"].map(|name| kustomization(name, ""));
        let scenario = Scenario::flux(&[&steps[0], &steps[1]])
            .applying("infra", &[SHOP])
            .applying("app", &[PRICES, &release("child", "")])
            .applying("child", &[&other]);
        assert_eq!(scenario.findings(check), ["warning ConfigMap metadata.namespace"]);
    }

    #[test]
    fn an_unrendered_step_that_waits_may_order_anything() {
        for (spec, expected) in [("wait: true", 0), ("", 1)] {
            let user = kustomization("app", "dependsOn: [{name: remote}]");
            let scenario =
                Scenario::flux(&[&kustomization("infra", ""), &kustomization("remote", spec), &user])
                    .applying("infra", &[SHOP])
                    .applying("app", &[PRICES])
                    .not_rendering("remote");
            assert_eq!(scenario.findings(check).len(), expected, "{spec}");
        }
    }

    #[test]
    fn what_the_provider_waits_for_does_not_order_its_user() {
        let infra = kustomization("infra", "dependsOn: [{name: remote}]");
        let scenario =
            Scenario::flux(&[&infra, &kustomization("remote", "wait: true"), &kustomization("app", "")])
                .applying("infra", &[SHOP])
                .applying("app", &[PRICES])
                .not_rendering("remote");
        assert_eq!(scenario.findings(check), ["warning ConfigMap metadata.namespace"]);
    }

    #[test]
    fn variables_of_another_step_can_be_absent_and_later_stale() {
        let variables = |labels: &str| {
            format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: vars, namespace: flux-system, labels: {{{labels}}}}}}}"
            )
        };
        let user = |entry: &str, rest: &str| {
            let from = format!("substituteFrom: [{{kind: ConfigMap, name: vars, {entry}}}]");
            kustomization("app", &format!("retryInterval: 2m, postBuild: {{{from}}}, {rest}"))
        };
        for (user, labels, expected) in [
            (user("", ""), "", Some(true)),
            (user("", ""), "reconcile.fluxcd.io/watch: Enabled", Some(false)),
            (user("optional: true", ""), "", None),
            (user("", "dependsOn: [{name: infra}]"), "", None),
        ] {
            let found =
                two_steps(&user, &variables(labels), &[]).diagnostics(check).pop().map(|(_, found)| {
                    assert_eq!(found.field.as_deref(), Some("spec.postBuild.substituteFrom[0]"));
                    assert!(found.message.ends_with("then it is retried after 2m"), "{}", found.message);
                    found.help.iter().any(|help| help.contains("old variables"))
                });
            assert_eq!(found, expected, "{user} {labels}");
        }
    }
}
