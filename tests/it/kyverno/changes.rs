//! `--changed` and the cache follow each input of a verdict.

use super::fixtures::*;
use crate::cache::own_cache::{log_calls, run_logged};
use crate::support::{Project, assert_findings};

#[test]
fn a_change_of_any_input_of_a_verdict_rechecks_the_unchanged_object() {
    let policy = |operator: &str| {
        let body = format!(
            "context: [{{name: limits, configMap: {{name: limits, namespace: default}}}}], \
             validate: {{failureAction: Enforce, allowExistingViolations: false, deny: {{conditions: {{any: \
             [{{key: '{{{{ request.object.metadata.name }}}}', operator: {operator}, value: '{{{{ limits.data.name }}}}'}}]}}}}}}"
        );
        classic("names", "kinds: [ServiceAccount], namespaceSelector: {matchLabels: {tier: prod}}", &body)
    };
    let limits = |name: &str| object("ConfigMap", "name: limits", &format!("data: {{name: {name}}}"));
    let namespace =
        |name: &str, tier: &str| object("Namespace", &format!("name: {name}, labels: {{tier: {tier}}}"), "");
    let project = Project::with(&[
        ("new/policy.yaml", &policy("Equals")),
        ("new/limits.yaml", &limits("root")),
        ("new/shop.yaml", &namespace("shop", "prod")),
        ("new/lab.yaml", &namespace("lab", "test")),
        ("new/robot.yaml", &object("ServiceAccount", "name: robot, namespace: shop", "")),
        ("new/root.yaml", &object("ServiceAccount", "name: root, namespace: lab", "")),
        (".gitignore", ".*\n"),
    ]);
    project.commit();
    log_calls(&project, "kyverno");
    let words = "new --ignore-missing-crds --base HEAD";
    let (first, calls) = run_logged(&project, words);
    assert!(!calls.is_empty());
    let (second, calls) = run_logged(&project, words);
    assert_eq!((&second.stdout, calls), (&first.exits(0).stdout, Vec::new()));

    for (file, text, refused) in [
        ("policy", policy("NotEquals"), "robot"),
        ("limits", limits("robot"), "robot"),
        ("lab", namespace("lab", "prod"), "root"),
    ] {
        project.git("checkout .");
        project.write(&format!("new/{file}.yaml"), text);
        let places = run_logged(&project, &format!("{words} --changed")).0.exits(1).places();
        let on_policies: Vec<_> = places.iter().filter(|place| place.starts_with("policy ")).collect();
        assert!(matches!(on_policies[..], [one] if one.contains(refused)), "{file}: {places:?}");
    }
}

#[test]
fn a_verdict_is_not_cached_if_an_exception_reads_the_time() {
    let exception = "apiVersion: kyverno.io/v2\nkind: PolicyException\nmetadata: {name: until, namespace: default}\n\
        spec: {exceptions: [{policyName: owner, ruleNames: [check]}], match: {any: [{resources: {kinds: [ConfigMap]}}]}, \
        conditions: {all: [{key: \"{{ time_before(time_now_utc(), '2999-01-01T00:00:00Z') }}\", operator: Equals, value: true}]}}\n";
    let cluster = [needs_label("owner", "kinds: [ConfigMap]", "Enforce"), exception.into()];
    let project = Project::with(&[
        ("with.yaml", &stream(&cluster)),
        ("new.yaml", &object("ConfigMap", "name: map", "")),
    ]);
    log_calls(&project, "kyverno");
    for _ in 0..2 {
        let (outcome, calls) = run_logged(&project, "new.yaml --with with.yaml");
        outcome.exits(0);
        assert!(calls.iter().any(|call| call.contains("apply")), "{calls:?}");
    }
}

#[test]
fn an_unchanged_object_is_looked_up_with_its_defaults() {
    let body = "context: [{name: web, apiCall: {urlPath: /apis/apps/v1/namespaces/default/deployments/web}}], \
        validate: {failureAction: Enforce, deny: {conditions: {any: [{key: '{{ web.spec.replicas || `0` }}', operator: Equals, value: 1}]}}}";
    let project = Project::with(&[
        ("with.yaml", &classic("one-replica", "kinds: [ConfigMap]", body)),
        ("new/web.yaml", &deployment("web", "")),
    ]);
    project.commit();
    project.write("new/map.yaml", object("ConfigMap", "name: map", ""));
    let outcome = project.check("new --with with.yaml --base HEAD --changed").exits(1);
    assert_findings(&outcome, &["error policy map"]);
    assert_eq!(outcome.documents("name"), ["map"]);
}
