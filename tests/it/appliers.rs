//! What Helm, Flux and Argo CD do beside the server's checks. `src/differential` compares Helm's model with the real Helm.

use crate::support::objects::{config_map, crd, custom, stream, workload};
use crate::support::{Outcome, Project};

fn annotated(document: &str, annotations: &str) -> String {
    document.replacen("metadata: {", &format!("metadata: {{annotations: {{{annotations}}}, "), 1)
}

fn job(name: &str, pod: &str) -> String {
    format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}}}, spec: {{template: {{spec: {{{pod} \
         restartPolicy: Never, containers: [{{name: a, image: a}}]}}}}}}}}"
    )
}

fn named(kind: &str, name: &str) -> String {
    config_map(name).replace("ConfigMap", kind)
}

fn pvc(name: &str, mode: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}}}, \
         spec: {{accessModes: [{mode}], resources: {{requests: {{storage: 1Gi}}}}}}}}"
    )
}

fn charts(base: &[&str], new: &[&str]) -> Project {
    let chart = "{apiVersion: v2, name: shop, version: 1.0.0}";
    Project::with(&[
        ("base/Chart.yaml", chart),
        ("base/templates/all.yaml", &stream(base)),
        ("new/Chart.yaml", chart),
        ("new/templates/all.yaml", &stream(new)),
    ])
}

/// Each finding but the notes, as `severity rule name`, sorted.
fn findings(outcome: &Outcome) -> Vec<String> {
    let report = outcome.json();
    let describe = |finding: &serde_json::Value| {
        let name = finding["document"].as_u64().map(|index| &report["documents"][index as usize]["name"]);
        format!("{} {} {}", finding["severity"], finding["rule"], name.unwrap_or(&"base".into()))
            .replace('"', "")
    };
    let listed =
        report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
    let mut listed: Vec<_> = listed.map(describe).collect();
    listed.sort();
    listed
}

#[test]
fn helm_adopts_only_what_has_its_metadata() {
    let hook = |name, event| annotated(&config_map(name), &format!("helm.sh/hook: {event}"));
    let project = charts(
        &[
            &hook("installed", "pre-install"),
            &hook("upgraded", "pre-upgrade"),
            &hook("adopted", "pre-install"),
        ],
        &[&config_map("installed"), &config_map("upgraded"), &config_map("adopted"), &config_map("by-hand")],
    );
    let adopted = annotated(
        &config_map("adopted"),
        "meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: default",
    );
    let adopted = adopted.replace("metadata: {", "metadata: {labels: {app.kubernetes.io/managed-by: Helm}, ");
    project.write("with.yaml", stream(&[&adopted, &config_map("by-hand")]));
    let outcome = project.check("--helm new --base base --with with.yaml --release-name shop").exits(1);
    assert_eq!(
        findings(&outcome),
        ["error ownership installed", "warning ownership by-hand", "warning ownership upgraded"]
    );
    outcome.says("meta.helm.sh/release-name=shop");
}

#[test]
fn a_hook_can_use_only_what_is_there_in_time() {
    let early = |document: &str| annotated(document, "helm.sh/hook: pre-upgrade");
    let mounts = |name| format!("volumes: [{{name: v, secret: {{secretName: {name}}}}}],");
    let encrypted = named("Secret", "sealed").replacen(
        '{',
        "{sops: {version: 3.9.0}, stringData: {a: 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]'}, ",
        1,
    );
    let project = charts(
        &[&named("Secret", "old")],
        &[
            &named("Secret", "old"),
            &encrypted,
            &early(&job("uses-old", &mounts("old"))),
            &early(&job("uses-new", &mounts("sealed"))),
            // Hooks of one weight run by name, and by kind if the names are equal.
            &early(&named("ServiceAccount", "same")),
            &early(&job("same", "serviceAccountName: same,")),
            &early(&job("by-name", "serviceAccountName: same,")),
            &annotated(
                &named("Secret", "gone"),
                "helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded",
            ),
            &annotated(&job("too-late", &mounts("gone")), "helm.sh/hook: post-upgrade"),
            &annotated(&job("not-run", &mounts("sealed")), "helm.sh/hook: pre-install"),
            &early(&workload("Deployment", "not-awaited", "", &mounts("sealed"))),
        ],
    );
    let outcome = project.check("--helm new --base base").exits(1);
    assert_eq!(
        findings(&outcome),
        ["error hook-order by-name", "error hook-order too-late", "error hook-order uses-new"]
    );
}

