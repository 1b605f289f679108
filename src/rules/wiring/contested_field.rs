//! `contested-field`: a manifest sets a field that an autoscaler or cert-manager's CA injector also writes.

use super::drift::{Drift, Reset};
use crate::manifest::{FieldPath, ObjectId, text};
use crate::model::{Diagnostic, Rule, RuleFindings, Severity};
use crate::rules::cluster::autoscalers::{Autoscaler, HPA};
use crate::rules::cluster::field_pattern::fields_at;
use crate::rules::cluster::{Cluster, ClusterObject};

/// The kinds that get a CA bundle, and where: <https://cert-manager.io/docs/concepts/ca-injector/>.
const INJECTABLE: [((&str, &str), &str); 4] = [
    (("admissionregistration.k8s.io", "MutatingWebhookConfiguration"), "webhooks.*.clientConfig.caBundle"),
    (("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"), "webhooks.*.clientConfig.caBundle"),
    (("apiextensions.k8s.io", "CustomResourceDefinition"), "spec.conversion.webhook.clientConfig.caBundle"),
    (("apiregistration.k8s.io", "APIService"), "spec.caBundle"),
];
const INJECTION: &str = "cert-manager.io/inject-";

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let drift = Drift::of(cluster);
    for (target, autoscalers) in cluster.autoscalers().by_target() {
        for later in &autoscalers[1..] {
            two_autoscalers(target, [later.object, autoscalers[0].object], findings);
        }
        if let Some(workload) =
            cluster.get(target.group_kind.as_strs(), target.namespace.as_deref(), &target.name)
            && let Some(diagnostic) = replicas(&drift, workload, &autoscalers[0])
        {
            findings.add(workload, diagnostic);
        }
    }
    for (kind, pattern) in INJECTABLE {
        for object in
            cluster.of_kind(kind).into_iter().filter(|object| object.written.json.contains(INJECTION))
        {
            ca_bundle(&drift, object, pattern).into_iter().for_each(|found| findings.add(object, found));
        }
    }
}

fn replicas(drift: &Drift, workload: ClusterObject, autoscaler: &Autoscaler) -> Option<Diagnostic> {
    let (field, scaler) = (FieldPath::of("spec.replicas"), autoscaler.object);
    let replicas = field.get(&workload.written.value())?.as_u64().filter(|_| workload.knows(&field))?;
    let limits = (autoscaler.min_replicas?, autoscaler.max_replicas?);
    // A HorizontalPodAutoscaler leaves a workload without replicas alone.
    let is_idle = replicas == 0 && limits.0 > 0 && scaler.written.kind == HPA.1;
    if is_idle || limits == (replicas, replicas) {
        return None;
    }
    let diagnostic = contested(drift, workload, &field, &format!("{scaler} changes the replicas"))?;
    Some(
        diagnostic
            .with_help([
                "leave spec.replicas out; the apply that removes it can scale the workload to 1 for a moment",
            ])
            .also_at(scaler.index, FieldPath::of("spec.scaleTargetRef"), format!("{scaler} scales it")),
    )
}

/// One finding for the object, since a configuration often has many webhooks.
fn ca_bundle(drift: &Drift, object: ClusterObject, pattern: &str) -> Option<Diagnostic> {
    let value = object.written.value();
    let mut annotations = value["metadata"]["annotations"].as_object()?.iter();
    let (annotation, _) = annotations
        .find(|(key, value)| key.starts_with(INJECTION) && !["", "false"].contains(&text(value)))?;
    let bundles = fields_at(&value, &FieldPath::default(), pattern).into_iter();
    let diagnostic = bundles
        .filter(|(field, bundle)| !text(bundle).is_empty() && object.knows(field))
        .find_map(|(field, _)| contested(drift, object, &field, "cert-manager injects a caBundle"))?;
    let annotation = FieldPath::of("metadata.annotations").key(annotation);
    Some(diagnostic.with_help(["leave caBundle out"]).also_at(
        object.index,
        annotation,
        "this asks cert-manager to inject",
    ))
}

