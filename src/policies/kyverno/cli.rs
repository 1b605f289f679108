//! One start of `kyverno apply`: its files, and what it prints.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::{Value, json};

use super::case::Case;
use super::code;
use super::policy::{Language, Phase};
use super::rewrite::{self, EXTRA, MARKER_RULE, Rewritten};
use crate::manifest::{FieldPath, GroupKind, parse_json, parse_mapping, text};
use crate::plan::is_built_in_group;
use crate::policies::engine::{Engine, Folder};
use crate::sources::SourceError;

/// The kind of the object that only the marker rule is for.
pub(super) const MARKER_KIND: &str = "DryrunMarker";
pub(super) const MARKER_NAME: &str = "dryrun-marker";
/// The program prints this after each object that a mutating policy has seen, without a line break.
const AFTER_MUTATION: &str = "Mutation has been applied successfully.";

/// One result of the report. Its message may hold Secret values.
#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Reported {
    pub policy: String,
    pub rule: String,
    pub result: String,
    pub message: String,
    resources: Vec<Reference>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    resource_version: String,
}

#[derive(Deserialize)]
struct Report {
    results: Vec<Reported>,
}

#[derive(Default)]
pub(super) struct Printed {
    pub results: Vec<Reported>,
    /// The object after the last mutation, if a mutating rule has passed.
    pub object: Option<Value>,
}

/// The start has no usable results.
pub(super) enum Failure {
    /// Because of a policy, whatever the objects.
    Policy(String),
    Unknown,
}

/// Gives what was printed about each case. The policies have one language and phase, and the cases are of one batch.
pub(super) async fn apply(
    engine: &Engine,
    policies: &[&Rewritten<'_>],
    cases: &[&Case],
) -> Result<Result<Vec<Printed>, Failure>, SourceError> {
    let (language, phase, first) = (policies[0].policy.language, policies[0].policy.phase, cases[0]);
    // The field would not fit the schema by which an ApplyConfiguration is merged.
    let inlined = Some(&first.extra).filter(|_| (language, phase) == (Language::Cel, Phase::Mutate));
    let workloads: Vec<_> = cases.iter().filter_map(|case| case.workload).collect();
    let definitions: Vec<_> = policies.iter().map(|policy| policy.for_start(&workloads, inlined)).collect();
    let exceptions = policies.iter().flat_map(|policy| &policy.exceptions);
    let mut exceptions: Vec<_> =
        indexmap::IndexSet::<&Value>::from_iter(exceptions).into_iter().cloned().collect();
    inlined.into_iter().for_each(|extra| exceptions.iter_mut().for_each(|one| rewrite::inline(one, extra)));

    let folder = Folder::create()?;
    folder.write("policies.yaml", &yaml_stream(&definitions))?;
    folder.write("objects.yaml", &objects(policies, cases, inlined.is_none()))?;
    folder.write("values.yaml", &yaml_stream([&values(language, phase, cases)]))?;
    let mut arguments =
        vec!["apply", "policies.yaml", "--resource=objects.yaml", "--values-file=values.yaml"];
    arguments.extend(["--policy-report", "--output-format=json", "--remove-color", "--stdin"]);
    if !exceptions.is_empty() {
        folder.write("exceptions.yaml", &yaml_stream(&exceptions))?;
        arguments.push("--exception=exceptions.yaml");
    }
    if let Some(user) = &first.user {
        folder.write("user.yaml", &yaml_stream([user]))?;
        arguments.push("--userinfo=user.yaml");
    }
    // The exit status is 1 for a violation as for an error of its own.
    let output = engine.run(&folder, &arguments).await?;
    let results = reported(&output.stdout);
    let has_loaded = |policy: &&Rewritten| {
        let key = policy.policy.key();
        results.iter().any(|one| one.policy == key && (language == Language::Cel || one.rule == MARKER_RULE))
    };
    if !policies.iter().all(has_loaded) {
        let dropped = (language == Language::Classic
            && !output.stderr.contains("panic")
            && !output.stderr.contains("Error: failed"))
        .then(|| "kyverno dropped it".to_owned());
        return Ok(Err(compile_error(&output.stderr).or(dropped).map_or(Failure::Unknown, Failure::Policy)));
    }
    Ok(by_case(results, &output.stdout, cases, phase).ok_or(Failure::Unknown))
}

/// Each object has its position as its `resourceVersion`, which the report repeats.
fn objects(policies: &[&Rewritten], cases: &[&Case], has_extra: bool) -> String {
    let mut stream = String::new();
    for (position, case) in cases.iter().enumerate() {
        let mut object = case.object.clone();
        object["metadata"]["resourceVersion"] = position.to_string().into();
        if has_extra && !case.extra.is_null() {
            object[EXTRA] = case.extra.clone();
        }
        stream += &yaml_stream([&object]);
    }
    let classic = policies.iter().filter(|one| one.policy.language == Language::Classic);
    let mut namespaces: BTreeSet<_> = classic.map(|one| one.policy.namespace).collect();
    if namespaces.len() > 1 {
        namespaces.remove(&None);
    }
    for namespace in namespaces {
        let metadata = json!({"name": MARKER_NAME, "namespace": namespace.unwrap_or("default")});
        stream += &yaml_stream([
            &json!({"apiVersion": "dryrun.invalid/v1", "kind": MARKER_KIND, "metadata": metadata}),
        ]);
    }
    stream
}

fn values(language: Language, phase: Phase, cases: &[&Case]) -> Value {
    // Namespaces among the objects are ignored, and a `namespaceSelector` then matches nothing.
    let namespaces = cases.iter().filter_map(|case| case.namespace.as_ref()).map(|namespace| {
        let metadata = &namespace["metadata"];
        let strings = |map: &Value| -> Value {
            map.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), text(value))).collect()
        };
        let (labels, annotations) = (strings(&metadata["labels"]), strings(&metadata["annotations"]));
        (
            text(&metadata["name"]),
            json!({"metadata": {"name": metadata["name"], "labels": labels, "annotations": annotations}}),
        )
    });
    let namespaces: Vec<_> = BTreeMap::from_iter(namespaces).into_values().collect();
    let mut global = json!({"request.operation": if cases[0].is_update { "UPDATE" } else { "CREATE" }});
    // The program puts an object without a namespace into `default`.
    if language == Language::Classic && cases[0].namespace.is_none() {
        global["request.object.metadata.namespace"] = "".into();
    }
    // With a policy in CEL, a kind that the program does not know ends the run, unless it passes for a subresource.
    let may_be_unknown = |case: &&&Case| {
        let group_kind = GroupKind::of(text(&case.object["apiVersion"]), text(&case.object["kind"]));
        let has_autogen = case.workload.is_some() || group_kind.as_strs() == ("", "Pod");
        language == Language::Cel
            && !has_autogen
            && (phase == Phase::Validate || !is_built_in_group(&group_kind.group))
    };
    let kinds = cases
        .iter()
        .filter(may_be_unknown)
        .map(|case| (text(&case.object["apiVersion"]), text(&case.object["kind"])));
    let subresources = BTreeSet::from_iter(kinds).into_iter().map(|(api_version, kind)| {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        json!({
            "subresource": {"name": "podtemplates/other", "group": group, "version": version, "kind": kind},
            "parentResource": {"name": "podtemplates", "version": "v1", "kind": "PodTemplate"},
        })
    });
    json!({
        "apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Values", "metadata": {"name": "values"},
        "namespaces": namespaces, "globalValues": global, "subresources": subresources.collect::<Value>(),
    })
}

