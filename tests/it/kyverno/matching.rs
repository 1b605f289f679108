//! Which requests a policy gets, where `kyverno apply` by itself would differ from a cluster.

use super::fixtures::*;
use crate::support::{Project, assert_findings};

#[test]
fn match_conditions_of_the_policy_replace_those_of_the_config_map() {
    let own = "webhookConfiguration: {matchConditions: [{name: a, expression: \"request.name == 'own' && request.operation == 'UPDATE'\"}]}";
    let with_conditions =
        |policy: String| policy.replace("background: false", &format!("background: false, {own}"));
    let shared = r#"data: {resourceFilters: '', matchConditions: '[{"name": "a", "expression": "object.metadata.name == \"shared\""}]'}"#;
    let forbids = |name: &str| {
        classic(
            name,
            "kinds: [ServiceAccount]",
            "validate: {failureAction: Enforce, allowExistingViolations: false, deny: {}}",
        )
    };
    let cluster = [
        with_conditions(forbids("own")),
        forbids("shared")
            .replace("kyverno.io/v1", "kyverno.io/v2beta1")
            .replace("allowExistingViolations: false, ", "")
            .replace("background:", "applyRules: One, background:"),
        with_conditions(needs_label("existing", "kinds: [ServiceAccount]", "Enforce")),
        with_conditions(forbids("errs")).replace("request.operation == 'UPDATE'", "object.absent"),
        with_conditions(classic(
            "marks",
            "kinds: [ServiceAccount]",
            "mutate: {patchStrategicMerge: {metadata: {labels: {marked: 'yes'}}}}",
        ))
        .replace("'own'", "'neither'"),
        object("ConfigMap", "name: kyverno, namespace: kyverno", shared),
    ];
    let accounts =
        ["own", "shared", "neither"].map(|name| object("ServiceAccount", &format!("name: {name}"), ""));
    let project = Project::with(&[("with.yaml", &stream(&cluster)), ("new.yaml", &stream(&accounts))]);
    assert_findings(
        &project.check("new.yaml --base new.yaml --with with.yaml --defaulted out.yaml").exits(1),
        &[
            "error policy own -: ClusterPolicy own",
            "warning policy shared",
            "error policy own -: ClusterPolicy errs, rule check: a match condition of its webhook fails with an error: no such key",
            "warning policy own metadata.labels: ClusterPolicy existing",
        ],
    );
    assert_eq!(project.read("out.yaml").matches("marked").count(), 1);
}

#[test]
fn what_the_program_would_get_wrong_is_corrected_or_not_checked() {
    let refuses = "validate: {failureAction: Enforce, deny: {}}";
    let scalers = "apiGroups: [autoscaling], apiVersions: [v2]";
    let ports = "context: [{name: web, apiCall: {urlPath: /api/v1/namespaces/default/services/web}}], \
        validate: {failureAction: Enforce, deny: {conditions: {any: \
        [{key: \"{{ web.spec.ports[0].protocol || '' }}\", operator: NotEquals, value: TCP}]}}}";
    let cluster = [
        classic("other-version", "kinds: [autoscaling/v2/HorizontalPodAutoscaler]", refuses),
        validating("other-in-cel", "horizontalpodautoscalers", "false")
            .replace("apiGroups: [''], apiVersions: [v1]", scalers),
        classic("webhooks", "kinds: [ValidatingWebhookConfiguration]", refuses),
        classic("defaults", "kinds: [ServiceAccount]", ports),
        validating("has", "serviceaccounts", "has(request.namespace) && request.name == 'robot'"),
        validating("whole", "serviceaccounts", "oldObject == null || object == oldObject"),
        validating("integer", "services", "object.spec.ports[0].port + 1 > 0"),
    ];
    let new = [
        "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: scaler}, \
         spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}\n"
            .into(),
        "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hooks}}\n".into(),
        object("Service", "name: web", "spec: {ports: [{port: 80}]}"),
        object("ServiceAccount", "name: robot", ""),
    ];
    let project = Project::with(&[("with.yaml", &stream(&cluster)), ("new.yaml", &stream(&new))]);
    assert_findings(
        &project.check("new.yaml --with with.yaml").exits(0),
        &[
            "note not-checked scaler -: ClusterPolicy other-version, rule check was not evaluated: it names only another API version",
            "note not-checked scaler -: ValidatingPolicy other-in-cel was not evaluated: it names only another API version",
            "note not-checked hooks -: admission webhooks do not run",
            "note not-checked - -: ValidatingPolicy whole was not evaluated: it compares the whole object",
            "note not-checked web -: ValidatingPolicy integer was not evaluated: kyverno cannot do this",
        ],
    );
}
