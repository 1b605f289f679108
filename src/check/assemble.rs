//! Puts the plan and the outcomes together as a report, in input order.

use std::collections::HashMap;

use super::judge::Scope;
use super::plan::{Fate, Item};
use super::stage::Outcome;
use crate::manifest::Redactor;
use crate::model::{
    Checked, Checks, Diagnostic, Document, DocumentLocator, Finding, Inputs, Rule, Severity, SkipReason,
    rendered_secrets,
};
use crate::report::{
    CheckedDocument, CheckedUnit, DiffAction, FieldChange, ObjectDiff, Operation, Report, Run, UnitName,
    Verdict,
};

pub(super) fn report(
    scope: Scope<'_>,
    documents: &Inputs,
    mut outcomes: HashMap<usize, Outcome>,
    run: Run,
) -> Report {
    let mut assembly = Assembly { scope, locator: DocumentLocator::default(), report: Report::default() };
    assembly.report.findings.clone_from(&documents.desired.findings);
    for (index, (document, item)) in documents.desired.documents.iter().zip(&scope.plan.items).enumerate() {
        assembly.add_document(document, item, outcomes.remove(&index).unwrap_or_default());
    }
    assembly.add_removals();
    let secrets = rendered_secrets(&documents.desired.documents);
    assembly.report.units =
        documents.desired.units.iter().map(|unit| CheckedUnit::new(unit, &secrets)).collect();
    assembly.add_prior_notes(documents);

    let mut report = assembly.report;
    for finding in &mut report.findings {
        finding.kubernetes = vec![run.kubernetes.clone()];
    }
    report.runs.push(run);
    report
}

struct Assembly<'a> {
    scope: Scope<'a>,
    locator: DocumentLocator,
    report: Report,
}

