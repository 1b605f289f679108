//! The text report shows the refused value when the source line does not.

use crate::support::Project;

#[test]
fn a_value_from_a_template_or_a_patch_is_shown_unless_it_is_a_secrets() {
    let labelled = |name: &str, labels: &str| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  labels:\n    {labels}\n")
    };
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\n  labels:\n    copy: {{ .Values.password }}\n\
        type: kubernetes.io/dockerconfigjson\nstringData:\n  .dockerconfigjson: {{ .Values.password }}\n";
    let patch = "resources: [a.yaml]\npatches:\n- target: {kind: ConfigMap}\n  \
        patch: '- {op: replace, path: /metadata/labels/team, value: from a patch}'\n";
    let project = Project::with(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("chart/values.yaml", "labels: {team: from a template}\npassword: correct horse battery\n"),
        ("chart/templates/map.yaml", &labelled("templated", "{{- toYaml .Values.labels | nindent 4 }}")),
        ("chart/templates/secret.yaml", secret),
        ("overlay/kustomization.yaml", patch),
        ("overlay/a.yaml", &labelled("patched", "team: shop")),
        ("plain.yaml", &labelled("plain", "team: on its line")),
    ]);
    let outcome = project
        .run("plain.yaml --helm chart -k overlay")
        .exits(1)
        .says("0 accepted, 4 rejected")
        .says("the refused value is \"from a template\"")
        .says("the refused value is \"from a patch\"")
        .never_says("correct horse");
    assert_eq!(outcome.stdout.matches("the refused value").count(), 2, "{}", outcome.stdout);
}
