//! One policy, as far as it acts in one phase of admission.

use serde_json::Value;

use super::autogen;
use super::code;
use super::language::Language;
use super::lookup::Lookup;
use super::match_conditions;
use crate::manifest::{FieldPath, items, text};
use crate::model::kyverno::KyvernoKind;
use crate::model::{ClusterView, Workload};
use crate::policies::admission::ClusterObject;
use crate::policies::request::holds_secret_values;

/// The names in CEL that need more than the inputs, each with why.
const UNAVAILABLE_IN_CEL: [(&str, &str); 6] = [
    ("http", "its CEL calls http, which needs the network"),
    ("GetMetadata", "it reads an image's metadata, which needs the network"),
    ("getMetadata", "it reads an image's metadata, which needs the network"),
    ("globalContext", "it reads a GlobalContextEntry"),
    ("authorizer", "it asks the authorizer"),
    ("generator", "it generates objects"),
];

const COMPARES_VERSIONS: &str =
    "it compares the whole object with its old version, and their metadata is not as on a cluster";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Phase {
    Mutate,
    Validate,
}

pub(super) struct Policy<'a> {
    pub object: ClusterObject<'a>,
    pub language: Language,
    pub phase: Phase,
    /// `None` if it applies to the whole cluster.
    pub namespace: Option<&'a str>,
    /// As written. It may hold Secret values.
    pub value: Value,
    pub rules: Vec<PolicyRule>,
    /// Those of the webhook that serves a classic policy, as a policy that passes where they hold.
    pub match_conditions: Option<Box<Policy<'a>>>,
    /// The workloads to which Kyverno extends the rules about Pods.
    pub autogen: Vec<Workload>,
    pub is_sensitive: bool,
}

/// A rule of a classic policy, or the whole `spec` of one in CEL.
pub(super) struct PolicyRule {
    pub name: Option<String>,
    pub body: Value,
    /// The keys and strings of `body` that can read a field.
    pub source: String,
    pub lookups: Vec<Lookup>,
    /// Why it is not evaluated.
    pub left_out: Option<String>,
}

impl<'a> Policy<'a> {
    /// One for each phase in which `object` acts. `shared_conditions` are those of Kyverno's ConfigMap.
    pub fn all_of(object: ClusterObject<'a>, view: ClusterView<'a>, shared_conditions: &Value) -> Vec<Self> {
        let Some(kind) = KyvernoKind::of(object.written).filter(|kind| kind.is_policy()) else {
            return Vec::new();
        };
        let value = object.unmasked_value();
        let (spec, is_classic) = (&value["spec"], kind == KyvernoKind::Classic);
        let evaluation = &spec["evaluation"];
        if spec["admission"] == false
            || evaluation["admission"]["enabled"] == false
            || evaluation["mode"] == "JSON"
        {
            return Vec::new();
        }
        let language = if is_classic { Language::Classic } else { Language::Cel };
        let bodies = if is_classic { items(&spec["rules"]) } else { std::slice::from_ref(spec) };
        let mutates = |body: &Value| kind == KyvernoKind::Mutating || !body["mutate"].is_null();
        let is_namespaced = object.written.kind == "Policy" || object.written.kind.starts_with("Namespaced");
        let conditions = [&spec["webhookConfiguration"]["matchConditions"], shared_conditions].map(items);
        let conditions =
            conditions.into_iter().find(|list| is_classic && !list.is_empty()).unwrap_or_default();
        let unknown =
            unknown_value(object).or_else(|| unsupported_cel(&conditions.into()).map(str::to_owned));
        let of_phase = |phase| {
            let own = bodies.iter().filter(|body| mutates(body) == (phase == Phase::Mutate));
            let mut rules: Vec<_> = own.map(|body| PolicyRule::new(kind, body, view.is_complete)).collect();
            for rule in &mut rules {
                rule.source.extend(conditions.iter().map(code::text_of));
                rule.left_out = rule.left_out.take().or(unknown.clone());
            }
            // A policy without rules is kept, so that Kyverno says what is wrong with it.
            (!rules.is_empty() || (bodies.is_empty() && phase == Phase::Validate)).then(|| Self {
                object,
                language,
                phase,
                namespace: is_namespaced.then(|| object.namespace.unwrap_or(view.default_namespace)),
                rules,
                match_conditions: None,
                autogen: autogen::workloads(language, &value),
                is_sensitive: holds_secret_values(object.document),
                value: value.clone(),
            })
        };
        let with_conditions =
            |policy: Self| Self { match_conditions: policy.of_conditions(conditions), ..policy };
        [Phase::Mutate, Phase::Validate].into_iter().filter_map(of_phase).map(with_conditions).collect()
    }

    fn of_conditions(&self, conditions: &[Value]) -> Option<Box<Self>> {
        let body = match_conditions::as_rule(conditions)?;
        Some(Box::new(Self {
            phase: Phase::Validate,
            value: self.value.clone(),
            rules: vec![PolicyRule::new(KyvernoKind::Classic, &body, false)],
            match_conditions: None,
            autogen: Vec::new(),
            ..*self
        }))
    }

