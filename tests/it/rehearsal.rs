//! `--rehearse`, on the cases of `tests/rehearsals` and beside other options.

use std::fs;

use serde_json::Value;

use crate::support::objects::workload;
use crate::support::{Outcome, Project, files_below, helm3, repository, use_launchers};

/// The ordinary check foretells these stalls.
const OTHER_ERRORS: [&str; 2] = ["quota", "hook-order"];

/// A copy of one folder of cases.
struct Cases {
    project: Project,
    words: String,
    /// The place, severity and rule of each finding, and some words of its message.
    expected: Vec<(String, String)>,
}

impl Cases {
    fn of(name: &str) -> Self {
        let (folder, project) = (repository().join("tests/rehearsals").join(name), Project::new());
        let mut expected = Vec::new();
        for path in files_below(&folder) {
            let (file, text) = (path.to_str().unwrap(), fs::read_to_string(folder.join(&path)).unwrap());
            for (line, number) in text.lines().zip(1..) {
                let mut marks = ["# error ", "# warning ", "# note "].into_iter();
                let Some(start) = marks.find_map(|mark| line.find(mark)) else { continue };
                let (kind, words) = line[start + 2..].split_once(": ").unwrap();
                let place =
                    if file == "command" { "null:null".to_owned() } else { format!("{file}:{number}") };
                expected.push((format!("{place} {kind}"), words.to_owned()));
            }
            project.write(file, text);
        }
        project.git("init");
        let words = format!("--format json --rehearse {}", project.read("command").lines().next().unwrap());
        Self { project, words, expected }
    }

    fn assert_hold(&self, outcome: Outcome) {
        let (report, mut missing, mut unexpected) = (outcome.json(), self.expected.clone(), Vec::new());
        let has_error = missing.iter().any(|(place, _)| place.contains(" error "));
        for finding in report["findings"].as_array().unwrap().iter().filter(|finding| is_compared(finding)) {
            let [file, line, severity, rule] = ["file", "line", "severity", "rule"].map(|key| &finding[key]);
            let (place, message) = (
                format!("{file}:{line} {severity} {rule}").replace('"', ""),
                finding["message"].as_str().unwrap(),
            );
            match missing.iter().position(|(own, words)| *own == place && message.contains(words)) {
                Some(position) => drop(missing.remove(position)),
                None => unexpected.push(format!("{place}: {message}")),
            }
        }
        assert!(
            missing.is_empty() && unexpected.is_empty(),
            "missing: {missing:#?}\nunexpected: {unexpected:#?}"
        );
        outcome.exits(has_error.into()).says("rehearsed ");
        assert_eq!(files_below(&self.project.temp()), Vec::<std::path::PathBuf>::new());
    }
}

fn is_compared(finding: &Value) -> bool {
    let rule = finding["rule"].as_str().unwrap();
    ["unschedulable", "stalled"].contains(&rule)
        || finding["reason"] == "rehearsal"
        || (finding["severity"] == "error" && !OTHER_ERRORS.contains(&rule))
}

macro_rules! folders {
    ($($test:ident)*) => {
        $(#[test]
        fn $test() {
            let cases = Cases::of(&stringify!($test).replace('_', "-"));
            cases.assert_hold(cases.project.run(&cases.words));
        })*
    };
}

folders! { argocd autoscaled flux helm_hook_endless helm_hook_no_room helm_hook_waits helm_hooks_pass kyverno made_nodes own_nodes }

#[test]
fn helm_3_itself_installs_the_base_and_upgrades_it() {
    let cases = Cases::of("helm-hook-no-room");
    let log = cases.project.path("helm.log");
    cases.project.write_program(
        "bin/helm",
        &format!("echo \"$1 $2\" >> '{}'\nexec '{}' \"$@\"", log.display(), helm3().display()),
    );
    let mut command = cases.project.dryrun(&cases.words);
    command.env("PATH", format!("{}:/usr/bin:/bin", cases.project.path("bin").display()));
    cases.assert_hold(Outcome::of(use_launchers(&mut command)));
    assert!(cases.project.read("helm.log").ends_with("install --no-hooks\nupgrade --wait\n"));
}

#[test]
fn under_changed_the_unchanged_units_take_room() {
    let app = |name: &str, cpu: u32| {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, \
             spec: {{containers: [{{name: a, image: a, resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}"
        )
    };
    let node = "{apiVersion: v1, kind: Node, metadata: {name: only}, status: {allocatable: {cpu: 4}}}";
    let project = Project::with(&[
        ("node.yaml", node),
        ("old/kustomization.yaml", "resources: [pod.yaml, pending.yaml]"),
        // It was pending before, so it is no fault of the change.
        ("old/pending.yaml", &app("pending", 9)),
        ("old/pod.yaml", &app("old", 3)),
        ("new/kustomization.yaml", "resources: [pod.yaml]"),
        ("new/pod.yaml", &app("first", 1)),
    ]);
    project.commit();
    project.write("new/pod.yaml", app("second", 2));
    let outcome = project.check("-k old -k new --with node.yaml --base HEAD --changed --rehearse").exits(1);
    assert_eq!(outcome.headlines("unschedulable"), ["a Pod cannot be scheduled: Insufficient cpu"]);
    assert_eq!(outcome.documents("name"), ["second"]);
}

#[test]
fn too_many_pods_are_refused() {
    let project = Project::with(&[("app.yaml", &workload("Deployment", "web", "replicas: 5001,", ""))]);
    project.run("app.yaml --rehearse").exits(2).says("5001 Pods, and the limit is 5000");
}
