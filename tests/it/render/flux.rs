use super::{chart, crd, custom, flux_object, map, release, sync};
use crate::support::{Outcome, Project, Running};

#[test]
fn a_kustomization_gives_what_flux_build_gives() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: c, image: app:1}]}";
    let changes = r#"targetNamespace: shop, namePrefix: a-, nameSuffix: -z, components: [../part], images: [{name: app, newTag: "2"}],
  commonMetadata: {labels: {team: x}, annotations: {note: z}}, postBuild: {substitute: {v: Word}},
  patches: [{target: {kind: Pod}, patch: '[{"op": "add", "path": "/spec/hostname", "value": "${v,,}"}]'}]"#;
    let project = Project::with(&[
        (
            "app/kustomization.yaml",
            "namespace: lost\nnamePrefix: lost-\nresources: [pod.yaml]\nconfigMapGenerator: [{name: g, files: [../text]}]",
        ),
        ("app/pod.yaml", pod),
        ("text", "${v^^} $${v} ${u:=d}\n"),
        (
            "part/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [map.yaml]",
        ),
        ("part/map.yaml", &map("part", "a: '${v}'")),
        ("scan/.hidden/a.yml", &map("hidden", "a: '${stays}'")),
        ("scan/inner/kustomization.yaml", "resources: [a.yaml]"),
        ("scan/inner/a.yaml", &map("inner", "a: b")),
        ("scan/inner/unlisted.yaml", &map("unlisted", "")),
        ("cluster/app.yaml", &sync("app", changes)),
        ("cluster/scan.yaml", &sync("scan", "")),
    ]);
    project.check("--flux cluster --defaulted out.json").exits(0);
    for name in ["app", "scan"] {
        let words = format!(
            "build kustomization {name} --dry-run --path {name} --kustomization-file cluster/{name}.yaml"
        );
        project.write(
            &format!("built/{name}.yaml"),
            Outcome::of(project.command("flux").args(words.split(' '))).exits(0).stdout,
        );
    }
    project.check("built --defaulted theirs.json").exits(0);
    let objects = |file| {
        let mut all: serde_json::Value = serde_json::from_str(&project.read(file)).unwrap();
        let mut objects = std::mem::take(all["items"].as_array_mut().unwrap());
        objects.retain(|object| object["kind"] != "Kustomization");
        for object in &mut objects {
            object["metadata"]
                .as_object_mut()
                .unwrap()
                .retain(|key, _| ["name", "namespace", "labels", "annotations"].contains(&key.as_str()));
        }
        objects.sort_by_key(|object| object["metadata"]["name"].to_string());
        objects
    };
    assert_eq!(objects("out.json").len(), 5);
    assert_eq!(objects("out.json"), objects("theirs.json"));
}

#[test]
fn what_the_server_cannot_see_is_found() {
    let cluster = [
        sync("a", "dependsOn: [{name: b}]"),
        sync("b", "dependsOn: [{name: a}, {name: typo}]"),
        sync("mixed", ""),
        sync("late", "postBuild: {substitute: {a: b}}"),
    ];
    let project = Project::with(&[
        ("cluster/all.yaml", &cluster.concat()),
        ("a/map.yaml", &map("twice", "")),
        ("b/map.yaml", &map("twice", "")),
        ("b/ignored.yaml", "no: object"),
        (".sourceignore", "ignored.yaml"),
        ("mixed/all.yaml", &(release("operator", "") + &custom("Shelf", "early", ""))),
        ("late/all.yaml", &(custom("Shelf", "late", "") + &map("host", "a: 'x${domain}'"))),
        ("charts/operator/Chart.yaml", &chart("operator")),
        ("charts/operator/templates/crd.yaml", &crd("Shelf", "")),
    ]);
    let outcome = project
        .check("--flux cluster")
        .exits(1)
        .says("needs the CRD of Shelf from HelmRelease flux-system/operator");
    let mut places = outcome.says("flux-system/b depends on Kustomization flux-system/a").places();
    places.sort();
    let expected = [
        "dependency-cycle cluster/all.yaml:5",
        "dependency-cycle mixed/all.yaml:8",
        "dual-ownership b/map.yaml:5",
        "missing-dependency cluster/all.yaml:10",
        "undefined-variable late/all.yaml:12",
        "unordered late/all.yaml:3",
    ];
    assert_eq!(places, expected);
}

#[test]
fn only_what_flux_would_prune_is_removed() {
    let kept = sync("kept", "").replace("prune: true", "prune: false");
    let project = Project::with(&[
        ("cluster/all.yaml", &[sync("pruned", ""), kept, sync("broken", ""), release("c", "")].concat()),
        ("charts/c/Chart.yaml", &chart("c")),
        ("charts/c/templates/a.yaml", &map("random", "a: 'x{{ randAlpha 9 }}'")),
    ]);
    ["pruned", "kept", "broken"]
        .iter()
        .for_each(|name| project.write(&format!("{name}/a.yaml"), map(name, "")));
    project.commit();
    [("pruned", ""), ("kept", ""), ("broken", "no: object")]
        .iter()
        .for_each(|(name, text)| project.write(&format!("{name}/a.yaml"), text));
    let outcome = project.check("--flux cluster --base HEAD --diff").exits(1).never_says("data.a");
    assert_eq!(outcome.places(), ["render cluster/all.yaml:15", "removed HEAD:pruned/a.yaml:3"]);
}

