//! The `matchConditions` of a classic policy's webhook.
//!
//! `kyverno apply` crashes on a policy that has them, so they are evaluated first, as a rule of their own:
//! <https://github.com/kyverno/kyverno/blob/v1.17.1/pkg/validation/policy/validate.go>

use serde_json::{Value, json};

use crate::manifest::text;

/// The message with which that rule fails if a condition is false.
pub(super) const NO_MATCH: &str = "a match condition is false";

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
