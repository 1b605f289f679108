//! `postBuild`: where each variable comes from, and what it does to an object.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::envsubst;
use super::envsubst::{Lookup, UNKNOWN};
use super::inventory::{Datum, Inventory, Reference};
use crate::manifest::{FieldPath, MASK, Redactor, SourceFile, items};
use crate::model::{Diagnostic, Document, Rendered, Rule, SkipReason, read_documents};
use crate::sources::flux_annotations::FluxAnnotation;
use crate::sources::inputs::Variable;
use crate::sources::kustomize::Built;
use crate::sources::render::{Failure, Outcome};

#[derive(Default)]
pub(super) struct Variables {
    values: HashMap<String, Binding>,
    /// A source is not in Git, and may define any other variable.
    is_open: bool,
    /// Flux goes on without each such source, and then defaults apply.
    lacks_only_optional: bool,
    /// `substituteStrategy: Always`. Otherwise, without any variable, even defaults stay as written.
    is_forced: bool,
}

struct Binding {
    value: String,
    is_secret: bool,
}

/// The ConfigMaps and Secrets of `substituteFrom`.
pub(super) fn sources(spec: &Value, namespace: &str) -> Vec<Reference> {
    items(&spec["postBuild"]["substituteFrom"]).iter().map(|entry| Reference::new(entry, namespace)).collect()
}

