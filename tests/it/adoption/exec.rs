//! `dryrun exec`.

use std::net::TcpStream;
use std::process::Command;

use nix::sys::signal::Signal;

use super::{GOOD, assert_cleaned_up};
use crate::support::{Outcome, Project, Running};

fn shell(project: &Project, options: &str, script: &str) -> Command {
    let mut command = project.dryrun(&format!("exec {options} -- sh -ec"));
    command.arg(script);
    command
}

#[test]
fn kubectl_and_helm_work_on_a_server_that_holds_the_with_objects_and_then_is_gone() {
    let project = Project::with(&[
        ("with/crd.yaml", include_str!("../../../crds/rooms.yaml")),
        ("with/map.yaml", GOOD),
        ("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n"),
        (
            "chart/templates/room.yaml",
            "apiVersion: library.example.com/v1\nkind: ReadingRoom\nmetadata: {name: east}\nspec: {opens: 9, closes: 17}\n",
        ),
    ]);
    let script = "kubectl get configmap good -o jsonpath='in {.metadata.namespace};'
        helm install rooms ./chart >/dev/null
        kubectl get readingroom east -o jsonpath='{.spec.seats} seats'
        kubectl config view -o jsonpath='{.clusters[0].cluster.server}' >server
        exit 7";
    let mut command = shell(&project, "--with with -n library", script);
    let outcome = Outcome::of(command.env("KUBECONFIG", "absent").env("HELM_KUBECONTEXT", "absent")).exits(7);
    assert_eq!(outcome.stdout, "in library;20 seats");
    assert!(TcpStream::connect(project.read("server").strip_prefix("https://").unwrap()).is_err());
    assert_cleaned_up(&project);
}

#[test]
fn a_signal_reaches_the_command_while_the_server_still_answers() {
    let project = Project::new();
    let script = "trap 'kubectl get namespace default -o name >answer; exit 9' TERM; echo ready >&2
        for _ in $(seq 600); do sleep 0.1; done";
    let mut running = Running::start(&mut shell(&project, "", script));
    running.hear("ready");
    running.signal(Signal::SIGTERM);
    running.finish().exits(9);
    assert_eq!(project.read("answer"), "namespace/default\n");
    assert_cleaned_up(&project);
}

#[test]
fn a_command_that_is_killed_or_missing_ends_as_in_a_shell() {
    let project = Project::new();
    Outcome::of(&mut shell(&project, "", "kill -KILL $$")).exits(137);
    project.run("exec -- ./absent").exits(127).says("cannot run ./absent");
    project.run("exec --kubernetes 1.33,1.34 -- true").exits(2).says("one version");
    project.run("exec --with absent -- touch ran").exits(2).says("cannot read absent");
    assert!(!project.path("ran").exists());
    assert_cleaned_up(&project);
}
