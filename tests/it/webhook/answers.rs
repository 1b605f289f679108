//! What a webhook's answers become in a report.

use std::io::BufReader;

use serde_json::{Value, json};

use super::setup::{
    EXAMPLE, SCRIPTED, asking, configuration, dryrun, project, run, scripted_configuration, shelf,
};
use crate::support::objects::{config_map, policy, service, stream, workload};
use crate::support::{Outcome, Running};

#[test]
fn the_example_validates_mutates_and_converts() {
    let old = [shelf("v1", "moved", "volumes: 1"), shelf("v1", "same", "volumes: 7")];
    let new = [
        shelf("v2", "moved", "books: 1, room: attic"),
        shelf("v2", "same", "books: 7"),
        shelf("v2", "empty", "books: 0"),
    ];
    let project = project(&[
        ("old/more.yaml", &stream(&[&old[0], &old[1]])),
        ("more.yaml", &stream(&[&new[0], &new[1], &new[2]])),
        // Only the mutating webhook gives most of these shelves a room.
        ("policy.yaml", &policy("shelves", "has(object.spec.room)", "", "")),
    ]);
    let words = "--format json app more.yaml --with operator --with policy.yaml --base old --diff";
    let outcome = run(&project, EXAMPLE, words).exits(1);
    let mut places = outcome.places();
    places.sort();
    assert_eq!(
        places,
        [
            "server-warning more.yaml:6",
            "webhook app/app.yaml:12",
            "webhook app/app.yaml:28",
            "webhook more.yaml:2"
        ],
        "{}",
        outcome.text()
    );
    let report = outcome.json();
    let operations = outcome.documents("operation");
    assert_eq!(operations[3..], ["update", "update", "create"], "{report:#}");
    // The shelf that only changes its version has no diff, and the old one was given its room too.
    let [poetry, moved, _empty] = &report["diff"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(poetry["object"]["spec"], json!({"books": 120, "room": "hall"}));
    assert_eq!(moved["changes"], json!([{"field": "spec.room", "old": "hall", "new": "attic"}]));
    outcome
        .says("a shelf holds at most 500 books")
        .says("its Pods would be refused: admission webhook")
        .says("a shelf cannot be moved")
        .says("the shelf is empty");
}

#[test]
fn a_denial_is_an_error_whatever_its_code_and_keeps_secrets() {
    let documents = [
        asking("ConfigMap", "user", ""),
        asking("ConfigMap", "exists", ""),
        asking("ConfigMap", "busy", ""),
        asking("Secret", "quote", "stringData: {password: correct-horse-battery}"),
        asking("ConfigMap", "words", "data: {\n  size: big,\n  colour: red}"),
        "{apiVersion: v1, kind: Namespace, metadata: {name: new, labels: {do: user}}}".to_owned(),
        config_map("fine"),
        // The configuration counts although it comes last, and one without a program gets its note.
        scripted_configuration("'*'"),
        configuration("Validating", "other", "url: 'https://127.0.0.1:7070'", "'*'"),
    ];
    let project = project(&[("a.yaml", &stream(&documents.each_ref().map(String::as_str)))]);
    let outcome = run(&project, SCRIPTED, "--format json a.yaml --as alice").exits(1);
    let denied: Vec<_> = outcome.places().into_iter().filter(|place| place.starts_with("webhook ")).collect();
    assert_eq!(
        denied,
        [2, 4, 6, 8, 12, 14].map(|line| format!("webhook a.yaml:{line}")),
        "{}",
        outcome.text()
    );
    assert_eq!(outcome.documents("verdict")[6..], ["accepted"; 3]);
    outcome
        .says("CREATE by alice, dry run: True")
        .says("admission webhooks do not run unless --webhook names their Service")
        .says("is not checked (1 document)")
        .never_says("correct-horse")
        .never_says("Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5");
}

#[test]
fn pod_security_and_the_rules_see_the_mutated_pods() {
    let labelled =
        |action: &str| workload("Deployment", action, "", "").replace("app: a", &format!("do: {action}"));
    let to_mesh = |action: &str| {
        service(action, &format!("selector: {{do: {action}}}, ports: [{{port: 1, targetPort: mesh}}]"))
    };
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}";
    let injector = configuration(
        "Mutating",
        "injector",
        "service: {namespace: shop, name: hooks, path: /mutate}",
        "pods",
    );
    let documents = [
        labelled("host"),
        labelled("sidecar"),
        to_mesh("sidecar"),
        labelled("plain"),
        to_mesh("plain"),
        labelled("astray"),
    ];
    let project = project(&[
        ("old/same.yaml", &config_map("same")),
        ("same.yaml", &config_map("same")),
        ("cluster.yaml", &stream(&[namespace, &injector])),
        ("a.yaml", &stream(&documents.each_ref().map(String::as_str))),
    ]);
    let outcome = run(
        &project,
        SCRIPTED,
        "--format json a.yaml same.yaml --with cluster.yaml -n shop --base old --diff",
    )
    .exits(1);
    assert_eq!(
        outcome.places(),
        ["pod a.yaml:2", "unknown-port a.yaml:10", "webhook a.yaml:12"],
        "{}",
        outcome.text()
    );
    // Only their Pods are mutated, so the diff has the new objects as they are written.
    outcome
        .says("\"action\": \"create\"")
        .never_says("revisionHistoryLimit")
        .never_says("sessionAffinity")
        .says("hostPID=true")
        .says("the patch of a mutating webhook does not fit")
        .never_says("was not run on these Pods");
}

#[test]
fn an_answer_is_never_reused() {
    let project = project(&[
        ("hooks.yaml", &scripted_configuration("configmaps")),
        ("a.yaml", &asking("ConfigMap", "read", "")),
        ("verdict", "first"),
    ]);
    let words = "--format json -q a.yaml --with hooks.yaml";
    let without = || {
        Outcome::of(crate::support::use_launchers(&mut project.dryrun(words)).env_remove("DRYRUN_NO_CACHE"))
    };
    without().exits(0);

    let mut command = dryrun(&project, SCRIPTED, &format!("{words} --watch"));
    let mut watching = Running::start(command.env_remove("DRYRUN_NO_CACHE"));
    let stdout = BufReader::new(watching.child.stdout.take().unwrap());
    let mut reports = serde_json::Deserializer::from_reader(stdout).into_iter::<Value>();
    let mut next_message = || reports.next().unwrap().unwrap()["findings"][0]["message"].to_string();
    assert!(next_message().contains("denied the request: first"));
    // The object stays the same, and only the program's answer changes.
    project.write("verdict", "second");
    project.write("a.yaml", format!("# edited\n{}", asking("ConfigMap", "read", "")));
    assert!(next_message().contains("denied the request: second"));

    without().exits(0).never_says("denied");
}

#[test]
fn changed_sends_what_a_changed_configuration_matches() {
    let project = project(&[
        ("all/hooks.yaml", &scripted_configuration("secrets")),
        ("all/map.yaml", &asking("ConfigMap", "user", "")),
        ("all/other.yaml", &service("other", "ports: [{port: 1}]")),
    ]);
    project.commit();
    project.write("all/hooks.yaml", scripted_configuration("configmaps"));
    let outcome = run(&project, SCRIPTED, "--format json all --base HEAD --changed").exits(1);
    assert_eq!(outcome.documents("name"), ["rules", "user"]);
    outcome.says("UPDATE by dryrun");
}
