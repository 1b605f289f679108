//! What helm-controller does to a chart beyond what Helm does.

use super::{chart, crd, custom, flux_object, map, named, release, stored};
use crate::support::{Outcome, Project};

fn hook(document: &str) -> String {
    document.replace("  namespace:", "  annotations: {helm.sh/hook: pre-install}\n  namespace:")
}

#[test]
fn the_post_renderer_refuses_what_kustomize_refuses() {
    let with_metadata =
        |name, lines: &str| map(name, "").replace("  namespace:", &format!("{lines}\n  namespace:"));
    let charts = [
        ("twice", map("a", "") + &map("a", "").replace("  namespace: default\n", "")),
        ("key", map("b", "a: b, a: c")),
        ("label", with_metadata("c", "  annotations:\n    a: b\n  labels:\n    a: b\n    a: b")),
        ("annotation", with_metadata("d", "  annotations:\n    a: b\n    a: c")),
        ("flow", with_metadata("e", "  annotations: {a: b, a: c}")),
        ("hook", map("f", "") + &hook(&map("f", ""))),
        ("nameless", hook(&map("g", "")).replace(" name:", " generateName:")),
    ];
    let project = Project::new();
    let (mut cluster, mut refused) = (String::new(), Vec::new());
    for (name, text) in &charts {
        project.write(&format!("charts/{name}/Chart.yaml"), chart(name));
        project.write(&format!("charts/{name}/templates/a.yaml"), text);
        project.write(&format!("charts/{name}/kustomization.yaml"), "resources: [templates/a.yaml]");
        if project
            .command("kustomize")
            .args(["build", &format!("charts/{name}")])
            .output()
            .unwrap()
            .stdout
            .is_empty()
        {
            refused.push(format!("render charts/{name}"));
        }
        let patches = "postRenderers: [{kustomize: {images: [{name: a, newTag: b}]}}]";
        cluster += &release(name, if ["twice", "key"].contains(name) { patches } else { "" });
    }
    project.write("charts/c/Chart.yaml", chart("c"));
    project.write(
        "charts/c/templates/a.yaml",
        map("{{ .Release.Name }}", "") + &hook(&map("{{ .Release.Name }}", "")),
    );
    for strategy in ["nohooks", "separate"] {
        cluster += &named(strategy, &format!("postRenderStrategy: {strategy}"));
    }
    project.write("cluster/all.yaml", cluster);
    let rendering_errors = |outcome: Outcome| -> Vec<_> {
        let places = outcome.places().into_iter().filter(|place| place.starts_with("render "));
        places.map(|place| place.split("/templates").next().unwrap().to_owned()).collect()
    };
    let mut ours = rendering_errors(project.check("--flux cluster").exits(1));
    ours.sort();
    refused.sort();
    assert_eq!(refused.len(), 5);
    assert_eq!(ours, refused);
}

#[test]
fn the_version_gains_metadata_that_is_the_same_in_the_base() {
    let with_chart_field = |name, field: &str| {
        named(name, "").replace("chart: charts/c,", &format!("chart: charts/c, {field},"))
    };
    let cluster = [
        named("plain", ""),
        with_chart_field("revision", "reconcileStrategy: Revision"),
        with_chart_field("files", "valuesFiles: [charts/c/values.yaml]"),
        flux_object("source/v1", "OCIRepository", "c", "url: 'oci://example.invalid/c'"),
        flux_object("helm/v2", "HelmRelease", "oci", "chartRef: {kind: OCIRepository, name: c}"),
    ];
    let labelled = map("{{ .Release.Name }}", "")
        .replace("  namespace:", "  labels: {v: '{{ .Chart.Version }}'}\n  namespace:");
    let project = Project::with(&[
        ("cluster/all.yaml", &cluster.concat()),
        ("charts/c/Chart.yaml", &chart("c")),
        ("charts/c/values.yaml", "a: b"),
        ("charts/c/templates/a.yaml", &labelled),
    ]);
    let refused = project.check("--flux cluster --charts charts").exits(1).headlines("server");
    let versions: Vec<_> = refused
        .iter()
        .map(|message| message.split('"').find(|part| part.starts_with("1.0.0")).unwrap())
        .collect();
    assert_eq!(versions, ["1.0.0+1", "1.0.0+abcdef012345", "1.0.0+abcdef012345"]);
    project.commit();
    project.write("charts/c/templates/b.yaml", map("{{ .Release.Name }}-more", ""));
    project.check("--flux cluster --charts charts --base HEAD --only-new").exits(0);
}

