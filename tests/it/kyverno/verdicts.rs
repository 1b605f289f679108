//! What the policies refuse, and how grave that is.

use super::fixtures::*;
use crate::support::{Project, assert_findings};

const MAPS: &str = "kinds: [ConfigMap]";

#[test]
fn enforce_is_an_error_and_audit_a_warning_on_the_field() {
    let no_host =
        "validate: {failureAction: Enforce, message: no host, pattern: {spec: {=(hostPID): false}}}";
    let in_production = "kinds: [ConfigMap], namespaceSelector: {matchLabels: {tier: prod}}";
    let allowed = "context: [{name: limits, configMap: {name: limits, namespace: shop}}], \
        validate: {failureAction: Enforce, message: 'above {{ limits.data.size }}', deny: {conditions: {any: \
        [{key: \"{{ request.object.data.size || '0' }}\", operator: GreaterThan, value: '{{ limits.data.size }}'}]}}}";
    let exception = "apiVersion: kyverno.io/v2\nkind: PolicyException\nmetadata: {name: spared, namespace: shop}\n\
        spec: {exceptions: [{policyName: owner, ruleNames: [check]}], match: {any: [{resources: {kinds: [ConfigMap], names: [spared]}}]}}\n";
    let cluster = [
        classic("autogen", "kinds: [Pod]", no_host),
        // A selector turns autogen off, so only the derived Pod meets this rule.
        needs_label("team", "kinds: [Pod], selector: {matchLabels: {app: selected}}", "Enforce"),
        needs_label("owner", in_production, "Enforce"),
        needs_label("cost", "kinds: [ServiceAccount]", "Audit"),
        classic("context", MAPS, allowed),
        validating("no-ipc", "pods", "!object.spec.?hostIPC.orValue(false)"),
        validating(
            "no-mallory",
            "serviceaccounts",
            "request.userInfo.username != 'dryrun' || object.metadata.name != 'own'",
        ),
        exception.into(),
        object("Namespace", "name: shop, labels: {tier: prod}", ""),
        object("Namespace", "name: lab", ""),
        object("ConfigMap", "name: limits, namespace: shop", "data: {size: '5'}"),
    ];
    let new = [
        deployment("plain", ""),
        deployment("pid", "hostPID: true,"),
        deployment("ipc", "hostIPC: true,"),
        deployment("selected", ""),
        object("ConfigMap", "name: unowned, namespace: shop, labels: {a: b}", ""),
        object("ConfigMap", "name: spared, namespace: shop", ""),
        object("ConfigMap", "name: elsewhere, namespace: lab", "data: {size: '5'}"),
        object("ConfigMap", "name: large, namespace: lab", "data: {size: '6'}"),
        object("ConfigMap", "name: exempt, namespace: kube-system", "data: {size: '6'}"),
        object("ServiceAccount", "name: audited, labels: {a: b}", ""),
        object("ServiceAccount", "name: own, labels: {cost: a}", ""),
    ];
    let project = Project::with(&[("with.yaml", &stream(&cluster)), ("new.yaml", &stream(&new))]);
    assert_findings(
        &project.check("new.yaml --with with.yaml").exits(1),
        &[
            "error policy pid spec.template.spec.hostPID: ClusterPolicy autogen, rule check: no host",
            "error policy ipc spec.template.spec.hostIPC: ValidatingPolicy no-ipc: no-ipc",
            "error policy selected spec.template.metadata.labels.team: its Pods would be refused: ClusterPolicy team",
            "error policy unowned metadata.labels.owner: ClusterPolicy owner, rule check: no owner",
            "error policy large data.size: ClusterPolicy context, rule check: above 5",
            "warning policy audited metadata.labels.cost: ClusterPolicy cost, rule check: no cost",
            "error policy own metadata: ValidatingPolicy no-mallory",
        ],
    );
}

#[test]
fn an_update_is_judged_with_its_old_version_and_its_user() {
    let fixed = "oldObject == null || object.data.size == oldObject.data.size";
    let cluster = [
        needs_label("owner", MAPS, "Enforce"),
        validating("fixed-size", "configmaps", fixed),
        validating("only-ann", "configmaps", "request.userInfo.username == 'ann'"),
    ];
    let map = |name: &str, labels: &str, size: u32| {
        object(
            "ConfigMap",
            &format!("name: {name}, labels: {{{labels}}}"),
            &format!("data: {{size: '{size}'}}"),
        )
    };
    let base = [map("always", "a: b", 1), map("newly", "owner: a", 1), map("resized", "owner: a", 1)];
    let new = [
        map("always", "a: c", 1),
        map("newly", "a: b", 1),
        map("resized", "owner: a", 2),
        map("new", "owner: a", 2),
    ];
    let project = Project::with(&[
        ("with.yaml", &stream(&cluster)),
        ("base.yaml", &stream(&base)),
        ("new.yaml", &stream(&new)),
    ]);
    assert_findings(
        &project
            .check("new.yaml --base base.yaml --with with.yaml --as ann --as-group system:masters")
            .exits(1),
        &[
            "warning policy always metadata.labels.owner: ClusterPolicy owner",
            "error policy newly metadata.labels.owner: ClusterPolicy owner",
            "error policy resized data.size: ValidatingPolicy fixed-size",
        ],
    );
}
