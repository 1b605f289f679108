//! The public API, as another crate sees it.

#[path = "../../../examples/controller.rs"]
#[expect(dead_code, reason = "its main is for cargo run")]
mod controller;

use dryrun::{Check, ControlPlane, ControlPlaneOptions, ErrorKind, Format, Rule, ServerOptions, Severity};

use super::BAD;
use crate::support::{Project, cache, repository, tools};

fn server() -> ServerOptions {
    let mut server = ServerOptions::default();
    server.binaries.cache_dir = Some(cache());
    server.binaries.offline = true;
    server
}

#[tokio::test]
async fn the_example_controller_retries_until_its_namespace_appears_and_its_children_are_collected() {
    let mut options = ControlPlaneOptions::default();
    options.server = server();
    options.server.binaries.bin_dir = Some(tools());
    options.with.push(repository().join("examples/operator").into());
    options.controllers = true;
    // An operator's tests may start it from any task.
    let control_plane = tokio::spawn(ControlPlane::start(options)).await.unwrap().unwrap();
    let (client, kubeconfig) = (control_plane.client(), control_plane.kubeconfig().to_owned());

    let events = controller::demonstrate(client.clone()).await.unwrap();
    assert_eq!(
        events,
        [
            r#"reconcile failed: namespaces "east" not found; next try in 50ms"#,
            r#"reconcile failed: namespaces "east" not found; next try in 100ms"#,
            r#"reconcile failed: namespaces "east" not found; next try in 200ms"#,
            "reconcile succeeded: 20 seats, and 2 catalogue Pods are ready",
            "the branch is deleted, and its notice, Deployment and Pods are collected",
        ]
    );

    assert!(kubeconfig.exists());
    drop(control_plane);
    assert!(!kubeconfig.exists() && client.apiserver_version().await.is_err());
}

#[tokio::test]
async fn a_refusal_is_a_finding_and_a_missing_input_is_an_error() {
    let project = Project::with(&[("a.yaml", BAD)]);
    let run = |name: &str| {
        let mut check = Check::new([project.path(name)]);
        check.server = server();
        tokio::spawn(async move { check.run().await })
    };
    let report = run("a.yaml").await.unwrap().unwrap();
    assert!(report.fails(Severity::Error));
    assert_eq!(
        (report.findings[0].rule, report.findings[0].field.as_deref()),
        (Rule::Server, Some("metadata.name"))
    );
    assert!(Format::ALL.iter().all(|&format| report.render(format).contains("No_Good")));
    assert_eq!(run("absent").await.unwrap().unwrap_err().kind(), ErrorKind::Input);
}
