//! What a result of Kyverno means for the request.

use super::action::is_enforced;
use super::evaluator::{Evaluator, Verdict};
use super::lookup::Lookup;
use super::matching::{Review, may_match};
use super::policy::Phase;
use super::results::Status;
use crate::manifest::FieldPath;
use crate::policies::findings::is_named_in;
use crate::policies::outcome::{Effect, Outcome};

const AUDITS: &str = "the policy only audits or warns, so the cluster admits the object";

/// `None` for a pass.
pub(super) fn outcome(evaluator: &Evaluator, review: &Review, verdict: &Verdict) -> Option<Outcome> {
    let Verdict { policy, rule, result } = verdict;
    let (installed, is_complete) = (evaluator.installed, evaluator.admission.view.is_complete);
    let outcome = |effect, message: String, help: Option<String>| {
        let field = if effect == Effect::NotChecked { FieldPath::default() } else { result.field.clone() };
        Some(Outcome {
            policy: result.policy.clone(),
            rule: result.rule.clone(),
            effect,
            message,
            field,
            help,
        })
    };
    let not_checked = |why: String| outcome(Effect::NotChecked, why, None);
    let message = match result.status {
        Status::Pass | Status::Skip => {
            let unknown =
                review.request.placeholders.iter().find(|one| is_named_in(&one.path, &rule.source))?;
            return not_checked(format!("it may read {}, whose value is not known here", unknown.path));
        }
        Status::Unfinished => return not_checked(result.message.clone()),
        Status::NotFound if !is_complete => {
            let why = format!("it reads {}, which was not supplied", result.message);
            return outcome(Effect::NotChecked, why, Some("pass the cluster's objects with --with".into()));
        }
        Status::NotFound => format!("it reads {}, which does not exist", result.message),
        Status::Error => format!("it fails with an error: {}", result.message),
        Status::ConditionError => {
            format!("a match condition of its webhook fails with an error: {}", result.message)
        }
        Status::Fail => result.message.clone(),
    };
    if let Some(why) = doubt(evaluator, review, verdict) {
        return not_checked(why);
    }
    let is_error = result.status != Status::Fail;
    match (policy.phase, is_enforced(policy, rule, review)) {
        _ if is_error && (!policy.fails_closed() || installed.settings.ignores_errors()) => outcome(
            Effect::Warn,
            message,
            Some("its failurePolicy is Ignore, so the cluster admits the object".into()),
        ),
        (Phase::Mutate, _) if is_error => outcome(Effect::Deny, message, None),
        _ if result.status == Status::ConditionError => outcome(Effect::Deny, message, None),
        (_, Ok(true)) => outcome(Effect::Deny, message, help_for_refusal(evaluator, verdict)),
        (_, Ok(false)) => outcome(Effect::Warn, message, Some(AUDITS.into())),
        (_, Err(why)) => {
            not_checked(format!("the object fails it, but whether that is enforced is unknown: {why}"))
        }
    }
}

/// Why the failure may not happen on the cluster.
fn doubt(evaluator: &Evaluator, review: &Review, verdict: &Verdict) -> Option<String> {
    let installed = evaluator.installed;
    let mut exceptions = installed.exceptions.iter().filter(|exception| exception.is_for(verdict.policy));
    exceptions.find_map(|exception| exception.doubt(review)).or_else(|| {
        let mut mutating = installed.policies.iter().filter(|policy| policy.phase == Phase::Mutate);
        let repairing = mutating.find(|policy| {
            policy.rules.iter().any(|rule| {
                let matches = may_match(policy, rule, review);
                verdict.policy.phase == Phase::Validate
                    && (matches.is_err() || (matches == Ok(true) && rule.left_out.is_some()))
                    && may_write(&rule.source, &verdict.result.field)
            })
        })?;
        Some(repaired_by(&repairing.title()))
    })
}

/// Whether a mutating rule with this `source` may set the field.
pub(super) fn may_write(source: &str, field: &FieldPath) -> bool {
    !field.is_empty() && is_named_in(field, source)
}

pub(super) fn repaired_by(policy: &str) -> String {
    format!("the object fails it as written, but {policy} may change that first and was not evaluated")
}

fn help_for_refusal(evaluator: &Evaluator, verdict: &Verdict) -> Option<String> {
    let mut ignored = evaluator.installed.ignored.iter();
    if let Some((exception, why)) = ignored.find(|(exception, _)| exception.is_for(verdict.policy)) {
        return Some(format!("{} has no effect, because {why}", exception.title()));
    }
    let list = verdict.rule.lookups.iter().find(|lookup| Lookup::is_list(lookup))?;
    (!evaluator.admission.view.is_complete)
        .then(|| format!("it reads {list}, which holds only the supplied objects"))
}
