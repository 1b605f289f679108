//! Which desired documents differ from those of the base.

use std::collections::HashMap;

use super::document::Document;
use super::inputs::Inputs;

pub(crate) struct Comparison {
    /// One for each desired document: whether the base lacks an equal one in the same deploy unit.
    pub is_changed: Vec<bool>,
}

impl Comparison {
    pub fn of(inputs: &Inputs) -> Self {
        let [desired, _, base] = inputs.parts();
        let mut unmatched: HashMap<_, usize> = HashMap::new();
        base.iter().for_each(|document| *unmatched.entry(content(document)).or_default() += 1);
        let is_changed = desired.iter().map(|document| {
            let left = unmatched.get_mut(&content(document)).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_none()
        });
        Self { is_changed: is_changed.collect() }
    }
}

/// File names and lines are left out, because they differ between the two sides.
fn content(document: &Document) -> impl Eq + std::hash::Hash {
    let object =
        document.object().map(|object| (&object.api_version, &object.kind, &object.namespace, &object.json));
    let problems = document
        .diagnostics
        .iter()
        .map(|problem| (problem.rule, problem.severity, &problem.field, &problem.identity));
    let unreadable = object.is_none().then_some(&document.parsed.file.text);
    (
        document.unit_id(),
        object,
        unreadable,
        problems.collect::<Vec<_>>(),
        document.skip.is_some(),
        &document.apply.user,
    )
}
