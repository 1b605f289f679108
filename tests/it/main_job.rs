//! The README's commands, and the shape of the two basic reports.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Outcome, Project, newer_etcd, repository, tools};

fn in_repository(words: &str) -> Outcome {
    Outcome::of(Project::new().dryrun(words).current_dir(repository()))
}

/// The text report without its time.
fn timeless(outcome: &Outcome) -> &str {
    outcome.stdout.rsplit_once(" (").unwrap().0
}

#[test]
fn with_no_input_the_default_folders_pass() {
    in_repository("").exits(0).says("7 documents on Kubernetes 1.34.3: 7 accepted, 0 rejected");
}

#[test]
fn the_refused_examples_are_refused_on_their_lines() {
    insta::assert_snapshot!(timeless(&in_repository("crds examples/refused").exits(1)));
}

#[test]
fn the_upgrade_example_shows_its_change_and_its_fault() {
    insta::assert_snapshot!(timeless(
        &in_repository("examples/upgrade/new --base examples/upgrade/base --diff").exits(1)
    ));
}

#[test]
fn the_admission_example_points_into_the_workloads() {
    insta::assert_snapshot!(timeless(&in_repository("examples/admission").exits(1)));
}

#[test]
fn the_json_report_has_the_promised_fields() {
    let report =
        in_repository("--format json --with crds examples/refused/loan.yaml -n library").exits(1).json();
    let file = "examples/refused/loan.yaml";
    let expected = json!({
        "version": 1,
        "runs": [{"target": null, "kubernetes": "1.34.3", "origin": "conda-forge"}],
        "summary": {"documents": 1, "accepted": 0, "rejected": 1, "skipped": 0, "errors": 1, "warnings": 0,
            "partlyChecked": 0, "units": 0, "unitsNotRendered": 0, "unitsFailed": 0, "failedRuns": 0},
        "failedRuns": [],
        "units": [],
        "documents": [{"run": 0, "file": file, "line": 2, "apiVersion": "library.example.com/v1", "kind": "LoanPolicy",
            "namespace": "library", "name": "overnight", "operation": "create", "verdict": "rejected", "unit": null,
            "checks": {"create": {"result": "failed"}, "update": {"result": "not-applicable"},
                "pods": {"result": "not-applicable"}, "quota": {"result": "not-applicable"}}}],
        "findings": [{"run": 0, "document": 0, "rule": "server", "severity": "error", "field": "spec", "file": file,
            "line": 6, "column": 1, "kubernetes": ["1.34.3"], "status": {"code": 422, "reason": "Invalid"},
            "message": "spec: Invalid value: \"object\": the reminder must come before the loan ends"}],
    });
    assert_eq!(report, expected);
}

#[test]
fn helm_output_on_standard_input_names_its_template() {
    let project = Project::new();
    let mut child = project.dryrun("-").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let rendered = "---\n# Source: shop/templates/map.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: No_Good}\n";
    child.stdin.take().unwrap().write_all(rendered.as_bytes()).unwrap();
    Outcome::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("<stdin>:5:12")
        .says("rendered from shop/templates/map.yaml");
}

#[test]
fn what_cannot_be_checked_is_exit_2() {
    let project = Project::with(&[("empty/notes.yaml", "# nothing\n")]);
    project.run("absent").exits(2).says("cannot read absent");
    project.run("").exits(2).says("no ./crds or ./manifests");
    project.run("empty").exits(2).says("no Kubernetes documents");
    project.run("--no-such-option").exits(2);
    project.run("- --with -").exits(2).says("only once");
}

/// Each server is started without the APIs that this input does not use.
#[test]
fn every_tested_version_starts_for_the_smallest_input() {
    let project = Project::with(&[("a.yaml", &crate::support::objects::config_map("a"))]);
    project.run("a.yaml --kubernetes 1.30,1.31,1.32,1.33,1.34").exits(0).never_says("starting again");
}

/// The official origin runs etcd 3.5 or later, which logs its own arguments on every start.
#[test]
fn the_main_job_runs_on_etcd_3_5_and_an_error_is_not_blamed_on_a_tuning_flag() {
    let project = Project::new();
    let link = |target: &Path, name| std::os::unix::fs::symlink(target, project.path(name)).unwrap();
    link(&tools().join("kube-apiserver"), "kube-apiserver");
    link(&newer_etcd(), "etcd");
    let run = |words| in_repository(&format!("{words} --bin-dir {}", project.path("").display()));
    run("crds manifests").exits(0).says("7 accepted, 0 rejected").never_says("tuning flag");
    run("crds examples/refused").exits(1).says("3 accepted, 3 rejected");

    // With a file size limit, etcd logs its arguments and then exits because it cannot write its data.
    std::fs::remove_file(project.path("etcd")).unwrap();
    project.write_program(
        "etcd",
        &format!("trap '' XFSZ; ulimit -f 64; exec '{}' \"$@\"", newer_etcd().display()),
    );
    run("crds").exits(2).says("etcd died (exit status").never_says("tuning flag");
}
