//! One start of `kyverno apply`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::case::Case;
use super::documents::{MARKER_KIND, MARKER_NAME, MARKER_RULE, yaml_stream};
use super::language::Language;
use super::output::{Printed, by_case, compile_error, reported};
use super::policy::Phase;
use super::rewrite::{self, EXTRA, Rewritten};
use crate::manifest::{GroupKind, text};
use crate::plan::is_built_in_group;
use crate::policies::engine::{Engine, Folder};
use crate::sources::SourceError;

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
