//! dryrun.toml.

use serde_json::json;

use super::readers::column;
use super::{BAD, GOOD, readers};
use crate::support::{Outcome, Project};

#[test]
fn the_file_is_found_from_below_and_its_paths_start_at_its_folder() {
    let config =
        "paths = ['app']\nexclude = ['app/legacy']\nformat = 'gitlab'\nreport = ['json=out/report.json']\n";
    let project = Project::with(&[
        ("dryrun.toml", config),
        ("app/a.yaml", BAD),
        ("app/legacy/b.yaml", "a: ["),
        ("x/y/keep", ""),
    ]);
    let issues = Outcome::of(project.dryrun("").current_dir(project.path("x/y"))).exits(1).json();
    assert_eq!(column(&issues, "/check_name"), json!(["server"]));
    assert_eq!(readers::json(&project, "out/report.json")["findings"][0]["file"], "../../app/a.yaml");
}

#[test]
fn flags_win_over_the_environment_which_wins_over_the_file() {
    let config = "paths = 'a.yaml'\nnamespace = 'file'\nkubernetes = '1.31'\nformat = 'json'\n";
    let project = Project::with(&[("dryrun.toml", config), ("a.yaml", GOOD)]);
    let variables = [("DRYRUN_NAMESPACE", "environment"), ("DRYRUN_KUBERNETES", "1.32")];
    let outcome = Outcome::of(project.dryrun("--namespace flag").envs(variables)).exits(0);
    assert_eq!(outcome.documents("namespace"), ["flag"]);
    assert_eq!(outcome.json()["runs"][0]["kubernetes"], "1.32.3");
}

#[test]
fn targets_are_separate_clusters_in_one_report() {
    let config = "paths = ['loan.yaml', 'map.yaml']\nnamespace = 'shared'\n\
        [[target]]\nname = 'staging'\nwith = 'crd.yaml'\n\
        [[target]]\nname = 'production'\nnamespace = 'own'\nkubernetes = '1.33'\n";
    let loan = "apiVersion: library.example.com/v1\nkind: LoanPolicy\nmetadata: {name: a}\nspec: {collection: reference, loanDays: 9}\n";
    let project = Project::with(&[
        ("dryrun.toml", config),
        ("loan.yaml", loan),
        ("map.yaml", GOOD),
        ("crd.yaml", include_str!("../../../crds/loans.yaml")),
    ]);

    let outcome = project.check("--report text=text").exits(1);
    assert_eq!(column(&outcome.json()["runs"], "/target"), json!(["staging", "production"]));
    assert_eq!(outcome.documents("verdict"), ["accepted", "accepted", "rejected", "accepted"]);
    let namespaces = outcome.documents("namespace");
    assert_eq!([&namespaces[1], &namespaces[3]], ["shared", "own"]);
    assert!(project.read("text").contains("production: 2 documents on Kubernetes 1.33.4"));

    project.run("--target staging").exits(0).never_says("production");
    project.run("--target absent").exits(2).says("no such target");
}

#[test]
fn a_mistake_is_an_error_with_its_line() {
    for (text, line, words) in [
        ("diff = true\nkubernets = '1.33'\n", 2, "unknown key `kubernets`"),
        ("[[target]]\nname = 'a'\n\npath = 'b'\n", 4, "unknown key `path`"),
        ("\nkubernetes = 1.30\n", 2, "in quotes"),
        ("\n\nallow = ['nothing']\n", 3, "no such rule"),
        ("paths = [\n", 1, ""),
        ("\n[[target]]\npaths = 'a'\n", 2, "needs a name"),
        ("[[target]]\nname = 'a'\n[[target]]\nname = 'a'\n", 3, "another target"),
        ("[[target]]\nname = 'a'\nformat = 'json'\n", 3, "top of the file"),
        ("[target]\nname = 'a'\n", 1, "[[target]]"),
    ] {
        Project::with(&[("dryrun.toml", text)])
            .run("")
            .exits(2)
            .says(&format!("dryrun.toml:{line}:"))
            .says(words);
    }
}

#[test]
fn the_file_cannot_choose_what_runs() {
    for key in ["bin-dir", "cache-dir", "mirror", "origin", "pins"] {
        for table in ["", "[[target]]\nname = 'a'\n"] {
            let project = Project::with(&[("dryrun.toml", &format!("{table}{key} = 'x'\n"))]);
            project.run("").exits(2).says(&format!("`{key}` cannot be set here"));
        }
    }
    Project::with(&[("dryrun.toml", "apiserver-flag = 'audit-log-path=x'\n")])
        .run("")
        .exits(2)
        .says("not allowed");
}

#[test]
fn the_file_cannot_write_outside_its_folder() {
    let project = Project::with(&[("a.yaml", GOOD)]);
    let outside = project.temp().join("written");
    std::os::unix::fs::symlink(project.temp(), project.path("folder-link")).unwrap();
    std::os::unix::fs::symlink(&outside, project.path("file-link")).unwrap();
    for path in
        ["../temp/written", outside.to_str().unwrap(), "folder-link/written", "file-link", ".git/config"]
    {
        for setting in
            [format!("report = 'text={path}'"), format!("[[target]]\nname = 'a'\ndefaulted = '{path}'")]
        {
            project.write("dryrun.toml", format!("paths = 'a.yaml'\n{setting}\n"));
            project.run("").exits(2).says(&format!("cannot write {path}"));
        }
    }
    assert!(!outside.exists() && !project.path(".git").exists());
}
