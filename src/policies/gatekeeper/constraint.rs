//! Reads a constraint, and refuses what Gatekeeper's webhook refuses beyond the schema.
//!
//! <https://github.com/open-policy-agent/gatekeeper/blob/master/pkg/util/enforcement_action.go>

use serde_json::Value;

use super::action::Action;
use super::kinds::WEBHOOK;
use super::matching::Match;
use super::unusable::Unusable;
use crate::manifest::{FieldPath, items, text};

const GENERATED_POLICY: &str = "vap.k8s.io";
const ENFORCEMENT_POINTS: [&str; 5] =
    [WEBHOOK, "audit.gatekeeper.sh", "gator.gatekeeper.sh", GENERATED_POLICY, "*"];

pub(super) struct Constraint {
    pub matching: Match,
    /// `None` if it does nothing in the webhook.
    pub action: Option<Action>,
    /// What it does in the ValidatingAdmissionPolicy that Gatekeeper generates from CEL, if it is scoped to that.
    pub generated_policy_action: Option<Action>,
}

impl Constraint {
    pub fn parse(constraint: &Value) -> Result<Self, Unusable> {
        let spec = &constraint["spec"];
        let (action, generated_policy_action) = match text(&spec["enforcementAction"]) {
            "" => (Some(Action::Deny), None),
            "scoped" => (scoped_action(spec, WEBHOOK)?, scoped_action(spec, GENERATED_POLICY)?),
            name => (
                Some(action(name, FieldPath::of("spec.enforcementAction"), "deny, warn, dryrun or scoped")?),
                None,
            ),
        };
        Ok(Self { matching: Match::parse(&spec["match"])?, action, generated_policy_action })
    }
}

fn action(name: &str, field: FieldPath, known: &str) -> Result<Action, Unusable> {
    name.parse().map_err(|_| Unusable::invalid(field, format!("its action must be {known}, not {name:?}")))
}

/// The strictest action for the enforcement point `wanted`.
fn scoped_action(spec: &Value, wanted: &str) -> Result<Option<Action>, Unusable> {
    let Some(entries) = spec.get("scopedEnforcementActions") else {
        let why = "the action scoped needs scopedEnforcementActions";
        return Err(Unusable::invalid(FieldPath::of("spec.enforcementAction"), why));
    };
    let mut strictest = None;
    for (field, entry) in FieldPath::of("spec.scopedEnforcementActions").children(entries) {
        let action = action(text(&entry["action"]), field.key("action"), "deny, warn or dryrun")?;
        let points: Vec<_> =
            items(&entry["enforcementPoints"]).iter().map(|point| text(&point["name"])).collect();
        if points.is_empty() || points.iter().any(|point| !ENFORCEMENT_POINTS.contains(point)) {
            let why = format!("its enforcement points must be among {}", ENFORCEMENT_POINTS.join(", "));
            return Err(Unusable::invalid(field.key("enforcementPoints"), why));
        } else if points.contains(&wanted) || points.contains(&"*") {
            strictest = strictest.max(Some(action));
        }
    }
    Ok(strictest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_scoped_constraint_goes_by_its_strictest_action_in_the_webhook() {
        let scoped = |entries: &[(&str, &str)]| {
            let entry =
                |(action, point): &(_, _)| json!({"action": action, "enforcementPoints": [{"name": point}]});
            json!({"enforcementAction": "scoped", "scopedEnforcementActions": entries.iter().map(entry).collect::<Value>()})
        };
        for (spec, expected) in [
            (json!({}), Ok(Some(Action::Deny))),
            (json!({"enforcementAction": "dryrun"}), Ok(Some(Action::Dryrun))),
            (json!({"enforcementAction": "Deny"}), Err(())),
            (json!({"enforcementAction": "scoped"}), Err(())),
            (scoped(&[("deny", "audit.gatekeeper.sh")]), Ok(None)),
            (scoped(&[("deny", "audit.gatekeeper.sh"), ("warn", WEBHOOK)]), Ok(Some(Action::Warn))),
            (scoped(&[("deny", "*"), ("warn", WEBHOOK)]), Ok(Some(Action::Deny))),
            (scoped(&[("deny", "webhook")]), Err(())),
            (scoped(&[("scoped", WEBHOOK)]), Err(())),
        ] {
            let parsed = Constraint::parse(&json!({"spec": spec}));
            assert_eq!(parsed.map(|constraint| constraint.action).map_err(drop), expected, "{spec}");
        }
    }
}
