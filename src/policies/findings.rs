//! Turns the outcomes of policies into findings on the documents.

use std::collections::HashSet;

use serde_json::Value;

use super::admission::ClusterObject;
use super::outcome::{Effect, Outcome};
use super::request::Request;
use crate::manifest::{FieldPath, PathStep, placeholder};
use crate::model::{
    Checked, Diagnostic, ObjectResult, Placeholder, Rule, RuleFindings, Severity, SkipReason, StateIndex,
    workload,
};

/// A policy can make its message as long as it likes.
const MAX_MESSAGE_BYTES: usize = 2000;
/// The maps whose keys the user chooses, so that a policy can read a value without naming its key.
const FREE_MAPS: [&str; 6] = ["labels", "annotations", "data", "stringData", "matchLabels", "nodeSelector"];

#[derive(Default)]
pub(crate) struct PolicyFindings {
    on_requests: Vec<RequestFinding>,
    on_policies: Vec<(StateIndex, Diagnostic)>,
    /// For each document, the rules that have a finding on it, and how grave that is.
    reported: HashSet<(usize, String, Option<String>, Severity)>,
}

struct RequestFinding {
    document: usize,
    check: Check,
    diagnostic: Diagnostic,
}

#[derive(Clone, Copy)]
enum Check {
    Create,
    Update,
    Pods,
}

impl PolicyFindings {
    /// Adds all that one engine said about `request`. Add a workload's request before those of its Pod.
    ///
    /// `source_of` gives the text of an outcome's rule. A refusal counts only if that text names no field of the
    /// request whose real value is unknown.
    pub(super) fn add<'s>(
        &mut self,
        request: &Request,
        outcomes: &[Outcome],
        source_of: impl Fn(&Outcome) -> &'s str,
    ) {
        let mut reported = Vec::new();
        for outcome in outcomes {
            let diagnostic = describe(request, outcome, source_of(outcome));
            let seen = |severity| (request.document, outcome.policy.clone(), outcome.rule.clone(), severity);
            let graver = [Severity::Note, Severity::Warning, Severity::Error].into_iter();
            if graver
                .filter(|other| *other >= diagnostic.severity)
                .any(|other| self.reported.contains(&seen(other)))
            {
                continue;
            }
            reported.push(seen(diagnostic.severity));
            let check = match (&request.derived, &request.old) {
                (Some(_), _) => Check::Pods,
                (None, Some(_)) => Check::Update,
                (None, None) => Check::Create,
            };
            self.on_requests.push(RequestFinding { document: request.document, check, diagnostic });
        }
        self.reported.extend(reported);
    }

    /// Says that a whole policy was not evaluated. `name` is as in [`Outcome::policy`].
    pub(super) fn skip_policy(&mut self, policy: ClusterObject, name: &str, why: &str) {
        let note = Diagnostic::not_checked(SkipReason::Policy, format!("{name} was not evaluated: {why}"));
        self.on_policy(policy, note.about(&name));
    }

    /// Adds a finding on the policy's own document.
    pub(super) fn on_policy(&mut self, policy: ClusterObject, diagnostic: Diagnostic) {
        self.on_policies.push((policy.index, diagnostic));
    }

    /// Fails the checks of the refused documents, and hands the findings on to the report.
    pub fn record(self, results: &mut [ObjectResult]) -> RuleFindings {
        for RequestFinding { document, check, diagnostic } in self.on_requests {
            let result = &mut results[document];
            let checked = match check {
                Check::Create => &mut result.checks.create,
                Check::Update => &mut result.checks.update,
                Check::Pods => &mut result.checks.pods,
            };
            if diagnostic.is_error() {
                *checked = Checked::Failed;
            }
            result.diagnostics.push(diagnostic);
        }
        let mut findings = RuleFindings::default();
        for (index, diagnostic) in self.on_policies {
            findings.push(index, diagnostic);
        }
        findings
    }
}

fn describe(request: &Request, outcome: &Outcome, source: &str) -> Diagnostic {
    let Outcome { policy, rule, effect, message, field, help } = outcome;
    let name = rule.as_ref().map_or_else(|| policy.clone(), |rule| format!("{policy}, rule {rule}"));
    let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let template = request.derived.as_ref().map(|derived| derived.template.clone()).unwrap_or_default();
    let unknown =
        request.placeholders.iter().find(|unknown| may_decide(unknown, outcome, source, &request.object));
    let diagnostic = match (effect, unknown) {
        (Effect::NotChecked, _) => {
            Diagnostic::not_checked(SkipReason::Policy, format!("{name} was not evaluated: {message}"))
                .about(&name)
        }
        (_, Some(unknown)) => {
            let message = format!("{name} may read this value, which is not known here");
            return Diagnostic::not_checked(unknown.reason, message)
                .about(&name)
                .on(template.join(&unknown.path));
        }
        (Effect::Deny | Effect::Warn, None) => {
            let subject = match (&request.derived, effect) {
                (None, _) => String::new(),
                (Some(_), Effect::Deny) => format!("its {}s would be refused: ", request.kind()),
                (Some(_), _) => format!("its {}s: ", request.kind()),
            };
            // Fingerprints cover this text.
            let mut refusal = Diagnostic::from_server(Rule::Policy, format!("{subject}{name}: {message}"));
            refusal.is_from_policy = true;
            let refusal = refusal.on(field.clone()).beneath(&template);
            match (&request.derived, effect) {
                (Some(derived), Effect::Deny) => workload::for_replicas(refusal, derived.replicas),
                (None, Effect::Deny) => refusal,
                _ => refusal.with_severity(Severity::Warning),
            }
        }
    };
    diagnostic.with_help(help.clone())
}

/// Whether the policy might pass with the real value of `unknown`.
fn may_decide(unknown: &Placeholder, outcome: &Outcome, source: &str, object: &Value) -> bool {
    let sent = unknown.path.get(object).and_then(Value::as_str).unwrap_or_default();
    if placeholder::all_in(sent).any(|found| outcome.message.contains(found)) {
        return true;
    }
    if !outcome.field.is_empty()
        && unknown.path.starts_with(&outcome.field)
        && outcome.field.get(object).is_some_and(|value| !value.is_object() && !value.is_array())
    {
        return true;
    }
    is_named_in(&unknown.path, source)
}

/// Whether `source` has the last two keys of `path` as words, or the name of the free map that holds it.
pub(super) fn is_named_in(path: &FieldPath, source: &str) -> bool {
    let has_word = |word: &str| source.split(|c: char| !c.is_alphanumeric()).any(|found| found == word);
    let mut keys = path.steps().iter().rev().filter_map(|step| match step {
        PathStep::Key(key) => Some(key.as_str()),
        PathStep::Index(_) => None,
    });
    match (keys.next(), keys.next()) {
        (_, Some("stringData")) => has_word("data"),
        (_, Some(map)) if FREE_MAPS.contains(&map) => has_word(map),
        // Kyverno offers a Pod's images as `images`.
        (Some("image"), _) => has_word("image") || has_word("images"),
        (last, parent) => last.into_iter().chain(parent).all(has_word),
    }
}
