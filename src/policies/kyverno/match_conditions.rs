//! The `matchConditions` of a classic policy's webhook.
//!
//! `kyverno apply` crashes on a policy that has them, so they are evaluated first, as a rule of their own:
//! <https://github.com/kyverno/kyverno/blob/v1.17.1/pkg/validation/policy/validate.go>

use serde_json::{Value, json};

use super::matching::Undecided;
use super::policy::PolicyRule;
use super::results::{RuleResult, Status};
use crate::manifest::text;
use crate::policies::findings::is_named_in;
use crate::policies::request::Request;

/// The message with which that rule fails if a condition is false.
const NO_MATCH: &str = "a match condition is false";

/// As on a cluster, a condition that is false outweighs another's error.
pub(super) fn as_rule(conditions: &[Value]) -> Option<Value> {
    let each = conditions.iter().map(|condition| format!("({}\n)", text(&condition["expression"])));
    let expression = each.reduce(|all, next| format!("{all} && {next}"))?;
    Some(json!({
        "name": "match-conditions",
        "match": {"any": [{"resources": {"kinds": ["*"]}}]},
        "validate": {"cel": {"expressions": [{"expression": expression, "message": NO_MATCH}]}},
    }))
}

pub(super) enum Conditions {
    Hold,
    DoNotHold,
    /// The error of CEL.
    Fail(String),
    Unknown(Undecided),
}

impl Conditions {
    /// `rule` is that of [`as_rule`].
    pub fn read(rule: &PolicyRule, result: &RuleResult, request: &Request) -> Self {
        let unknown = request.placeholders.iter().find(|one| is_named_in(&one.path, &rule.source));
        let error = result.message.rsplit_once("resulted in error: ").map(|(_, error)| error);
        match (result.status, unknown, error) {
            (Status::Pass, ..) => Self::Hold,
            (_, Some(unknown), _) => Self::Unknown(format!(
                "its match conditions may read {}, whose value is not known",
                unknown.path
            )),
            _ if result.message == NO_MATCH => Self::DoNotHold,
            // Other errors may come from the program, which reads whole numbers as floats.
            (_, _, Some(error)) if error.starts_with("no such key") => Self::Fail(error.to_owned()),
            _ => Self::Unknown(format!("its match conditions have no result: {}", result.message)),
        }
    }
}
