//! What helm-controller does to a chart beyond what Helm does.

use super::{chart, map, named, release};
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
