//! Turns a policy into one that `kyverno apply` can evaluate without a cluster.
//!
//! The program builds only a part of the admission request, and reads other objects only from a cluster. So each object
//! that it gets has one more top-level field, [`EXTRA`], with what the policies read of both, and the policies are changed
//! to read that field. The old names stay at the end of the new ones, so that Kyverno's autogen still finds them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::autogen::{AUTOGEN_ANNOTATION, controller_name};
use super::code::{self, Syntax};
use super::documents::{MARKER_KIND, MARKER_RULE, outline};
use super::exception::Exception;
use super::language::Language;
use super::lookup::Lookup;
use super::policy::{Phase, Policy};
use crate::manifest::{FieldPath, items, text};
use crate::model::{CacheKey, Workload};
use crate::policies::request::holds_secret_values;

pub(super) const EXTRA: &str = "dryrun";
const EXTRA_IN_CEL: &str = "object.dryrun.";
const EXTRA_IN_JMESPATH: &str = "request.object.dryrun.";
/// The context entries that hold the answers of lookups start with this.
pub(super) const LOOKUP_ENTRY: &str = "dryrunLookup";

const TEXT_FIELDS: [&str; 4] = ["request.name", "request.namespace", "request.operation", "request.uid"];
const OTHER_FIELDS: [&str; 7] = [
    "request.oldObject",
    "request.kind",
    "request.resource",
    "request.requestKind",
    "request.requestResource",
    "request.dryRun",
    "request.options",
];
const USER_WORDS: [&str; 6] =
    ["userInfo", "serviceAccountName", "serviceAccountNamespace", "subjects", "roles", "clusterRoles"];
const UNREPEATABLE_WORDS: [&str; 6] =
    ["time_now", "time_now_utc", "time_since", "now", "expiresAt", "random"];

pub(super) struct Rewritten<'a> {
    pub policy: &'a Policy<'a>,
    value: Value,
    pub exceptions: Vec<Value>,
    /// The fields below [`EXTRA`] that it reads, apart from the lookups.
    pub reads: BTreeSet<&'static str>,
    pub reads_user: bool,
    /// Whether it needs Kyverno's own idea of the operation.
    pub reads_operation: bool,
    /// Whether its result can differ from run to run.
    pub is_unrepeatable: bool,
    pub is_sensitive: bool,
    pub key: CacheKey,
}

impl<'a> Rewritten<'a> {
    /// Kyverno must have loaded the policy and its `exceptions`, so that their shapes are known.
    pub fn new(policy: &'a Policy<'a>, exceptions: &[&Exception], is_complete: bool) -> Self {
        let mut value = outline(&policy.value, policy.namespace);
        value["spec"] = match policy.language {
            Language::Classic => classic_spec(policy, is_complete),
            Language::Cel => cel_spec(policy),
        };
        // Its other version lacks fields that are set here.
        if policy.language == Language::Classic {
            value["apiVersion"] = "kyverno.io/v1".into();
        }
        let is_sensitive =
            policy.is_sensitive || exceptions.iter().any(|one| holds_secret_values(one.object.document));
        let mut exceptions: Vec<_> =
            exceptions.iter().map(|one| outline(&one.value, Some(one.namespace))).collect();
        let (mut reads, mut source) = (BTreeSet::new(), String::new());
        for definition in [&mut value].into_iter().chain(&mut exceptions) {
            code::edit_strings(
                &mut definition["spec"],
                &mut |string, syntax| match (syntax, policy.language) {
                    (Syntax::Cel, _) => redirect_cel(string, policy, &mut reads),
                    (Syntax::Text, Language::Classic) => redirect_jmespath(string, &mut reads),
                    (Syntax::Text, Language::Cel) => {}
                },
            );
            source += &code::text_of(&definition["spec"]);
        }
        let has_word = |wanted: &[&str]| code::words(&source).any(|word| wanted.contains(&word));
        Self {
            policy,
            reads,
            reads_user: has_word(&USER_WORDS),
            reads_operation: policy.language == Language::Classic && has_word(&["operation", "operations"]),
            is_unrepeatable: has_word(&UNREPEATABLE_WORDS),
            is_sensitive,
            key: CacheKey::of(&(&value, &exceptions, &policy.autogen, is_sensitive)),
            value,
            exceptions,
        }
    }

