use base64::prelude::*;
use sha2::{Digest, Sha256};

use super::{chart, crd, custom, map, stored};
use crate::support::Project;

#[test]
fn a_chart_sees_the_real_server() {
    let facts = r#"version: "{{ .Capabilities.KubeVersion.Minor }}", old: "{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}",
  found: "{{ (lookup "v1" "ConfigMap" "default" "held").data.a }}", given: "{{ .Values.a }}{{ .Values.b }} {{ .Release.Name }}""#;
    let project = Project::with(&[
        ("c/Chart.yaml", &chart("c")),
        ("c/templates/facts.yaml", &map("facts", facts)),
        ("c/templates/unknown.yaml", &custom("Absent", "a", "")),
        ("held.yaml", &map("held", "a: there")),
        ("v.yaml", "a: x\nb: lost"),
        (
            "dryrun.toml",
            "[[target]]\nname = 't'\nhelm = 'c'\nvalues = 'v.yaml'\nrelease-name = 'shop'\nwith = 'held.yaml'",
        ),
    ]);
    let outcome = project.check("--set b=z --kubernetes 1.31 --defaulted out.json").exits(1);
    assert_eq!(outcome.places(), ["unknown-kind c/templates/unknown.yaml:3"]);
    assert_eq!(
        stored(&project, "facts")["data"],
        serde_json::json!({"version": "31", "old": "false", "found": "there", "given": "xz shop"})
    );
}

#[test]
fn an_upgrade_from_a_ref_leaves_crds_alone() {
    let project = Project::with(&[
        ("c/Chart.yaml", &chart("c")),
        ("c/crds/all.yaml", &crd("Shelf", "width: {type: integer}")),
        ("c/templates/all.yaml", &(custom("Shelf", "top", "width: 1") + &map("gone", ""))),
    ]);
    project.commit();
    project.write(
        "c/crds/all.yaml",
        crd("Shelf", "width: {type: integer}, depth: {type: integer}") + &crd("Bin", ""),
    );
    project.write("c/templates/all.yaml", custom("Shelf", "top", "depth: 1") + &custom("Bin", "new", ""));
    let outcome = project
        .check("--helm c --base HEAD")
        .exits(1)
        .says("depth")
        .says("leaves this CRD as it is")
        .never_says("Invalid value: \\\"null")
        .says("does not install what is new")
        .says("no CRD defines Bin");
    assert_eq!(outcome.messages("removed"), ["the apply deletes ConfigMap default/gone"]);
    project.check("--helm c").exits(0);

    project.write("c/templates/all.yaml", "{{ fail \"no way\" }}");
    let outcome = project.check("--helm c --base HEAD").exits(1).says("no way");
    assert_eq!(outcome.places(), ["render c/templates/all.yaml:1"]);
}

#[test]
fn a_release_is_too_large_when_helm_says_so() {
    let project = Project::with(&[("c/Chart.yaml", &chart("c")), ("c/templates/a.yaml", &map("a", ""))]);
    for (blocks, status) in [(28_000_u32, 0), (34_000, 1)] {
        let noise: Vec<u8> =
            (0..blocks * 2 / 3).flat_map(|number| Sha256::digest(number.to_be_bytes())).collect();
        project.write("c/noise.txt", BASE64_STANDARD.encode(noise));
        project.run("exec -- helm install release-name ./c").exits(status);
        assert_eq!(project.check("--helm c").exits(status).messages("render").len(), status as usize);
    }
}

#[test]
fn an_upgrade_looks_up_what_the_base_made() {
    let kept = r#"a: {{ dig "data" "a" (randAlpha 9) (lookup "v1" "ConfigMap" "default" "kept") | quote }}"#;
    let project = Project::with(&[
        ("c/Chart.yaml", &chart("c")),
        ("c/templates/a.yaml", &(map("kept", kept) + "immutable: true")),
    ]);
    project.commit();
    project.write("c/Chart.yaml", chart("c").replace("1.0.0", "1.0.1"));
    assert_eq!(project.check("--helm c --base HEAD").exits(0).documents("operation"), ["update"]);
}
