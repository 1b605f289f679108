//! Turns a problem into a remark, with the likely cause where one can be told.

use serde_json::Value;

use super::Judge;
use super::problem::{Kind, Problem};
use crate::manifest::{FieldPath, PathStep, items};
use crate::model::{Diagnostic, Rule, nearest};
use crate::testenv::{ApiError, Schema, Status};

pub(super) fn wants_string(message: &str) -> bool {
    message.contains("expected string") || message.contains("of type string")
}

/// The number or boolean that `value` spells, if the server wants one.
pub(super) fn unquoted(value: &Value, message: &str) -> Option<Value> {
    let parsed: Value = value.as_str().filter(|_| wants_number_or_boolean(message))?.parse().ok()?;
    (parsed.is_number() || parsed.is_boolean()).then_some(parsed)
}

fn wants_number_or_boolean(message: &str) -> bool {
    ["expected numeric", "expected boolean", "of type int", "of type bool", "of type number"]
        .iter()
        .any(|words| message.contains(words))
}

/// How the admission plugins say that something is missing, and the field that names it.
const LOOKUPS: &[(&str, &str)] = &[
    ("error looking up service account", "spec.serviceAccountName"),
    ("no PriorityClass with name", "spec.priorityClassName"),
    ("pod rejected: RuntimeClass", "spec.runtimeClassName"),
];

/// The remark for a problem of `object`, before anything else is asked.
pub(in crate::check) fn diagnostic(problem: &Problem, rule: Rule, object: &Value) -> Diagnostic {
    let message = &problem.message;
    let mut diagnostic = Diagnostic::from_server(rule, message).pointing_at(problem.path.clone());
    diagnostic.field.clone_from(&problem.field);
    if problem.kind != Kind::Other {
        return diagnostic;
    }
    let missing = |field| Diagnostic::from_server(Rule::MissingReference, message).on(FieldPath::of(field));
    if message.starts_with("namespaces \"") && message.ends_with("not found") {
        return missing("metadata.namespace");
    }
    if let Some((_, field)) = LOOKUPS.iter().find(|(words, _)| message.contains(words)) {
        return missing(field);
    }
    if message.contains("HealthCheck NodePort") {
        return diagnostic.on(FieldPath::of("spec.healthCheckNodePort"));
    }
    if message.contains(" per Container") {
        let containers = FieldPath::of("spec.containers");
        let is_alone =
            items(&object["spec"]["containers"]).len() == 1 && object["spec"]["initContainers"].is_null();
        return diagnostic.on(if is_alone { containers.index(0).key("resources") } else { containers });
    }
    match message.contains("violates PodSecurity") {
        true => diagnostic.on(insecure_field(message, object)),
        false => diagnostic,
    }
}

/// Pod Security names no field, but it quotes the container or volume, or spells out a host option.
fn insecure_field(message: &str, pod: &Value) -> FieldPath {
    let spec = FieldPath::of("spec");
    let (_, violations) = message.split_once("violates PodSecurity").unwrap_or_default();
    let options =
        ["hostNetwork", "hostPID", "hostIPC"].map(|option| (format!("{option}=true"), spec.key(option)));
    let named = [("initContainers", "container"), ("containers", "container"), ("volumes", "volume")]
        .into_iter()
        .flat_map(|(list, noun)| {
            let (spec, all) = (&spec, items(&pod["spec"][list]));
            all.iter().enumerate().flat_map(move |(index, item)| {
                ["", "s"]
                    .map(|plural| (format!("{noun}{plural} {}", item["name"]), spec.key(list).index(index)))
            })
        });
    let mentions =
        options.into_iter().chain(named).filter_map(|(words, path)| Some((violations.find(&words)?, path)));
    let Some((at, path)) = mentions.min() else { return spec };
    let violation = violations[at..].split(')').next().unwrap_or_default();
    let within = [("securityContext", "securityContext"), ("hostPort", "ports")]
        .into_iter()
        .find(|(words, _)| violation.contains(words));
    within.map(|(_, key)| path.key(key)).filter(|inner| inner.get(pod).is_some()).unwrap_or(path)
}

