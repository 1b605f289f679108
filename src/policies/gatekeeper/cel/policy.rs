//! Writes a template's CEL as ValidatingAdmissionPolicies, and reads the server's answers to them.
//!
//! The server is not sent the object itself, but a resource whose `spec` holds Gatekeeper's whole review. So the matching
//! is the same as for Rego, an update needs nothing stored, and a denial does not hide the other violations.

use serde_json::{Value, json};

use super::source::{CelSource, RESERVED_PREFIX};
use crate::manifest::FieldPath;
use crate::model::{Status, server_messages};
use crate::policies::gatekeeper::unusable::Unusable;
use crate::policies::gatekeeper::words;

const PARAMETERS: &str =
    "!has(params.spec) ? null : !has(params.spec.parameters) ? null : params.spec.parameters";
const OWN_VARIABLES: [(&str, &str); 2] = [("anyObject", "object"), ("params", PARAMETERS)];
/// Stands before the numbers of the constraint and the validation, in each message and each expression.
const MARK: &str = "dryrun-validation-";

/// The `spec` of a policy with the expressions as they are written, for the server to compile.
pub(super) fn as_written(source: &CelSource) -> Value {
    let validation = |expression: &str, message: &str| json!({"expression": expression, "message": "-", "messageExpression": message});
    let validations =
        source.validations.iter().map(|entry| validation(&entry.expression, &entry.message_expression));
    // Unlike those of a policy, Gatekeeper's match conditions can use variables.
    let conditions = source.match_condition.iter().map(|entry| validation(&entry.expression, ""));
    json!({
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "variables": variables(source, str::to_owned),
        "validations": validations.chain(conditions).chain([validation("true", "")]).collect::<Value>(),
    })
}

/// The template's fault, for a refusal of [`as_written`].
pub(super) fn fault(source: &CelSource, refusal: &Status) -> Unusable {
    let placed = refusal.details.causes.iter().find_map(|cause| {
        let (list, rest) = cause.field.strip_prefix("spec.")?.split_once('[')?;
        let (index, key) = rest.split_once("].")?;
        let (list, index) = match (list, index.parse::<usize>().ok()?) {
            ("variables", index) => (list, index.checked_sub(OWN_VARIABLES.len())?),
            (_, index) => {
                index.checked_sub(source.validations.len()).map_or((list, index), |at| ("matchCondition", at))
            }
        };
        Some((source.field.key(list).index(index).key(key), server_messages::cel_complaint(&cause.message)))
    });
    let (field, why): (FieldPath, _) =
        placed.unwrap_or_else(|| (source.field.clone(), refusal.message.clone()));
    Unusable::invalid(field, format!("its CEL does not compile: {why}"))
}

/// The `spec` of the policy for the constraint with this number, which acts on what [`review`] gives.
pub(super) fn for_reviews(source: &CelSource, number: usize) -> Value {
    let entry = format!("object.spec.constraints['{number}']");
    let bind = |expression: &str| with_review(expression, &entry);
    let conditions =
        source.match_condition.iter().map(|condition| format!("{} == true", bind(&condition.expression)));
    let is_matched = conditions.chain(["true".to_owned()]).collect::<Vec<_>>().join(" && ");
    let mut variables = variables(source, bind);
    variables.push(json!({"name": format!("{RESERVED_PREFIX}matched"), "expression": is_matched}));
    let validations = source.validations.iter().enumerate().map(|(index, validation)| {
        let mark = format!("{MARK}{number}-{index}:");
        let expression = format!(
            "// {mark}\n{entry}.first > {index} || !variables.{RESERVED_PREFIX}matched ? true : {} == true",
            bind(&validation.expression)
        );
        let message = Some(&validation.message_expression).filter(|message| !message.trim().is_empty());
        let message = message.map(|message| format!("'{mark}' + string({}).trim()", bind(message)));
        json!({"expression": expression, "message": mark, "messageExpression": message})
    });
    json!({
        "failurePolicy": source.failure_policy,
        "matchConditions": [{"name": "wanted", "expression": format!("'{number}' in object.spec.constraints")}],
        "variables": variables,
        "validations": validations.collect::<Value>(),
    })
}

fn variables(source: &CelSource, bind: impl Fn(&str) -> String) -> Vec<Value> {
    let written = source.variables.iter().map(|entry| (entry.name.as_str(), entry.expression.as_str()));
    let all = OWN_VARIABLES.into_iter().chain(written);
    all.map(|(name, expression)| json!({"name": name, "expression": bind(expression)})).collect()
}

/// The variable of a macro hides the server's own. `object` is bound last, since the others are read from it.
fn with_review(expression: &str, entry: &str) -> String {
    let used = ["object", "oldObject", "request", "namespaceObject", "params"].into_iter();
    // The line break ends a comment.
    used.filter(|name| words::has(expression, name)).fold(format!("({expression}\n)"), |inner, name| {
        let holder = if name == "params" { entry } else { "object.spec" };
        format!("[{holder}.{name}].map({name}, {inner})[0]")
    })
}

/// The `spec` of the resource that is sent. Each constraint comes with its number and its first validation to evaluate.
pub(super) fn review<'a>(
    review: &Value,
    constraints: impl Iterator<Item = (usize, &'a Value, usize)>,
) -> Value {
    let (mut spec, mut request) = (json!({}), review.clone());
    for name in ["object", "oldObject", "namespaceObject"] {
        spec[name] = request.as_object_mut().and_then(|fields| fields.shift_remove(name)).unwrap_or_default();
    }
    spec["request"] = request;
    spec["constraints"] = constraints
        .map(|(number, constraint, first)| {
            (number.to_string(), json!({"params": constraint, "first": first}))
        })
        .collect();
    spec
}

/// A denial by a policy of [`for_reviews`].
pub(super) struct Denial<'a> {
    pub constraint: usize,
    pub validation: usize,
    rest: &'a str,
    is_error: bool,
}

impl<'a> Denial<'a> {
    /// `None` if no validation is to blame.
    pub fn parse(message: &'a str) -> Option<Self> {
        let (before, marked) = message.split_once(MARK)?;
        let (numbers, rest) = marked.split_once(':')?;
        let (constraint, validation) = numbers.split_once('-')?;
        let (constraint, validation) = (constraint.parse().ok()?, validation.parse().ok()?);
        Some(Self { constraint, validation, rest, is_error: before.ends_with("// ") })
    }

    /// The message that Gatekeeper gives.
    pub fn message(&self, source: &CelSource) -> Option<String> {
        let validation = source.validations.get(self.validation)?;
        let expression = validation.expression.split_whitespace().collect::<Vec<_>>().join(" ");
        Some(match (self.rest, validation.message.trim()) {
            _ if self.is_error => {
                let why = server_messages::cel_runtime_error(self.rest)?;
                format!("expression '{expression}' resulted in error: {why}")
            }
            ("", "") => format!("failed expression: {expression}"),
            ("", message) | (message, _) => message.to_owned(),
        })
    }
}
