//! In a network namespace of their own, where fixed ports are free and the only other listener is the test's.

use super::setup::{configuration, project, shelf};
use crate::support::objects::{config_map, crd, custom, service, stream};
use crate::support::{Outcome, Project, use_launchers};

fn run_isolated(project: &Project, script: &str) -> Outcome {
    project.write("isolated.py", include_str!("isolated.py"));
    let mut command = project.command("unshare");
    command.args(["--net", "--map-root-user", "python3", "isolated.py", "sh", "-c", script]);
    Outcome::of(use_launchers(&mut command))
}

#[test]
fn no_stored_webhook_reaches_a_second_listener() {
    let (url, to_service) =
        ("url: 'https://127.0.0.1:7070'", "service: {namespace: default, name: outside, port: 7070}");
    let converted = crd("Box", 9)
        .replace("scope:", &format!("conversion: {{strategy: Webhook, webhook: {{conversionReviewVersions: [v1], clientConfig: {{{url}}}}}}}, scope:"))
        .replace("versions: [", "versions: [{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}, ");
    let callers = stream(&[
        &service("outside", "type: ExternalName, externalName: localhost, ports: [{port: 7070}]"),
        &converted,
        &configuration("Validating", "by-url", url, "configmaps"),
        &configuration("Mutating", "by-service", to_service, "configmaps"),
        // The port of the program's own Service does not choose where the call goes either.
        &configuration(
            "Validating",
            "by-port",
            "service: {namespace: library, name: hooks, port: 7070, path: /validate}",
            "configmaps",
        ),
    ]);
    let project = project(&[
        ("callers.yaml", &callers),
        ("map.yaml", &config_map("a")),
        ("box.yaml", &custom("Box", "a", "").replace("/v1", "/v2").replace(", spec: {}", "")),
        ("full.yaml", &shelf("v2", "full", "books: 501")),
    ]);
    // The example takes port 9443, as controller-runtime does. The last command stores the conversion as it is written.
    let script = "hook='--webhook library/hooks=./example --with operator'
        dryrun $hook callers.yaml map.yaml box.yaml full.yaml; echo check: $?
        dryrun exec $hook -- sh -c 'kubectl apply -f callers.yaml; kubectl wait --for=condition=Established crd --all
            kubectl create -f map.yaml; kubectl create -f box.yaml; kubectl create -f full.yaml'";
    let outcome = run_isolated(&project, script).says("check: 1").says("the listener was left alone");
    assert_eq!(outcome.text().matches("denied the request").count(), 2, "{}", outcome.text());
    outcome.says("no program of --webhook serves this");

    let control = "python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", 7070))'";
    run_isolated(&project, control).exits(0).says("the listener was reached");
}

#[test]
fn versions_and_other_runs_take_turns_at_a_fixed_port() {
    let project = project(&[]);
    // The first run holds the port until the second has said that it waits.
    let script = "hook='--webhook library/hooks=./example --with operator'
        dryrun exec $hook -- sh -c 'touch held; until grep -qs waiting log || test -e ended; do sleep 0.1; done' &
        until test -e held || ! kill -0 $!; do sleep 0.1; done
        dryrun $hook app --kubernetes 1.30,1.34 2> log; status=$?
        touch ended; wait; cat log; exit $status";
    run_isolated(&project, script)
        .exits(1)
        .says("--webhook library/hooks: waiting for a port that is taken")
        .says("a shelf holds at most 500 books")
        .says("1.30")
        .says("1.34");
}
