//! A template's K8sNativeValidation code: <https://github.com/open-policy-agent/gatekeeper/tree/master/pkg/drivers/k8scel>

use serde::Deserialize;
use serde_json::Value;

use crate::manifest::FieldPath;
use crate::policies::gatekeeper::unusable::Unusable;

pub(super) const RESERVED_PREFIX: &str = "gatekeeper_internal_";

#[derive(Default, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::policies::gatekeeper) struct CelSource {
    #[serde(skip)]
    pub(super) field: FieldPath,
    pub(super) validations: Vec<Validation>,
    pub(super) variables: Vec<NamedExpression>,
    /// Gatekeeper reads only the singular.
    pub(super) match_condition: Vec<NamedExpression>,
    pub(super) failure_policy: Option<FailurePolicy>,
}

#[derive(Default, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Validation {
    pub expression: String,
    pub message: String,
    pub message_expression: String,
}

#[derive(Default, Hash, Deserialize)]
#[serde(default)]
pub(super) struct NamedExpression {
    pub name: String,
    pub expression: String,
}

#[derive(Hash, serde::Serialize, Deserialize)]
pub(super) enum FailurePolicy {
    Fail,
    Ignore,
}

impl CelSource {
    pub fn parse(source: &Value, field: FieldPath) -> Result<Self, Unusable> {
        let mut source = source.clone();
        remove_nulls(&mut source);
        let parsed = Self::deserialize(source).map_err(|error| {
            Unusable::invalid(field.clone(), format!("its CEL source cannot be read: {error}"))
        })?;
        for (list, entries) in [("variables", &parsed.variables), ("matchCondition", &parsed.match_condition)]
        {
            let is_reserved = |name: &str| {
                name.starts_with(RESERVED_PREFIX)
                    || (list == "variables" && ["params", "anyObject"].contains(&name))
            };
            if let Some(index) = entries.iter().position(|entry| is_reserved(&entry.name)) {
                let why = format!("the name {} is reserved", entries[index].name);
                return Err(Unusable::invalid(field.key(list).index(index).key("name"), why));
            }
        }
        Ok(Self { field, ..parsed })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &str> {
        let named = self.variables.iter().chain(&self.match_condition).map(|entry| &entry.expression);
        let validations =
            self.validations.iter().flat_map(|entry| [&entry.expression, &entry.message_expression]);
        named.chain(validations).map(String::as_str)
    }
}

/// Go reads null as an absent field.
fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}