fn annotated(document: &str, annotation: &str) -> String {
    document.replace(
        "  namespace:",
        &format!("  annotations: {{kustomize.toolkit.fluxcd.io/{annotation}}}\n  namespace:"),
    )
}

#[test]
fn the_annotations_of_an_object_decide_how_it_is_applied() {
    let frozen = |name, value: &str| map(name, &format!("a: {value}")) + "immutable: true\n";
    let release = |value: &str| {
        [
            frozen("plain", value),
            annotated(&frozen("forced", value), "force: Enabled"),
            annotated(&frozen("once", value), "ssa: IfNotPresent"),
            annotated(&map("IGNORED", ""), "ssa: Ignore"),
            map("shared", ""),
        ]
        .concat()
    };
    let generator = |value: &str| {
        format!(
            "resources: [a.yaml]\nsecretGenerator: [{{name: s, namespace: default, literals: [a={value}]}}]"
        )
    };
    let project = Project::with(&[
        ("cluster/all.yaml", &(sync("a", "") + &sync("b", ""))),
        ("a/a.yaml", &(release("old") + &annotated(&map("kept", ""), "prune: disabled"))),
        ("b/a.yaml", &annotated(&map("shared", ""), "ssa: IfNotPresent")),
        ("b/kustomization.yaml", &generator("old")),
    ]);
    project.commit();
    project.write("a/a.yaml", release("new") + &map("homeless", "").replace("  namespace: default\n", ""));
    project.write("b/kustomization.yaml", generator("new"));
    let outcome = project
        .check("--flux cluster --base HEAD")
        .exits(1)
        .says("Flux has no default")
        .never_says("data goes with it");
    let mut places = outcome.places();
    places.sort();
    let expected = [
        "not-checked a/a.yaml:29",
        "recreated a/a.yaml:16",
        "removed HEAD:b/kustomization.yaml:null",
        "server a/a.yaml:45",
        "update a/a.yaml:7",
    ];
    assert_eq!(places, expected);
}

#[test]
fn a_namespace_that_comes_after_its_user_is_a_deadlock() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    let wide = crd("Region", "").replace("Namespaced", "Cluster") + &custom("Region", "north", "");
    let project = Project::with(&[
        (
            "cluster/all.yaml",
            &[
                sync("app", "targetNamespace: shop"),
                sync("wide", "targetNamespace: shop"),
                sync("spaces", "dependsOn: [{name: wide}, {name: app}]"),
            ]
            .concat(),
        ),
        ("app/a.yaml", &map("a", "")),
        ("wide/a.yaml", &wide),
        ("spaces/a.yaml", namespace),
    ]);
    assert_eq!(
        project.check("--flux cluster").exits(1).headlines("dependency-cycle"),
        [
            "these wait for each other: Kustomization flux-system/spaces depends on Kustomization flux-system/app; \
          Kustomization flux-system/app needs the Namespace shop from Kustomization flux-system/spaces"
        ]
    );
}

#[test]
fn an_alert_may_name_the_kinds_of_flux_operator_only_where_it_runs() {
    let spec = "providerRef: {name: p}, eventSources: [{kind: FluxInstance, name: flux}]";
    let alert = flux_object("notification/v1beta3", "Alert", "a", spec).replace("interval: 1h, ", "");
    let project = Project::with(&[("cluster/alert.yaml", &alert)]);
    project.check("--flux cluster").exits(1).says("Unsupported value");
    project.write(
        "cluster/operator.yaml",
        flux_object("source/v1", "OCIRepository", "o", "url: 'oci://example.invalid/flux-operator'"),
    );
    assert_eq!(project.check("--flux cluster").exits(0).documents("verdict"), ["accepted"; 2]);
}

#[test]
fn watching_follows_charts_and_variables() {
    let project = Project::with(&[
        ("cluster/all.yaml", &sync("apps", "postBuild: {substituteStrategy: Always}")),
        ("apps/a.yaml", &release("c", "values: {name: '${name:=default-name}'}")),
        ("charts/c/Chart.yaml", &chart("c")),
        ("charts/c/templates/a.yaml", &map("{{ .Values.name }}", "")),
    ]);
    let mut watching =
        Running::start(&mut project.dryrun("--flux cluster --skip Kustomization,HelmRelease --diff --watch"));
    watching.hear("watching for changes");
    project.write("charts/c/templates/a.yaml", map("X{{ .Values.name }}", ""));
    watching.hear("watching for changes");
    watching.signal(nix::sys::signal::Signal::SIGTERM);
    watching.finish().says("default/default-name").says("default/Xdefault-name is invalid");
}
