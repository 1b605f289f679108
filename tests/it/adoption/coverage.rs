//! What was not checked shows in every report, and `--strict`, `--deny` and `--allow` decide whether that fails.

use dryrun::SkipReason;
use serde_json::json;

use super::readers::{EVERY_REPORT, column, junit_cases, workflow_commands};
use super::{DUPLICATE_KEY, GOOD, readers};
use crate::support::objects::{custom, policy};
use crate::support::{Project, repository};

const FLUX: &str = "\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: default}
spec: {interval: 1h, url: 'https://charts.invalid'}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: default}
spec:
  interval: 1h
  chart: {spec: {chart: shop, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}
";

#[test]
fn a_chart_that_could_not_be_fetched_shows_in_every_summary_and_fails_under_strict() {
    let project = Project::with(&[("cluster/shop.yaml", FLUX)]);
    project.git("init");
    project
        .run(&format!("--flux cluster {EVERY_REPORT}"))
        .exits(0)
        .says("note[not-checked:source-unavailable]");
    for format in ["text", "github", "markdown"] {
        let report = project.read(&format!("out/{format}"));
        assert!(report.contains("0 rejected; 1 of 1 chart not rendered"), "{report}");
    }
    assert!(project.read("out/markdown").starts_with("## dryrun passed, but not everything was checked\n"));
    assert!(
        junit_cases(&project.read("out/junit"))
            .last()
            .unwrap()
            .ends_with("helm-release default/shop | skipped")
    );
    let report = readers::json(&project, "out/json");
    assert_eq!(report["summary"]["unitsNotRendered"], 1);
    let release = json!({"run": 0, "kind": "helm-release", "namespace": "default", "name": "shop",
        "rendered": {"result": "not-checked", "reason": "source-unavailable"}});
    assert!(report["units"].as_array().unwrap().contains(&release), "{report:#}");
    assert_eq!(report["documents"][0]["unit"]["kind"], "flux-entry");

    project.run("--flux cluster --strict").exits(1).says("use --allow not-checked:source-unavailable");
}

#[test]
fn one_error_for_several_documents_fails_the_junit_case_of_each() {
    let project =
        Project::with(&[("a.yaml", &custom("Shelf", "a", "")), ("b.yaml", &custom("Shelf", "b", ""))]);
    project.run("a.yaml b.yaml --report junit=junit").exits(1).says("(2 documents)").says("2 rejected");
    let cases = junit_cases(&project.read("junit"));
    assert!(cases.len() == 2 && cases.iter().all(|case| case.ends_with("failure")), "{cases:#?}");
}

#[test]
fn each_target_denies_and_allows_for_itself_and_verdicts_stay() {
    let config = "paths = 'app'\nignore-missing-crds = true\nstrict = true\n\
        [[target]]\nname = 'strict'\n\
        [[target]]\nname = 'allowed'\nallow = 'not-checked:missing-crd'\ndeny = 'duplicate-key'\n\
        [[target]]\nname = 'old'\nbase = 'app'\nonly-new = true\ndeny = 'duplicate-key'\n";
    let project = Project::with(&[
        ("dryrun.toml", config),
        ("app/a.yaml", DUPLICATE_KEY),
        ("app/b.yaml", &custom("Shelf", "a", "")),
    ]);
    let outcome = project.check(EVERY_REPORT).exits(1);
    assert_eq!(outcome.documents("verdict"), ["accepted", "skipped"].repeat(3));
    let report = outcome.json();
    assert_eq!(
        report["documents"][1]["checks"]["create"],
        json!({"result": "not-checked", "reason": "missing-crd"})
    );
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|finding| !finding["document"].is_null());
    let findings: Vec<_> =
        findings.map(|finding| ["run", "reason", "severity", "waived"].map(|key| &finding[key])).collect();
    let expected = json!([
        [0, null, "warning", null],
        [0, "missing-crd", "error", null],
        [1, null, "error", null],
        [1, "missing-crd", "note", "allowed"],
        [2, null, "error", "in-base"],
        [2, "missing-crd", "error", "in-base"],
    ]);
    assert_eq!(json!(findings), expected, "{report:#}");
    assert!(project.read("out/junit").contains("<skipped message=\"missing-crd: "));
    let annotations = workflow_commands(&project.read("out/github"));
    assert_eq!(annotations[0].properties["title"], "dryrun[not-checked:missing-crd]");
    let results = &readers::json(&project, "out/sarif")["runs"][0]["results"];
    assert_eq!(column(results, "/properties/reason")[1], "missing-crd");

    // A flag wins over the file.
    project.run("--target allowed --allow duplicate-key --strict=false").exits(0);
}

#[test]
fn strict_passes_an_encrypted_value_and_a_stray_file_beside_a_base_and_a_policy() {
    let encrypted = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n\
        stringData: {password: 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]'}\n\
        sops: {mac: 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]', version: 3.9.0}\n";
    let project = Project::with(&[
        ("app/secret.yaml", encrypted),
        ("app/settings.yaml", "colour: blue\n"),
        ("policy.yaml", &policy("secrets", "object.metadata.name == 'login'", "", "")),
    ]);
    project.run("app --strict --base app --with policy.yaml").exits(0).says("note[not-checked:");
}

#[test]
fn a_mistaken_selector_is_exit_2() {
    let project = Project::with(&[("a.yaml", GOOD)]);
    project.run("a.yaml --deny not-checked:crd").exits(2).says("the reasons are source-unavailable");
    project.run("a.yaml --deny removed --allow removed").exits(2).says("removed is both allowed and denied");
    project.write("dryrun.toml", "\ndeny = ['missing-crd']\n");
    project.run("a.yaml").exits(2).says("dryrun.toml:2:").says("write not-checked:missing-crd");
}

/// The cells of each row in the first table under `heading` of docs/reports.md.
fn documented(heading: &str) -> Vec<Vec<String>> {
    let page = std::fs::read_to_string(repository().join("docs/reports.md")).unwrap();
    let lines = page.lines().skip_while(|line| *line != heading).skip_while(|line| !line.starts_with("| `"));
    let cells =
        |row: &str| row.split('|').skip(1).map(|cell| cell.trim_matches([' ', '`']).to_owned()).collect();
    lines.take_while(|line| line.starts_with('|')).map(cells).collect()
}

#[test]
fn the_manual_lists_every_reason() {
    let first_two = |heading| documented(heading).iter().map(|row| row[..2].join(" ")).collect::<Vec<_>>();
    let reason =
        |reason: &SkipReason| format!("{reason} {}", if reason.is_lost_coverage() { "yes" } else { "no" });
    assert_eq!(first_two("## Reasons"), SkipReason::ALL.iter().map(reason).collect::<Vec<_>>());
}
