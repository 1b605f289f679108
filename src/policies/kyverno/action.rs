//! What Kyverno does when a rule fails.

use serde_json::Value;

use super::language::Language;
use super::matching::{Review, Undecided};
use super::policy::{Policy, PolicyRule};
use super::{code, wildcard};
use crate::manifest::{items, text};

/// Whether a failure refuses the request. Each rule has its own action, which `kyverno apply --audit-warn` ignores.
///
/// <https://github.com/kyverno/kyverno/blob/v1.17.1/pkg/policycache/cache.go>
pub(super) fn is_enforced(policy: &Policy, rule: &PolicyRule, review: &Review) -> Result<bool, Undecided> {
    let (spec, validate) = (&policy.value["spec"], &rule.body["validate"]);
    if policy.language == Language::Cel {
        let actions = items(&spec["validationActions"]);
        return Ok(actions.is_empty() || actions.iter().any(|action| action == "Deny"));
    }
    let enforces = |action: &Value| text(action).eq_ignore_ascii_case("Enforce");
    let own = items(&validate["failureActionOverrides"]);
    for entry in if own.is_empty() { items(&spec["validationFailureActionOverrides"]) } else { own } {
        let (names, selector) = (&entry["namespaces"], &entry["namespaceSelector"]);
        // Kyverno reads an override twice, and only once does it take a wildcard as one.
        if code::text_of(selector).contains(['*', '?']) {
            return Err("the namespaceSelector of an override has a wildcard".into());
        }
        if review.request.namespace().is_some()
            && !(items(names).is_empty() && selector.is_null())
            && wildcard::allows(names, review.namespace_name())
            && review.is_in_selected_namespace(selector)?
        {
            return Ok(enforces(&entry["action"]));
        }
    }
    Ok(enforces(validate.get("failureAction").unwrap_or(&spec["validationFailureAction"])))
}
