//! A program that fails gives no verdict, and none outlives dryrun.

use nix::sys::signal::Signal;

use super::setup::{EXAMPLE, SCRIPTED, asking, dryrun, project, run, scripted_configuration};
use crate::support::{Running, eventually, servers_in};

#[test]
fn a_program_that_dies_or_hangs_ends_the_run_even_if_failures_are_ignored() {
    for (action, seconds, words) in
        [("die", 30, "the program of --webhook shop/hooks died"), ("hang", 5, "failed calling webhook")]
    {
        let settings = format!("timeoutSeconds: {seconds}, failurePolicy: Ignore");
        let hooks = scripted_configuration("secrets").replace("timeoutSeconds: 30", &settings);
        let secret = asking("Secret", action, "stringData: {password: correct-horse-battery}");
        let project = project(&[("hooks.yaml", &hooks), ("a.yaml", &secret)]);
        run(&project, SCRIPTED, "a.yaml --with hooks.yaml")
            .exits(2)
            .says(words)
            .says("the last request held {'password': ")
            .never_says("Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5");
        eventually("the program to be gone", || servers_in(&project.path("")).is_empty());
    }
}

#[test]
fn a_program_that_ends_early_has_its_log_shown_and_could_read_its_settings() {
    let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: library}, data: {mode: strict}}";
    let project = project(&[("operator/settings.yaml", settings)]);
    let program =
        "library/hooks=sleep 600 & kubectl get configmap settings -o jsonpath='mode {.data.mode}'; exit 7";
    run(&project, program, "app --with operator")
        .exits(2)
        .says("the program of --webhook library/hooks ended before it listened (exit status: 7)")
        .says("mode strict");
    eventually("its child to be gone", || servers_in(&project.path("")).is_empty());
}

#[test]
fn a_program_that_never_listens_runs_out_of_time() {
    let project = project(&[]);
    run(
        &project,
        "library/hooks=echo warming up; exec timeout 600 sleep 600",
        "app --with operator --timeout 15",
    )
    .exits(2)
    .says("did not listen within 15 s")
    .says("warming up");
    eventually("the program to be gone", || servers_in(&project.path("")).is_empty());
}

#[test]
fn a_signal_to_dryrun_ends_all_that_the_program_started() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let project = project(&[]);
        let program = "library/hooks=trap '' TERM; sleep 600 & touch started; wait";
        let running = Running::start(&mut dryrun(&project, program, "app --with operator"));
        eventually("the program to start", || project.path("started").exists());
        running.signal(signal);
        eventually("the program to be gone", || servers_in(&project.path("")).is_empty());
    }
}

#[test]
fn a_program_that_could_never_be_called_is_refused() {
    let project = project(&[("dryrun.toml", "")]);
    run(&project, "library/hook=true", "app --with operator").exits(2).says("did you mean library/hooks?");
    run(&project, "hooks=true", "app").exits(2).says("expected NAMESPACE/SERVICE=COMMAND");
    run(&project, EXAMPLE, "app --with operator --webhook library/hooks=true")
        .exits(2)
        .says("is given twice");
    project.write("dryrun.toml", "webhook = [\"library/hooks=touch ran\"]");
    project.run("app --with operator").exits(2).says("webhook");
    assert!(!project.path("ran").exists());
}
