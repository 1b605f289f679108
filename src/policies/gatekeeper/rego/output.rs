//! Reads what `opa eval --format json` prints.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::capabilities;
use super::source::RegoSource;
use crate::manifest::{items, parse_json, text};
use crate::policies::gatekeeper::unusable::Unusable;
use crate::sources::ProgramOutput;

pub(super) enum Output {
    /// By template, the messages for each of its cases.
    Results(BTreeMap<usize, Vec<Vec<String>>>),
    /// Some templates do not compile, so nothing was evaluated.
    NotCompiled(Vec<CodeError>),
    /// One case has failed, and ended the evaluation of all.
    Failed(CodeError),
    /// opa gave no answer. The text says why.
    Stopped(String),
}

pub(super) struct CodeError {
    pub template: usize,
    /// `None` for the module of our own that calls the template.
    module: Option<usize>,
    line: usize,
    words: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Printed {
    result: Value,
    errors: Vec<Value>,
}

/// The package of a template, which is also the start of its files' names.
pub(super) fn package(template: usize) -> String {
    format!("template_{template}")
}

fn template_of(package: &str) -> Option<usize> {
    package.strip_prefix("template_")?.parse().ok()
}

impl Output {
    pub fn of(output: &ProgramOutput) -> Self {
        let Printed { result, errors } = parse_json(output.stdout.as_bytes()).unwrap_or_default();
        let mut placed: Vec<_> = errors.iter().filter_map(CodeError::of).collect();
        let is_of_evaluation = errors.iter().any(|error| text(&error["code"]).starts_with("eval_"));
        match result[0]["expressions"][0]["value"].as_object() {
            Some(hooks) => {
                let of_template = |hook: &Value| items(&hook["results"]).iter().map(messages).collect();
                Self::Results(
                    hooks
                        .iter()
                        .filter_map(|(name, hook)| Some((template_of(name)?, of_template(hook))))
                        .collect(),
                )
            }
            None if !placed.is_empty() && is_of_evaluation => Self::Failed(placed.remove(0)),
            None if !placed.is_empty() => Self::NotCompiled(placed),
            None if ["out of memory", "cannot allocate memory"]
                .iter()
                .any(|sign| output.stderr.contains(sign)) =>
            {
                Self::Stopped("opa ran out of memory".into())
            }
            None => Self::Stopped(format!("opa ended without an answer ({})", output.status)),
        }
    }
}

fn messages(list: &Value) -> Vec<String> {
    let message =
        |one: &Value| one.as_str().map_or_else(|| format!("its msg is no string: {one}"), str::to_owned);
    items(list).iter().map(message).collect()
}

impl CodeError {
    fn of(error: &Value) -> Option<Self> {
        let (package, module) = text(&error["location"]["file"]).strip_suffix(".rego")?.rsplit_once('.')?;
        let package = package.rsplit('/').next()?;
        let words = text(&error["message"]).replace(&format!("{package}.entry"), "template");
        Some(Self {
            template: template_of(package)?,
            module: module.parse().ok(),
            line: error["location"]["row"].as_u64()? as usize,
            words: words.replace(&format!("{package}."), ""),
        })
    }

    pub fn fault(&self, source: &RegoSource) -> Unusable {
        let module = self.module.and_then(|index| source.modules.get(index)).unwrap_or(&source.modules[0]);
        let invalid = || Unusable::invalid(module.field.clone(), self.message());
        capabilities::withheld_in(&self.words, source).map_or_else(invalid, Unusable::Unsupported)
    }

    pub fn message(&self) -> String {
        match self.module {
            Some(_) => format!("line {} of its Rego: {}", self.line, self.words),
            None => format!("its rule `violation` must be a set of objects with a `msg`: {}", self.words),
        }
    }
}