#[test]
fn a_change_is_an_upgrade_a_reinstall_or_nothing() {
    let changes = [
        ("same", ""),
        ("storage", "storageNamespace: default"),
        ("labelled", "commonMetadata: {labels: {a: b}}"),
        ("renamed", ""),
        ("in-place", "upgrade: {chartNameChangeStrategy: InPlaceUpdate}"),
        ("reset", "values: {new: b}"),
        ("preserved", "values: {new: b}, upgrade: {preserveValues: true}"),
    ];
    let data = "seen: '{{ .Release.IsUpgrade }} {{ keys .Values | sortAlpha | join \",\" }}'";
    let project = Project::new();
    for (name, _) in changes {
        project.write(&format!("charts/{name}/Chart.yaml"), chart(name));
        project.write(&format!("charts/{name}/templates/a.yaml"), map(&format!("of-{name}"), data));
        let has_values = ["reset", "preserved"].contains(&name);
        project.write(
            &format!("cluster/{name}.yaml"),
            release(name, if has_values { "values: {old: a}" } else { "" }),
        );
    }
    project.commit();
    changes
        .iter()
        .for_each(|(name, more)| project.write(&format!("cluster/{name}.yaml"), release(name, more)));
    ["renamed", "in-place"]
        .iter()
        .for_each(|name| project.write(&format!("charts/{name}/Chart.yaml"), chart("other")));
    for name in ["reset", "preserved"] {
        project.write(&format!("charts/{name}/Chart.yaml"), chart(name).replace("1.0.0", "2.0.0"));
        project.write(&format!("charts/{name}/values.yaml"), "default: c");
    }
    // The CRD of the installed flux may not have `chartNameChangeStrategy` yet.
    project.check("--flux cluster --base HEAD --skip HelmRelease --defaulted out.json").exits(0);
    let seen = changes.map(|(name, _)| stored(&project, &format!("of-{name}"))["data"]["seen"].clone());
    assert_eq!(seen, ["false ", "false ", "true ", "false ", "true ", "true default,new", "true new,old"]);
}

#[test]
fn only_the_crds_of_the_crds_folder_are_applied() {
    let project = Project::with(&[
        ("cluster/all.yaml", &release("c", "install: {skipCRDs: true}")),
        ("charts/c/Chart.yaml", &chart("c")),
        ("charts/c/crds/a.yaml", &(crd("Shelf", "") + &map("NOT-APPLIED", ""))),
        ("charts/c/templates/a.yaml", &custom("Shelf", "a", "")),
    ]);
    let outcome = project.check("--flux cluster").exits(0);
    assert_eq!(outcome.documents("verdict"), ["accepted", "accepted", "skipped", "accepted"]);
}

#[test]
fn the_dependencies_of_a_chart_come_from_local_folders() {
    let dependencies = "dependencies: [{name: one, version: 1.0.0, repository: 'https://example.invalid/one'}, \
                        {name: two, version: 1.0.0, repository: 'https://example.invalid/two'}]";
    let project = Project::with(&[
        ("cluster/all.yaml", &named("shop", "")),
        ("charts/c/Chart.yaml", &format!("{{apiVersion: v2, name: c, version: 1.0.0, {dependencies}}}")),
        ("by-name/one/Chart.yaml", &chart("one")),
        ("by-name/one/templates/a.yaml", &map("of-one", "a: b")),
        ("by-url/two/Chart.yaml", &chart("two")),
        ("by-url/two/templates/a.yaml", &map("of-two", "a: b")),
    ]);
    let folders = "--charts by-name --source https://example.invalid/two=by-url";
    project.check(&format!("--flux cluster --offline {folders} --defaulted out.json")).exits(0);
    for name in ["of-one", "of-two"] {
        assert_eq!(stored(&project, name)["data"]["a"], "b");
    }
}

#[test]
fn a_chart_is_not_taken_for_a_dependency_of_its_own_name() {
    let dependencies = "dependencies: [{name: c, version: 2.0.0, repository: 'https://example.invalid'}]";
    let project = Project::with(&[
        ("cluster/all.yaml", &named("shop", "")),
        ("charts/c/Chart.yaml", &(chart("c") + dependencies)),
    ]);
    let outcome = project.check("--flux cluster --offline --charts charts").exits(0);
    outcome.says("the dependency c: https://example.invalid/c@2.0.0 is not in the cache");
}