    /// As Kyverno's reports and classic exceptions name it.
    pub fn key(&self) -> String {
        let name = self.object.name();
        self.namespace.map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
    }

    /// As findings name it.
    pub fn title(&self) -> String {
        format!("{} {}", self.object.written.kind, self.key())
    }

    pub fn evaluated_rules(&self) -> impl Iterator<Item = &PolicyRule> {
        self.rules.iter().filter(|rule| rule.left_out.is_none())
    }

    pub fn leave_out(&mut self, why: &str) {
        self.rules.iter_mut().for_each(|rule| rule.left_out = Some(why.to_owned()));
    }

    /// Whether an error in the policy refuses the request.
    pub fn fails_closed(&self) -> bool {
        let spec = &self.value["spec"];
        spec["webhookConfiguration"].get("failurePolicy").unwrap_or(&spec["failurePolicy"]) != "Ignore"
    }
}

/// Why `object` cannot be used, if its `spec` has a value that is not known here.
pub(super) fn unknown_value(object: ClusterObject) -> Option<String> {
    let unknown =
        object.placeholders().into_iter().find(|one| one.path.starts_with(&FieldPath::of("spec")))?;
    Some(format!("the value of {} is not known", unknown.path))
}

impl PolicyRule {
    fn new(kind: KyvernoKind, body: &Value, is_complete: bool) -> Self {
        let name = (kind == KyvernoKind::Classic).then(|| text(&body["name"]).to_owned());
        let mut reading = body.clone();
        for field in ["name", "match", "exclude", "matchConstraints", "validate.message"] {
            FieldPath::of(field).remove(&mut reading);
        }
        let mut source = code::text_of(&reading);
        // A selector reads labels without naming them.
        if ["selector", "objectSelector"].iter().any(|key| !code::fields_named(body, key).is_empty()) {
            source += "labels\n";
        }
        let lookups =
            unsupported(kind, body).map_or_else(|| lookups(body, is_complete), |why| Err(why.into()));
        Self {
            name,
            body: body.clone(),
            source,
            left_out: lookups.clone().err(),
            lookups: lookups.unwrap_or_default(),
        }
    }

    /// Whether Kyverno reports it under `reported`, which has a prefix for workloads and at most 63 bytes.
    pub fn is_reported_as(&self, reported: &str) -> bool {
        let Some(name) = &self.name else { return true };
        ["", "autogen-", "autogen-cronjob-"]
            .into_iter()
            .filter_map(|prefix| reported.strip_prefix(prefix))
            .any(|rest| rest == name || (reported.len() == 63 && rest != reported && name.starts_with(rest)))
    }

    /// Whether Kyverno admits an update whose old version fails the rule too.
    pub fn allows_existing_violations(&self) -> bool {
        let validate = &self.body["validate"];
        validate.is_object() && validate["cel"].is_null() && validate["allowExistingViolations"] != false
    }
}

fn unsupported(kind: KyvernoKind, body: &Value) -> Option<&'static str> {
    let has = |field: &str| FieldPath::of(field).get(body).is_some_and(|value| !value.is_null());
    if kind == KyvernoKind::ImageValidating || has("verifyImages") {
        return Some("verifying images needs the network");
    } else if kind == KyvernoKind::Generating || has("generate") {
        return Some("the objects that it generates are not checked");
    } else if has("mutate.targets") || has("targetMatchConstraints") {
        return Some("it changes other objects than the one that is applied");
    } else if has("validate.manifests") {
        return Some("verifying signed manifests needs the network");
    } else if has("validate.cel.paramKind") {
        return Some("kyverno reads a paramKind only from a cluster");
    }
    let jmespath = code::text_of(body).replace(' ', "");
    let compares =
        ["{{request.object}}", "{{request.oldObject}}"].iter().all(|whole| jmespath.contains(whole));
    compares.then_some(COMPARES_VERSIONS).or_else(|| unsupported_cel(body))
}

fn unsupported_cel(body: &Value) -> Option<&'static str> {
    code::expressions(body).map(code::without_literals).find_map(|cel| {
        let (compact, comparisons) =
            (cel.replace([' ', '\n'], "").replace("!=", "=="), ["object==oldObject", "oldObject==object"]);
        if comparisons.iter().any(|comparison| code::has(&compact, comparison)) {
            return Some(COMPARES_VERSIONS);
        }
        let is_used =
            |name: &str| code::has(&cel, name) || (name.ends_with("Metadata") && cel.contains(name));
        UNAVAILABLE_IN_CEL.into_iter().find(|(name, _)| is_used(name)).map(|(_, why)| why)
    })
}

fn lookups(body: &Value, is_complete: bool) -> Result<Vec<Lookup>, String> {
    let found = Lookup::all_in(body)?;
    // Kyverno drops the errors of all elements but the last, so a missing object would pass.
    let mut in_loops = code::fields_named(&body["validate"], "context").into_iter().flat_map(items);
    if !is_complete && in_loops.any(|entry| matches!(Lookup::of_entry(entry), Ok(Some(_)))) {
        return Err("it reads other objects within a foreach, which needs --complete".into());
    }
    Ok(found)
}
