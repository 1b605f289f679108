//! `--base` with a git ref.

use crate::support::objects::{config_map, service};
use crate::support::{Outcome, Project};

fn repository() -> Project {
    let project = Project::with(&[
        ("app/manifests/a.yaml", &service("a", "ports: [{port: 1}]")),
        ("shared/b.yaml", &config_map("b")),
        (".gitignore", "/rendered\nout/*\n"),
    ]);
    std::os::unix::fs::symlink("../../shared/b.yaml", project.path("app/manifests/b.yaml")).unwrap();
    project.commit();
    project
}

#[test]
fn a_ref_is_the_same_paths_at_that_commit() {
    let project = repository();
    project.write("app/manifests/a.yaml", service("a", "clusterIP: None, ports: [{port: 1}]"));
    project.write("app/added/c.yaml", config_map("c"));
    let before = project.git("status --porcelain").stdout;
    let outcome = Outcome::of(
        project.dryrun("--format json manifests added --base main").current_dir(project.path("app")),
    );
    assert_eq!(outcome.documents("operation"), ["update", "update", "create"]);
    assert_eq!(outcome.places(), ["update manifests/a.yaml:1"]);
    assert_eq!(project.git("status --porcelain").stdout, before);
    crate::supervisor::assert_nothing_left(&project);

    project.check("app/added --base HEAD").exits(0).says("empty-base");
    project.write("main", config_map("c"));
    assert_eq!(project.check("app/added --base main").documents("operation"), ["update"]);
}

#[test]
fn a_base_that_cannot_be_found_is_exit_2() {
    let project = repository();
    project.write("rendered/a.yaml", config_map("a"));
    project.write("out/a.yaml", config_map("a"));
    project.run("app --base mian").exits(2).says("no such path or git ref");
    project.run("app --base=--output=x").exits(2).says("no such path or git ref");
    project.run("- --base main").exits(2).says("standard input is in no git commit");
    project.run("rendered --base main").exits(2).says("git-ignored");
    project.run(". --base main").exits(2).says("git-ignored or in a submodule");
    project.run("out --base main").exits(2).says("git-ignored");

    project.commit();
    project.git(&format!("clone --depth=1 file://{} shallow", project.path("").display()));
    project.run("shallow/app --base HEAD~1").exits(2).says("git fetch --unshallow");
    project
        .run("shallow/app --base origin/next")
        .exits(2)
        .says("git fetch --depth=1 origin next:refs/remotes/origin/next");
}