impl Assembly<'_> {
    fn add_document(&mut self, document: &Document, item: &Item, outcome: Outcome) {
        let index = self.report.documents.len();
        let (namespace, prior) = match &item.fate {
            Fate::Judged(task) => (
                task.subject.address.namespace.clone(),
                task.prior.map(|prior| &self.scope.plan.priors[prior].document),
            ),
            Fate::Rejected | Fate::Skipped => {
                (document.object().and_then(|object| object.namespace.clone()), None)
            }
        };
        let diagnostics = item.diagnostics.iter().cloned().chain(outcome.diagnostics);
        let mut findings: Vec<_> = diagnostics
            .map(|diagnostic| Finding { document: Some(index), ..self.locate(document, prior, diagnostic) })
            .collect();
        // The server lists the faults of a map in no fixed order.
        findings.sort_by_cached_key(|finding| {
            let position = finding.location.as_ref().and_then(|location| location.position);
            (position.map(|position| (position.line, position.column)), finding.message.clone())
        });
        let verdict = match item.fate {
            _ if findings.iter().any(|finding| finding.severity == Severity::Error) => Verdict::Rejected,
            Fate::Rejected => Verdict::Rejected,
            Fate::Judged(_) if !outcome.skipped => Verdict::Accepted,
            Fate::Judged(_) | Fate::Skipped => Verdict::Skipped,
        };
        self.report.findings.append(&mut findings);

        let secrets = secrets_of(document, prior);
        let hide = |mut value: Option<serde_json::Value>| {
            value.iter_mut().for_each(|value| secrets.redact_value(value));
            value
        };
        let object = document.object();
        let checked = CheckedDocument {
            run: 0,
            file: document.file().to_owned(),
            line: document.line(),
            template: document.template.clone(),
            api_version: object.map(|object| object.api_version.clone()),
            kind: object.map(|object| object.kind.clone()),
            name: object
                .and_then(|object| object.name.as_ref().or(object.generate_name.as_ref()))
                .map(|name| secrets.redact(name)),
            namespace: namespace.map(|namespace| secrets.redact(&namespace)),
            operation: outcome.operation,
            verdict,
            unit: document.unit().map(|unit| UnitName::new(&unit.id, &secrets)),
            checks: Checks {
                create: match verdict {
                    Verdict::Accepted => Checked::Passed,
                    Verdict::Rejected => Checked::Failed,
                    Verdict::Skipped => Checked::NotChecked(SkipReason::MissingCrd),
                },
                update: Checked::NotApplicable,
                pods: Checked::NotApplicable,
                quota: Checked::NotApplicable,
            },
            defaulted: outcome
                .defaulted
                .filter(|_| verdict == Verdict::Accepted)
                .map(|json| secrets.redact_json(json)),
        };
        let action = match outcome.operation {
            Operation::Create => (verdict == Verdict::Accepted).then_some(DiffAction::Create),
            Operation::Update => (!outcome.changes.is_empty()).then_some(DiffAction::Update),
            Operation::Recreate => (!outcome.changes.is_empty()).then_some(DiffAction::Recreate),
        };
        if let Some(action) = action {
            let changes = outcome.changes.into_iter().map(|change| FieldChange {
                field: secrets.redact(&change.path.to_string()),
                old: hide(change.old),
                new: hide(change.new),
            });
            self.add_diff(Some(index), document, checked.namespace.clone(), action, changes.collect());
        }
        self.report.documents.push(checked);
    }

    fn add_removals(&mut self) {
        for removal in &self.scope.plan.removals {
            let finding = self.locate(&removal.document, None, removal.diagnostic.clone());
            self.report.findings.push(finding);
            self.add_diff(None, &removal.document, removal.namespace.clone(), DiffAction::Remove, Vec::new());
        }
    }

    fn add_diff(
        &mut self,
        document: Option<usize>,
        of: &Document,
        namespace: Option<String>,
        action: DiffAction,
        changes: Vec<FieldChange>,
    ) {
        if let Some(object) = of.object().filter(|_| self.scope.check.diff) {
            let secrets = secrets_of(of, None);
            let name = secrets
                .redact(object.name.as_deref().or(object.generate_name.as_deref()).unwrap_or_default());
            let namespace = namespace.map(|namespace| secrets.redact(&namespace));
            let diff =
                ObjectDiff { run: 0, document, kind: object.kind.clone(), namespace, name, action, changes };
            self.report.diff.get_or_insert_default().push(diff);
        }
    }

    /// The setting and the base are not judged, so whatever is wrong with them is a note.
    fn add_prior_notes(&mut self, documents: &Inputs) {
        let Scope { check, plan, cluster } = self.scope;
        if check.diff {
            self.report.diff.get_or_insert_default();
        }
        let unread =
            documents.existing.findings.iter().chain(documents.base.iter().flat_map(|base| &base.findings));
        for finding in unread.filter(|finding| finding.severity == Severity::Error) {
            self.report.findings.push(Finding {
                rule: Rule::NotChecked,
                severity: Severity::Note,
                ..finding.clone()
            });
        }
        let failures = plan
            .priors
            .iter()
            .enumerate()
            .filter_map(|(index, prior)| Some((&prior.document, cluster.held(index).failure?)));
        for (document, diagnostic) in plan
            .diagnostics
            .iter()
            .map(|(document, diagnostic)| (document, diagnostic.clone()))
            .chain(failures)
        {
            let finding = self.locate(document, None, diagnostic);
            self.report.findings.push(finding);
        }
        if documents
            .base
            .as_ref()
            .is_some_and(|base| base.documents.iter().all(|document| document.object().is_none()))
        {
            let finding = Diagnostic::new(
                Rule::EmptyBase,
                "the base holds no objects, so nothing was checked as an update",
            );
            self.report
                .findings
                .push(finding.with_help(["is --base the right path or ref?"]).into_finding(None));
        }
    }

    /// The server may echo the values of a Secret, in this version or the one that it replaces.
    fn locate(
        &mut self,
        document: &Document,
        prior: Option<&Document>,
        mut diagnostic: Diagnostic,
    ) -> Finding {
        let own = document.object().into_iter().chain(prior.and_then(Document::object));
        let by_policy = diagnostic.message.contains("AdmissionPolicy");
        // A policy can also quote its parameter.
        let parameters = by_policy.then(|| self.scope.plan.secret_parameters()).into_iter().flatten();
        let (mut echoed, mut anywhere) = (Redactor::default(), secrets_of(document, prior));
        for secret in own.chain(parameters).filter(|object| object.holds_secrets).map(|object| object.value())
        {
            echoed.learn_secret(&secret);
            anywhere.learn_swallowed(&secret);
        }
        let is_servers = matches!(
            diagnostic.rule,
            Rule::Server | Rule::ServerWarning | Rule::Update | Rule::Recreated | Rule::Quota
        );
        if by_policy || (is_servers && diagnostic.field.is_none()) {
            diagnostic.message = echoed.redact(&diagnostic.message);
        } else if is_servers {
            diagnostic.message = echoed.redact_quoted(&diagnostic.message);
        }
        for text in diagnostic.help.iter_mut().chain(&mut diagnostic.field).chain([&mut diagnostic.message]) {
            *text = anywhere.redact(text);
        }
        // One file can serve many Kustomizations.
        if let Some(owner) = document.unit().filter(|owner| {
            owner.id.is_flux()
                && diagnostic.is_error()
                && matches!(
                    diagnostic.rule,
                    Rule::Server | Rule::Update | Rule::Pod | Rule::UndefinedVariable
                )
        }) {
            diagnostic.help.push(anywhere.redact(&format!("it is applied by {}", owner.id)));
        }
        self.locator.finding(document, diagnostic)
    }
}

/// The Secret values that renderers put in a document, or in the one that it replaces.
fn secrets_of(document: &Document, prior: Option<&Document>) -> Redactor {
    let mut secrets = Redactor::default();
    [document].into_iter().chain(prior).filter_map(Document::secrets).for_each(|more| secrets.absorb(more));
    secrets
}
