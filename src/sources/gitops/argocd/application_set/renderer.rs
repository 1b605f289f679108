//! Fills parameters into text, in either style of template.

use serde_json::{Map, Value};

use super::parameters::Parameters;
use super::problem::{SetProblem, SetResult};
use crate::manifest::{FieldPath, PathStep, items, text};
use crate::sources::gitops::go_template::{Data, Dialect, Engine, MissingKey, Problem, TemplateError};

pub(super) struct TemplateRenderer {
    /// The `missingkey` option, or `None` without `goTemplate`.
    go_template: Option<MissingKey>,
    engine: Engine,
}

/// A set of parameters in the forms that both styles need.
pub(super) struct Scope<'a> {
    parameters: &'a Parameters,
    data: Data,
}

impl<'a> Scope<'a> {
    pub fn of(parameters: &'a Parameters) -> Self {
        Self { parameters, data: parameters.data() }
    }
}

impl TemplateRenderer {
    pub fn new(spec: &Value) -> SetResult<Self> {
        let mut go_template = (spec["goTemplate"] == true).then(MissingKey::default);
        for (index, option) in items(&spec["goTemplateOptions"]).iter().enumerate() {
            let Some(missing_key) = &mut go_template else { break };
            *missing_key = match text(option) {
                "missingkey=invalid" | "missingkey=default" => MissingKey::NoValue,
                "missingkey=zero" => MissingKey::Zero,
                "missingkey=error" => MissingKey::Error,
                _ => {
                    let field = FieldPath::of("spec.goTemplateOptions").index(index);
                    let message =
                        format!("{option} is not an option of Go templates, such as missingkey=error");
                    return Err(SetProblem::broken(&field, "template-option", message));
                }
            };
        }
        Ok(Self { go_template, engine: Engine::new(Dialect::ApplicationSet) })
    }

    pub fn uses_go_templates(&self) -> bool {
        self.go_template.is_some()
    }

    /// Counts what a generator reads or makes towards the limits of the templates.
    pub fn count_bytes(&self, bytes: usize, field: &FieldPath) -> SetResult<()> {
        self.engine.count_bytes(bytes).map_err(|error| SetProblem::of_template(field, error))
    }

    pub fn text(&mut self, template: &str, scope: &Scope, field: &FieldPath) -> SetResult<String> {
        match self.go_template {
            Some(missing_key) => self.engine.render(template, &scope.data, missing_key),
            None => self.fill_tags(template, scope),
        }
        .map_err(|error| SetProblem::of_template(field, error))
    }

    /// Renders each string and key of `value` on its own. `field` is the path of `value`.
    pub fn tree(&mut self, value: &Value, scope: &Scope, field: &FieldPath) -> SetResult<Value> {
        Ok(match value {
            Value::String(template) if is_generator_value(field) => {
                self.generator_value(template, scope, field)?.into()
            }
            Value::String(template) => self.text(template, scope, field)?.into(),
            Value::Array(items) => {
                let rendered =
                    items.iter().enumerate().map(|(index, item)| self.tree(item, scope, &field.index(index)));
                rendered.collect::<SetResult<_>>()?
            }
            Value::Object(map) => {
                let mut rendered = Map::new();
                // Argo CD drops a null while it copies a map, also in `valuesObject`.
                for (key, item) in map.iter().filter(|(_, item)| !item.is_null()) {
                    let field = field.key(key);
                    rendered.insert(self.text(key, scope, &field)?, self.tree(item, scope, &field)?);
                }
                rendered.into()
            }
            other => self.count_bytes(0, field).map(|()| other.clone())?,
        })
    }

    /// A value of a matrix's second generator may need that generator's own parameters, so a missing key
    /// leaves it unrendered for now.
    fn generator_value(&mut self, template: &str, scope: &Scope, field: &FieldPath) -> SetResult<String> {
        if !self.uses_go_templates() {
            return self.text(template, scope, field);
        }
        self.engine.render(template, &scope.data, MissingKey::Error).or_else(|error| match error.problem {
            Problem::MissingKey(_) | Problem::NotAMap { .. } => Ok(template.to_owned()),
            _ => Err(SetProblem::of_template(field, error)),
        })
    }

    /// Adds the `values` of a `git` or `clusters` generator, rendered with the parameters so far.
    pub fn add_values(
        &mut self,
        parameters: &mut Parameters,
        generator: &Value,
        field: &FieldPath,
    ) -> SetResult<()> {
        let Some(values) = generator["values"].as_object().filter(|values| !values.is_empty()) else {
            return Ok(());
        };
        let (scope, mut rendered) = (Scope::of(parameters), Map::new());
        for (key, value) in values {
            let field = field.key("values").key(key);
            if !value.is_string() && !value.is_null() {
                return Err(SetProblem::broken(
                    &field,
                    "generator-value",
                    format!("values.{key} must be a string"),
                ));
            }
            rendered.insert(key.clone(), self.text(text(value), &scope, &field)?.into());
        }
        if self.uses_go_templates() {
            parameters.values["values"] = rendered.into();
            parameters.string_maps.push(FieldPath::of("values"));
        } else {
            rendered.into_iter().for_each(|(key, value)| parameters.values[format!("values.{key}")] = value);
        }
        Ok(())
    }

    /// The default style, <https://github.com/valyala/fasttemplate>. A tag without a parameter stays as it is.
    fn fill_tags(&self, template: &str, scope: &Scope) -> Result<String, TemplateError> {
        self.engine.count_bytes(template.len())?;
        if !template.lines().any(|line| line.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}"))) {
            return Ok(template.to_owned());
        }
        let (mut filled, mut rest) = (String::new(), template);
        while let Some((before, opened)) = rest.split_once("{{") {
            let Some((tag, after)) = opened.split_once("}}") else {
                let line = 1 + template[..template.len() - opened.len()].matches('\n').count();
                return Err(TemplateError { line, problem: Problem::Syntax("a `{{` has no `}}`".into()) });
            };
            let written = &rest[before.len()..rest.len() - after.len()];
            let value = scope.parameters.values[tag.trim()].as_str().unwrap_or(written);
            self.engine.count_bytes(value.len())?;
            filled.extend([before, value]);
            rest = after;
        }
        Ok(filled + rest)
    }
}

fn is_generator_value(field: &FieldPath) -> bool {
    use PathStep::{Index, Key};
    matches!(field.steps(), [.., Key(generators), Index(_), Key(_), Key(values), Key(_)]
        if generators == "generators" && values == "values")
}