/// A warning often starts with its field.
pub(in crate::check) fn warning(text: &str, object: &Value) -> Diagnostic {
    let diagnostic = Diagnostic::from_server(Rule::ServerWarning, text);
    let field = text.split_once(": ").map(|(field, _)| field).filter(|field| !field.contains(' '));
    match field.map(|field| FieldPath::follow(field, object)) {
        Some((path, _)) if !path.is_empty() => diagnostic.on(path),
        _ => diagnostic,
    }
}

impl Judge<'_> {
    pub(super) async fn explain(&self, problem: &Problem) -> Result<Diagnostic, ApiError> {
        let mut diagnostic = diagnostic(problem, Rule::Server, &self.body.value);
        if self.subject().object.holds_secrets && problem.kind == Kind::WrongType {
            // What follows is Go's own spelling of the value.
            diagnostic.message.truncate(diagnostic.message.find(", got ").unwrap_or(usize::MAX));
        }
        let help = match problem.path.get(&self.body.value) {
            _ if problem.kind == Kind::UnknownField => self.suggest_field(&problem.path).await?,
            Some(Value::Bool(_)) if wants_string(&problem.message) => Some(
                "YAML reads an unquoted yes, no, on, off, y, n, true or false as a boolean; put it in quotes"
                    .into(),
            ),
            Some(Value::Number(_)) if wants_string(&problem.message) => {
                Some("YAML reads the unquoted value as a number; put it in quotes".into())
            }
            Some(Value::String(text)) if text.contains("{{") && text.contains("}}") => {
                Some("`{{ }}` looks like an unrendered template".into())
            }
            Some(value) if unquoted(value, &problem.message).is_some() => Some("remove the quotes".into()),
            _ if Status::means_too_large(&problem.message) => {
                Some("the object is too large for etcd, which takes 1.5 MiB by default".into())
            }
            _ if self.subject().object.kind != self.subject().address.resource.kind => {
                Some(format!("did you mean kind `{}`?", self.subject().address.resource.kind))
            }
            _ => None,
        };
        Ok(diagnostic.with_help(help))
    }

    async fn suggest_field(&self, path: &FieldPath) -> Result<Option<String>, ApiError> {
        let Some((parent, PathStep::Key(written))) = path.split_last() else { return Ok(None) };
        if parent.is_empty() && ["Pulled", "Digest"].contains(&written.as_str()) {
            return Ok(Some(
                "Helm prints this line for an OCI chart; pull the chart first, or remove it".into(),
            ));
        }
        let schema = self.schema().await?;
        if let Some(near) = nearest(written, schema.field_names(&parent)) {
            return Ok(Some(format!("did you mean `{near}`?")));
        }
        // Otherwise it is most often a real field at the wrong indentation.
        let inner = schema
            .field_names(&parent)
            .into_iter()
            .map(|name| parent.key(name))
            .filter(|inner| inner.get(&self.body.value).is_some());
        let outer = std::iter::successors(parent.parent(), FieldPath::parent).take(2);
        let mut homes = outer
            .chain(inner)
            .filter(|home| !home.is_empty() && schema.field_names(home).contains(&written.as_str()));
        Ok(homes.next().map(|home| format!("`{home}` has a field of this name; check the indentation")))
    }

    async fn schema(&self) -> Result<Schema, ApiError> {
        let resource = &self.subject().address.resource;
        let group_kind = resource.group_kind();
        let mut subjects = self.scope.plan.final_subjects();
        let Some(crd) =
            subjects.find(|subject| subject.crd.as_ref().is_some_and(|crd| crd.group_kind == group_kind))
        else {
            return self.client().schema(resource).await;
        };
        let crd = crd.object.value();
        let version =
            items(&crd["spec"]["versions"]).iter().find(|version| version["name"] == resource.version());
        Ok(Schema::inline(
            version.map(|version| version["schema"]["openAPIV3Schema"].clone()).unwrap_or_default(),
        ))
    }
}
