//! One run finds every error in a document, and gives the line of each.

use crate::support::objects::{config_map, crd, custom, service, stream};
use crate::support::{Outcome, Project};

const MANY_ERRORS: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: till
  labels:
    good: fine
    chart: 1.0+build
spec:
  replicas: '2'
  revisionHistoryLimt: 3
  selector:
    matchLabels: {app: till}
  template:
    metadata:
      labels: {app: till}
    spec:
      containers:
        - name: main
          image: shop
          restartPolicy2: x
          env:
            - {name: A, value: no}
            - {name: B, value: 1.10}
            - {name: C, value: one}
            - {name: C, value: two}
          resources:
            requests: {cpu: 100m, memory: 1MB}
            limits: {cpu: lots}
          volumeMounts:
            - {name: absent, mountPath: /a}
      replicas: 1
";

#[test]
fn no_error_hides_another() {
    let project = Project::with(&[("a.yaml", MANY_ERRORS)]);
    let lines = |outcome: &Outcome| {
        outcome
            .places()
            .iter()
            .map(|place| place["server a.yaml:".len()..].parse().unwrap())
            .collect::<Vec<u32>>()
    };
    let outcome = project.check("a.yaml").exits(1);
    assert_eq!(lines(&outcome), [7, 9, 10, 20, 22, 23, 25, 27, 28, 30, 31], "{}", outcome.stdout);
    let outcome = outcome.says("remove the quotes").says("did you mean `revisionHistoryLimit`");
    outcome
        .says("as a boolean; put it in quotes")
        .says("as a number")
        .says("`spec` has a field of this name");

    let client = project.check("a.yaml --apply client").exits(1);
    assert_eq!(lines(&client), [7, 9, 10, 20, 22, 23, 27, 28, 30, 31], "{}", client.stdout);
}

#[test]
fn of_two_services_with_one_address_or_port_the_later_is_rejected() {
    let existing = service("existing", "type: NodePort, ports: [{port: 1, nodePort: 30001}]");
    let services = [
        service("a", "clusterIP: 172.20.0.10, ports: [{port: 1}]"),
        service("b", "clusterIP: 172.20.0.10, ports: [{port: 1}]"),
        service("c", "type: NodePort, ports: [{port: 1, nodePort: 30001}]"),
        // The server must not give port `b` the number that the next Service asks for.
        service("d", "type: NodePort, ports: [{name: a, port: 1, nodePort: 30002}, {name: b, port: 2}]"),
        service("e", "type: NodePort, ports: [{port: 1, nodePort: 30003}]"),
        service("f", "type: NodePort, ports: [{port: 1, nodePort: 30005}]"),
        service("g", "clusterIP: 10.96.0.1, ports: [{port: 1}]"),
        service("h", "clusterIP: '2001:db8::5', ports: [{port: 1}]"),
    ];
    let project = Project::with(&[
        ("a.yaml", &stream(&services.each_ref().map(String::as_str))),
        ("existing.yaml", &existing),
    ]);
    let outcome = project.check(
        "a.yaml --with existing.yaml --apiserver-flag service-node-port-range=30001-30004 --defaulted out.yaml",
    );
    assert_eq!(
        outcome.places(),
        ["server a.yaml:4", "server a.yaml:6", "server a.yaml:12", "server a.yaml:14"],
        "{}",
        outcome.stdout
    );
    outcome.says("failed to allocate IP 172.20.0.10").says("30001-30004").never_says("10.111.");
    assert!(
        project.read("out.yaml").contains("clusterIP: 172.20.0.10")
            && project.read("out.yaml").contains("2001:db8::5")
    );
}

#[test]
fn only_the_listed_apiserver_flags_are_allowed() {
    let project = Project::with(&[("a.yaml", &service("a", "clusterIP: 172.20.0.10, ports: [{port: 1}]"))]);
    for flag in ["--audit-log-path=x", "etcd-servers=x", "bind-address=0.0.0.0", "feature-gates"] {
        project.run(&format!("a.yaml --apiserver-flag {flag}")).exits(2).says("feature-gates");
    }
    project
        .run("a.yaml --apiserver-flag --service-cluster-ip-range=10.43.0.0/16")
        .exits(1)
        .says("not in the valid range");
}

#[test]
fn objects_that_every_cluster_has_are_checked_as_updates() {
    let project = Project::with(&[(
        "a.yaml",
        &stream(&[
            "{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, labels: {a: b}}}",
            "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: system-cluster-critical}, value: 2000000000}",
            &service("kubernetes", "clusterIP: None, ports: [{port: 443}]"),
        ]),
    )]);
    for mode in ["server", "client"] {
        let outcome = project.check(&format!("a.yaml --apply {mode}")).says("may not change once set");
        assert_eq!(outcome.documents("verdict"), ["accepted", "accepted", "rejected"], "{}", outcome.stdout);
    }
}