/// `change` says what the other controller does.
fn contested(drift: &Drift, object: ClusterObject, field: &FieldPath, change: &str) -> Option<Diagnostic> {
    let (severity, reset) = match (drift.reset_of(object, field)?, object.unit()) {
        (Reset::Continuously, Some(unit)) => {
            (Severity::Warning, format!("{unit} sets this value again on every reconcile"))
        }
        _ => (Severity::Note, "each apply or upgrade sets this value again".to_owned()),
    };
    Some(
        Diagnostic::new(Rule::ContestedField, format!("{change}, and {reset}"))
            .with_severity(severity)
            .on(field.clone()),
    )
}

fn two_autoscalers(target: &ObjectId, scalers: [ClusterObject; 2], findings: &mut RuleFindings) {
    let [later, first] = scalers;
    // KEDA makes a HorizontalPodAutoscaler for each ScaledObject, or adopts one. An export of a cluster has both.
    let own_name = later.written.value()["spec"]["advanced"]["horizontalPodAutoscalerConfig"]["name"].take();
    if own_name == first.name || first.name.strip_prefix("keda-hpa-") == Some(later.name) {
        return;
    }
    let message = format!("{first} and {later} both scale {target}, so neither works reliably");
    let diagnostic = Diagnostic::new(Rule::ContestedField, message)
        .with_help(["put all the metrics into one of them"])
        .about(&scalers.map(|scaler| (&scaler.written.kind, scaler.name)));
    let [later, first] = scalers
        .map(|scaler| scaler.at(FieldPath::of("spec.scaleTargetRef"), format!("the target of {scaler}")));
    findings.add_between(later, first, diagnostic);
}

#[cfg(test)]
mod tests {
    use super::check;
    use crate::model::OnUpdate;
    use crate::rules::testing::wiring::*;
    use crate::rules::testing::{Scenario, application, kustomization, release};

    const RANGE: &str = "minReplicas: 2, maxReplicas: 6";

    fn severities(scenario: &Scenario) -> String {
        scenario.diagnostics(check).iter().map(|(_, found)| found.severity.name()).collect()
    }

    #[test]
    fn replicas_are_contested_if_an_autoscaler_can_change_them() {
        for (replicas, scaler, fires) in [
            ("replicas: 2", autoscaler("a", RANGE), true),
            ("replicas: 2", scaled_object(""), true),
            ("replicas: 0", scaled_object(""), true),
            ("replicas: 3", autoscaler("a", "minReplicas: 2, maxReplicas: 2"), true),
            ("", autoscaler("a", RANGE), false),
            ("replicas: null", autoscaler("a", RANGE), false),
            ("replicas: 0", autoscaler("a", RANGE), false),
            ("replicas: 2", autoscaler("a", "minReplicas: 2, maxReplicas: 2"), false),
            ("replicas: 2", scaled_object("minReplicaCount: 2, maxReplicaCount: 2"), false),
            ("replicas: 2", autoscaler("a", &format!("maxReplicas: {UNKNOWN}")), false),
            ("replicas: 2", autoscaler("a", RANGE).replace("Deployment", "StatefulSet"), false),
            ("replicas: 2", autoscaler("other/a", RANGE), false),
        ] {
            let found = Scenario::of(&[&deployment(replicas, ""), &scaler]).findings(check);
            assert_eq!(
                found,
                Vec::from_iter(fires.then_some("note Deployment spec.replicas")),
                "{replicas} {scaler}"
            );
        }
    }

