//! `postBuild`: where each variable of a Kustomization comes from.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::envsubst::{self, Expansion};
use super::object_index::{DataValue, IndexedObject, ObjectIndex};
use crate::manifest::{FieldPath, Redactor, items, placeholder, sops};
use crate::model::{self, Document, FluxRef, SetVariable, Setter};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::variable::Variable;

#[derive(Default)]
pub(super) struct Variables {
    values: HashMap<String, Binding>,
    /// The objects of `substituteFrom` that are not in Git. They may define any other variable.
    absent_sources: Vec<FluxRef>,
    /// Whether all of those are optional. Flux then goes on without them, and defaults apply.
    lacks_only_optional: bool,
    /// `substituteStrategy: Always`. Otherwise, without any variable, even defaults stay as written.
    is_forced: bool,
}

struct Binding {
    value: String,
    is_secret: bool,
    /// Whether the value is that of `--var`.
    is_supplied: bool,
}

/// The ConfigMaps and Secrets of `substituteFrom`.
pub(super) fn sources(spec: &Value, namespace: &str) -> Vec<FluxRef> {
    items(&spec["postBuild"]["substituteFrom"]).iter().map(|entry| FluxRef::new(entry, namespace)).collect()
}

impl Variables {
    /// `own` holds the objects that the Kustomization applies itself, `secrets` the Secret values in its spec, and
    /// `supplied` the variables of `--var`.
    pub fn gather(
        spec: &Value,
        namespace: &str,
        [object_index, own]: [&ObjectIndex; 2],
        secrets: &Redactor,
        supplied: &[Variable],
    ) -> RenderResult<Self> {
        let mut variables = Self::default();
        let mut bind = |name: &str, value: &str, is_secret| {
            variables.values.insert(
                name.to_owned(),
                Binding { value: value.replace('\n', ""), is_secret, is_supplied: false },
            )
        };
        let mut absent_sources = Vec::new();
        for source in sources(spec, namespace) {
            let is_secret = source.kind == "Secret";
            let Some(entry) = object_index.get(&source).or_else(|| own.get(&source)) else {
                absent_sources.push(source);
                continue;
            };
            for (name, value) in entry.data() {
                let value = match value {
                    DataValue::Known(value) => value,
                    DataValue::Encrypted(_) => placeholder::for_encrypted(&format!("{source} {name}")),
                    DataValue::Binary => placeholder::for_variable(&format!("{source} {name}")),
                };
                bind(&name, &value, is_secret || entry.is_encrypted || entry.secrets.is_in(&value));
            }
        }
        for (name, value) in spec["postBuild"]["substitute"].as_object().into_iter().flatten() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            match sops::holds_ciphertext(&value) {
                true => bind(name, &placeholder::for_encrypted(&format!("{} {name}", spec["path"])), true),
                false => bind(name, &value, secrets.is_in(&value)),
            };
        }
        // A variable whose own name is unknown may be any other.
        if variables.values.keys().any(|name| placeholder::is_in(name)) {
            variables.values.retain(|name, _| !placeholder::is_in(name));
            absent_sources.push(FluxRef::new(&Value::Null, namespace));
        }
        if let Some(name) = variables.values.keys().filter(|name| !Variable::is_name(name)).min() {
            return Err(Failure::broken(
                "variable-name",
                name,
                format!("{name:?} is not a variable name: use letters, digits and _"),
            ));
        }
        let lacks_secret = absent_sources.iter().any(|source| source.kind == "Secret");
        for Variable { name, value } in supplied.iter().rev().filter(|_| spec["postBuild"].is_object()) {
            let value = value.replace('\n', "");
            let binding = variables.values.entry(name.clone()).or_insert(Binding {
                value: value.clone(),
                is_secret: lacks_secret,
                is_supplied: true,
            });
            if placeholder::is_in(&binding.value) {
                (binding.value, binding.is_supplied) = (value, true);
            }
        }
        let entries =
            items(&spec["postBuild"]["substituteFrom"]).iter().filter(|entry| entry["optional"] != true);
        let mut required = entries.map(|entry| FluxRef::new(entry, namespace));
        let lacks_only_optional =
            required.all(|source| object_index.get(&source).or_else(|| own.get(&source)).is_some());
        let is_forced = spec["postBuild"]["substituteStrategy"] == "Always";
        Ok(Self { absent_sources, lacks_only_optional, is_forced, ..variables })
    }

    fn is_active(&self) -> bool {
        self.is_forced || !self.values.is_empty()
    }

    /// Whether Flux substitutes at all, or may do so with the objects that are not in Git.
    pub fn may_be_active(&self) -> bool {
        self.is_active() || !self.absent_sources.is_empty()
    }

    pub fn secret_value(&self, name: &str) -> Option<&str> {
        self.values.get(name).filter(|binding| binding.is_secret).map(|binding| binding.value.as_str())
    }

    /// A variable that an object outside Git may define becomes a placeholder. Fails as [`envsubst::expand`] does.
    pub fn expand(&self, text: &str) -> Result<Expansion, String> {
        let in_git = |name: &str| self.values.get(name).map(|binding| binding.value.clone());
        let defaults_suffice = self.lacks_only_optional
            && self.is_active()
            && envsubst::expand(text, &in_git).is_ok_and(|expansion| expansion.undefined.is_empty());
        // Kustomizations that lack the same objects get the same placeholder, as they get the same value on a cluster.
        let outside_git = |name: &str| {
            let sources: Vec<_> = self.absent_sources.iter().map(ToString::to_string).collect();
            (!sources.is_empty() && !defaults_suffice)
                .then(|| placeholder::for_variable(&format!("{} {name}", sources.join(" "))))
        };
        let lookup = |name: &str| in_git(name).or_else(|| outside_git(name));
        envsubst::expand(text, &lookup)
    }

    /// Where each variable is set, for tracing findings. `kustomization` is the unit's own document.
    pub fn origins(
        &self,
        spec: &Value,
        namespace: &str,
        indexes: [&ObjectIndex; 2],
        kustomization: Option<&Document>,
    ) -> Arc<model::Variables> {
        let inline = kustomization.filter(|_| !self.values.is_empty());
        let inline = inline.and_then(|document| document.field(FieldPath::of("spec.postBuild.substitute")));
        let sources = sources(spec, namespace);
        let entries: Vec<_> =
            sources.iter().filter_map(|source| indexes.iter().find_map(|known| known.get(source))).collect();
        let origin = |(name, binding): (&String, &Binding)| {
            let has_it = |entry: &&&IndexedObject| {
                ["data", "stringData"].iter().any(|map| entry.value[map].get(name).is_some())
            };
            let setter = match spec["postBuild"]["substitute"].get(name) {
                _ if binding.is_supplied => Setter::Option("--var"),
                Some(_) => Setter::Field(inline.as_ref()?.below(&FieldPath::default().key(name))),
                None => Setter::Field(entries.iter().rev().find(has_it)?.field_of(name)?),
            };
            Some((name.clone(), SetVariable { value: binding.value.clone(), setter }))
        };
        Arc::new(self.values.iter().filter_map(origin).collect())
    }
}
