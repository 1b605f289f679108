//! `forbidden`: the user who applies an object, or the ServiceAccount of its Flux unit, lacks the right to.

use super::secrets::hide_secrets;
use crate::manifest::{FieldPath, placeholder};
use crate::model::{
    Access, AccessAnswers, ClusterView, Diagnostic, KindClass, Purpose, RequiredAccess, RequiredRights, Rule,
    RuleFindings, Severity, SkipReason, StateIndex, UnitId, UnrenderedUnits, Verb,
};

pub(crate) fn report_forbidden(
    view: ClusterView,
    rights: &RequiredRights,
    answers: &AccessAnswers,
    findings: &mut RuleFindings,
) {
    let (unknown_grants, mut own) = (UnknownGrants::of(view, rights), RuleFindings::default());
    let mut last_refused = None;
    for required in &rights.required {
        let requests = &rights.review.requests;
        let denied: Vec<_> = required.requests.clone().filter(|&index| !answers.is_allowed[index]).collect();
        let first = &requests[denied.first().copied().unwrap_or(required.requests.start)];
        let verbs: Vec<_> = denied.into_iter().map(|index| requests[index].verb).collect();
        let escalation = required.applied.and_then(|index| answers.escalations[index].as_ref());
        let diagnostic = match escalation {
            // An object that cannot be applied needs no warning that it could not be pruned.
            _ if required.purpose == Purpose::LaterPrune && last_refused == Some(required.document) => {
                continue;
            }
            _ if !verbs.is_empty() => denial(view, required, first, &verbs),
            Some(message) => Diagnostic::new(Rule::Forbidden, message).pointing_at(FieldPath::of("kind")),
            None => continue,
        };
        last_refused = Some(required.document);
        let diagnostic =
            unknown_grants.downgrade(view, required.document, first, diagnostic.about(&required.purpose));
        own.push(required.document, diagnostic);
    }
    note_policies_that_ask_the_authorizer(view, &mut own);
    hide_secrets(view, &mut own);
    findings.on_desired.append(&mut own.on_desired);
    findings.on_live.append(&mut own.on_live);
}

fn denial(view: ClusterView, required: &RequiredAccess, request: &Access, verbs: &[Verb]) -> Diagnostic {
    let mut verbs: Vec<_> = verbs.iter().map(Verb::to_string).collect();
    let last = verbs.pop().unwrap_or_default();
    let verbs = if verbs.is_empty() { last } else { format!("{} or {last}", verbs.join(", ")) };
    let (resource, group) = (&request.object.resource, request.object.resource.group_kind().group);
    let resource =
        if group.is_empty() { resource.plural.clone() } else { format!("{}.{group}", resource.plural) };
    let place =
        request.object.namespace.as_ref().map(|name| format!(" in the namespace {name}")).unwrap_or_default();
    let consequence = match required.purpose {
        Purpose::Apply => "",
        Purpose::Prune => ", so this object cannot be pruned",
        Purpose::LaterPrune => ", so this object could not be pruned once it is removed",
        Purpose::ReleaseRecords => ", where Helm keeps the release",
        Purpose::ReleaseNamespace => ", which install.createNamespace does even if the Namespace exists",
    };
    let message = format!("{} may not {verbs} {resource}{place}{consequence}", request.user.name);
    let is_on_helm_release = matches!(required.purpose, Purpose::ReleaseRecords | Purpose::ReleaseNamespace)
        && view.document(required.document).object().and_then(UnitId::of).is_some();
    let field = if is_on_helm_release { "spec.serviceAccountName" } else { "kind" };
    let severity = if required.purpose == Purpose::LaterPrune { Severity::Warning } else { Severity::Error };
    Diagnostic::new(Rule::Forbidden, message).pointing_at(FieldPath::of(field)).with_severity(severity)
}

/// Why the cluster may grant more than the inputs show.
struct UnknownGrants {
    unrendered: UnrenderedUnits,
    has_unknown_values: bool,
}

impl UnknownGrants {
    fn of(view: ClusterView, rights: &RequiredRights) -> Self {
        let review = &rights.review;
        let mut objects = review.stored.iter().chain(review.applied.iter().map(|(_, object)| object));
        Self {
            unrendered: UnrenderedUnits::of(&view.inputs.desired),
            has_unknown_values: objects.any(|object| placeholder::is_in(&object.json)),
        }
    }

    /// Makes a note of the finding, unless the inputs have all the roles and bindings of the cluster.
    fn downgrade(
        &self,
        view: ClusterView,
        at: StateIndex,
        request: &Access,
        diagnostic: Diagnostic,
    ) -> Diagnostic {
        let providers =
            self.unrendered.could_provide(request.object.namespace.as_deref(), view.document(at).unit_id());
        let doubt = match providers {
            _ if !view.is_complete => {
                "the cluster may have more roles and bindings; supply them with --with, and --complete makes this an error".into()
            }
            Some(units) => format!("a binding that allows it may be in {units}"),
            None if self.has_unknown_values => "a role or a binding has a value that is not known here".into(),
            None => return diagnostic,
        };
        diagnostic.with_severity(Severity::Note).with_help([doubt])
    }
}

/// Admission runs on a server that allows everything, so `authorizer` says yes there to any user.
fn note_policies_that_ask_the_authorizer(view: ClusterView, findings: &mut RuleFindings) {
    for (index, document) in view.state.available(&view.inputs.desired.documents) {
        let Some(object) = document.object() else { continue };
        if matches!(KindClass::of(&object.group_kind()), KindClass::Policy(_))
            && object.json.contains("authorizer.")
        {
            let name = object.name.as_deref().unwrap_or_default();
            let message = format!(
                "the policy {name} asks the authorizer, which answered as if every user had every right"
            );
            let note = Diagnostic::not_checked(SkipReason::Policy, message);
            findings.push(index, note);
        }
    }
}
