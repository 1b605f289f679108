//! What Kyverno said about one case, in a form that may be shown and cached.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::case::Case;
use super::language::Language;
use super::lookup::KEY_PREFIX;
use super::output::Reported;
use super::policy::{Phase, Policy, PolicyRule};
use super::rewrite::{EXTRA, LOOKUP_ENTRY, restore};
use super::{code, field};
use crate::manifest::{FieldPath, GroupKind, text};
use crate::plan::is_built_in_group;
use crate::policies::outcome::WITHHELD;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct CaseResults {
    pub results: Vec<RuleResult>,
    /// The object, if a policy has changed it.
    pub mutated: Option<Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RuleResult {
    /// The policy's title.
    pub policy: String,
    pub rule: Option<String>,
    pub status: Status,
    pub message: String,
    pub field: FieldPath,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Status {
    Pass,
    /// An exception or a condition spares the object.
    Skip,
    Fail,
    /// The policy's code failed, as it would on a cluster.
    Error,
    /// A match condition of its webhook failed, so the API server would not call Kyverno at all.
    ConditionError,
    /// It asked for an object that the inputs lack. The message names that.
    NotFound,
    /// The program cannot evaluate it here. The message says why.
    Unfinished,
}

impl RuleResult {
    pub fn new(policy: &Policy, rule: &PolicyRule, status: Status, message: String) -> Self {
        Self { policy: policy.title(), rule: rule.name.clone(), status, message, field: FieldPath::default() }
    }

    pub fn read(policy: &Policy, rule: &PolicyRule, reported: &Reported, case: &Case) -> Self {
        let (result, raw) = (|status, message| Self::new(policy, rule, status, message), &reported.message);
        let shown = |message: &str| match case.is_sensitive
            && (policy.is_sensitive || !is_written_in(rule, message))
        {
            true => WITHHELD.to_owned(),
            false => restore(message),
        };
        match reported.result.as_str() {
            "pass" => result(Status::Pass, String::new()),
            "skip" => result(Status::Skip, String::new()),
            _ if raw.contains(KEY_PREFIX) && !rule.lookups.is_empty() => {
                let is_named = |key: String| raw.contains(key.trim_end_matches('/'));
                let exact = rule.lookups.iter().find(|one| {
                    one.name
                        .resolve("")
                        .is_some_and(|name| !name.is_empty() && raw.contains(&format!("/{name}")))
                });
                let lookup = exact.or_else(|| rule.lookups.iter().find(|one| is_named(one.key("", ""))));
                result(Status::NotFound, lookup.unwrap_or(&rule.lookups[0]).to_string())
            }
            "fail" | "warn" => {
                let (message, path) = split_message(raw, &reported.rule);
                let message = shown(message);
                let field = field::failing(policy, rule, path, &message, case);
                let is_silent = message.is_empty();
                Self {
                    field,
                    ..result(
                        Status::Fail,
                        if is_silent { "the object fails this rule".into() } else { message },
                    )
                }
            }
            _ if is_limit_of_program(policy, rule, raw, case) => result(
                Status::Unfinished,
                format!("kyverno cannot do this without a cluster: {}", shown(raw)),
            ),
            _ => result(Status::Error, shown(raw)),
        }
    }
}

/// Whether the error may come from the program's lack of a cluster, or from what dryrun does about that.
fn is_limit_of_program(policy: &Policy, rule: &PolicyRule, error: &str, case: &Case) -> bool {
    let has = |words: &str| error.contains(words);
    match (policy.language, policy.phase) {
        // Whole numbers reach its CEL as floats.
        _ if has("no such overload") && code::expressions(&rule.body).next().is_some() => true,
        // It has the schemas of the built-in kinds of one Kubernetes version.
        (Language::Cel, Phase::Mutate) => {
            has("not declared in schema")
                || !is_built_in_group(&GroupKind::of(text(&case.object["apiVersion"]), "").group)
        }
        (Language::Cel, Phase::Validate) => has(&format!("no such key: {EXTRA}")),
        // A variable cannot be null, as the answer of an `apiCall` can.
        (Language::Classic, _) => {
            !rule.lookups.is_empty() && (has("evaluated to nil") || has(&format!("entry {LOOKUP_ENTRY}")))
        }
    }
}

/// Whether `message` is one of the rule's own, with no variable in it.
fn is_written_in(rule: &PolicyRule, message: &str) -> bool {
    let same = |written: &Value| text(written).trim().trim_end_matches('.') == message.trim_end_matches('.');
    message.is_empty() || code::fields_named(&rule.body, "message").into_iter().any(same)
}

/// The policy's own words, and the first path at which a pattern failed.
fn split_message<'a>(raw: &'a str, rule: &str) -> (&'a str, Option<&'a str>) {
    let message = raw.trim_start_matches("validation failure: ").trim_start_matches("validation error: ");
    let starts = [format!("rule {rule} failed at path "), format!("rule {rule}[0] failed at path ")];
    match starts.iter().find_map(|start| message.split_once(start)) {
        Some((words, rest)) => (words.trim().trim_end_matches('.'), rest.split(" rule ").next()),
        None => (message.trim(), None),
    }
}
