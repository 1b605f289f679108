//! Where the values of a HelmRelease come from.

use serde_json::Value;

use super::{chart, map, named, release, stored};
use crate::support::Project;

fn source(name: &str, data: &str) -> String {
    map(name, data).replace("namespace: default", "namespace: flux-system")
}

#[test]
fn values_are_those_that_flux_composes() {
    let data = r#"word: hello, number: '7', quoted: '"7"', list: '{a,2}', more: 'a\,b,extra.x=null', commas: 'a,b',
  values.yaml: 'image: {tag: file}'"#;
    let at = |key: &str, path: &str| {
        format!("{{kind: ConfigMap, name: v, valuesKey: {key}, targetPath: '{path}'}}")
    };
    let cases = [
        vec![at("word", "image.ref"), at("number", "image.tag")],
        vec![at("word", "top"), at("quoted", "env[0].value"), at("word", "env[2].value")],
        vec!["{kind: ConfigMap, name: v}".into(), at("word", "image.ref")],
        vec![at("list", r"a\.b[1]"), at("more", "new.key")],
    ];
    let inline = "values: {top: inline, image: {ref: inline, tag: inline}, env: [{name: A}]}";
    let releases = cases.iter().enumerate().map(|(index, from)| {
        named(&format!("r{index}"), &format!("{inline}, valuesFrom: [{}]", from.join(",")))
    });
    let project = Project::with(&[
        ("cluster/all.yaml", &(source("v", data) + &releases.collect::<String>())),
        ("cluster/refused.yaml", &named("refused", &format!("valuesFrom: [{}]", at("commas", "a")))),
        ("charts/c/Chart.yaml", &chart("c")),
        ("charts/c/templates/a.yaml", &map("of-{{ .Release.Name }}", "values: {{ toJson .Values | quote }}")),
    ]);
    let outcome = project.check("--flux cluster --defaulted out.json").exits(1).says("needs a backslash");
    assert_eq!(outcome.places(), ["render cluster/refused.yaml:5"]);

    project.write_program(
        "ask",
        "for name in r0 r1 r2 r3; do flux debug hr $name --show-values >$name.yaml || exit; done; ! flux debug hr refused --show-values",
    );
    crate::support::Outcome::of(
        project
            .command("sh")
            .args(["-c", "flux install --export --components=source-controller,helm-controller >flux.yaml"]),
    )
    .exits(0);
    project.run("exec --with flux.yaml --with cluster -- ./ask").exits(0).says("has no value");
    for index in 0..cases.len() {
        let ours = stored(&project, &format!("of-r{index}"));
        let ours: Value = serde_json::from_str(ours["data"]["values"].as_str().unwrap()).unwrap();
        let theirs: Value = serde_saphyr::from_str(&project.read(&format!("r{index}.yaml"))).unwrap();
        assert_eq!(ours, theirs, "r{index}");
    }
}

#[test]
fn a_release_sees_anothers_output_and_absent_values_give_only_a_note() {
    let releases = [
        release("maker", ""),
        release("looker", "dependsOn: [{name: maker}]"),
        named("user", "dependsOn: [{name: maker}], valuesFrom: [{kind: ConfigMap, name: made}]"),
        named("external", "valuesFrom: [{kind: Secret, name: vault, optional: true}]"),
    ];
    let found = r#"{{ required "no name" (lookup "v1" "ConfigMap" "flux-system" "made").data.name }}"#;
    let project = Project::with(&[
        ("cluster/all.yaml", &releases.concat()),
        ("charts/maker/Chart.yaml", &chart("maker")),
        ("charts/maker/templates/a.yaml", &source("made", "name: found, values.yaml: 'name: given'")),
        ("charts/looker/Chart.yaml", &chart("looker")),
        ("charts/looker/templates/a.yaml", &map(found, "")),
        ("charts/c/Chart.yaml", &chart("c")),
        ("charts/c/templates/a.yaml", &map(r#"{{ required "no name" .Values.name }}"#, "")),
    ]);
    let outcome = project
        .check("--flux cluster")
        .exits(0)
        .says("without Secret flux-system/vault, which is not in Git");
    assert_eq!(outcome.documents("name")[4..], ["made", "found", "given"]);
}

#[test]
fn encrypting_a_value_changes_nothing_but_an_unversioned_chart_is_noted() {
    let service = "---\napiVersion: v1\nkind: Service\nmetadata: {name: s}\n\
        spec: {type: {{ .Values.type }}, loadBalancerSourceRanges: [10.0.0.0/8], ports: [{port: {{ int .Values.port }} }]}\n";
    let templates = map("frozen", "a: {{ .Values.word }}") + "immutable: true\n" + service;
    let project = Project::with(&[
        ("cluster/all.yaml", &release("c", "values: {word: open, type: LoadBalancer, port: 80}")),
        ("charts/c/Chart.yaml", &chart("c")),
        ("charts/c/templates/a.yaml", &templates),
    ]);
    project.commit();
    let values = "values: {word: 'ENC[x,type:str]', type: 'ENC[x,type:str]', port: 'ENC[x,type:int]'}";
    project.write("cluster/all.yaml", release("c", values));
    project.write("charts/c/README.md", "new");
    let outcome = project.check("--flux cluster --base HEAD").exits(0);
    assert_eq!(
        outcome.headlines("no-effect"),
        ["the chart has changed and its version has not, so Flux keeps the old chart"]
    );
}
