use super::map;
use crate::support::{Project, Running};

#[test]
fn findings_point_into_the_source_and_paths_stay_inside() {
    let project = Project::with(&[
        ("r/base/kustomization.yaml", "resources: [maps.yaml]"),
        ("r/base/maps.yaml", &(map("first", "a: 1") + &map("second", "a: b"))),
        ("r/prod/kustomization.yaml", "resources: [../base]\nnamePrefix: p-\npatches: [{path: patch.yaml}]"),
        ("r/prod/patch.yaml", &map("second", "a: 2")),
        ("r/up/kustomization.yaml", "Resources: [../../outside]"),
        ("r/link/kustomization.yaml", "configMapGenerator: [{name: a, files: [link]}]"),
        ("r/remote/kustomization.yaml", "resources: ['https://example.invalid/a/b//c?ref=v1']"),
        ("outside/kustomization.yaml", "resources: []"),
    ]);
    std::os::unix::fs::symlink("../../outside/kustomization.yaml", project.path("r/link/link")).unwrap();
    let outcome = project
        .check("--root r -k r/prod -k r/up -k r/link -k r/remote")
        .exits(1)
        .says("a patch or an overlay does")
        .says("--offline");
    let expected = [
        "render r/up/kustomization.yaml:null",
        "render r/link/kustomization.yaml:null",
        "not-checked r/remote/kustomization.yaml:null",
        "server r/base/maps.yaml:7",
        "server r/base/maps.yaml:10",
    ];
    assert_eq!(outcome.places(), expected);
    assert!(outcome.messages("render").iter().all(|message| message.contains("leads outside its source")));
    assert_eq!(std::fs::read_dir(project.temp()).unwrap().count(), 0);
}

#[test]
fn watching_follows_the_bases_of_an_overlay() {
    let project = Project::new();
    for copy in ["old", "new"] {
        project.write(&format!("{copy}/base/kustomization.yaml"), "resources: [map.yaml]");
        project.write(&format!("{copy}/base/map.yaml"), map("a", "key: before"));
        project.write(&format!("{copy}/prod/kustomization.yaml"), "resources: [../base]");
    }
    let mut watching = Running::start(&mut project.dryrun("-k new/prod --base old/prod --diff --watch"));
    watching.hear("watching for changes");
    project.write("new/base/map.yaml", map("a", "key: after"));
    watching.hear("watching for changes");
    watching.signal(nix::sys::signal::Signal::SIGTERM);
    watching.finish().says("before").says("after");
}