#[test]
fn what_an_upgrade_leaves_alone_or_may_not_find_is_no_error() {
    let installed = annotated(&pvc("data", "ReadWriteOnce"), "helm.sh/hook: pre-install");
    let stays =
        annotated(&job("stays", ""), "helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed");
    let user = workload("Deployment", "user", "", "serviceAccountName: pruned,");
    let project = charts(
        &[&installed, &stays, &user, &named("ServiceAccount", "pruned")],
        &[&installed, &stays.replace("image: a", "image: b"), &user],
    );
    assert_eq!(
        findings(&project.check("--helm new --base base").exits(0)),
        ["warning missing-reference user", "warning update stays"]
    );
}

#[test]
fn only_helm_4_updates_an_existing_crd_on_an_install() {
    let project = charts(&[], &[&custom("Crate", "a", "size: 20")]);
    project.write("new/crds/crate.yaml", crd("Crate", 30));
    project.write("with.yaml", crd("Crate", 10));
    project.run("--helm new --with with.yaml").exits(0);
    project.run("--helm new --with with.yaml --apply helm3").exits(1).says("less than or equal to 10");
}

#[test]
fn the_annotations_of_another_tool_mean_nothing_to_helm() {
    let marks = "argocd.argoproj.io/hook: PreSync, kustomize.toolkit.fluxcd.io/force: enabled";
    let old = annotated(&job("j", ""), marks);
    let kept_by_argo =
        annotated(&pvc("data", "ReadWriteOnce"), "argocd.argoproj.io/sync-options: Prune=false");
    let project = charts(&[&old, &kept_by_argo], &[&old.replace("image: a", "image: b")]);
    assert_eq!(
        findings(&project.check("--helm new --base base").exits(1)),
        ["error update j", "warning removed base"]
    );
    assert_eq!(findings(&project.check("new/templates --base base/templates").exits(0)), [""; 0]);
}

#[test]
fn argo_cd_orders_by_waves_and_recreates_by_force() {
    let option =
        |document: &str, option| annotated(document, &format!("argocd.argoproj.io/sync-options: {option}"));
    let wave = |document: &str, wave| annotated(document, &format!("argocd.argoproj.io/sync-wave: '{wave}'"));
    let stays = annotated(
        &job("stays", ""),
        "argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/hook-delete-policy: HookFailed",
    );
    let flux = annotated(&job("flux", ""), "kustomize.toolkit.fluxcd.io/force: enabled");
    let base = stream(&[&option(&pvc("forced", "ReadWriteOnce"), "Force=true"), &stays, &flux]);
    let new = stream(&[
        &option(&pvc("forced", "ReadWriteMany"), "Force=true"),
        &stays.replace("image: a", "image: b"),
        &flux.replace("image: a", "image: b"),
        &wave(&named("ServiceAccount", "late"), 2),
        &wave(&workload("Deployment", "early", "", "serviceAccountName: late,"), 1),
        &wave(&workload("Deployment", "together", "", "serviceAccountName: late,"), 2),
        &wave(&crd("Crate", 9), 5),
        &custom("Crate", "pulls-its-crd-forward", ""),
        &option(&config_map("lax").replacen('{', "{unknown: 1, ", 1), "Validate=false"),
        &annotated(&config_map("NEVER"), "helm.sh/hook: test"),
    ]);
    let project = Project::with(&[("base.yaml", &base), ("new.yaml", &new)]);
    let outcome = project.check("new.yaml --base base.yaml --apply argocd").exits(1);
    assert_eq!(
        findings(&outcome),
        [
            "error hook-order early",
            "error update flux",
            "error update stays",
            "warning recreated forced",
            "warning removed base",
            "warning server-warning lax",
        ]
    );
}
