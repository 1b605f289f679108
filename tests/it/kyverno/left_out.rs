//! `kyverno apply` passes much in silence. Each such policy must be named in a finding.

use super::fixtures::*;
use crate::cache::own_cache::{log_calls, run_logged};
use crate::support::{Outcome, Project, assert_findings, use_launchers};

const MAPS: &str = "kinds: [ConfigMap]";

#[test]
fn a_policy_that_is_dropped_or_lacks_its_context_is_not_checked() {
    let reads_map = "context: [{name: limits, configMap: {name: absent, namespace: default}}], \
        validate: {failureAction: Enforce, pattern: {metadata: {name: '{{ limits.data.name }}'}}}";
    let cluster = [
        needs_label("dropped", MAPS, "Enforce").replace("message:", "messag:"),
        needs_label("kept", MAPS, "Enforce"),
        needs_label(
            "selector",
            "kinds: [ConfigMap], namespaceSelector: {matchLabels: {tier: prod}}",
            "Enforce",
        ),
        classic("context", MAPS, reads_map),
        classic(
            "generates",
            MAPS,
            "generate: {apiVersion: v1, kind: Secret, name: a, namespace: a, data: {}}",
        ),
    ];
    let map = object("ConfigMap", "name: map, namespace: unknown, labels: {a: b}", "");
    let project = Project::with(&[("with.yaml", &stream(&cluster)), ("new.yaml", &map)]);
    assert_findings(
        &project.check("new.yaml --with with.yaml").exits(1),
        &[
            "note not-checked - -: ClusterPolicy dropped was not evaluated: kyverno cannot read it",
            "note not-checked - -: ClusterPolicy generates was not evaluated: the objects that it generates",
            "note not-checked map -: ClusterPolicy selector, rule check was not evaluated: it reads the Namespace unknown",
            "note not-checked map -: ClusterPolicy context, rule check was not evaluated: it reads configmaps/absent",
            "error policy map metadata.labels.kept: ClusterPolicy kept",
        ],
    );
}

#[test]
fn a_policy_under_check_that_kyverno_refuses_is_an_error() {
    let new = [validating("broken", "configmaps", "object.data.("), object("ConfigMap", "name: map", "")];
    let project = Project::with(&[("new.yaml", &stream(&new))]);
    let outcome = project.check("new.yaml --ignore-missing-crds").exits(1);
    let [message] = &outcome.headlines("policy")[..] else { panic!("{}", outcome.text()) };
    assert!(
        message.starts_with("Kyverno refuses ValidatingPolicy broken: its CEL does not compile"),
        "{message}"
    );
}

#[test]
fn without_the_program_a_policy_is_not_checked_and_strict_fails() {
    let project = Project::with(&[
        ("with.yaml", &needs_label("owner", MAPS, "Enforce")),
        ("new.yaml", &object("ConfigMap", "name: map", "")),
    ]);
    let mut command = project.dryrun("new.yaml --with with.yaml --strict");
    Outcome::of(use_launchers(&mut command).env("PATH", "/usr/bin:/bin"))
        .exits(1)
        .says("ClusterPolicy owner was not evaluated: kyverno is not on PATH");
}

#[test]
fn no_engine_starts_without_a_policy() {
    let project = Project::with(&[("new.yaml", &deployment("web", ""))]);
    for program in ["kyverno", "opa"] {
        log_calls(&project, program);
    }
    let (outcome, calls) = run_logged(&project, "new.yaml");
    assert_eq!(calls, [""; 0]);
    outcome.exits(0).never_says("kyverno").never_says("opa ");
}
