//! Which files are read.

use std::os::unix::fs::symlink;

use crate::support::Project;
use crate::support::objects::config_map;

#[test]
fn a_folder_is_walked_as_people_expect() {
    let project = Project::with(&[
        ("in/b.yml", &config_map("b")),
        ("in/a/z.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "z"}}"#),
        ("in/.gitignore", "rendered\n"),
        ("in/rendered/c.yaml", &config_map("c")),
        ("in/.github/ci.yaml", "on: push\n"),
        ("in/package.json", r#"{"name": "shop"}"#),
        ("in/kustomization.yaml", "resources: [b.yml]\n"),
        ("in/chart/Chart.yaml", "apiVersion: v2\nname: shop\n"),
        ("in/chart/templates/a.yaml", "{{ broken"),
        ("in/old/a.yaml", "broken: ["),
        ("in/a/draft.skip.yaml", "broken: ["),
        ("elsewhere/d.yaml", &config_map("d")),
    ]);
    project.git("init");
    symlink("..", project.path("in/a/loop")).unwrap();
    symlink("../elsewhere", project.path("in/linked")).unwrap();
    nix::unistd::mkfifo(&project.path("in/pipe.yaml"), nix::sys::stat::Mode::S_IRWXU).unwrap();

    let outcome = project.check("in in/b.yml --exclude old --exclude *.skip.yaml").exits(0);
    assert_eq!(
        outcome.documents("file"),
        ["in/a/z.json", "in/b.yml", "in/linked/d.yaml", "in/rendered/c.yaml"]
    );
    let notes = ["kustomization.yaml", "package.json", "pipe.yaml", "chart/Chart.yaml"]
        .map(|file| format!("not-checked in/{file}:null"));
    assert_eq!(outcome.places(), notes);
}

#[test]
fn a_file_that_cannot_be_read_is_an_error_and_spares_the_rest() {
    let project = Project::with(&[
        ("in/good.yaml", &config_map("a")),
        ("values.yaml", "replicas: 1\n"),
        ("tag.yaml", "a:\n  b: [!c, d]\n"),
    ]);
    symlink("nowhere", project.path("in/dangling.yaml")).unwrap();
    std::fs::File::create(project.path("in/huge.yaml")).unwrap().set_len(1 << 32).unwrap();
    let outcome = project
        .check("in values.yaml tag.yaml")
        .never_says("panicked")
        .exits(1)
        .says("size limit of 128 MiB")
        .says("apiVersion and kind are not set");
    assert_eq!(
        outcome.places(),
        [
            "syntax in/dangling.yaml:null",
            "syntax in/huge.yaml:null",
            "syntax values.yaml:1",
            "syntax tag.yaml:2"
        ]
    );
    assert_eq!(outcome.documents("verdict"), ["accepted", "rejected", "rejected"]);
}