    #[test]
    fn the_severity_follows_the_tool() {
        let (till, scaler) = (deployment("replicas: 2", ""), autoscaler("till", RANGE));
        let ignore =
            |path: &str, target: &str| format!("ignore: [{{paths: ['{path}'], target: {{{target}}}}}]");
        let drift = |more: &str| release("s", &format!("driftDetection: {{mode: enabled, {more}}}"));
        let healing = |options: &str, ignored: &str| {
            let policy = format!("syncPolicy: {{automated: {{selfHeal: true}}, syncOptions: [{options}]}}");
            application(
                "s",
                &format!("{policy}, ignoreDifferences: [{{group: apps, kind: Deployment, {ignored}}}]"),
            )
        };
        for (step, expected) in [
            (kustomization("s", ""), "warning"),
            (kustomization("s", "suspend: true"), "note"),
            (kustomization("s", &ignore("/spec/replicas", "")), ""),
            (kustomization("s", &ignore("/spec", "kind: 'Deployment|StatefulSet', name: 't.*'")), ""),
            (kustomization("s", &ignore("/spec/replicas", "name: til")), "warning"),
            (kustomization("s", &ignore("/spec/replicas", "labelSelector: a=b")), "warning"),
            (kustomization("s", &ignore("/spec/template", "")), "warning"),
            (release("s", ""), "note"),
            (release("s", "driftDetection: {mode: warn}"), "note"),
            (drift(""), "warning"),
            (drift(&ignore("", "kind: Deployment")), ""),
            (application("s", ""), "note"),
            (healing("", "jsonPointers: [/spec/paused]"), "warning"),
            (healing("", "jsonPointers: [/spec/replicas]"), "note"),
            (healing("RespectIgnoreDifferences=true", "jqPathExpressions: [.spec.replicas]"), ""),
        ] {
            let scenario = Scenario::flux(&[&step]).applying("s", &[&till, &scaler]);
            assert_eq!(severities(&scenario), expected, "{step}");
        }
        let mut created_once = Scenario::flux(&[&till, &scaler]);
        assert_eq!(severities(&created_once), "warning");
        created_once.inputs.desired.documents[0].apply.on_update = OnUpdate::Leave;
        assert_eq!(severities(&created_once), "");
        assert_eq!(severities(&Scenario::of(&[&scaler]).with(&[&till])), "");
    }

    #[test]
    fn one_target_must_have_one_autoscaler() {
        let (a, keda) = (autoscaler("a", RANGE), scaled_object(""));
        let found = Scenario::of(&[&a, &autoscaler("b", RANGE)]).findings(check);
        assert_eq!(found, ["warning HorizontalPodAutoscaler spec.scaleTargetRef"]);
        assert_eq!(severities(&Scenario::of(&[&keda]).with(&[&a])), "warning");
        assert_eq!(severities(&Scenario::of(&[&keda]).with(&[&autoscaler("keda-hpa-till", RANGE)])), "");
        let adopting = scaled_object("advanced: {horizontalPodAutoscalerConfig: {name: a}}");
        assert_eq!(severities(&Scenario::of(&[&adopting, &a])), "");
    }

    #[test]
    fn a_ca_bundle_is_contested_beside_an_injection() {
        const INJECT: &str = "annotations: {cert-manager.io/inject-ca-from: shop/tls}";
        let webhooks = |metadata: &str, bundle: &str| {
            let webhook = format!("{{clientConfig: {{caBundle: '{bundle}'}}}}");
            let rest = format!("webhooks: [{{clientConfig: {{}}}}, {webhook}, {webhook}]");
            with_metadata("admissionregistration.k8s.io/v1 MutatingWebhookConfiguration a", metadata, &rest)
        };
        let api =
            with_metadata("apiregistration.k8s.io/v1 APIService v1.a.b", INJECT, "spec: {caBundle: Cg==}");
        for (object, expected) in [
            (
                webhooks(INJECT, "Cg=="),
                Some("warning MutatingWebhookConfiguration webhooks[1].clientConfig.caBundle"),
            ),
            (api, Some("warning APIService spec.caBundle")),
            (webhooks(INJECT, ""), None),
            (webhooks(INJECT, UNKNOWN), None),
            (webhooks("", "Cg=="), None),
        ] {
            assert_eq!(Scenario::flux(&[&object]).findings(check), Vec::from_iter(expected), "{object}");
        }
    }
}
