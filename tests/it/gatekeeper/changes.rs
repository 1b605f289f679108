//! `--changed` and the cache follow each input of a verdict.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::fixtures::*;
use crate::cache::own_cache::run;
use crate::support::Project;

const UNIQUE: &str = r#"violation[{"msg": "taken"}] {
  data.inventory.namespace[namespace].v1.ServiceAccount[input.review.name]
  namespace != input.review.namespace
}"#;

fn kustomization(name: &str) -> Value {
    json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
        "metadata": {"namespace": "flux-system", "name": name},
        "spec": {"interval": "1h", "prune": true, "path": name, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}},
    })
}

#[test]
fn a_change_of_any_input_of_a_verdict_rechecks_the_unchanged_object() {
    let project = Project::new();
    let needs = |label: &str| {
        let selector = json!({"namespaceSelector": {"matchLabels": {"tier": "prod"}}});
        constraint("Label", "all", "ConfigMap", json!({"match": selector, "parameters": {"label": label}}))
    };
    let map = |name, labels: Value| object("ConfigMap", name, json!({"metadata": {"labels": labels}}));
    let production = || json!({"tier": "prod"});
    let units = [
        ("template", vec![rego("Label", NEEDS_LABEL)]),
        ("constraint", vec![needs("owner")]),
        ("unique", policy("Unique", "ServiceAccount", UNIQUE).into()),
        ("config", vec![config(&["ServiceAccount"], "lab")]),
        (
            "namespaces",
            vec![
                namespace("shop", production()),
                namespace("lab", production()),
                namespace("test", json!({})),
            ],
        ),
        ("shop", vec![map("shop/a", json!({"owner": "a"}))]),
        ("lab", vec![map("lab/a", json!({}))]),
        ("test", vec![map("test/a", json!({}))]),
        ("robot", vec![object("ServiceAccount", "shop/robot", json!({}))]),
        ("other", vec![object("ServiceAccount", "test/other", json!({}))]),
    ];
    units.iter().for_each(|(name, objects)| write(&project, &format!("{name}/a.yaml"), objects));
    write(&project, "cluster/a.yaml", &units.each_ref().map(|(name, _)| kustomization(name)));
    project.write(".gitignore", ".*\n");
    project.commit();
    run(&project, "--flux cluster --base HEAD").exits(0);

    let mut relabelled = units[4].1.clone();
    relabelled[2] = namespace("test", production());
    for (unit, objects, expected) in [
        ("template", vec![rego("Label", &NEEDS_LABEL.replace("not ", ""))], "shop/a.yaml"),
        ("constraint", vec![needs("team")], "shop/a.yaml"),
        ("config", vec![config(&["ServiceAccount"], "none")], "lab/a.yaml"),
        ("namespaces", relabelled, "test/a.yaml"),
        ("shop", vec![map("shop/a", json!({}))], "shop/a.yaml"),
        ("other", vec![object("ServiceAccount", "test/robot", json!({}))], "other/a.yaml robot/a.yaml"),
    ] {
        project.git("checkout .");
        write(&project, &format!("{unit}/a.yaml"), &objects);
        let report = run(&project, "--flux cluster --base HEAD --changed").exits(1).json();
        let refused =
            report["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == "policy");
        let files: BTreeSet<_> = refused.map(|finding| finding["file"].as_str().unwrap()).collect();
        assert_eq!(Vec::from_iter(files).join(" "), expected, "{unit}");
    }
}
