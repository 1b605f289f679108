//! A pull request can add a policy, so none may reach the network or show a Secret.

use super::fixtures::*;
use crate::cache::own_cache::{log_calls, run, run_logged};
use crate::support::{
    Host, Outcome, Project, Reply, assert_findings, files_below, ran_in_own_network, tools,
};

#[test]
fn no_policy_can_reach_a_listener_on_loopback() {
    if ran_in_own_network() {
        return;
    }
    let (project, host) = (Project::new(), Host::http(|_, _| Reply::Body(b"{}".into())));
    let calls = format!(
        "context: [{{name: a, apiCall: {{service: {{url: '{}/'}}}}}}], validate: {{message: '{{{{ a }}}}', deny: {{}}}}",
        host.url
    );
    let in_cel = validating("in-cel", "configmaps", &format!("http.Get('{}/') != null", host.url));
    let images =
        "verifyImages: [{imageReferences: ['*'], attestors: [{entries: [{keys: {publicKeys: a}}]}]}]";
    let cluster = [
        classic("calls", "kinds: [ConfigMap]", &calls),
        in_cel.clone(),
        classic("images", "kinds: [Pod]", images),
    ];
    project.write("with.yaml", stream(&cluster));
    project.write("new.yaml", object("ConfigMap", "name: map", ""));
    assert_findings(
        &project.check("new.yaml --with with.yaml").exits(0),
        &[
            "note not-checked - -: ClusterPolicy calls was not evaluated: its apiCall to a service needs the network",
            "note not-checked - -: ValidatingPolicy in-cel was not evaluated: its CEL calls http",
            "note not-checked - -: ClusterPolicy images was not evaluated: verifying images needs the network",
        ],
    );

    // If such a policy did get as far as the program, the kernel would refuse the socket.
    project.write("dials.yaml", in_cel);
    let (dials, map, log) = (project.path("dials.yaml"), project.path("new.yaml"), project.path("log"));
    let kyverno = tools().join("kyverno");
    let dial = format!("'{}' apply '{}' --resource '{}'", kyverno.display(), dials.display(), map.display());
    let script = format!(
        "[ -e '{0}' ] || {dial} --policy-report >'{0}' 2>&1\nexec '{1}' \"$@\"",
        log.display(),
        kyverno.display()
    );
    project.write_program(".bin/kyverno", &script);
    project.write("with.yaml", needs_label("owner", "kinds: [Service]", "Enforce"));
    run_logged(&project, "new.yaml --with with.yaml").0.exits(0);
    assert!(project.read("log").contains("socket:"), "{}", project.read("log"));
    assert_eq!(host.requests(), [""; 0]);

    Outcome::of(project.command("sh").args(["-c", &dial]));
    assert_eq!(host.requests(), ["/"], "kyverno reaches the listener when it is run by hand");
}

#[test]
fn secret_values_decide_verdicts_but_are_never_shown_or_cached() {
    let decoded = "base64_decode(request.object.data.key)";
    let shouts = format!(
        "validate: {{failureAction: Enforce, message: '{{{{ to_upper({decoded}) }}}}', \
         deny: {{conditions: {{any: [{{key: '{{{{ {decoded} }}}}', operator: Equals, value: 'h*'}}]}}}}}}"
    );
    let copies = format!(
        "mutate: {{patchStrategicMerge: {{metadata: {{annotations: {{copy: '{{{{ to_upper({decoded}) }}}}'}}}}}}}}"
    );
    let looks_up = "context: [{name: a, apiCall: {urlPath: /api/v1/namespaces/default/secrets/other}}], \
        validate: {failureAction: Enforce, message: '{{ to_upper(base64_decode(a.data.key)) }}', \
        deny: {conditions: {any: [{key: '{{ a.data.key }}', operator: NotEquals, value: a}]}}}";
    let secret = |name: &str, value: &str| {
        object("Secret", &format!("name: {name}"), &format!("stringData: {{key: '{value}'}}"))
    };
    let cluster = [
        classic("shouts", "kinds: [Secret]", &shouts),
        classic("copies", "kinds: [Secret], names: [weak]", &copies),
        classic("looks-up", "kinds: [ConfigMap]", looks_up),
        secret("other", "hunter-other"),
    ];
    let encrypted = secret("encrypted", "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]")
        + "sops: {version: 3.9.0}\n";
    let new = [
        secret("weak", "hunter-own"),
        secret("strong", "correct-horse"),
        encrypted,
        object("ConfigMap", "name: map", ""),
    ];
    let project = Project::with(&[("with.yaml", &stream(&cluster)), ("new.yaml", &stream(&new))]);
    log_calls(&project, "kyverno");
    let words = "new.yaml --with with.yaml --defaulted out.yaml";
    let (first, _) = run_logged(&project, words);
    assert_findings(
        &first,
        &[
            "error policy weak",
            "note not-checked encrypted -: values that SOPS has encrypted",
            "note not-checked encrypted -: ClusterPolicy shouts, rule check was not evaluated: it may read stringData.key",
            "note not-checked map -: ClusterPolicy looks-up, rule check was not evaluated: it may read the Secret values",
        ],
    );
    let results = project.path(".cache/results");
    let cached = files_below(&results).into_iter().map(|file| std::fs::read(results.join(file)).unwrap());
    let cached = cached.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    for text in cached.chain([first.text(), project.read("out.yaml")]) {
        assert!(!["hunter", "ahvudgvy"].iter().any(|value| text.to_lowercase().contains(value)), "{text}");
    }

    // The server's answer is the same for any value, but the policy's is not.
    project.write("new.yaml", secret("strong", "hunter-again!"));
    assert_eq!(run(&project, words).documents("verdict"), ["rejected"]);
}
