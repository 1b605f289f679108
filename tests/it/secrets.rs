//! Secret values appear in nothing that dryrun writes.

use crate::support::Project;
use crate::support::objects::stream;

/// Each value as written, in base64, and as Go prints a number.
const VALUES: [&str; 7] = ["hunter2", "aHVudGVyMg", "former1", "Zm9ybWVyMQ", "73519", "7.3519", "swordfish"];

fn secret(name: &str, rest: &str) -> String {
    format!("{{apiVersion: v1, kind: Secret, metadata: {{name: {name}}}, {rest}}}")
}

#[test]
fn no_mode_and_no_output_shows_a_value() {
    let names = ["changed", "immutable", "number", "plain", "misspelt", "shape", "dropped"];
    let base = names.map(|name| {
        secret(name, &format!("immutable: {}, stringData: {{a: former1, b: former1}}", name == "immutable"))
    });
    let copy = "kubectl.kubernetes.io/last-applied-configuration: '{\"swordfish\": 1}'";
    let new = [
        secret("changed", "stringData: {a: hunter2, b: hunter2}")
            .replace("changed}", &format!("changed, annotations: {{{copy}}}}}")),
        secret("immutable", "immutable: true, data: {a: aHVudGVyMg==}"),
        secret("number", "stringData: {a: 73519, b: 73519000000.5}"),
        secret("plain", "data: {a: hunter2!}"),
        secret("misspelt", "stringdata: {a: hunter2}"),
        secret("shape", "stringData: [hunter2]"),
        secret("dropped", "stringData: {a: hunter2}"),
        secret("NEW", "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2} "),
        secret("no-space", "stringData: {a:hunter2!}"),
        secret("misindented, data: {a: hunter2}", ""),
        secret("broken", "stringData: {a: hunter2: [}"),
    ];
    let project = Project::with(&[
        ("base.yaml", &stream(&base.each_ref().map(String::as_str))),
        ("new.yaml", &stream(&new.each_ref().map(String::as_str))),
    ]);
    for mode in ["server", "client"] {
        let outcome = project.run(&format!(
            "new.yaml --base base.yaml --diff -v --apply {mode} --defaulted out.yaml --report json=out.json"
        ));
        let outcome = outcome.exits(1).says("11 documents").says("data.a");
        let everything = [outcome.text(), project.read("out.yaml"), project.read("out.json")].concat();
        for value in VALUES {
            assert!(!everything.contains(value), "{value} is in:\n{everything}");
        }
    }
}
