//! `postBuild`: where each variable comes from, and what it does to an object.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::envsubst::{self, Lookup, UNKNOWN};
use super::inventory::{Inventory, Reference};
use crate::finding::Rule;
use crate::manifest::Redactor;
use crate::manifest::{self, Document, FieldPath, Remark, Rendered, SourceFile, items};
use crate::source::Variable;
use crate::source::kustomize::Built;
use crate::source::render::{Failure, Outcome};

#[derive(Default)]
pub(super) struct Variables {
    values: HashMap<String, Binding>,
    /// A source is not in Git, and may define any other variable.
    is_open: bool,
    /// Flux goes on without each such source, and then defaults apply.
    lacks_only_optional: bool,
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
                let value = value.as_deref().unwrap_or(UNKNOWN);
                bind(
                    &name,
                    value,
                    is_secret || entry.value["sops"].is_object() || entry.secrets.is_in(value),
                );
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
        Ok(Self { is_open, lacks_only_optional, ..variables })
    }

    pub fn substitute(&self, built: &Built, rendered: &Rendered) -> Document {
        let unchanged = || built.finish(built.document.clone(), rendered);
        let is_disabled =
            || built.document.object().is_some_and(|object| object.has_flux_mark("substitute", "disabled"));
        if (self.values.is_empty() && !self.is_open) || !built.text.contains('$') || is_disabled() {
            return unchanged();
        }
        let written = built.document.object().map(|object| object.value()).unwrap_or_default();
        let place_of = |words: &str| {
            find_all(&FieldPath::default(), &written, words).into_iter().next().unwrap_or_default()
        };
        let escape = "to keep it as it is, write `$${`, or annotate the object with kustomize.toolkit.fluxcd.io/substitute: disabled";
        let refused = |remark: Remark| {
            let mut document = unchanged();
            document.remarks.push(remark);
            document.withhold("substitution fails");
            document
        };
        let closed =
            |name: &str| self.values.get(name).map_or(Lookup::Unset, |binding| Lookup::Known(&binding.value));
        let defaults_suffice = self.lacks_only_optional
            && !self.values.is_empty()
            && envsubst::expand(&built.text, &closed).is_ok_and(|expansion| expansion.undefined.is_empty());
        let lookup = |name: &str| match self.values.get(name) {
            Some(binding) => Lookup::Known(&binding.value),
            None if self.is_open && !defaults_suffice => Lookup::Unknown,
            None => Lookup::Unset,
        };
        let expansion = match envsubst::expand(&built.text, &lookup) {
            Ok(expansion) => expansion,
            Err(words) => {
                let shown = if written["kind"] == "Secret" { "${…}" } else { &words };
                return refused(
                    Remark::new(Rule::Render, format!("Flux cannot substitute `{shown}`"))
                        .on(place_of(&words))
                        .with_help([escape]),
                );
            }
        };
        let read = manifest::read(SourceFile::decode("", expansion.text.into())).documents.into_iter().next();
        let Some(document) = read.filter(|document| document.object().is_some()) else {
            let help =
                "kustomize drops the quotes around `${…}`, so the value must be valid YAML as it stands";
            return refused(
                Remark::new(Rule::Render, "the object cannot be read after substitution").with_help([help]),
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
                for path in find_all(&FieldPath::default(), &written, &format!("${{{name}")) {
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
            document
                .withhold(&format!("the value of {names} is encrypted or not in Git; supply it with --var"));
        }
        for name in BTreeSet::from_iter(&expansion.undefined) {
            let message = format!("no source defines the variable {name}");
            let help = ["define it in postBuild, give it a default, or pass --var", escape];
            document.remarks.push(
                Remark::new(Rule::UndefinedVariable, message)
                    .on(place_of(&format!("${{{name}")))
                    .with_help(help),
            );
        }
        document
    }
}

fn find_all(path: &FieldPath, value: &Value, words: &str) -> Vec<FieldPath> {
    match value {
        Value::String(text) if text.contains(words) => vec![path.clone()],
        _ => {
            path.children(value).into_iter().flat_map(|(path, child)| find_all(&path, child, words)).collect()
        }
    }
}
