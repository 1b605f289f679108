//! Reads what `kyverno apply` prints.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::case::Case;
use super::code;
use super::policy::Phase;
use super::rewrite::{self, EXTRA};
use crate::manifest::{FieldPath, parse_json, parse_mapping};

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
pub(super) fn reported(stdout: &str) -> Vec<Reported> {
    let lines = stdout.lines().map(|line| line.trim_start_matches(AFTER_MUTATION));
    let reports = lines
        .filter(|line| line.starts_with('{'))
        .filter_map(|line| parse_json::<Report>(line.as_bytes()).ok());
    reports.flat_map(|report| report.results).collect()
}

/// `None` if a mutated object cannot be read.
pub(super) fn by_case(
    results: Vec<Reported>,
    stdout: &str,
    cases: &[&Case],
    phase: Phase,
) -> Option<Vec<Printed>> {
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
