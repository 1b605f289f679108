use super::{chart, crd, custom, map, release, sync};
use crate::support::{Outcome, Project};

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
