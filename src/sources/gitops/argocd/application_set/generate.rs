//! From an ApplicationSet to its Applications.

use std::collections::HashSet;

use serde_json::Value;

use super::application::{ApplicationTemplate, GeneratedApplication};
use super::environment::Environment;
use super::generators::{GeneratorType, Generators, check_count};
use super::problem::{SetProblem, SetResult};
use super::renderer::TemplateRenderer;
use crate::manifest::{FieldPath, text};
use crate::sources::failure::Failure;

#[derive(Debug, Default)]
pub(crate) struct Generated {
    /// In a stable order, with distinct names.
    pub applications: Vec<GeneratedApplication>,
    /// Report each of these, also where there are Applications.
    pub problems: Vec<SetProblem>,
}

/// The Applications of `set`, a whole ApplicationSet.
///
/// - A fault in a generator or template stops the whole set, as in Argo CD: one problem, and no Applications.
/// - What cannot be evaluated here is a `Failure::Unavailable`, and the other Applications are still made.
/// - An empty or repeated name is a fault that costs only that Application.
pub(crate) fn generate(set: &Value, environment: &Environment) -> Generated {
    let mut generated = Generated::default();
    match generated.run_generators(set, environment) {
        Ok(()) => generated.check_names(),
        Err(problem) => generated = Generated { applications: Vec::new(), problems: vec![problem] },
    }
    generated
}

impl Generated {
    fn run_generators(&mut self, set: &Value, environment: &Environment) -> SetResult<()> {
        let field = FieldPath::of("spec.generators");
        let Some(Value::Array(entries)) = field.get(set) else {
            return Err(SetProblem::broken(&field, "generator", "spec.generators must be a list"));
        };
        let mut generators = Generators::new(environment, TemplateRenderer::new(&set["spec"])?);
        for (index, entry) in entries.iter().enumerate() {
            let (field, types) = (field.index(index), GeneratorType::all_in(entry));
            if types.is_empty() {
                let why = "this generator is empty, or of a type that dryrun does not know";
                self.problems.push(SetProblem::new(&field, Failure::not_rendered(why)));
            }
            for generator_type in types {
                let Some(sets) =
                    self.unless_not_checked(generators.run(entry, generator_type, &field, None))?
                else {
                    continue;
                };
                check_count(self.applications.len() + sets.len(), &field)?;
                let key = generator_type.to_string();
                let template = ApplicationTemplate::new(set, &entry[&key], &field.key(&key))?;
                for parameters in sets {
                    let application =
                        self.unless_not_checked(template.render(set, &parameters, &mut generators.renderer))?;
                    self.applications.extend(application);
                }
            }
        }
        self.problems.append(&mut generators.notes);
        Ok(())
    }

    /// Records what cannot be evaluated, and passes a fault on.
    fn unless_not_checked<T>(&mut self, result: SetResult<T>) -> SetResult<Option<T>> {
        match result {
            Err(problem) if problem.is_not_checked() => {
                if !self.problems.contains(&problem) {
                    self.problems.push(problem);
                }
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn check_names(&mut self) {
        let (mut seen, mut reported) = (HashSet::new(), HashSet::new());
        self.applications.retain(|application| {
            let name = text(&application.object["metadata"]["name"]);
            let failure = match name {
                "" => Failure::broken("application-name", "", "an Application has no name"),
                _ if seen.insert(name.to_owned()) => return true,
                _ => Failure::broken(
                    "application-name",
                    name,
                    format!("two Applications have the duplicate name {name}"),
                ),
            };
            if reported.insert(name.to_owned()) {
                self.problems
                    .push(SetProblem::new(&application.source_of(&FieldPath::of("metadata.name")), failure));
            }
            false
        });
    }
}
