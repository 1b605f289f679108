//! Several Kubernetes versions in one run.

use std::fs::File;

use serde_json::json;

use super::readers::{column, junit_cases};
use super::{BAD, assert_cleaned_up};
use crate::support::{Outcome, Project, repository};

/// Served until 1.31.
const OLD: &str = "apiVersion: flowcontrol.apiserver.k8s.io/v1beta3\nkind: PriorityLevelConfiguration\nmetadata: {name: old}\n\
    spec: {type: Limited, limited: {limitResponse: {type: Reject}}}\n";
/// Served from 1.34.
const NEW: &str = "apiVersion: resource.k8s.io/v1\nkind: DeviceClass\nmetadata: {name: new}\nspec: {}\n";

#[test]
fn standard_input_is_checked_on_five_versions_and_each_finding_names_its_versions() {
    let project = Project::with(&[("piped", &format!("{BAD}---\n{OLD}---\n{NEW}"))]);
    let mut command = project.dryrun(
        "- --kubernetes 1.30,1.31,1.32,1.33,1.34 --format json --report text=text --report junit=junit",
    );
    let report = Outcome::of(command.stdin(File::open(project.path("piped")).unwrap())).exits(1).json();

    let all = ["1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"];
    assert_eq!(column(&report["runs"], "/kubernetes"), json!(all));
    let findings = &report["findings"];
    assert_eq!(
        column(findings, "/rule"),
        json!(["server", "server-warning", "removed-api", "unknown-kind"]),
        "{findings:#}"
    );
    assert_eq!(column(findings, "/kubernetes"), json!([all, all[..2], all[2..], all[..4]]));
    assert!(project.read("text").contains("on Kubernetes 1.32.3, 1.33.4, 1.34.3"));

    let cases = junit_cases(&project.read("junit"));
    let failed =
        |name: &str| cases.iter().filter(|case| case.contains(name) && case.ends_with("failure")).count();
    assert_eq!((cases.len(), failed("No_Good"), failed(" old"), failed("new")), (15, 5, 3, 4));
    assert_cleaned_up(&project);
}

#[test]
fn a_refusal_that_versions_word_differently_is_one_finding() {
    let upgrade = repository().join("examples/upgrade");
    let outcome = Outcome::of(
        Project::new()
            .dryrun("new --base base --kubernetes 1.30,1.34 --diff --format json")
            .current_dir(upgrade),
    );
    let report = outcome.exits(1).json();
    assert_eq!(column(&report["findings"], "/rule"), json!(["update", "removed"]));
    assert_eq!(report["findings"][0]["kubernetes"], json!(["1.30.3", "1.34.3"]));
    assert_eq!(column(&report["diff"], "/action"), json!(["update", "update", "remove"]));
}

#[test]
fn two_names_of_one_version_are_one_run() {
    let project = Project::with(&[("a.yaml", BAD)]);
    assert_eq!(project.check("a.yaml --kubernetes 1.34,1.34.3").exits(1).places(), ["server a.yaml:4"]);
}

#[test]
fn a_version_that_is_not_pinned_stops_the_others() {
    let project = Project::with(&[("a.yaml", BAD)]);
    project.run("a.yaml --kubernetes 1.34,1.12").exits(2).says("1.12");
    assert_cleaned_up(&project);
}
