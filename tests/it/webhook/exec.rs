//! Webhooks under `dryrun exec` and in the library, and envtest's variables.

use std::net::TcpListener;

use base64::prelude::*;
use dryrun::{ControlPlane, ControlPlaneOptions, ErrorKind};

use super::setup::{EXAMPLE, SCRIPTED, asking, configuration, project, run, scripted_configuration, shelf};
use crate::support::{Outcome, cache};

/// A shell function that repeats a command until it succeeds, for at most a minute.
const RETRY: &str = "retry() { for _ in $(seq 600); do \"$@\" && return; sleep 0.1; done; exit 9; }";

#[test]
fn exec_says_which_webhooks_will_not_run_and_offers_envtest_its_binaries() {
    let script = "kubectl apply -f later.yaml
        echo existing: $USE_EXISTING_CLUSTER
        $KUBEBUILDER_ASSETS/kube-apiserver --version; $KUBEBUILDER_ASSETS/etcd --version";
    let project = project(&[("later.yaml", &scripted_configuration("pods")), ("run.sh", script)]);
    let outcome = project.run("exec --with operator --kubernetes 1.33 -- sh run.sh").exits(0);
    assert_eq!(outcome.stderr.matches("will not run").count(), 4, "{}", outcome.text());
    outcome
        .says("the conversion webhook of CustomResourceDefinition shelves.library.example.com will not run")
        .says("the webhook rules.example.com of ValidatingWebhookConfiguration rules will not run")
        .says("--webhook shop/hooks=COMMAND runs it")
        .says("existing: true")
        .says("Kubernetes v1.33")
        .says("etcd Version");
}

#[test]
fn exec_routes_what_the_command_stores_and_fails_once_the_program_dies() {
    let script = format!(
        "{RETRY}
        denied() {{ kubectl create --dry-run=server -f user.yaml 2>&1 | grep 'denied the request'; }}
        kubectl apply --server-side -f later.yaml && retry denied
        kubectl apply --server-side -f later.yaml && retry denied && echo applied twice
        kubectl create -f die.yaml; true"
    );
    let project = project(&[
        ("later.yaml", &scripted_configuration("configmaps")),
        ("user.yaml", &asking("ConfigMap", "user", "")),
        ("die.yaml", &asking("ConfigMap", "die", "")),
        ("run.sh", &script),
    ]);
    run(&project, SCRIPTED, "exec -- sh run.sh")
        .exits(2)
        .says("applied twice")
        .says("the program of --webhook shop/hooks died")
        .never_says("will not run");
}

/// The script does what envtest's `WebhookInstallOptions` and a suite's manager do.
#[test]
fn exec_calls_the_webhooks_of_an_envtest_suite_until_it_ends() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let client = format!(
        "url: 'https://127.0.0.1:{port}//validate', caBundle: {}",
        BASE64_STANDARD.encode(identity.cert.pem())
    );
    let script = format!(
        "{RETRY}
        export DRYRUN_WEBHOOK_CERTS=$TMPDIR/envtest-serving-certs-1 DRYRUN_WEBHOOK_PORT={port}
        cp -r certs $DRYRUN_WEBHOOK_CERTS
        python3 scripted.py & trap \"kill $!\" EXIT
        denied() {{ kubectl create --dry-run=server -f user.yaml 2>&1 | grep 'denied the request'; }}
        kubectl create -f suite.yaml && retry denied
        rm -r $DRYRUN_WEBHOOK_CERTS
        retry kubectl create -f user.yaml"
    );
    let project = project(&[
        ("go.mod", "module shop\nrequire sigs.k8s.io/controller-runtime v0.22.0\n"),
        ("certs/tls.crt", &identity.cert.pem()),
        ("certs/tls.key", &identity.signing_key.serialize_pem()),
        ("suite.yaml", &configuration("Validating", "suite", &client, "configmaps")),
        ("user.yaml", &asking("ConfigMap", "user", "")),
        ("run.sh", &script),
    ]);
    project.run("exec -- sh run.sh").exits(0).says("denied the request").never_says("will not run");
}

#[tokio::test]
async fn the_library_runs_webhooks_and_reports_one_that_nothing_names() {
    let project = project(&[
        ("old.yaml", &shelf("v1", "old", "volumes: 3")),
        ("full.yaml", &shelf("v2", "full", "books: 501")),
    ]);
    let example = EXAMPLE.replace("./example", &format!("'{}'", project.path("example").display()));
    let mut options = ControlPlaneOptions::default();
    options.server.binaries.cache_dir = Some(cache());
    options.server.binaries.offline = true;
    options.with = ["operator", "old.yaml"].map(|name| project.path(name).into()).into();
    options.webhooks =
        [&example, &example.replacen("hooks", "unused", 1)].map(|it| it.parse().unwrap()).into();
    let control_plane = ControlPlane::start(options).await.unwrap();
    assert_eq!(control_plane.notes().len(), 0, "{:?}", control_plane.notes());

    // These block the test's runtime, and the webhooks must answer all the same.
    let kubectl = |words: &str| {
        let mut command = control_plane.command(crate::support::tools().join("kubectl"));
        Outcome::of(command.args(words.split(' ')).current_dir(project.path("")))
    };
    kubectl("get shelves.v2.library.example.com old -o yaml").exits(0).says("books: 3");
    kubectl("create -f full.yaml").exits(1).says("a shelf holds at most 500 books");

    let error = control_plane.sync_webhooks().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Options);
    assert!(error.to_string().starts_with("--webhook library/unused: no webhook configuration"), "{error}");
}