/// JSON documents that a YAML reader takes too. It refuses some characters that JSON need not escape.
pub(super) fn yaml_stream<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    let mut stream = String::new();
    for value in values {
        for character in value.to_string().chars() {
            match character {
                '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    stream += &format!("\\u{:04x}", u32::from(character))
                }
                _ => stream.push(character),
            }
        }
        stream += "\n---\n";
    }
    stream
}

/// What the program says about CEL that does not compile.
pub(super) fn compile_error(stderr: &str) -> Option<String> {
    let (_, rest) = stderr.rsplit_once("failed to compile policy")?;
    let line = rest.lines().next()?;
    let cause = line.find("spec.").map_or(line, |start| &line[start..]);
    // The field's path and the cause stand on either side of the whole expression.
    let short = cause.split_once(": Invalid value: ").zip(cause.rsplit_once("\": "));
    let cause = short.map_or_else(|| cause.to_owned(), |((field, _), (_, why))| format!("{field}: {why}"));
    Some(format!("its CEL does not compile: {}", rewrite::restore(cause.trim_end_matches([')', ']']))))
}

/// There is a report for the cluster's policies, and one for each policy of a namespace.
fn reported(stdout: &str) -> Vec<Reported> {
    let lines = stdout.lines().map(|line| line.trim_start_matches(AFTER_MUTATION));
    let reports = lines
        .filter(|line| line.starts_with('{'))
        .filter_map(|line| parse_json::<Report>(line.as_bytes()).ok());
    reports.flat_map(|report| report.results).collect()
}

/// `None` if a mutated object cannot be read.
fn by_case(results: Vec<Reported>, stdout: &str, cases: &[&Case], phase: Phase) -> Option<Vec<Printed>> {
    let mut printed: Vec<_> = cases.iter().map(|_| Printed::default()).collect();
    for result in results {
        let position = result.resources.first().and_then(|one| one.resource_version.parse::<usize>().ok());
        position
            .and_then(|position| printed.get_mut(position))
            .into_iter()
            .zip([result])
            .for_each(|(own, result)| own.results.push(result));
    }
    if phase == Phase::Mutate {
        let versions = last_versions(stdout);
        for (position, own) in printed.iter_mut().enumerate() {
            if own.results.iter().any(|result| result.result == "pass") {
                let mut object = parse_mapping(versions.get(&position)?.as_bytes().to_vec()).ok()?;
                tidy(&mut object, &cases[position].object);
                own.object = Some(object);
            }
        }
    }
    Some(printed)
}

/// The YAML that was printed last for each position.
fn last_versions(stdout: &str) -> HashMap<usize, &str> {
    let position = |yaml: &str| {
        let (_, metadata) = yaml.split_once("\nmetadata:")?;
        metadata.split_once("\n  resourceVersion: \"")?.1.split_once('"')?.0.parse().ok()
    };
    let after = format!("\n\nMutation:\n{AFTER_MUTATION}");
    let documents = stdout.split(&after).filter_map(|part| part.strip_suffix("\n---\n")).collect::<Vec<_>>();
    documents.into_iter().filter_map(|yaml| Some((position(yaml)?, yaml))).collect()
}

/// Undoes what the program or dryrun did to the object, and what no mutation may do.
fn tidy(mutated: &mut Value, sent: &Value) {
    FieldPath::of(EXTRA).remove(mutated);
    for field in ["apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.resourceVersion"] {
        let field = FieldPath::of(field);
        match field.get(sent) {
            Some(value) => field.set(mutated, value.clone()),
            None => drop(field.remove(mutated)),
        }
    }
    code::edit_strings(mutated, &mut |string, _| *string = rewrite::restore(string));
    restore_integers(mutated);
}

/// The program reads all numbers as floats, and prints a million as `1e+06`.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 2_f64.powi(63));
            whole.into_iter().for_each(|float| *value = (float as i64).into());
        }
        _ => {}
    }
}
