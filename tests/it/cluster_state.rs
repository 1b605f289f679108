//! `--cluster-state`, with the findings of the server and of several destination clusters.

use serde_json::{Value, json};

use crate::support::Project;

fn application(name: &str, cluster: &str) -> Value {
    let source = json!({"repoURL": "https://git.example.com/platform.git", "path": name});
    json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name, "namespace": "argocd"},
        "spec": {"project": "default", "source": source, "destination": {"name": cluster, "namespace": "default"}},
    })
}

#[test]
fn each_application_is_compared_with_the_findings_on_its_own_cluster() {
    let project = Project::new();
    project.git("init");
    let (mut root, mut exported) = (String::new(), Vec::new());
    for (name, cluster, config_map, health) in [
        ("surprise", "north", "a", "Degraded"),
        ("foreseen", "north", "No_Good", "Degraded"),
        ("waived", "in-cluster", "b", "Degraded"),
        ("lucky", "in-cluster", "No_Good", "Healthy"),
        ("custom", "in-cluster", "c", "Healthy"),
    ] {
        let mut application = application(name, cluster);
        root += &format!("---\n{application}\n");
        let text = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {config_map}}}\n");
        project.write(&format!("{name}/map.yaml"), text);
        application["status"] =
            json!({"health": {"status": health, "message": "no node"}, "sync": {"status": "Synced"}});
        exported.push(application);
    }
    project.write("root.yaml", root);
    project.write("custom/shelf.yaml", "apiVersion: example.com/v1\nkind: Shelf\nmetadata: {name: poetry}\n");
    project.write("state.json", json!({"apiVersion": "v1", "kind": "List", "items": exported}).to_string());
    let waiver =
        "[[waiver]]\nrule = 'unpredicted'\nkind = 'Application'\nname = 'waived'\nreason = 'known'\n";
    project.write("dryrun.toml", format!("cluster-state = 'state.json'\n{waiver}"));

    let report = project.check("--argocd root.yaml").exits(1).json();
    let findings = report["findings"].as_array().unwrap().iter();
    let findings =
        findings.filter(|finding| ["unpredicted", "unconfirmed"].iter().any(|rule| finding["rule"] == *rule));
    let findings: Vec<_> =
        findings.map(|finding| ["rule", "file", "line", "waived"].map(|key| &finding[key])).collect();
    let expected = json!([
        ["unpredicted", "root.yaml", 2, null],
        ["unpredicted", "root.yaml", 6, "waiver"],
        ["unconfirmed", "root.yaml", 8, null],
        ["unconfirmed", "root.yaml", 10, null],
    ]);
    assert_eq!(json!(findings), expected, "{report:#}");
    assert!(
        report.to_string().contains("Application argocd/surprise fails on the cluster: Degraded: no node")
    );
}

#[test]
fn an_export_that_cannot_be_used_is_exit_2() {
    let step = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\n";
    let project = Project::with(&[("root.yaml", step)]);
    let run = || project.run("--argocd root.yaml --cluster-state state.yaml").exits(2).says("state.yaml");
    run().says("cannot read it");
    for (text, words) in [
        ("", "it has no Kustomization"),
        ("{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": []}", "it has no Kustomization"),
        ("NAME  READY\napps  True\n", "line 1: expected a Kubernetes object"),
        ("metadata: {name: a}\n", "line 1: apiVersion and kind are not set"),
        (&format!("{step}---\nkind: [\n"), "line 5: "),
        (&step.repeat(2), "line 4: duplicate key"),
    ] {
        project.write("state.yaml", text);
        run().says(words);
    }
    project
        .run("root.yaml --cluster-state state.yaml")
        .exits(2)
        .says("--cluster-state needs --flux or --argocd");
}