    /// The policy for a start that has only these `workloads`. Kyverno repeats its autogen for every object.
    ///
    /// With `extra`, the policy holds that instead of reading it from the object.
    pub fn for_start(&self, workloads: &[Workload], extra: Option<&Value>) -> Value {
        let (mut value, language) = (self.value.clone(), self.policy.language);
        let extended = self.policy.autogen.iter().filter(|workload| workloads.contains(workload));
        let mut controllers: Vec<_> = extended.map(|workload| controller_name(language, *workload)).collect();
        if controllers.is_empty() {
            controllers.push("none".into());
        }
        match language {
            Language::Classic => {
                value["metadata"]["annotations"] = json!({AUTOGEN_ANNOTATION: controllers.join(",")})
            }
            Language::Cel => {
                value["spec"]["autogen"] = json!({"podControllers": {"controllers": controllers}})
            }
        }
        extra.into_iter().for_each(|extra| inline(&mut value, extra));
        value
    }
}

/// Writes `extra` into the CEL of a policy or an exception.
pub(super) fn inline(definition: &mut Value, extra: &Value) {
    let literal = format!("{}.", cel_literal(extra));
    code::edit_strings(&mut definition["spec"], &mut |string, _| {
        *string = string.replace(EXTRA_IN_CEL, &literal)
    });
}

fn cel_literal(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(",");
    match value {
        Value::Array(items) => format!("dyn([{}])", join(items.iter().map(cel_literal).collect())),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| format!("{}:{}", json!(key), cel_literal(field)));
            format!("dyn({{{}}})", join(fields.collect()))
        }
        scalar => format!("dyn({scalar})"),
    }
}

/// Gives the names in a message, or in a value that a policy wrote, their old form.
pub(super) fn restore(string: &str) -> String {
    string.replace(EXTRA_IN_JMESPATH, "").replace(EXTRA_IN_CEL, "")
}

fn classic_spec(policy: &Policy, is_complete: bool) -> Value {
    let mut rules: Vec<_> = policy.evaluated_rules().map(|rule| rule.body.clone()).collect();
    for rule in &mut rules {
        FieldPath::of("reportProperties").remove(rule);
        // The program takes the new version for the old one, and would let every violation pass as an existing one.
        if let Some(validate) = rule.get_mut("validate").and_then(Value::as_object_mut) {
            validate.insert("allowExistingViolations".into(), false.into());
        }
        let names: Vec<_> =
            items(&rule["context"]).iter().map(|entry| text(&entry["name"]).to_owned()).collect();
        let lookups = answer_context(rule, is_complete);
        if !is_complete && !lookups.is_empty() {
            require_lookups(rule, &lookups, &names);
        }
    }
    let only_marker = json!({"any": [{"resources": {"kinds": [MARKER_KIND]}}]});
    // Under `applyRules: One`, an earlier rule for all kinds would keep it from running.
    rules.insert(
        0,
        json!({"name": MARKER_RULE, "match": only_marker, "validate": {"pattern": {"kind": "?*"}}}),
    );
    let apply_rules = policy.value["spec"]["applyRules"].as_str().unwrap_or("All");
    json!({"background": false, "applyRules": apply_rules, "rules": rules})
}

/// Replaces the lookups in each `context` below `holder`. Returns the new entries of its own.
fn answer_context(holder: &mut Value, is_complete: bool) -> Vec<String> {
    let (mut entries, mut added) = (Vec::new(), Vec::new());
    for entry in items(&holder["context"]) {
        let Ok(Some((_, key))) = Lookup::of_entry(entry) else {
            entries.push(entry.clone());
            continue;
        };
        let call = &entry["apiCall"];
        let name = format!("{LOOKUP_ENTRY}{}", &CacheKey::of(&key).hex()[..8]);
        entries.push(
            json!({"name": name, "variable": {"jmesPath": format!("{EXTRA_IN_JMESPATH}lookups.\"{key}\"")}}),
        );
        let query =
            call["jmesPath"].as_str().map_or_else(|| name.clone(), |query| format!("{name} | {query}"));
        let mut variable = json!({"jmesPath": query});
        // An object that was not supplied may still be on the cluster.
        if is_complete && !call["default"].is_null() {
            variable["default"] = call["default"].clone();
        }
        entries.push(json!({"name": entry["name"], "variable": variable}));
        added.push(name);
    }
    if !added.is_empty() {
        holder["context"] = entries.into();
    }
    for field in ["validate.foreach", "mutate.foreach", "foreach"] {
        let loops = FieldPath::of(field).get_mut(holder).and_then(Value::as_array_mut);
        loops
            .into_iter()
            .flatten()
            .filter(|one| one.is_object())
            .for_each(|one| drop(answer_context(one, is_complete)));
    }
    added
}

