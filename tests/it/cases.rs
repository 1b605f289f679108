//! The conformance cases in `tests/cases`, a whole family to one server.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::support::{Outcome, Project, repository};

/// Where dryrun differs from kubectl, as docs/input.md says.
const KNOWN_DIFFERENCES: [&str; 3] =
    ["yaml-escape-apostrophe", "yaml-escape-line-separators", "yaml-flow-key-no-value"];

pub struct Case {
    pub name: String,
    expect: Value,
}

/// Copies the cases of one family into `project`.
pub fn lay_out(family: &str, project: &Project) -> Vec<Case> {
    let mut cases = Vec::new();
    for entry in fs::read_dir(repository().join("tests/cases")).unwrap().flatten() {
        let name = entry.file_name().into_string().unwrap();
        if !name.starts_with(family) || KNOWN_DIFFERENCES.contains(&name.as_str()) {
            continue;
        }
        let expect: Value =
            serde_json::from_slice(&fs::read(entry.path().join("expect.json")).unwrap()).unwrap();
        for part in ["new", "with", "base"] {
            for file in fs::read_dir(entry.path().join(part)).into_iter().flatten().flatten() {
                let mut bytes = fs::read(file.path()).unwrap();
                if let Some(token) = expect["expand"]["token"].as_str() {
                    let filling = expect["expand"]["with"]
                        .as_str()
                        .unwrap()
                        .repeat(expect["expand"]["times"].as_u64().unwrap() as usize);
                    bytes = String::from_utf8(bytes).unwrap().replace(token, &filling).into();
                }
                project.write(&format!("{name}/{part}/{}", file.file_name().display()), bytes);
            }
        }
        cases.push(Case { name, expect });
    }
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases
}

fn run_family(family: &str, options: &str) {
    let project = Project::new();
    let mut batches: BTreeMap<String, Vec<Case>> = BTreeMap::new();
    for case in lay_out(family, &project).into_iter().filter(|case| case.expect["exit"].is_null()) {
        let args = case.expect["args"].as_array().into_iter().flatten().map(|word| word.as_str().unwrap());
        batches.entry(args.collect::<Vec<_>>().join(" ")).or_default().push(case);
    }
    assert!(!batches.is_empty());
    let mut wrong = Vec::new();
    for (args, cases) in batches {
        let mut command =
            project.dryrun(&format!("--format json --defaulted defaulted.json {options} {args}"));
        for Case { name, .. } in &cases {
            command.arg(format!("{name}/new"));
            for part in ["with", "base"].into_iter().filter(|part| project.path(name).join(part).exists()) {
                command.arg(format!("--{part}={name}/{part}"));
            }
        }
        let report = Outcome::of(&mut command).json();
        let defaulted: Value = serde_json::from_str(&project.read("defaulted.json")).unwrap();
        let complain = |case: &Case| {
            Some(format!(
                "{}: {}",
                case.name,
                complaint(case, &report, &defaulted, options.contains("client"))?
            ))
        };
        wrong.extend(cases.iter().filter_map(complain));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn complaint(case: &Case, report: &Value, defaulted: &Value, client: bool) -> Option<String> {
    let Case { name, expect } = case;
    let is_own =
        |entry: &Value| entry["file"].as_str().is_some_and(|file| file.starts_with(&format!("{name}/")));
    let findings: Vec<_> = report["findings"].as_array()?.iter().filter(|finding| is_own(finding)).collect();
    let errors: Vec<_> = findings
        .iter()
        .filter(|finding| finding["severity"] == "error")
        .filter_map(|finding| finding["message"].as_str())
        .collect();
    let verdict = expect.get("client").filter(|_| client).unwrap_or(&expect["verdict"]);
    if errors.is_empty() != (verdict == "accept") {
        return Some(format!("should {verdict}: {errors:?}"));
    }
    if client {
        return None;
    }
    if expect["message"].as_str().is_some_and(|words| !errors.iter().any(|error| error.contains(words))) {
        return Some(format!("no error says {}: {errors:?}", expect["message"]));
    }
    if expect.get("rule").is_some_and(|rule| !findings.iter().any(|finding| finding["rule"] == *rule)) {
        return Some(format!("no finding of rule {}", expect["rule"]));
    }
    let pointer = format!("/{}", expect["stored"]["path"].as_str()?.replace('.', "/"));
    let accepted =
        report["documents"].as_array()?.iter().filter(|document| document["verdict"] == "accepted");
    let own = accepted
        .zip(defaulted["items"].as_array()?)
        .filter(|(document, _)| is_own(document) && document["kind"] != "CustomResourceDefinition");
    let values: Value =
        own.map(|(_, object)| object.pointer(&pointer).cloned().unwrap_or_default()).collect();
    (values != expect["stored"]["values"]).then(|| format!("{pointer} is {values}"))
}

#[test]
fn yaml_is_read_as_kubectl_reads_it() {
    run_family("yaml-", "");
}

#[test]
fn creates_get_a_real_clusters_verdict() {
    run_family("server-", "");
}

#[test]
fn creates_get_kubectls_verdict() {
    run_family("server-", "--apply client");
}

#[test]
fn upgrades_get_a_real_clusters_verdict() {
    run_family("upgrade-", "");
}

#[test]
fn upgrades_get_kubectls_verdict() {
    run_family("upgrade-", "--apply client");
}

#[test]
fn admission_is_as_on_a_real_cluster() {
    run_family("admit-", "");
}

#[test]
fn admission_is_the_same_on_the_oldest_version() {
    run_family("admit-", "--kubernetes 1.30");
}

/// Parsed, the two spellings of such a number are equal, so the family's run cannot tell.
#[test]
fn huge_numbers_keep_the_servers_spelling() {
    let project = Project::new();
    lay_out("yaml-big-ints", &project);
    project.run("yaml-big-ints/new --with yaml-big-ints/with --defaulted out.json").exits(0);
    assert!(project.read("out.json").contains(": 18446744073709552000"));
}