impl Variables {
    /// `own` holds what the Kustomization applies itself; `secrets` went into its spec.
    pub fn gather(
        spec: &Value,
        namespace: &str,
        [inventory, own]: [&Inventory; 2],
        secrets: &Redactor,
        supplied: &[Variable],
    ) -> Outcome<Self> {
        let mut variables = Self::default();
        let mut bind = |name: &str, value: &str, is_secret| {
            variables.values.insert(name.to_owned(), Binding { value: value.replace('\n', ""), is_secret })
        };
        let (mut is_open, mut lacks_secret) = (false, false);
        for source in sources(spec, namespace) {
            let is_secret = source.kind == "Secret";
            let Some(entry) = inventory.get(&source).or_else(|| own.get(&source)) else {
                (is_open, lacks_secret) = (true, lacks_secret || is_secret);
                continue;
            };
            for (name, value) in entry.data() {
                let value = match &value {
                    Datum::Known(value) => value,
                    Datum::Encrypted(_) | Datum::Unknown => UNKNOWN,
                };
                bind(&name, value, is_secret || entry.is_encrypted || entry.secrets.is_in(value));
            }
        }
        for (name, value) in spec["postBuild"]["substitute"].as_object().into_iter().flatten() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            bind(name, &value, secrets.is_in(&value));
        }
        if let Some(name) = variables.values.keys().filter(|name| !Variable::is_name(name)).min() {
            return Err(Failure::Broken(format!("{name:?} is no variable name: use letters, digits and _")));
        }
        for Variable { name, value } in supplied.iter().rev().filter(|_| spec["postBuild"].is_object()) {
            let binding = variables
                .values
                .entry(name.clone())
                .or_insert(Binding { value: UNKNOWN.into(), is_secret: lacks_secret });
            if binding.value.contains(UNKNOWN) {
                binding.value = value.replace('\n', "");
            }
        }
        let entries =
            items(&spec["postBuild"]["substituteFrom"]).iter().filter(|entry| entry["optional"] != true);
        let mut required = entries.map(|entry| Reference::new(entry, namespace));
        let lacks_only_optional =
            required.all(|source| inventory.get(&source).or_else(|| own.get(&source)).is_some());
        let is_forced = spec["postBuild"]["substituteStrategy"] == "Always";
        Ok(Self { is_open, lacks_only_optional, is_forced, ..variables })
    }

    fn is_active(&self) -> bool {
        self.is_forced || !self.values.is_empty()
    }

    pub fn substitute(&self, built: &Built, rendered: &Rendered) -> Document {
        let unchanged = || built.finish(built.document.clone(), rendered);
        let is_disabled = || {
            built
                .document
                .object()
                .is_some_and(|object| object.has_flux_annotation(FluxAnnotation::NotSubstituted))
        };
        if (!self.is_active() && !self.is_open) || !built.text.contains('$') || is_disabled() {
            return unchanged();
        }
        let written = built.document.object().map(|object| object.value()).unwrap_or_default();
        let holds_secrets = built.document.object().is_some_and(|object| object.holds_secrets);
        let place_of = |words: &str| places_of(words, &written).into_iter().next().unwrap_or_default();
        let escape = "to keep it as it is, write `$${`, or annotate the object with kustomize.toolkit.fluxcd.io/substitute: disabled";
        let refused = |diagnostic: Diagnostic| {
            let mut document = unchanged();
            document.diagnostics.push(diagnostic);
            document.skip(SkipReason::EarlierError, "substitution fails");
            document
        };
        let closed =
            |name: &str| self.values.get(name).map_or(Lookup::Unset, |binding| Lookup::Known(&binding.value));
        let defaults_suffice = self.lacks_only_optional
            && self.is_active()
            && envsubst::expand(&built.text, &closed).is_ok_and(|expansion| expansion.undefined.is_empty());
        let lookup = |name: &str| match self.values.get(name) {
            Some(binding) => Lookup::Known(&binding.value),
            None if self.is_open && !defaults_suffice => Lookup::Unknown,
            None => Lookup::Unset,
        };
        let expansion = match envsubst::expand(&built.text, &lookup) {
            Ok(expansion) => expansion,
            Err(words) => {
                let shown = if holds_secrets { "${…}" } else { &words };
                return refused(
                    Diagnostic::new(Rule::Render, format!("Flux cannot substitute `{shown}`"))
                        .on(place_of(&words))
                        .with_help([escape]),
                );
            }
        };
        let read = read_documents(SourceFile::decode("", expansion.text.into())).documents.into_iter().next();
        let Some(document) = read.filter(|document| document.object().is_some()) else {
            let help =
                "kustomize drops the quotes around `${…}`, so the value must be valid YAML as it stands";
            return refused(
                Diagnostic::new(Rule::Render, "the object cannot be read after substitution")
                    .with_help([help]),
            );
        };
        let mut rendered = rendered.clone();
        let mut unknown = BTreeSet::new();
        for (name, result) in &expansion.used {
            if result.contains(UNKNOWN) {
                unknown.insert(name.as_str());
            } else if let Some(binding) = self.values.get(name).filter(|binding| binding.is_secret) {
                rendered.secrets.learn(&binding.value);
                rendered.secrets.learn(result);
                // YAML may read it as a list or a number, and a short one is found only as a whole word.
                let substituted = document.object().map(|object| object.value()).unwrap_or_default();
                for path in places_of(&format!("${{{name}"), &written) {
                    let is_unrecognised =
                        |value: &&Value| !value.as_str().is_some_and(|text| rendered.secrets.is_in(text));
                    if let Some(value) = path.get(&substituted).filter(is_unrecognised) {
                        rendered.secrets.learn_leaves(value);
                    }
                }
            }
        }
        let mut document = built.finish(document, &rendered);
        if !unknown.is_empty() {
            let names = Vec::from_iter(unknown).join(", ");
            document.skip(
                SkipReason::UnknownVariable,
                format!("the value of {names} is encrypted or not in Git; supply it with --var"),
            );
        }
        for name in BTreeSet::from_iter(&expansion.undefined) {
            let place = place_of(&format!("${{{name}"));
            // In a Secret, what looks like a variable may be a piece of a password.
            let is_only_a_reference =
                place.get(&written).is_some_and(|value| *value == format!("${{{name}}}"));
            let is_public =
                !holds_secrets || is_only_a_reference || place.starts_with(&FieldPath::of("metadata"));
            let message = format!("no source defines the variable {}", if is_public { name } else { MASK });
            let help = ["define it in postBuild, give it a default, or pass --var", escape];
            document
                .diagnostics
                .push(Diagnostic::new(Rule::UndefinedVariable, message).on(place).with_help(help));
        }
        document
    }
}

fn places_of(words: &str, object: &Value) -> Vec<FieldPath> {
    FieldPath::of_strings(object, |text| text.contains(words))
}
