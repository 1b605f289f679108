//! What users of release 0.1.0 (commit 3f07456) rely on. The inputs and recordings are in `tests/compat`.
//!
//! A failure here is a break for those users: change the product, and not the recording.

mod library;

use serde_json::{Value, json};

use crate::support::{Project, files_below, repository};

/// A git repository with the files of one folder of `tests/compat`.
fn project_from(folder: &str) -> Project {
    let (project, folder) = (Project::new(), repository().join("tests/compat").join(folder));
    for file in files_below(&folder) {
        project.write(file.to_str().unwrap(), std::fs::read(folder.join(&file)).unwrap());
    }
    project.git("init");
    project
}

fn read_json(project: &Project, file: &str) -> Value {
    serde_json::from_str(&project.read(file)).unwrap()
}

/// The fields of `old` that `new` lacks or gives another value. New fields are allowed.
fn differences(path: &str, old: &Value, new: Option<&Value>) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Some(Value::Object(new))) => old
            .iter()
            .flat_map(|(key, old)| differences(&format!("{path}.{key}"), old, new.get(key)))
            .collect(),
        (Value::Array(old), Some(Value::Array(new))) if old.len() == new.len() => (0..old.len())
            .flat_map(|index| differences(&format!("{path}[{index}]"), &old[index], new.get(index)))
            .collect(),
        // The lines after the first are our own help, which may be reworded.
        (Value::String(old), Some(Value::String(new)))
            if path.ends_with(".message") && old.lines().next() == new.lines().next() =>
        {
            Vec::new()
        }
        _ if Some(old) == new => Vec::new(),
        _ => vec![format!("{path} was {old}, and is {}", new.map_or("absent".to_owned(), Value::to_string))],
    }
}

#[track_caller]
fn assert_keeps(old: &Value, new: &Value) {
    let differences = differences("", old, Some(new));
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// For each finding, its rule and line, its GitLab fingerprint and its SARIF fingerprints.
fn fingerprints(project: &Project) -> Value {
    let (gitlab, sarif) = (read_json(project, "gitlab.json"), read_json(project, "sarif.json"));
    let (issues, results) = (gitlab.as_array().unwrap(), sarif["runs"][0]["results"].as_array().unwrap());
    assert_eq!(issues.len(), results.len());
    let describe = |(issue, result): (&Value, &Value)| {
        json!({
            "rule": result["ruleId"],
            "file": issue["location"]["path"],
            "line": issue["location"]["lines"]["begin"],
            "gitlab": issue["fingerprint"],
            "sarif": result["partialFingerprints"],
        })
    };
    issues.iter().zip(results).map(describe).collect()
}

#[test]
fn the_json_report_and_the_fingerprints_of_server_errors_are_unchanged() {
    let project = project_from("report");
    assert_keeps(&read_json(&project, "recorded/report.json"), &project.check("").exits(1).json());
    assert_keeps(&read_json(&project, "recorded/fingerprints.json"), &fingerprints(&project));
}

/// Release 0.1.0 made these from our own messages. They were recorded once they came from typed data instead.
#[test]
fn the_fingerprints_of_our_own_rules_are_unchanged() {
    let project = project_from("own-rules");
    project.run("").exits(1);
    let (recorded, found) = (read_json(&project, "recorded/fingerprints.json"), fingerprints(&project));
    let (recorded, found) = (recorded.as_array().unwrap(), found.as_array().unwrap());
    // A later rule may add findings, and their order may change.
    let lost: Vec<_> = recorded.iter().filter(|finding| !found.contains(finding)).collect();
    assert!(!recorded.is_empty() && lost.is_empty(), "{lost:#?} are not among {found:#?}");
}

#[test]
fn a_configuration_with_every_key_has_the_same_effect() {
    let project = project_from("configuration");
    let report = project.run("").exits(0).json();
    assert_keeps(&read_json(&project, "recorded/report.json"), &report);
    let findings = report["findings"].as_array().unwrap();
    let waivers: Vec<_> = findings.iter().filter_map(|finding| finding["waived"].as_str()).collect();
    assert_eq!(waivers, ["in-base", "allowed"]);
    assert!(project.read("out/junit.xml").contains("<testsuite"));
    assert!(project.read("out/defaulted.yaml").contains("nodePort: 20000"));
}

#[test]
fn a_pins_file_is_read_and_its_binaries_are_found_in_the_cache() {
    let project = project_from("pins");
    project.run("fetch --list --pins pins.toml").exits(0).says("1.98.0").says("1.99.0");
    (project.run("fetch --pins pins.toml --kubernetes 1.99").exits(0))
        .says("servers/05062aeefc3ba1cd7cf8cbd5c8a69f03/kube-apiserver")
        .says("servers/2f41d4e180d766213eba231a2e86e3d9/etcd");
}

#[test]
fn a_library_program_compiles_and_runs() {
    let project = Project::with(&[("a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: BAD}}")]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(library::main(&project.path("a.yaml"), &crate::support::cache())).unwrap();
}
