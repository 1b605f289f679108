//! A check passes only on a yes from the server, and says why where it was not made.

use serde_json::Value;

use crate::support::objects::{config_map, crd, custom, policy, stream, workload};
use crate::support::{Outcome, Project};

fn encrypted(document: &str) -> String {
    let ciphertext = |kind| format!("'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:{kind}]'");
    let document = document.replace("TEXT", &ciphertext("str")).replace("BOOL", &ciphertext("bool"));
    document.replace("NUMBER", &ciphertext("int")).replacen('{', "{sops: {version: 3.9.0}, ", 1)
}

/// Each document's create, update, Pods and quota results, with the reason of one that was not checked.
fn checks(outcome: &Outcome) -> Vec<String> {
    let word = |check: &Value| {
        check["reason"].as_str().or(check["result"].as_str()).unwrap().replace("not-applicable", "-")
    };
    let row = |document: &Value| {
        ["create", "update", "pods", "quota"].map(|name| word(&document["checks"][name])).join(" ")
    };
    outcome.json()["documents"].as_array().unwrap().iter().map(row).collect()
}

const QUOTA: &str = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: '9'}}}";

#[test]
fn each_check_has_its_own_result() {
    let moved = workload("Deployment", "moved", "", "");
    let new = stream(&[
        &workload("Deployment", "fine", "", ""),
        &moved.replace("app: a", "app: b"),
        &workload("Deployment", "invalid", "replicas: -1,", ""),
        &workload("Deployment", "denied", "", "hostNetwork: true,"),
        &workload("Deployment", "many", "replicas: 20,", ""),
        &custom("Unseen", "a", ""),
    ]);
    let with = stream(&[QUOTA, &policy("pods", "!has(object.spec.hostNetwork)", "", "")]);
    let project = Project::with(&[("new.yaml", &new), ("base.yaml", &moved), ("with.yaml", &with)]);
    let outcome = project.check("new.yaml --base base.yaml --with with.yaml --ignore-missing-crds").exits(1);
    assert_eq!(
        checks(&outcome),
        [
            "passed - passed passed",
            "passed failed passed passed",
            "failed - earlier-error earlier-error",
            "passed - failed passed",
            "passed - passed failed",
            "missing-crd - - missing-crd",
        ]
    );
}

#[test]
fn an_encrypted_value_hides_no_fault_and_causes_none() {
    let deployment = |name: &str, spec: &str, pod: &str| encrypted(&workload("Deployment", name, spec, pod));
    let typed = "dnsPolicy: TEXT, automountServiceAccountToken: BOOL, overhead: {cpu: TEXT},";
    let new = stream(&[
        &deployment("fine", "", "dnsPolicy: TEXT, automountServiceAccountToken: BOOL,"),
        &deployment(
            "denied",
            "",
            &format!("hostNetwork: true, {}", typed.replace(" overhead: {cpu: TEXT},", "")),
        ),
        &deployment("invalid", "minReadySeconds: -1,", typed),
        &deployment("counted", "replicas: NUMBER,", ""),
        &deployment("moved", "", "dnsPolicy: TEXT,").replace("app: a", "app: b"),
        &encrypted(&custom("Box", "big", "size: 11").replace("name: big", "name: big, labels: {a: TEXT}")),
    ]);
    let with = stream(&[
        QUOTA,
        &crd("Box", 10).replace("boxs", "boxes"),
        &policy("pods", "!has(object.spec.hostNetwork)", "", ""),
    ]);
    let base = deployment("moved", "", "dnsPolicy: TEXT,");
    let project = Project::with(&[("new.yaml", &new), ("base.yaml", &base), ("with.yaml", &with)]);
    let outcome = project.check("new.yaml --base base.yaml --with with.yaml").exits(1);
    assert_eq!(
        checks(&outcome),
        // One encrypted count makes the namespace's total unknown.
        [
            "passed - passed encrypted-value",
            "passed - failed encrypted-value",
            "failed - earlier-error earlier-error",
            "passed - passed encrypted-value",
            "passed failed passed encrypted-value",
            "failed - - earlier-error",
        ],
        "{}",
        outcome.text()
    );
    assert_eq!(outcome.messages("server").len(), 2, "{}", outcome.text());
}

#[test]
fn an_encrypted_value_excuses_only_what_depends_on_it() {
    let secret = |name: &str, rest: &str| {
        encrypted(&format!(
            "{{apiVersion: v1, kind: Secret, {rest} data: {{a: TEXT}}, metadata: {{name: {name}}}}}"
        ))
    };
    let (frozen, rotated) = (secret("frozen", "immutable: true,"), secret("rotated", ""));
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
    let new = stream(&[
        &secret("denied", ""),
        &frozen.replace("data:AAAA", "data:BBBB"),
        &rotated.replace("data:AAAA", "data:BBBB"),
        job,
    ]);
    let rules = policy("secrets", "object.metadata.name != 'denied'", "", "")
        .replace("validations: [", "validations: [{expression: 'size(object.data) < 9'}, ");
    let project = Project::with(&[
        ("new.yaml", &new),
        ("base.yaml", &stream(&[&frozen, &rotated])),
        ("with.yaml", &stream(&[QUOTA, &rules])),
    ]);
    let outcome = project.check("new.yaml --base base.yaml --with with.yaml").exits(1);
    assert_eq!(
        checks(&outcome),
        [
            "failed - - earlier-error",
            "passed encrypted-value - passed",
            "passed passed - passed",
            "passed - passed passed"
        ]
    );
}

#[test]
fn a_crd_of_with_that_is_invalid_in_an_unused_version_is_not_stored() {
    let unused = "{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: nonsense}}}, ";
    let invalid = crd("Crate", 10).replace("versions: [", &format!("versions: [{unused}"));
    let project = Project::with(&[("new.yaml", &custom("Crate", "a", "size: 1")), ("with.yaml", &invalid)]);
    let outcome = project.check("new.yaml --with with.yaml").says("could not be stored");
    assert_eq!(outcome.documents("verdict"), ["rejected"]);
}

#[test]
fn random_text_of_the_server_changes_no_fingerprint() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {selector: {matchLabels: {a: b}}, \
               template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
    let generated = config_map("a").replace("name: a", "generateName: Bad-");
    let moved = workload("StatefulSet", "s", "", "");
    let new = stream(&[job, &generated, &moved.replace("app: a", "app: b")]);
    let project = Project::with(&[("new.yaml", &new), ("base.yaml", &stream(&[job, &generated, &moved]))]);
    let fingerprints =
        || project.run("new.yaml --base base.yaml --kubernetes 1.33 --format gitlab").exits(1).json();
    let of = |report: Value| {
        report.as_array().unwrap().iter().map(|finding| finding["fingerprint"].clone()).collect::<Vec<_>>()
    };
    let first = of(fingerprints());
    assert!(first.len() >= 3);
    assert_eq!(first, of(fingerprints()));
}
