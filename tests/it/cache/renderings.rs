//! The cache of renderings, and the responder that Helm asks.

use serde_json::Value;

use super::own_cache::{log_calls, run, run_logged, servers_started};
use crate::support::objects::{crd, custom, service, stream, workload};
use crate::support::{Outcome, Project};

const CHART: &str = "{apiVersion: v2, name: c, version: 1.0.0}";

fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  value: {value}\n")
}

#[test]
fn a_chart_is_rendered_again_only_when_a_true_input_changes() {
    // No scan of the text could find this call.
    let hidden = r#"{{ tpl (print "{" "{ (look" "up \"v1\" \"ConfigMap\" \"default\" \"read\").data.value }" "}") . }}"#;
    let project = Project::with(&[("c/Chart.yaml", CHART), ("c/templates/a.yaml", &config_map("a", hidden))]);
    log_calls(&project, "helm");
    let check = |read: &str, unread: &str| {
        project.write("with.yaml", stream(&[&config_map("read", read), &config_map("unread", unread)]));
        let (outcome, calls) = run_logged(&project, "--helm c --with with.yaml --defaulted out.yaml");
        let outcome = outcome.exits(0);
        assert!(project.read("out.yaml").contains(&format!("value: {read}")), "{}", project.read("out.yaml"));
        (calls.len(), servers_started(&outcome))
    };
    assert_eq!(check("one", "one"), (1, 1));
    assert_eq!(check("one", "two"), (0, 0));
    assert_eq!(check("two", "two"), (1, 1));
    assert_eq!(check("one", "two"), (0, 0));

    project.write(".bin/helm", project.read(".bin/helm") + "# Another version.\n");
    assert_eq!(check("one", "two"), (1, 0));

    // A second rendering shows that the function is not called, and later that it is.
    let random = "{{ if eq .Values.random true }}{{ randAlpha 9 | lower }}{{ else }}x{{ end }}";
    project.write("c/templates/b.yaml", format!("# {}\n", random));
    project.write("c/values.yaml", "random: false");
    assert_eq!([check("one", "two").0, check("one", "two").0], [2, 0]);
    project.write("c/values.yaml", "random: true");
    assert_eq!([check("one", "two").0, check("one", "two").0], [2, 1]);
}

#[test]
fn an_overlay_is_built_again_if_a_values_schema_is_outside_its_chart() {
    let project = Project::with(&[
        ("o/kustomization.yaml", "helmCharts: [{name: c, releaseName: c}]"),
        ("o/charts/c/Chart.yaml", CHART),
        ("o/charts/c/values.yaml", "a: b"),
        ("o/charts/c/templates/a.yaml", &config_map("a", "b")),
        ("outside.json", "{}"),
    ]);
    let reference = format!(r#"{{"$ref": "file://{}"}}"#, project.path("outside.json").display());
    project.write("o/charts/c/values.schema.json", reference);
    run(&project, "-k o").exits(0);
    project.write("outside.json", r#"{"required": ["replicas"]}"#);
    run(&project, "-k o").exits(1).says("replicas");
}

#[test]
fn lookup_finds_what_a_real_server_would_return() {
    let existing = [
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: YQ==, b: Yg==}, stringData: {b: c}}"
            .to_owned(),
        "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {a: b}}}".to_owned(),
        crd("Widget", 5).replace("maximum: 5", "default: 3"),
        custom("Widget", "a", ""),
        workload("Deployment", "a", "", ""),
        service("a", "clusterIP: None, ports: [{port: 80}]"),
    ];
    let lookups = [
        r#""v1" "Secret" "default" "a""#,
        r#""v1" "Secret" "default" "absent""#,
        r#""v1" "Namespace" "" "shop""#,
        r#""v1" "Namespace" "" "kube-system""#,
        r#""example.com/v1" "Widget" "default" "a""#,
        r#""apps/v1" "Deployment" "default" "a""#,
        r#""v1" "Service" "default" "a""#,
    ];
    // Only digests leave the chart, because the report would mask the Secret's values.
    let shown = lookups.map(|arguments| {
        let found = format!("{{{{ $it := lookup {arguments} }}}}");
        let parts = r#"(list (omit $it "metadata") (pick ($it.metadata | default dict) "name" "namespace" "labels"))"#;
        format!("{found}{{{{ {parts} | toJson | sha256sum }}}}")
    });
    let listed = r#"{{ range (lookup "v1" "Namespace" "" "").items }}{{ .metadata.name }},{{ end }}"#;
    let apis = r#"{{ .Capabilities.APIVersions | sortAlpha | uniq | toJson | sha256sum }} {{ .Capabilities.KubeVersion }}"#;
    let project = Project::with(&[
        ("with.yaml", &stream(&existing.each_ref().map(String::as_str))),
        ("c/Chart.yaml", CHART),
        ("c/templates/a.yaml", &config_map("a", &format!("{} {listed} {apis}", shown.join(" ")))),
    ]);
    project.run("--helm c --with with.yaml --defaulted out.json").exits(0);
    let ours: Value = serde_json::from_str(&project.read("out.json")).unwrap();
    let real = Outcome::of(&mut project.dryrun("exec --with with.yaml -- helm template c --dry-run=server"))
        .exits(0);
    let real = real.stdout.split_once("value: ").unwrap().1.trim().to_owned();
    let ours = ours["items"][0]["data"]["value"].as_str().unwrap();
    assert_eq!(ours.split(' ').collect::<Vec<_>>(), real.split(' ').collect::<Vec<_>>());
}
