//! Tests the parser of the server's messages on the responses that `ci/record-responses` recorded.

use serde::Deserialize;
use serde_json::{Value, json};

use super::server_messages::{blame, field_errors, without_version_differences};
use super::status::{Blame, Cause, FieldError, MissingKind, Status};

const VERSIONS: [&str; 5] = [
    include_str!("../../tests/recorded/1.30.json"),
    include_str!("../../tests/recorded/1.31.json"),
    include_str!("../../tests/recorded/1.32.json"),
    include_str!("../../tests/recorded/1.33.json"),
    include_str!("../../tests/recorded/1.34.json"),
];

/// The status and its errors on each version.
fn recorded(name: &str) -> impl Iterator<Item = (Status, Vec<FieldError>)> {
    VERSIONS.iter().map(move |json| {
        let entry = serde_json::from_str::<Value>(json).unwrap()[name].take();
        let status = Status::deserialize(&entry["status"]).unwrap();
        let errors = field_errors(&status, &entry["object"]);
        (status, errors)
    })
}

#[test]
fn each_refusal_gives_its_status_cause_and_field() {
    let policy = |name: &str| Cause::Policy(name.to_owned());
    let pull_policies = Cause::Unsupported(["Always", "IfNotPresent", "Never"].map(String::from).into());
    let table = [
        ("invalid", 422, Cause::Invalid, "spec.ports[0].port"),
        ("unsupported", 422, pull_policies, "spec.containers[0].imagePullPolicy"),
        ("apply-unknown-field", 500, Cause::UnknownField, "date"),
        ("apply-duplicate-key", 500, Cause::ListKey, "spec.containers[0].env[1]"),
        ("apply-bad-quantity", 500, Cause::Undecodable, ""),
        ("post-unknown-field", 400, Cause::UnknownField, "date"),
        ("post-wrong-type", 400, Cause::Undecodable, ""),
        ("patch-unknown-field", 422, Cause::UnknownField, "spec.colour"),
        ("patch-without-merge-key", 500, Cause::Other, ""),
        ("node-port-taken", 422, Cause::AlreadyAllocated, "spec.ports[0].nodePort"),
        ("cluster-ip-taken", 422, Cause::AlreadyAllocated, "spec.clusterIP"),
        ("health-port-taken", 500, Cause::AlreadyAllocated, "spec.healthCheckNodePort"),
        ("too-large", 500, Cause::TooLarge, ""),
        ("second-default-priority", 403, Cause::SecondDefaultPriorityClass, ""),
        ("no-namespace", 404, Cause::Missing(MissingKind::Namespace), "metadata.namespace"),
        ("no-service-account", 403, Cause::Missing(MissingKind::ServiceAccount), "spec.serviceAccountName"),
        ("no-priority-class", 403, Cause::Missing(MissingKind::PriorityClass), "spec.priorityClassName"),
        ("no-runtime-class", 403, Cause::Missing(MissingKind::RuntimeClass), "spec.runtimeClassName"),
        ("pod-security", 403, Cause::PodSecurity, "spec.hostNetwork"),
        ("limit-range", 403, Cause::LimitRange, "spec.containers[0].resources"),
        ("quota-exceeded", 403, Cause::QuotaExceeded(vec![("requests.cpu".into(), "1500m".into())]), ""),
        ("quota-needs-request", 403, Cause::QuotaNeedsRequest, ""),
        // Policies and CEL rules that repeat the server's own phrases are not taken for the server.
        ("policy-like-allocator", 422, policy("allocator"), ""),
        ("policy-like-decoder", 403, policy("decoder"), ""),
        ("policy-like-starting", 403, policy("starting"), ""),
        ("cel-like-allocator", 422, Cause::Invalid, "spec"),
    ];
    for (name, code, cause, path) in table {
        for (status, errors) in recorded(name) {
            let error = &errors[0];
            assert_eq!(
                (blame(&status), error.status.code, &error.cause, error.path.to_string().as_str()),
                (Blame::Object, code, &cause, path),
                "{name}"
            );
            assert_eq!(error.status.reason, status.reason);
        }
    }
}

#[test]
fn a_refusal_with_several_errors_gives_each() {
    for (_, errors) in recorded("apply-wrong-types") {
        let mut paths: Vec<_> = errors.iter().map(|error| error.path.to_string()).collect();
        paths.sort();
        assert_eq!(paths, ["data.a", "data.b"]);
    }
    for (_, errors) in recorded("cel-not-run") {
        assert_eq!(errors[1].cause, Cause::CelRulesNotRun);
    }
    assert!(recorded("already-exists").all(|(status, _)| status.is_already_exists()));
}

/// 1.30 and 1.31 word these alike, and were recorded in separate runs.
#[test]
fn random_text_is_masked() {
    for (name, mask) in [
        ("generated-name", "Bad-?????"),
        ("pod-security", "web-?????"),
        ("job-uid", "<uid>"),
        ("immutable-template", "(<address>)"),
    ] {
        let messages: Vec<String> = recorded(name)
            .map(|(_, errors)| errors.into_iter().map(|error| error.message).collect())
            .collect();
        assert_eq!(messages[0], messages[1]);
        assert!(messages[0].contains(mask), "{}", messages[0]);
    }
}

#[test]
fn a_uid_that_the_user_wrote_is_shown() {
    let uid = "0b7e0f6e-1111-4222-8333-444455556666";
    let status = Status { code: 403, message: format!("no {uid}"), ..Status::default() };
    assert!(field_errors(&status, &json!({"data": {"a": uid}}))[0].message.contains(uid));
}

#[test]
fn versions_that_spell_a_value_differently_give_one_finding() {
    for name in ["job-uid", "struct-dump", "cluster-ip-taken", "immutable-template"] {
        let mut texts: Vec<_> =
            recorded(name).map(|(_, errors)| without_version_differences(&errors[0].message)).collect();
        texts.dedup();
        assert_eq!(texts.len(), 1, "{texts:?}");
    }
}

#[test]
fn only_a_known_500_is_blamed_on_the_object() {
    for (code, message, expected) in [
        (500, "etcdserver: request timed out", Blame::BusyServer),
        (500, "Internal error occurred: rpc error: code = Unavailable", Blame::BusyServer),
        (403, "pods \"a\" is forbidden: not yet ready to handle request", Blame::BusyServer),
        (504, "Timeout: request did not complete", Blame::FailedServer),
        (500, "Internal error occurred: something new", Blame::FailedServer),
        (500, "", Blame::FailedServer),
        (
            500,
            "failed to create typed patch object: .etcdserver: field not declared in schema",
            Blame::Object,
        ),
        (422, "etcdserver: is what a CEL rule says", Blame::Object),
    ] {
        assert_eq!(
            blame(&Status { code, message: message.into(), ..Status::default() }),
            expected,
            "{message}"
        );
    }
}
