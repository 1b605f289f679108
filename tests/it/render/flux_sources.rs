//! Which files a Flux source has, and what waits for it.

use super::{crd, flux_object, map, sync};
use crate::support::{Host, Project, Reply, cache};

#[test]
fn a_404_is_an_error_only_without_credentials() {
    let host = Host::http(|path, _| Reply::Status(if path.contains("down") { 503 } else { 404 }));
    let sources =
        [("gone", ""), ("private", "secretRef: {name: login}"), ("down", "")].map(|(name, more)| {
            let chart =
                format!("chart: {{spec: {{chart: c, sourceRef: {{kind: HelmRepository, name: {name}}}}}}}");
            flux_object("source/v1", "HelmRepository", name, &format!("url: '{}/{name}', {more}", host.url))
                + &flux_object("helm/v2", "HelmRelease", name, &chart)
        });
    let project = Project::with(&[("cluster/all.yaml", &sources.concat())]);
    std::fs::create_dir(project.path("cache")).unwrap();
    std::os::unix::fs::symlink(cache().join("servers"), project.path("cache/servers")).unwrap();
    let outcome =
        project.check("--flux cluster --cache-dir cache --origin conda-forge --offline=false").exits(1);
    assert_eq!(
        outcome.places(),
        ["not-checked cluster/all.yaml:28", "render cluster/all.yaml:10", "not-checked cluster/all.yaml:18"]
    );
}

#[test]
fn a_unit_waits_for_whichever_unit_applies_its_source() {
    let source =
        |name| flux_object("source/v1", "GitRepository", name, "url: 'https://example.invalid/fleet'");
    let from = |name: &str| sync(name, "").replace("name: flux-system}", &format!("name: {name}}}"));
    let second_copy = source("free")
        .replace("metadata: {", "metadata: {annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}, ");
    let cluster = [
        source("flux-system"),
        from("stuck"),
        from("free"),
        sync("late", "dependsOn: [{name: stuck}, {name: free}]"),
        sync("early", ""),
    ];
    let project = Project::with(&[
        ("cluster/all.yaml", &cluster.concat()),
        ("late/a.yaml", &(source("stuck") + &source("free"))),
        ("early/a.yaml", &second_copy),
        ("stuck/a.yaml", &map("a", "")),
        ("free/a.yaml", &map("b", "")),
    ]);
    assert_eq!(
        project.check("--flux cluster").exits(1).headlines("dependency-cycle"),
        [
            "these wait for each other: Kustomization flux-system/late depends on Kustomization flux-system/stuck; \
          Kustomization flux-system/stuck needs GitRepository flux-system/stuck from Kustomization flux-system/late"
        ]
    );
}

#[test]
fn undefined_variables_and_fields_that_are_not_imitated_are_reported() {
    let opt_out = |name, word| {
        let annotation =
            format!("  annotations: {{kustomize.toolkit.fluxcd.io/substitute: {word}}}\n  namespace:");
        map(name, &format!("a: 'x${{{name}}}'")).replace("  namespace:", &annotation)
    };
    let fields = "a: {type: string, description: 'x${shown} ${used}'}, b: {type: string, default: 'x${used}${shown_too}'}";
    let project = Project::with(&[
        ("cluster/all.yaml", &sync("app", "suspend: true, postBuild: {substitute: {a: b}}")),
        (
            "app/a.yaml",
            &[crd("Shelf", fields), opt_out("exact", "disabled"), opt_out("capital", "Disabled")].concat(),
        ),
    ]);
    let outcome = project.check("--flux cluster").exits(1).says("spec.suspend is set, but");
    let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    let findings = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["rule"] == "undefined-variable");
    let mut found: Vec<_> = findings
        .map(|finding| {
            let name =
                finding["message"].as_str().unwrap().lines().next().unwrap().rsplit(' ').next().unwrap();
            format!("{name} {}", finding["severity"].as_str().unwrap())
        })
        .collect();
    found.sort();
    assert_eq!(found, ["capital error", "shown warning", "shown_too error", "used error"]);
}

#[test]
fn spec_ignore_of_the_entrys_source_drops_the_default_exclusions() {
    let source = flux_object(
        "source/v1",
        "GitRepository",
        "flux-system",
        "url: 'https://example.invalid/a', ignore: '*.md'",
    );
    let project =
        Project::with(&[("cluster/source.yaml", &source), ("cluster/.sops.yaml", "creation_rules: []")]);
    project.check("--flux cluster").exits(1).says(".sops.yaml");
}
