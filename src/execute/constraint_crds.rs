//! The refusal of a CRD that was made from a ConstraintTemplate, which is the template's fault.

use crate::manifest::{FieldPath, constraint_kind_of};
use crate::model::{Checked, Diagnostic, ObjectResult, Rule, SkipReason};
use crate::plan::{LiveObject, Plan};

/// The note for a template of `--with` or the base.
pub(super) fn refusal(template: &str, why: &str) -> Diagnostic {
    let message = format!("Gatekeeper cannot make a CRD from ConstraintTemplate {template}: {why}");
    Diagnostic::not_checked(SkipReason::Policy, message).about(&template).for_group()
}

/// Makes the `note` on `live` an error on its template, if that is under check. Says whether it did.
pub(super) fn blame_template(
    plan: &Plan,
    live: &LiveObject,
    note: &Diagnostic,
    results: &mut [ObjectResult],
) -> bool {
    let Some(crd) = live.object.crd.as_ref().filter(|crd| crd.template.is_some()) else { return false };
    let mut steps = plan.steps().filter(|(_, step)| step.object.written.name == crd.template);
    let Some((index, _)) = steps.find(|(_, step)| constraint_kind_of(&step.object.written).is_some()) else {
        return false;
    };
    let error = Diagnostic::from_server(Rule::Policy, &note.message);
    results[index].diagnostics.push(error.on(FieldPath::of("spec.crd.spec.validation")));
    results[index].checks.create = Checked::Failed;
    true
}
