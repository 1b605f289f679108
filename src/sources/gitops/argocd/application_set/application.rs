//! Makes one Application from the template and a set of parameters.

use std::sync::Arc;

use serde_json::{Value, json};

use super::parameters::Parameters;
use super::problem::{SetProblem, SetResult};
use super::renderer::{Scope, TemplateRenderer};
use super::template_patch;
use crate::manifest::{FieldPath, items};

const RESOURCES_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

#[derive(Debug, Clone)]
pub(crate) struct GeneratedApplication {
    /// The whole Application. It has a name, and the namespace of the ApplicationSet if that has one.
    pub object: Value,
    template: Arc<ApplicationTemplate>,
    patch: Value,
}

impl GeneratedApplication {
    /// The field of the ApplicationSet that a field of the Application comes from. It need not exist.
    pub fn source_of(&self, field: &FieldPath) -> FieldPath {
        let is_patched = field.get(&self.patch).is_some_and(|value| !value.is_object());
        if is_patched { FieldPath::of("spec.templatePatch") } else { self.template.source_of(field) }
    }
}

/// `spec.template`, under the generator's own.
#[derive(Debug)]
pub(super) struct ApplicationTemplate {
    merged: Value,
    of_generator: Value,
    generator_field: FieldPath,
}

impl ApplicationTemplate {
    pub fn new(set: &Value, generator: &Value, generator_field: &FieldPath) -> SetResult<Arc<Self>> {
        let mut merged = generator["template"].clone();
        fill_gaps(&mut merged, &set["spec"]["template"]);
        let template = Self {
            merged,
            of_generator: generator["template"].clone(),
            generator_field: generator_field.clone(),
        };
        match ["metadata", "spec"].into_iter().find(|key| !template.merged[key].is_object()) {
            Some(key) if key == "spec" || !template.merged[key].is_null() => {
                let field = template.source_of(&FieldPath::of(key));
                Err(SetProblem::broken(
                    &field,
                    "template-shape",
                    format!("the template's {key} must be a map"),
                ))
            }
            _ => Ok(Arc::new(template)),
        }
    }

    fn source_of(&self, field: &FieldPath) -> FieldPath {
        let is_own =
            field.get(&self.of_generator).is_some_and(|value| !is_unset(value) && !value.is_object());
        if is_own { self.generator_field.key("template") } else { FieldPath::of("spec.template") }.join(field)
    }

    pub fn render(
        self: &Arc<Self>,
        set: &Value,
        parameters: &Parameters,
        renderer: &mut TemplateRenderer,
    ) -> SetResult<GeneratedApplication> {
        let scope = Scope::of(parameters);
        let kept =
            ["name", "labels", "annotations", "finalizers"].map(|key| (key, &self.merged["metadata"][key]));
        let metadata: Value = kept
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, value.clone()))
            .collect();
        let mut object = json!({"metadata": metadata, "spec": self.merged["spec"]});
        // Argo CD leaves the template as it is written for an empty set of parameters.
        if parameters.is_empty() {
            renderer.count_bytes(4 * object.to_string().len(), &self.generator_field)?;
        } else {
            object = renderer
                .tree(&object, &scope, &FieldPath::default())
                .map_err(|problem| SetProblem { field: self.source_of(&problem.field), ..problem })?;
            let preserves = set["spec"]["syncPolicy"]["preserveResourcesOnDeletion"] == true;
            if !preserves && items(&object["metadata"]["finalizers"]).is_empty() {
                object["metadata"]["finalizers"] = json!([RESOURCES_FINALIZER]);
            }
        }
        let mut patch = Value::Null;
        if let Some(text) = set["spec"]["templatePatch"].as_str() {
            let field = FieldPath::of("spec.templatePatch");
            patch = template_patch::parse(renderer.text(text, &scope, &field)?)
                .map_err(|failure| SetProblem::new(&field, failure))?;
            renderer.count_bytes(8 * patch.to_string().len(), &field)?;
            template_patch::apply(&mut object, &patch);
        }
        let (metadata, spec) = (object["metadata"].take(), object["spec"].take());
        let mut object = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec});
        let namespace = FieldPath::of("metadata.namespace");
        match namespace.get(set) {
            Some(name) => namespace.set(&mut object, name.clone()),
            None => drop(namespace.remove(&mut object)),
        }
        Ok(GeneratedApplication { object, template: self.clone(), patch })
    }
}

/// Go cannot tell an empty value from an absent one.
fn is_unset(value: &Value) -> bool {
    value.is_null() || *value == "" || *value == false || value.as_array().is_some_and(Vec::is_empty)
}

fn fill_gaps(target: &mut Value, weaker: &Value) {
    match (target, weaker) {
        (Value::Object(target), Value::Object(weaker)) => {
            for (key, value) in weaker {
                // In Go `valuesObject` is one piece of raw JSON.
                if key != "valuesObject" || !target.contains_key(key) {
                    fill_gaps(target.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (target, _) if is_unset(target) => *target = weaker.clone(),
        _ => {}
    }
}
