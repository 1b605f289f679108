//! Turns the engines' answers into findings, unless something that is not known here could overturn them.

use std::collections::HashSet;

use super::action::Action;
use super::batch::{CaseResult, Results};
use super::field;
use super::installed::{Installed, InstalledConstraint, name_of, report, unusable_template};
use super::inventory::Inventory;
use super::mutators::Mutator;
use super::review::Review;
use super::unusable::Unusable;
use crate::manifest::FieldPath;
use crate::policies::findings::{PolicyFindings, is_named_in};
use crate::policies::outcome::{Effect, Outcome, WITHHELD};

pub(super) struct Reporter<'a> {
    pub installed: &'a Installed<'a>,
    pub reviews: &'a [Review<'a>],
    pub inventory: Option<&'a Inventory>,
    pub mutators: Vec<Mutator>,
}

impl Reporter<'_> {
    pub fn report(&self, answers: &Results, findings: &mut PolicyFindings) {
        let Installed { templates, constraints } = self.installed;
        let used: HashSet<_> = constraints.iter().map(|constraint| constraint.template).collect();
        for (index, fault) in
            answers.compiled.iter().filter_map(|(index, fault)| Some((index, fault.as_ref()?)))
        {
            // What keeps a valid template from running is said on its constraints.
            if matches!(fault, Unusable::Invalid { .. }) || !used.contains(index) {
                report(templates[*index].object, fault, findings);
            }
        }
        for constraint in constraints {
            let fault = match answers.compiled.get(&constraint.template) {
                Some(Some(Unusable::Invalid { .. })) => unusable_template(),
                Some(Some(unsupported)) => unsupported.clone(),
                _ if self.inventory.is_some() || !self.installed.code_of(constraint).reads_inventory() => {
                    continue;
                }
                _ => Unusable::Unsupported(
                    "it reads data.inventory, and no Config or SyncSet was supplied".into(),
                ),
            };
            report(constraint.object, &fault, findings);
        }
        for (case, answer) in answers.cases.iter().filter(|(case, _)| !answers.has_fault(case.template)) {
            let (review, constraint) = (&self.reviews[case.review], &constraints[case.constraint]);
            findings.add(review.request, &self.outcomes(review, constraint, answer), |_| &constraint.source);
        }
    }

    fn outcomes(
        &self,
        review: &Review,
        constraint: &InstalledConstraint,
        answer: &CaseResult,
    ) -> Vec<Outcome> {
        let outcome = |effect, message: &str, field, help| Outcome {
            policy: name_of(constraint.object),
            rule: None,
            effect,
            message: message.into(),
            field,
            help,
        };
        let not_checked = |why: &str| vec![outcome(Effect::NotChecked, why, FieldPath::default(), None)];
        let messages = match answer {
            CaseResult::Unfinished(why) => return not_checked(why),
            CaseResult::Violations(messages) if messages.is_empty() => {
                let mut unknown = review.request.placeholders.iter().map(|unknown| &unknown.path);
                let read = unknown.find(|path| is_named_in(path, &constraint.source));
                let why = read.map(|path| format!("it may read {path}, whose value is not known"));
                let why = why.or_else(|| self.unknown_context(review, constraint));
                return why.map(|why| not_checked(&why)).unwrap_or_default();
            }
            CaseResult::Violations(messages) => messages,
        };
        if let Some(why) = self.doubt(review, constraint) {
            return not_checked(&why);
        }
        let action = review.expansion.and_then(|expansion| expansion.action).unwrap_or(constraint.action);
        let (effect, help) = match action {
            Action::Deny => (Effect::Deny, None),
            other => (
                Effect::Warn,
                Some(format!("its enforcement action is {other}, so the cluster admits the object")),
            ),
        };
        let field = |message| {
            if message == WITHHELD {
                FieldPath::default()
            } else {
                field::named_in(message, &review.request.object)
            }
        };
        messages.iter().map(|message| outcome(effect, message, field(message), help.clone())).collect()
    }

    /// Why a violation may not happen on the cluster. Unknown values of the object itself are left to the findings.
    fn doubt(&self, review: &Review, constraint: &InstalledConstraint) -> Option<String> {
        let code = self.installed.code_of(constraint);
        if let Some(mutator) =
            self.mutators.iter().find(|mutator| mutator.may_repair(review, &constraint.source))
        {
            return Some(format!(
                "it would refuse the object as written, but {} may change that first",
                mutator.name
            ));
        }
        // Objects in namespaces are taken to be all there, but those of the whole cluster often come from elsewhere.
        let inventory = self.inventory.filter(|_| code.mentions("inventory.cluster"));
        match inventory.and_then(|inventory| inventory.absent_kinds.iter().find(|kind| code.mentions(kind))) {
            Some(kind) => Some(format!("it looks for a {kind} in data.inventory, and none was supplied")),
            None => self.unknown_context(review, constraint),
        }
    }

    /// Says so if the template may read an unknown value outside the object.
    fn unknown_context(&self, review: &Review, constraint: &InstalledConstraint) -> Option<String> {
        let code = self.installed.code_of(constraint);
        if review.namespace_has_placeholder && code.mentions("namespaceObject") {
            return Some("it reads the Namespace, in which a value is not known".into());
        }
        let mut unknown = self.inventory.filter(|_| code.reads_inventory())?.placeholders.iter();
        let path = unknown.find(|path| is_named_in(path, &constraint.source))?;
        Some(format!("it may read {path} in data.inventory, whose value is not known"))
    }
}
