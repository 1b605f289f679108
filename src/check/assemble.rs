//! Puts the plan and the outcomes together as a report, in input order.

use std::collections::HashMap;

use super::judge::Scope;
use super::plan::{Fate, Item};
use super::stage::Outcome;
use crate::finding::{Finding, Rule, Severity};
use crate::manifest::secret::Redactor;
use crate::manifest::{Document, Locator, Object, Remark};
use crate::report::{CheckedDocument, DiffAction, FieldChange, ObjectDiff, Operation, Report, Run, Verdict};
use crate::source::Documents;

pub(super) fn report(
    scope: Scope<'_>,
    documents: &Documents,
    mut outcomes: HashMap<usize, Outcome>,
    run: Run,
) -> Report {
    let mut assembly = Assembly { scope, locator: Locator::default(), report: Report::default() };
    assembly.report.findings.clone_from(&documents.release.findings);
    for (index, (document, item)) in documents.release.documents.iter().zip(&scope.plan.items).enumerate() {
        assembly.add_document(document, item, outcomes.remove(&index).unwrap_or_default());
    }
    assembly.add_removals();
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
    locator: Locator,
    report: Report,
}

impl Assembly<'_> {
    fn add_document(&mut self, document: &Document, item: &Item, outcome: Outcome) {
        let index = self.report.documents.len();
        let (namespace, prior) = match &item.fate {
            Fate::Judged(task) => (
                task.subject.address.namespace.clone(),
                task.prior.map(|prior| &self.scope.plan.priors[prior].subject.object),
            ),
            Fate::Rejected | Fate::Skipped => {
                (document.object().and_then(|object| object.namespace.clone()), None)
            }
        };
        let remarks = item.remarks.iter().cloned().chain(outcome.remarks);
        let mut findings: Vec<_> = remarks
            .map(|remark| Finding { document: Some(index), ..self.locate(document, prior, remark) })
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

        let object = document.object();
        let checked = CheckedDocument {
            run: 0,
            file: document.file.name.clone(),
            line: document.line(),
            template: document.template.clone(),
            api_version: object.map(|object| object.api_version.clone()),
            kind: object.map(|object| object.kind.clone()),
            name: object.and_then(|object| object.name.clone().or_else(|| object.generate_name.clone())),
            namespace,
            operation: outcome.operation,
            verdict,
            defaulted: outcome.defaulted.filter(|_| verdict == Verdict::Accepted),
        };
        let action = match outcome.operation {
            Operation::Create => (verdict == Verdict::Accepted).then_some(DiffAction::Create),
            Operation::Update => (!outcome.changes.is_empty()).then_some(DiffAction::Update),
            Operation::Recreate => (!outcome.changes.is_empty()).then_some(DiffAction::Recreate),
        };
        if let (Some(object), Some(action)) = (object, action) {
            let changes = outcome.changes.into_iter().map(|change| FieldChange {
                field: change.path.to_string(),
                old: change.old,
                new: change.new,
            });
            self.add_diff(Some(index), object, checked.namespace.clone(), action, changes.collect());
        }
        self.report.documents.push(checked);
    }

    fn add_removals(&mut self) {
        for removal in &self.scope.plan.removals {
            let finding = self.locate(&removal.document, None, removal.remark.clone());
            self.report.findings.push(finding);
            if let Some(object) = removal.document.object() {
                self.add_diff(None, object, removal.namespace.clone(), DiffAction::Remove, Vec::new());
            }
        }
    }

    fn add_diff(
        &mut self,
        document: Option<usize>,
        object: &Object,
        namespace: Option<String>,
        action: DiffAction,
        changes: Vec<FieldChange>,
    ) {
        if self.scope.check.diff {
            let name = object.name.clone().or_else(|| object.generate_name.clone()).unwrap_or_default();
            let diff =
                ObjectDiff { run: 0, document, kind: object.kind.clone(), namespace, name, action, changes };
            self.report.diff.get_or_insert_default().push(diff);
        }
    }

    /// The setting and the base are not judged, so whatever is wrong with them is a note.
    fn add_prior_notes(&mut self, documents: &Documents) {
        let Scope { check, plan, cluster } = self.scope;
        if check.diff {
            self.report.diff.get_or_insert_default();
        }
        let unread =
            documents.setting.findings.iter().chain(documents.base.iter().flat_map(|base| &base.findings));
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
        for (document, remark) in
            plan.remarks.iter().map(|(document, remark)| (document, remark.clone())).chain(failures)
        {
            let finding = self.locate(document, None, remark);
            self.report.findings.push(finding);
        }
        if documents
            .base
            .as_ref()
            .is_some_and(|base| base.documents.iter().all(|document| document.object().is_none()))
        {
            let finding = Finding::new(
                Rule::EmptyBase,
                "the base holds no objects, so nothing was checked as an update",
            );
            self.report.findings.push(finding.with_help("is --base the right path or ref?"));
        }
    }

    /// The server may echo the values of a Secret, in this version or the one that it replaces.
    fn locate(&mut self, document: &Document, prior: Option<&Object>, mut remark: Remark) -> Finding {
        let is_our_wording = !matches!(
            remark.rule,
            Rule::Server | Rule::ServerWarning | Rule::Update | Rule::Recreated | Rule::Quota
        );
        let mut redactor = Redactor::default();
        for secret in document
            .object()
            .into_iter()
            .chain(prior)
            .filter(|object| object.holds_secrets && !is_our_wording)
        {
            redactor.learn_secret(&secret.value());
        }
        remark.message = redactor.redact(&remark.message);
        self.locator.finding(document, remark)
    }
}
