//! `--watch` says what a fresh run says.

use std::io::BufReader;
use std::sync::mpsc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use crate::support::objects::{config_map, crd, custom, policy, service, workload};
use crate::support::{Project, Running, servers_in};

const WORDS: &str = "--format json --diff new --with with --base base";

struct Watching {
    _run: Running,
    reports: mpsc::Receiver<Value>,
}

impl Watching {
    fn start(project: &Project, words: &str) -> Self {
        let mut run = Running::start(&mut project.dryrun(&format!("{words} --watch -q")));
        let stdout = BufReader::new(run.child.stdout.take().unwrap());
        let (sender, reports) = mpsc::channel();
        std::thread::spawn(move || {
            serde_json::Deserializer::from_reader(stdout)
                .into_iter()
                .map_while(Result::ok)
                .try_for_each(|report| sender.send(report))
        });
        Self { _run: run, reports }
    }

    /// One save may be seen as two changes, so an earlier report may come first.
    #[track_caller]
    fn reaches(&self, is_expected: impl Fn(&Value) -> bool) {
        let mut last = Value::Null;
        while !is_expected(&last) {
            last = self
                .reports
                .recv_timeout(Duration::from_secs(60))
                .unwrap_or_else(|_| panic!("the last report was {last:#}"));
        }
    }
}

/// Each file, and what it may hold. `None` deletes it.
fn states() -> Vec<(&'static str, Vec<Option<String>>)> {
    let port = |name, port: u32| {
        Some(service(name, &format!("type: NodePort, ports: [{{port: 1, nodePort: {port}}}]")))
    };
    let quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 1}}}"
        .to_owned();
    let deployment = |spec| workload("Deployment", "d", spec, "");
    vec![
        ("new/crd.yaml", vec![Some(crd("Shelf", 9)), Some(crd("Shelf", 5)), None]),
        (
            "new/shelf.yaml",
            vec![
                Some(custom("Shelf", "a", "size: 7")),
                Some(format!("\n\n{}", custom("Shelf", "a", "size: 70"))),
            ],
        ),
        ("new/deep/port.yaml", vec![port("b", 30001), port("b", 30002), None]),
        (
            "new/app.yaml",
            vec![Some(deployment("")), Some(deployment("replicas: 3,")), Some("a: b: c".into())],
        ),
        (
            "with/rules.yaml",
            vec![None, Some(policy("deployments", "object.spec.replicas > 1", "", "")), Some(quota)],
        ),
        ("base/old.yaml", vec![port("a", 30001), Some(deployment("").replace("app: a", "app: b"))]),
    ]
}

#[test]
#[ignore = "it is long, so ci/generated runs it"]
fn every_report_equals_a_fresh_runs() {
    let project =
        Project::with(&[("new/fixed.yaml", &config_map("a")), ("with/fixed.yaml", &config_map("b"))]);
    let set = |name: &str, state: &Option<String>| match state {
        Some(text) => project.write(name, text),
        None => drop(std::fs::remove_file(project.path(name))),
    };
    let states = states();
    states.iter().for_each(|(name, states)| set(name, &states[0]));
    let watching = Watching::start(&project, WORDS);
    watching.reaches(Value::is_object);

    // Every state of every file, in a seeded order. DRYRUN_TEST_ROUNDS makes the sequence longer.
    let edits: Vec<_> = states
        .iter()
        .flat_map(|(name, states)| states[1..].iter().map(move |state| (*name, state.clone())))
        .collect();
    let mut runner = TestRunner::deterministic();
    for round in 0..std::env::var("DRYRUN_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap()) {
        let restored = states.iter().filter(|_| round > 0).map(|(name, states)| (*name, states[0].clone()));
        for (name, state) in Just(edits.iter().cloned().chain(restored).collect::<Vec<_>>())
            .prop_shuffle()
            .new_tree(&mut runner)
            .unwrap()
            .current()
        {
            if state == std::fs::read_to_string(project.path(name)).ok() {
                continue;
            }
            set(name, &state);
            let fresh = project.run(WORDS).json();
            watching.reaches(|report| *report == fresh);
        }
    }
}

#[test]
fn the_server_is_kept_until_something_stored_changes_or_it_dies() {
    let project =
        Project::with(&[("in/crd.yaml", &crd("Shelf", 5)), ("in/a.yaml", &custom("Shelf", "a", "size: 1"))]);
    let watching = Watching::start(&project, "--format json in --report json=in/.report");
    let errors = |count: u32| watching.reaches(|report| report["summary"]["errors"] == count);
    errors(0);
    let first = servers_in(&project.temp());

    // As an editor saves.
    project.write("draft", custom("Shelf", "a", "size: 7"));
    std::fs::rename(project.path("draft"), project.path("in/a.yaml")).unwrap();
    errors(1);
    assert_eq!(servers_in(&project.temp()), first);

    project.write("in/crd.yaml", crd("Shelf", 9));
    errors(0);
    let second = servers_in(&project.temp());
    assert!(second.len() == 2 && second != first);

    nix::sys::signal::kill(second[1].1, nix::sys::signal::Signal::SIGKILL).unwrap();
    crate::support::eventually("the server to die", || servers_in(&project.temp()).len() == 1);
    project.write("in/a.yaml", custom("Shelf", "a", "size: 70"));
    errors(1);
}

#[test]
fn links_swapped_folders_and_a_new_configuration_are_followed() {
    let project = Project::with(&[("shared/a.yaml", &config_map("a")), ("env/in/b.yaml", &config_map("b"))]);
    std::os::unix::fs::symlink("../../shared/a.yaml", project.path("env/in/a.yaml")).unwrap();
    let watching = Watching::start(&project, "--format json env/in");
    let counts = |field: &str, count: u32| watching.reaches(|report| report["summary"][field] == count);
    counts("accepted", 2);
    project.write("shared/a.yaml", config_map("A"));
    counts("rejected", 1);

    project.write("next/in/b.yaml", config_map("b"));
    for (from, to) in [("env", "old"), ("next", "env")] {
        std::fs::rename(project.path(from), project.path(to)).unwrap();
    }
    counts("documents", 1);
    project.write("env/in/b.yaml", config_map("B"));
    counts("rejected", 1);

    project.write("dryrun.toml", "skip = 'ConfigMap'");
    counts("skipped", 1);
}

#[test]
fn a_new_file_in_a_linked_folder_is_seen() {
    let project = Project::with(&[("in/a.yaml", &config_map("a")), ("shared/README", "")]);
    std::os::unix::fs::symlink("../shared", project.path("in/linked")).unwrap();
    let watching = Watching::start(&project, "--format json in");
    watching.reaches(|report| report["summary"]["documents"] == 1);
    project.write("shared/b.yaml", config_map("b"));
    watching.reaches(|report| report["summary"]["documents"] == 2);
}

#[test]
fn only_what_would_be_read_calls_for_another_run() {
    let project = Project::with(&[
        ("in/a.yaml", ""),
        ("in/run.log", ""),
        ("in/.hidden/a.yaml", ""),
        ("other.yaml", ""),
    ]);
    let checker = dryrun::Checker::new(dryrun::Check::new([project.path("in")]));
    let paths = ["in/a.yaml", "in/gone", "in", "", "in/run.log", "in/.hidden/a.yaml", "other.yaml"];
    let affects = paths.map(|path| checker.is_affected_by(&project.path(path)));
    assert_eq!(affects, [true, true, true, true, false, false, false]);
}
