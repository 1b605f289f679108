//! A pull request can add a template, so none may reach the network or show a Secret.

use serde_json::json;

use super::fixtures::*;
use crate::cache::own_cache::{log_calls, run, run_logged};
use crate::support::{
    Host, Outcome, Project, Reply, assert_findings, files_below, ran_in_own_network, tools,
};

#[test]
fn rego_cannot_reach_a_listener_on_loopback() {
    if ran_in_own_network() {
        return;
    }
    let (project, host) = (Project::new(), Host::http(|_, _| Reply::Body(b"{}".into())));
    let request = format!(r#"{{"method": "get", "url": "{}/", "raise_error": false}}"#, host.url);
    let says = |value: &str| format!(r#"violation[{{"msg": sprintf("%v", [{value}])}}] {{ true }}"#);
    let replaced =
        format!(r#"violation[{{"msg": "a"}}] {{ json.marshal({request}) with json.marshal as http.send }}"#);
    let objects = [
        policy("Send", "ConfigMap", &says(&format!("http.send({request}).status_code"))),
        policy(
            "Schema",
            "ConfigMap",
            &says(&format!(r#"json.verify_schema({{"$ref": "{}/"}})[0]"#, host.url)),
        ),
        policy("Replaced", "ConfigMap", &replaced),
    ];
    write(&project, "with.yaml", &objects.concat());
    write(&project, "new.yaml", &[object("ConfigMap", "a", json!({}))]);
    assert_findings(
        &project.check("new.yaml --with with.yaml").exits(0),
        &[
            "note not-checked - -: Send all was not evaluated: it calls http.send, which needs the network",
            "note not-checked - -: Schema all was not evaluated: it calls json.verify_schema",
            "note not-checked - -: Replaced all was not evaluated: it calls http.send",
        ],
    );

    // With an opa that ignores the list of allowed functions, the kernel still refuses the socket.
    let keep_others =
        r#"for word; do shift; case $word in --capabilities=*) ;; *) set -- "$@" "$word" ;; esac; done"#;
    project.write_program(
        ".bin/opa",
        &format!("{keep_others}\nexec '{}' \"$@\"", tools().join("opa").display()),
    );
    write(&project, "with.yaml", &objects[0]);
    assert_findings(&run_logged(&project, "new.yaml --with with.yaml").0, &["error policy a -: Send all: 0"]);
    assert_eq!(host.requests(), [""; 0]);

    Outcome::of(project.command("opa").args(["eval", &format!("http.send({request})")])).exits(0);
    assert_eq!(host.requests(), ["/"], "opa reaches the listener when it is run by hand");
}

#[test]
fn secret_values_decide_verdicts_but_are_never_shown_or_cached() {
    let project = Project::new();
    let shout = |value: &str| {
        format!(
            r#"violation[{{"msg": loud}}] {{ loud := upper(base64.decode({value})); print(loud); startswith(loud, "HUNTER") }}"#
        )
    };
    let in_cel = json!([{"expression": "size(object.data.key) > 99", "messageExpression": "object.data.key.upperAscii()"}]);
    let mut cluster = [
        policy("Own", "Secret", &shout("input.review.object.data.key")),
        policy("Synced", "ConfigMap", &shout("data.inventory.namespace.vault.v1.Secret[_].data.key")),
        policy("Label", "Secret", &format!("import data.lib.unused\n{NEEDS_LABEL}")),
    ]
    .concat();
    let secret = |name, value: &str| object("Secret", name, json!({"stringData": {"key": value}}));
    let only_weak = json!({"match": {"name": "weak"}});
    cluster.extend([cel("InCel", in_cel), constraint("InCel", "all", "Secret", only_weak)]);
    // The encrypted Secret is reviewed, but not synced.
    let mut config = config(&["Secret"], "lab");
    config["spec"]["match"][0]["processes"] = json!(["sync"]);
    cluster.extend([config, secret("vault/other", "hunter-synced")]);
    write(&project, "with.yaml", &cluster);
    let mut objects = [
        secret("weak", "hunter-own"),
        secret("strong", "correct-horse"),
        secret("lab/encrypted", "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"),
        object("ConfigMap", "map", json!({})),
    ];
    objects[..2].iter_mut().for_each(|secret| secret["metadata"]["labels"] = json!({"owner": "a"}));
    objects[2]["sops"] = json!({"version": "3.9.0"});
    write(&project, "new.yaml", &objects);
    log_calls(&project, "opa");
    let (first, calls) = run_logged(&project, "new.yaml --with with.yaml");
    assert_findings(
        &first,
        &[
            "error policy weak -: Own all: its message is not shown",
            "error policy weak -: InCel all: its message is not shown",
            "error policy map -: Synced all: its message is not shown",
            "error policy encrypted -: Label all: its message is not shown",
            "note not-checked encrypted -: values that SOPS has encrypted",
            "note not-checked encrypted -: Own all was not evaluated: it may read stringData.key",
        ],
    );
    assert!(!calls.is_empty());
    let (second, calls) = run_logged(&project, "new.yaml --with with.yaml");
    assert_eq!((&second.stdout, calls), (&first.stdout, Vec::new()));
    second.never_says("server start took");
    let results = project.path(".cache/results");
    let cached = files_below(&results).into_iter().map(|file| std::fs::read(results.join(file)).unwrap());
    for text in cached.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).chain([first.text()]) {
        assert!(!["hunter", "ahvudgvy"].iter().any(|value| text.to_lowercase().contains(value)), "{text}");
    }

    // The server's answer is the same for any value, but the policy's is not.
    objects[1]["stringData"]["key"] = "hunter-again!".into();
    write(&project, "new.yaml", &objects);
    assert_eq!(run(&project, "new.yaml --with with.yaml").documents("verdict")[1], "rejected");
}
