//! `postBuild`: substitutes the variables in one built object, and reports those that Flux would fail on.

use std::collections::BTreeSet;

use serde_json::Value;

use super::envsubst::Expansion;
use super::variables::Variables;
use crate::manifest::{FieldPath, MASK, Object, PathStep, Redactor, SourceFile, placeholder};
use crate::model::{Diagnostic, Document, Rendered, Rule, Severity, SkipReason, read_documents};
use crate::sources::flux_annotations::FluxAnnotation;
use crate::sources::render::BuiltObject;

const ESCAPE_HELP: &str = "to keep it as it is, write `$${`, or annotate the object with kustomize.toolkit.fluxcd.io/substitute: disabled";

pub(super) fn substitute(variables: &Variables, built: &BuiltObject, rendered: &Rendered) -> Document {
    let object = built.document.object();
    let unchanged = || built.finish(built.document.clone(), rendered);
    let is_disabled =
        || object.is_some_and(|object| object.has_flux_annotation(FluxAnnotation::NotSubstituted));
    if !variables.may_be_active() || !built.text.contains('$') || is_disabled() {
        return unchanged();
    }
    let written = object.map(Object::value).unwrap_or_default();
    let refused = |diagnostic: Diagnostic| {
        let mut document = unchanged();
        document.diagnostics.push(diagnostic);
        document.skip(SkipReason::EarlierError, "substitution fails");
        document
    };
    let mut expansion = match variables.expand(&built.text) {
        Ok(expansion) => expansion,
        Err(expression) => return refused(malformed_expression(&expression, object, &written)),
    };
    let file = SourceFile::decode("", std::mem::take(&mut expansion.text).into());
    let read = read_documents(file).documents.into_iter().next();
    let Some(document) = read.filter(|document| document.object().is_some()) else {
        let help = "kustomize drops the quotes around `${…}`, so the value must be valid YAML as it stands";
        return refused(
            Diagnostic::new(Rule::Render, "the object cannot be read after substitution")
                .about(&"substituted-syntax")
                .with_help([help]),
        );
    };
    let mut rendered = rendered.clone();
    learn_secret_values(&mut rendered.secrets, variables, &expansion, &written, &document);
    let mut document = built.finish(document, &rendered);
    let undefined = BTreeSet::from_iter(&expansion.undefined);
    document.diagnostics.extend(undefined.into_iter().map(|name| undefined_variable(name, object, &written)));
    document
}

/// Learns what the variables from Secrets have become in `substituted`. `written` is the object before that.
fn learn_secret_values(
    secrets: &mut Redactor,
    variables: &Variables,
    expansion: &Expansion,
    written: &Value,
    substituted: &Document,
) {
    for (name, result) in &expansion.used {
        let Some(value) = variables.secret_value(name) else { continue };
        secrets.learn(value);
        secrets.learn(result);
        if placeholder::is_in(result) {
            continue;
        }
        // YAML may read the value as a list or a number, and a short value is masked only as a whole word.
        // So the whole field is secret unless the value can be recognised in it.
        let substituted = substituted.object().map(Object::value).unwrap_or_default();
        for path in places_of(&format!("${{{name}"), written) {
            let is_unrecognised = |value: &&Value| !value.as_str().is_some_and(|text| secrets.is_in(text));
            if let Some(value) = path.get(&substituted).filter(is_unrecognised) {
                secrets.learn_leaves(value);
            }
        }
    }
}

fn malformed_expression(expression: &str, object: Option<&Object>, written: &Value) -> Diagnostic {
    let shown = if object.is_some_and(|object| object.holds_secrets) { "${…}" } else { expression };
    Diagnostic::new(Rule::Render, format!("Flux cannot substitute `{shown}`"))
        .about(&"malformed-variable")
        .on(places_of(expression, written).into_iter().next().unwrap_or_default())
        .with_help([ESCAPE_HELP])
}

fn undefined_variable(name: &str, object: Option<&Object>, written: &Value) -> Diagnostic {
    let places = places_of_variable(name, written);
    let is_crd = object.is_some_and(Object::is_crd);
    let effective = places.iter().find(|place| !(is_crd && is_description(place)));
    // Flux's own CRDs show `${var:position}` in a description, and repositories substitute over them.
    let severity =
        if effective.is_none() && !places.is_empty() { Severity::Warning } else { Severity::Error };
    let place = effective.or(places.first()).cloned().unwrap_or_default();
    // In a Secret, what looks like a variable may be a piece of a password.
    let holds_secrets = object.is_some_and(|object| object.holds_secrets);
    let is_only_a_reference = place.get(written).is_some_and(|value| *value == format!("${{{name}}}"));
    let is_public = !holds_secrets || is_only_a_reference || place.starts_with(&FieldPath::of("metadata"));
    let message = format!("no source defines the variable {}", if is_public { name } else { MASK });
    Diagnostic::new(Rule::UndefinedVariable, message)
        .about(&is_public.then_some(name))
        .on(place)
        .with_severity(severity)
        .with_help(["define it in postBuild, give it a default, or pass --var", ESCAPE_HELP])
}

fn places_of(words: &str, object: &Value) -> Vec<FieldPath> {
    FieldPath::of_strings(object, |text| text.contains(words))
}

/// Leaves out the variables whose names only start with `name`.
fn places_of_variable(name: &str, object: &Value) -> Vec<FieldPath> {
    let starts = [format!("${{{name}"), format!("${{#{name}")];
    let ends_name = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    FieldPath::of_strings(object, |text| starts.iter().any(|start| text.split(start).skip(1).any(ends_name)))
}

fn is_description(place: &FieldPath) -> bool {
    place.starts_with(&FieldPath::of("spec"))
        && matches!(place.steps().last(), Some(PathStep::Key(key)) if key == "description")
}