#[test]
fn sops_documents_are_checked_apart_from_their_encrypted_values() {
    let secret = |rest: &str| format!("{{apiVersion: v1, kind: Secret, sops: {{mac: x}}, {rest}}}");
    let project = Project::with(&[(
        "a.yaml",
        &stream(&[
            &secret(
                "metadata: {name: a}, type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: 'ENC[AES256_GCM,data:x,type:str]'}",
            ),
            &secret("metadata: {name: B}, stringData: {a: 'ENC[AES256_GCM,data:x,type:str]'}"),
            &secret("metadata: {name: c}, stringDate: {a: 'ENC[AES256_GCM,data:x,type:str]'}"),
            &service(
                "d",
                "type: 'ENC[AES256_GCM,data:x,type:str]', ports: [{port: 'ENC[AES256_GCM,data:x,type:int]'}]",
            )
            .replace("kind:", "sops: {mac: x}, kind:"),
            "{apiVersion: 'ENC[AES256_GCM,data:x,type:str]', kind: 'ENC[AES256_GCM,data:y,type:str]', sops: {mac: x}}",
        ]),
    )]);
    assert_eq!(
        project.check("a.yaml").documents("verdict"),
        ["accepted", "rejected", "rejected", "accepted", "skipped"]
    );
}

#[test]
fn kubectl_reads_the_strings_of_defaulted_output_unchanged() {
    let data = r#"{a: "no", b: "0644", c: "1e3", d: "~", e: " x\n", f: "2024-01-01", "y": "\u007f\u0085 é😀", g: "a\n---\nb"}"#;
    let map = config_map("a").replace("kind:", &format!("data: {data}, kind:"));
    let project =
        Project::with(&[("a.yaml", &stream(&[&map, &crd("Shelf", 5), &custom("Shelf", "a", "size: 9")]))]);
    project.run("a.yaml --defaulted out/all.yaml").exits(1);
    let written = project.read("out/all.yaml");
    assert!(!written.contains("managedFields") && !written.contains("size: 9"), "{written}");

    project.write("first.yaml", written.split("\n---\n").next().unwrap());
    let read = Outcome::of(
        project.command("kubectl").args("label --local --filename first.yaml --output json x=y".split(' ')),
    )
    .exits(0);
    assert_eq!(read.json()["data"].to_string(), {
        let sorted: std::collections::BTreeMap<String, String> = serde_json::from_str(
            r#"{"a": "no", "b": "0644", "c": "1e3", "d": "~", "e": " x\n", "f": "2024-01-01", "y": "\u007f\u0085 é😀", "g": "a\n---\nb"}"#).unwrap();
        serde_json::to_string(&sorted).unwrap()
    });
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let project = Project::with(&[(
        "in/\u{1b}[2J.yaml",
        &stream(&[
            &config_map(r#""\e[31m\u009b\n::error::forged""#),
            "{apiVersion: v1, kind: \"\\e]0;title\\a\"}",
            "a: \u{1b}[1m",
            &config_map("a").replace("}}", "}, \"\\e[5m\": 1}"),
        ]),
    )]);
    let outcome = project.run("in --report json=report.json").exits(1).says("0 accepted, 4 rejected");
    for text in [outcome.text(), project.read("report.json")] {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
    }
}

#[test]
fn unusual_objects_get_the_servers_errors_and_no_others() {
    let encrypted = |data: &str| {
        format!(
            "{{apiVersion: v1, kind: Secret, sops: {{mac: x}}, metadata: {{generateName: s}}, stringData: {{{data}}}}}"
        )
    };
    let project = Project::with(&[(
        "a.yaml",
        &stream(&[
            &service("quoted", "ports: [{port: '80'}]"),
            &config_map("a, resourceVersion: 123"),
            &service("mapped", "clusterIP: '::ffff:10.1.1.1', ports: [{port: 1}]"),
            &encrypted("'a b': 'ENC[AES256_GCM,data:x,type:str]'"),
            "{apiVersion: rbac.k8s.io/v1, kind: Role, metadata: {name: a}}",
            "{apiVersion: v1, kind: Secret, metadata: {name: t}, type: kubernetes.io/tls, stringData: {tls.crt: key}}",
            &crd("Shelf", 5).replace("metadata: {", "metadata: {deletionTimestamp: '2020-01-01T00:00:00Z', "),
            &custom("Shelf", "a", "size: 1"),
        ]),
    )]);
    let outcome = project
        .check("a.yaml --ignore-missing-crds")
        .never_says("targetPort")
        .says("data[tls.key]: Required value");
    assert_eq!(
        outcome.documents("verdict"),
        [["rejected"; 6].as_slice(), &["accepted"; 2]].concat(),
        "{}",
        outcome.stdout
    );
}

#[test]
fn an_output_never_overwrites_a_manifest() {
    let manifest = config_map("a");
    let project = Project::with(&[("app/a.yaml", &manifest)]);
    for words in ["app/a.yaml --defaulted app/a.yaml", "app --report json=./app/a.yaml"] {
        project.run(words).exits(2).says("app/a.yaml is an input, and would be overwritten");
        assert_eq!(project.read("app/a.yaml"), manifest);
    }
    let again = "app --defaulted app/all.yaml --report json=app/report.json";
    project.run(again).exits(0);
    project.run(again).exits(2).says("app/all.yaml is an input");
    project.run(&format!("{again} --exclude all.yaml")).exits(0);
}
