//! A target that cannot be checked is exit 2, and the others are still reported.

use serde_json::json;

use super::readers::{EVERY_REPORT, column, junit_cases, page, workflow_commands};
use super::runner::{Runner, release_host};
use super::{BAD, GOOD, readers};
use crate::support::{Project, Running, eventually};

const CONFIG: &str = "[[target]]\nname = 'broken <b>'\npaths = 'absent.yaml'\ndefaulted = 'kept.yaml'\n\
    [[target]]\nname = 'sound'\npaths = 'a.yaml'\n";
const CAUSE: &str = "target broken <b> could not be checked: cannot read absent.yaml";

#[test]
fn every_format_names_the_failed_target_beside_the_others() {
    let project = Project::with(&[("dryrun.toml", CONFIG), ("a.yaml", GOOD), ("kept.yaml", "earlier")]);
    let outcome = project.run(&format!("-q {EVERY_REPORT}")).exits(2);
    assert!(
        outcome.stdout.starts_with(CAUSE)
            && outcome.stderr.starts_with("error: target broken <b>: cannot read")
    );
    assert_eq!(project.read("kept.yaml"), "earlier");

    let text = project.read("out/text");
    assert!(
        text.starts_with("sound: 1 document") && text.lines().last().unwrap().starts_with(CAUSE),
        "{text}"
    );
    let report = readers::json(&project, "out/json");
    assert_eq!(column(&report["runs"], "/target"), json!(["sound"]));
    assert_eq!(column(&report["failedRuns"], "/target"), json!(["broken <b>"]));
    assert_eq!([&report["summary"]["accepted"], &report["summary"]["failedRuns"]], [1, 1]);
    let annotation = &workflow_commands(&project.read("out/github"))[0];
    assert!(annotation.name == "error" && annotation.message.starts_with(CAUSE));
    assert_eq!(
        readers::json(&project, "out/sarif")["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
    assert_eq!(column(&readers::json(&project, "out/gitlab"), "/severity"), json!(["blocker"]));
    assert_eq!(
        junit_cases(&project.read("out/junit"))[1],
        "target broken <b> | dryrun | could not check | error"
    );
    let page = page(&project.read("out/markdown"));
    assert!(page.prose.starts_with("dryrun could not check everything") && page.html.is_empty());
    assert!(page.code.contains("broken <b>"));
}

#[test]
fn the_action_annotates_the_other_targets_and_exits_2() {
    let project = Project::with(&[("dryrun.toml", CONFIG), ("a.yaml", BAD)]);
    let mut runner = Runner::new(&project, release_host());
    let outcome = runner.action(&json!({})).exits(2).says(CAUSE);
    assert_eq!(workflow_commands(&outcome.stdout)[1].brief(), "error a.yaml:4");
    assert!(
        runner.summary().starts_with("## dryrun could not check") && runner.summary().contains("No_Good")
    );
}

#[test]
fn watch_reports_the_other_targets_until_the_failed_one_is_repaired() {
    let project = Project::with(&[("dryrun.toml", CONFIG), ("a.yaml", GOOD)]);
    let mut run = Running::start(&mut project.dryrun("--watch --report text=report.txt"));
    run.hear("watching for changes");
    assert!(
        project.read("report.txt").contains("sound: 1 document")
            && project.read("report.txt").contains(CAUSE)
    );
    project.write("absent.yaml", GOOD);
    eventually("both targets to be checked", || {
        project.read("report.txt").matches("1 accepted").count() == 2
    });
}

#[test]
fn if_no_target_can_be_checked_each_error_is_printed_and_there_is_no_report() {
    let outcome = Project::with(&[("dryrun.toml", CONFIG)]).run("").exits(2);
    assert_eq!(outcome.says("target broken <b>: cannot read").says("target sound: cannot read").stdout, "");
}