/// Makes a missing object an error of the rule. Kyverno would hide it behind a `default` or an empty `foreach`.
fn require_lookups(rule: &mut Value, lookups: &[String], context_names: &[String]) {
    let written = rule["preconditions"].take();
    let source = code::text_of(&written);
    let mut conditions = if written.is_object() { written } else { json!({"all": items(&written)}) };
    let required = lookups.iter().map(
        |name| json!({"key": format!("{{{{ type({name}) }}}}"), "operator": "Equals", "value": "object"}),
    );
    let mut all = items(&conditions["all"]).to_vec();
    // A precondition that needs no context may rule the request out first.
    let at = if context_names.iter().any(|name| code::has(&source, name)) { 0 } else { all.len() };
    all.splice(at..at, required);
    conditions["all"] = all.into();
    rule["preconditions"] = conditions;
}

/// Its requests are chosen beforehand, so it matches all that it gets.
fn cel_spec(policy: &Policy) -> Value {
    let mut spec = policy.value["spec"].clone();
    let [group, version, resource] =
        if policy.autogen.is_empty() { ["*", "*", "*/*"] } else { ["", "v1", "pods"] };
    let rule = json!({"apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": ["CREATE"]});
    spec["matchConstraints"] = json!({"resourceRules": [rule]});
    // Under `Ignore`, an error in a match condition would look like no match.
    spec["failurePolicy"] = "Fail".into();
    spec
}

fn redirect_jmespath(string: &mut String, reads: &mut BTreeSet<&'static str>) {
    let fields = TEXT_FIELDS.into_iter().chain(OTHER_FIELDS).filter(|field| *field != "request.operation");
    for field in fields.filter(|field| code::has(string, field)).collect::<Vec<_>>() {
        *string = code::replace(string, code::find(string, field), &format!("{EXTRA_IN_JMESPATH}{field}"));
        reads.insert(field);
    }
}

fn redirect_cel(cel: &mut String, policy: &Policy, reads: &mut BTreeSet<&'static str>) {
    while let Ok(Some(call)) = Lookup::last_call(cel) {
        cel.replace_range(call.range, &format!("{EXTRA_IN_CEL}lookups[{}]", call.key));
    }
    // The request leaves out a text that is empty, and `has` takes nothing but a field.
    for field in TEXT_FIELDS {
        let blanked = code::without_literals(cel);
        let tests = code::find(&blanked, "has").filter_map(|name| {
            let (arguments, end) = code::arguments(&blanked, name.end)?;
            (blanked[arguments[0].clone()].trim() == field).then_some(name.start..end)
        });
        *cel = code::replace(cel, tests, &format!("({field} != '')"));
    }
    let mut redirect = |name: &str, field: &'static str, new: String| {
        let blanked = code::without_literals(cel);
        if code::has(&blanked, name) {
            *cel = code::replace(cel, code::find(&blanked, name), &new);
            reads.insert(field);
        }
    };
    redirect("oldObject", "request.oldObject", format!("{EXTRA_IN_CEL}request.oldObject"));
    if policy.language == Language::Classic {
        redirect("namespaceObject", "namespaceObject", format!("{EXTRA_IN_CEL}namespaceObject"));
    }
    // A MutatingPolicy needs a start for each set of extra values, so it keeps the name that the program gives it.
    let is_mutating_policy = (policy.language, policy.phase) == (Language::Cel, Phase::Mutate);
    for field in TEXT_FIELDS.into_iter().filter(|field| !is_mutating_policy || *field == "request.operation")
    {
        redirect(field, field, format!("string({EXTRA_IN_CEL}{field})"));
    }
    for field in OTHER_FIELDS {
        redirect(field, field, format!("{EXTRA_IN_CEL}{field}"));
    }
}
