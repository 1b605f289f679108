//! What the match conditions of one policy said about one request.

use super::match_conditions::NO_MATCH;
use super::matching::Undecided;
use super::policy::PolicyRule;
use super::results::{RuleResult, Status};
use crate::policies::findings::is_named_in;
use crate::policies::request::Request;

pub(super) enum Conditions {
    Hold,
    DoNotHold,
    /// The error of CEL.
    Fail(String),
    Unknown(Undecided),
}

impl Conditions {
    /// `rule` is that of `match_conditions::as_rule`.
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
