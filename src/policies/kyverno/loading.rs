//! Asks `kyverno` whether it takes the policies and exceptions as they are written.
//!
//! It drops a policy that it cannot read and exits with 0. Only its verbose log says so.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::documents::{MARKER_NAME, outline, yaml_stream};
use super::output::compile_error;
use crate::cache::Store;
use crate::manifest::FieldPath;
use crate::model::CacheKey;
use crate::policies::engine::{Engine, Folder};
use crate::policies::outcome::WITHHELD;
use crate::sources::SourceError;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum LoadError {
    /// This version of Kyverno cannot read it. The cluster's version may.
    Dropped(String),
    /// Kyverno's own checks refuse it, or its CEL does not compile.
    Invalid(String),
}

pub(super) type KnownLoadErrors = HashMap<CacheKey, Option<LoadError>>;

#[derive(Hash)]
pub(super) struct Definition {
    value: Value,
    is_sensitive: bool,
}

impl Definition {
    pub fn new(written: &Value, namespace: Option<&str>, is_sensitive: bool) -> Self {
        let mut value = outline(written, namespace);
        // The program crashes on these.
        FieldPath::of("spec.webhookConfiguration.matchConditions").remove(&mut value);
        if let Some(annotations) = written["metadata"].get("annotations").filter(|map| map.is_object()) {
            value["metadata"]["annotations"] = annotations.clone();
        }
        Self { value, is_sensitive }
    }
}

/// One answer for each definition. They are tried together, and then in halves until each error stands alone.
pub(super) async fn errors(
    engine: &Engine,
    store: &Store,
    known: &mut KnownLoadErrors,
    definitions: &[Definition],
) -> Result<Vec<Option<LoadError>>, SourceError> {
    let key = |definition: &Definition| CacheKey::of(&("kyverno loads", engine.key, definition));
    let mut missing = Vec::new();
    for definition in definitions {
        match known.get(&key(definition)).cloned().or_else(|| store.get(key(definition))) {
            Some(error) => drop(known.insert(key(definition), error)),
            None => missing.push(definition),
        }
    }
    let mut pending = Vec::from_iter((!missing.is_empty()).then_some(&missing[..]));
    while let Some(some) = pending.pop() {
        let error = first_error(engine, some).await?;
        if error.is_some() && some.len() > 1 {
            pending.extend(some.chunks(some.len().div_ceil(2)));
            continue;
        }
        for definition in some {
            store.put(key(definition), &error);
            known.insert(key(definition), error.clone());
        }
    }
    Ok(definitions.iter().map(|definition| known[&key(definition)].clone()).collect())
}

async fn first_error(engine: &Engine, definitions: &[&Definition]) -> Result<Option<LoadError>, SourceError> {
    let of_kind = |is_exception: bool| {
        let values = definitions.iter().map(|definition| &definition.value);
        yaml_stream(values.filter(|value| (value["kind"] == "PolicyException") == is_exception))
    };
    let folder = Folder::create()?;
    folder.write("policies.yaml", &of_kind(false))?;
    folder.write("exceptions.yaml", &of_kind(true))?;
    // CEL is compiled only when there is an object.
    let marker = json!({"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": MARKER_NAME}});
    folder.write("objects.yaml", &yaml_stream([&marker]))?;
    let arguments =
        ["apply", "policies.yaml", "--resource=objects.yaml", "--exception=exceptions.yaml", "-v=3"];
    let output = engine.run(&folder, &arguments).await?;
    let error = error_in(&format!("{}\n{}", output.stderr, output.stdout));
    Ok(match error {
        Some(LoadError::Dropped(_)) if definitions[0].is_sensitive => {
            Some(LoadError::Dropped(WITHHELD.into()))
        }
        Some(LoadError::Invalid(_)) if definitions[0].is_sensitive => {
            Some(LoadError::Invalid(WITHHELD.into()))
        }
        error => error,
    })
}

/// <https://github.com/kyverno/kyverno/blob/v1.17.1/cmd/cli/kubectl-kyverno/commands/apply/command.go>
fn error_in(log: &str) -> Option<LoadError> {
    let logged = |event: &str| {
        let (_, rest) = log.lines().find_map(|line| line.split_once(event))?;
        let quoted = &rest[rest.find('"')?..];
        let error = serde_json::Deserializer::from_str(quoted).into_iter::<String>().next()?;
        Some(error.unwrap_or_else(|_| event.to_owned()))
    };
    let of_exceptions = || Some(log.split_once("failed to load exceptions")?.1.lines().next()?.to_owned());
    let dropped = logged("skipping invalid YAML file").or_else(|| logged("Non-fatal parsing error"));
    if let Some(why) = dropped.or_else(of_exceptions) {
        let innermost = ["failed to parse document (", "failed to validate resource ("];
        let inner =
            innermost.iter().find_map(|start| why.split_once(start)).map_or(&*why, |(_, inner)| inner);
        return Some(LoadError::Dropped(inner.trim().trim_end_matches(')').to_owned()));
    }
    logged("policy validation error").or_else(|| compile_error(log)).map(LoadError::Invalid)
}
