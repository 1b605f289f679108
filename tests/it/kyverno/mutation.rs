//! Mutation comes before all validation, the server's included.

use super::fixtures::*;
use crate::support::{Project, assert_findings};

#[test]
fn the_server_and_the_validating_policies_get_the_mutated_object() {
    let label = "mutations: [{patchType: ApplyConfiguration, applyConfiguration: \
        {expression: \"Object{metadata: Object.metadata{labels: {'owner': 'platform'}}}\"}}]";
    let of_app = |app: &str| format!("kinds: [Pod], selector: {{matchLabels: {{app: {app}}}}}");
    let sets_host_pid =
        |value: bool| format!("mutate: {{patchStrategicMerge: {{spec: {{hostPID: {value}}}}}}}");
    let cluster = [
        // `kyverno apply` by itself would run this after the classic policy.
        in_cel("MutatingPolicy", "add-owner", "configmaps", label),
        needs_label("owner", "kinds: [ConfigMap]", "Enforce"),
        classic("repairs", &of_app("repaired"), &sets_host_pid(false)),
        classic("breaks", &of_app("broken"), &sets_host_pid(true)),
        object("Namespace", "name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}", ""),
    ];
    let new = [
        object("ConfigMap", "name: map", ""),
        deployment("repaired", "hostPID: true,"),
        deployment("broken", ""),
    ];
    let project = Project::with(&[("with.yaml", &stream(&cluster)), ("new.yaml", &stream(&new))]);
    let outcome = project.check("new.yaml --with with.yaml -n shop --defaulted out.yaml").exits(1);
    assert_findings(
        &outcome,
        &["error pod broken", "warning server-warning repaired -: would violate PodSecurity"],
    );
    assert!(project.read("out.yaml").contains("owner: platform"));
}

#[test]
fn what_a_policy_added_to_the_base_is_no_change() {
    let adds = "mutate: {patchStrategicMerge: {data: {added: by-policy}}}";
    let map =
        |label: &str| object("ConfigMap", &format!("name: map, labels: {{a: {label}}}"), "immutable: true");
    let project = Project::with(&[
        ("with.yaml", &classic("adds", "kinds: [ConfigMap]", adds)),
        ("base.yaml", &map("old")),
        ("new.yaml", &map("new")),
    ]);
    project
        .run("new.yaml --base base.yaml --with with.yaml --format diff")
        .exits(0)
        .says("a: new")
        .never_says("+  added");
}
