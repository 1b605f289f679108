//! Tells what the server says of a SOPS placeholder from what it says of the document.

use super::Judge;
use super::problem::{Kind, Problem};
use crate::check::plan::Sealing;
use crate::manifest::{FieldPath, PathStep, placeholder};
use crate::model::Patching;

impl Judge<'_> {
    /// A placeholder that is no supported value also makes other fields forbidden or required.
    pub(super) fn drop_consequences_of_placeholders(&self, problems: &mut Vec<Problem>) {
        let says = |problem: &Problem, words: &str| problem.reason().starts_with(words);
        if problems
            .iter()
            .any(|problem| says(problem, "Unsupported value") && self.is_about_placeholder(problem))
        {
            problems.retain(|problem| !says(problem, "Forbidden") && !says(problem, "Required value"));
        }
    }

    /// The fields whose change may be only that a value was encrypted or decrypted.
    pub(super) fn resealed_fields(&self) -> Vec<FieldPath> {
        let prior = self.task.prior.map(|prior| &self.scope.plan.priors[prior].subject);
        let Some(prior) = prior.filter(|prior| prior.sealing.or(self.subject().sealing).is_some()) else {
            return Vec::new();
        };
        let before = prior.body(&self.scope.plan.scene);
        let placeholders = before.placeholders.iter().chain(&self.body.placeholders);
        placeholders.filter(|path| path.get(&before.value) != path.get(&self.body.value)).cloned().collect()
    }

    pub(super) fn is_about_placeholder(&self, problem: &Problem) -> bool {
        let is_about_shape = matches!(problem.kind, Kind::UnknownField | Kind::WrongType);
        match self.subject().sealing {
            None => return false,
            Some(Sealing::Encrypted) if is_about_shape => return false,
            Some(Sealing::InValues) if problem.kind == Kind::UnknownField => {
                return placeholder::is_in(&problem.path.to_string());
            }
            // What a template's `int` makes of text.
            Some(Sealing::InValues) if problem.message.contains("Invalid value: 0:") => return true,
            Some(_) => {}
        }
        let is_custom = self.subject().address.resource.patching == Patching::Merge;
        self.body.placeholders.iter().any(|path| {
            let value = path.get(&self.body.value).and_then(|value| value.as_str()).unwrap_or_default();
            let is_quoted = placeholder::is_in(value) && problem.message.contains(value);
            // Keys are not encrypted.
            let blames_key = matches!(path.steps().last(), Some(PathStep::Key(key)) if problem.message.contains(&format!("value: {key:?}")));
            // A CEL rule reads the fields below it, and a selector is held against labels.
            let is_read = (is_custom && path.starts_with(&problem.path) && problem.message.contains("Invalid value"))
                || (path.starts_with(&FieldPath::of("spec.selector")) && problem.message.contains("does not match"));
            !blames_key && (*path == problem.path || is_quoted || is_read)
        })
    }
}
