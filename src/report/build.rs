//! Puts the results and the rules' findings together as a report, in input order.

use std::collections::HashMap;

use super::cause::CauseTracer;
use super::diff::{ChangedObject, DiffBuilder};
use super::masking::UnitSecrets;
use super::model::{CheckedDocument, Report, Run, Verdict};
use super::redaction::DocumentSecrets;
use super::unit::{CheckedUnit, UnitName};
use crate::manifest::Object;
use crate::model::{
    Checked, ClusterView, Diagnostic, Disposition, Document, DocumentLocator, Finding, Focus, ObjectName,
    RelatedLocation, Rule, RuleFindings, Severity, SkipReason, StateIndex, rendered_secrets,
};
use crate::plan::Plan;

/// What a report is made from.
pub(crate) struct ReportInputs<'a> {
    pub view: ClusterView<'a>,
    pub plan: &'a Plan,
    pub rule_findings: RuleFindings,
    pub unstored: &'a [(StateIndex, Diagnostic)],
    /// The documents that a narrowed run reports.
    pub focus: Option<&'a Focus>,
    pub unit_secrets: &'a UnitSecrets<'a>,
    pub wants_diff: bool,
    pub diff_ignore: &'a [String],
}

pub(crate) fn build(inputs: ReportInputs, run: Run) -> Report {
    let ReportInputs { view, plan, rule_findings, unstored, focus, unit_secrets, wants_diff, diff_ignore } =
        inputs;
    let desired = &view.inputs.desired;
    let report = Report { findings: desired.findings.clone(), ..Report::default() };
    let diff = wants_diff.then(|| DiffBuilder::new(diff_ignore, unit_secrets));
    let mut builder = Builder {
        view,
        plan,
        unit_secrets,
        locator: DocumentLocator::default(),
        causes: CauseTracer::default(),
        diff,
        report,
    };

    let mut added: HashMap<_, Vec<_>> = HashMap::new();
    let is_reported = |index: usize| focus.is_none_or(|focus| focus.documents[index]);
    for (diagnostic, mut documents) in plan.group_findings.among(is_reported) {
        added.entry(documents.remove(0)).or_default().push((diagnostic, documents));
    }
    for (index, diagnostic) in rule_findings.on_desired {
        added.entry(index).or_default().push((diagnostic, Vec::new()));
    }
    for index in 0..desired.documents.len() {
        builder.add_document(index, added.remove(&index).unwrap_or_default());
    }
    for (index, diagnostic) in rule_findings.on_live {
        builder.add_finding(&view.state.live[index].document, diagnostic);
    }
    for entry in view.state.live.iter().filter(|entry| entry.disposition == Disposition::Pruned) {
        builder
            .diff
            .iter_mut()
            .for_each(|diff| diff.add_removed(&entry.document, entry.id.namespace.as_deref()));
    }
    builder.add_unread_files();
    let unstored = unstored.iter().map(|(index, note)| (view.document(*index), note));
    for (document, note) in plan.notes.iter().map(|(document, note)| (document, note)).chain(unstored) {
        builder.add_finding(document, note.clone());
    }

    let mut report = builder.report;
    if let Some(DiffBuilder { diffs, hidden, .. }) = builder.diff {
        (report.diff, report.hidden_changes) = (Some(diffs), hidden);
    }
    report.findings.extend(rule_findings.general);
    report.findings.iter_mut().for_each(|finding| finding.kubernetes = vec![run.kubernetes.clone()]);
    let secrets = rendered_secrets(&desired.documents);
    report.units = desired
        .units
        .iter()
        .filter(|loaded| !loaded.is_elsewhere)
        .map(|loaded| CheckedUnit::new(loaded, &secrets))
        .collect();
    report.runs.push(run);
    #[cfg(test)]
    report.after_apply.extend(view.state.after_apply(&desired.documents).filter_map(
        |(index, _)| match index {
            StateIndex::Live(index) => Some(view.state.live[index].id.clone()),
            StateIndex::Desired(index) => view.state.desired[index].as_ref()?.id.clone(),
        },
    ));
    report
}

struct Builder<'a> {
    view: ClusterView<'a>,
    plan: &'a Plan,
    unit_secrets: &'a UnitSecrets<'a>,
    locator: DocumentLocator,
    causes: CauseTracer,
    diff: Option<DiffBuilder<'a>>,
    report: Report,
}

impl Builder<'_> {
    /// `added` are the findings of the plan and the rules on it, each with the other documents that it speaks for.
    fn add_document(&mut self, index: usize, added: Vec<(Diagnostic, Vec<usize>)>) {
        let (document, result) = (&self.view.inputs.desired.documents[index], &self.view.results[index]);
        let live = self.view.state.desired[index]
            .as_ref()
            .and_then(|entry| entry.live)
            .map(|live| &self.view.state.live[live].document);
        let secrets = DocumentSecrets::new(document, live, self.plan);
        let diagnostics =
            result.diagnostics.iter().map(|diagnostic| (diagnostic.clone(), Vec::new())).chain(added);
        let mut findings: Vec<_> = diagnostics
            .map(|(diagnostic, other_documents)| Finding {
                document: Some(index),
                other_documents,
                ..self.locate(document, &secrets, diagnostic)
            })
            .collect();
        // The server lists the errors of a map in no fixed order.
        findings.sort_by_cached_key(|finding| {
            let position = finding.location.as_ref().and_then(|location| location.position);
            (position.map(|position| (position.line, position.column)), finding.message.clone())
        });
        let verdict = match result.checks.create {
            _ if findings.iter().any(|finding| finding.severity == Severity::Error) => Verdict::Rejected,
            Checked::Passed => Verdict::Accepted,
            Checked::Failed => Verdict::Rejected,
            Checked::NotChecked(_) | Checked::NotApplicable => Verdict::Skipped,
        };
        self.report.findings.append(&mut findings);

        let (secrets, object) = (&secrets.rendered, document.object());
        if let Some(diff) = &mut self.diff {
            diff.add_desired(ChangedObject { index, document, live, result, verdict, secrets });
        }
        self.report.documents.push(CheckedDocument {
            run: 0,
            file: document.file().to_owned(),
            line: document.line(),
            template: document.template.clone(),
            api_version: object.map(|object| object.api_version.clone()),
            kind: object.map(|object| object.kind.clone()),
            name: object.and_then(Object::display_name).map(|name| secrets.redact(name)),
            namespace: result.namespace.as_ref().map(|namespace| secrets.redact(namespace)),
            operation: result.operation,
            verdict,
            checks: result.checks,
            unit: document.unit().map(|unit| UnitName::new(&unit.id, secrets)),
            defaulted: result
                .defaulted
                .as_ref()
                .zip(object.filter(|_| verdict == Verdict::Accepted))
                .map(|(json, object)| self.unit_secrets.mask_of(object, None).apply_to_json(json, secrets)),
        });
    }

    /// The files of `--with` and of the base are not under check, so whatever is wrong with them is a note.
    fn add_unread_files(&mut self) {
        let inputs = self.view.inputs;
        let as_note = |finding: &Finding, reason| Finding {
            rule: Rule::NotChecked,
            severity: Severity::Note,
            reason: Some(reason),
            ..finding.clone()
        };
        for finding in &inputs.existing.findings {
            self.report.findings.extend(match finding.severity {
                Severity::Error => Some(as_note(finding, SkipReason::WithNotStored)),
                _ => finding.reason.map(|_| finding.clone()),
            });
        }
        let unreadable =
            inputs.base.iter().flat_map(|base| &base.findings).filter(|finding| finding.rule == Rule::Syntax);
        self.report.findings.extend(unreadable.map(|finding| as_note(finding, SkipReason::InvalidBase)));
    }

    /// Adds a finding on a document that is not in the report.
    fn add_finding(&mut self, document: &Document, diagnostic: Diagnostic) {
        let secrets = DocumentSecrets::new(document, None, self.plan);
        let mut finding = self.locate(document, &secrets, diagnostic);
        finding.object = document.object().map(|object| ObjectName {
            group: object.group_kind().group,
            kind: object.kind.clone(),
            namespace: Some(
                secrets.rendered.redact(object.namespace.as_deref().unwrap_or(self.view.default_namespace)),
            ),
            name: object.display_name().map(|name| secrets.rendered.redact(name)),
        });
        self.report.findings.push(finding);
    }

    fn locate(
        &mut self,
        document: &Document,
        secrets: &DocumentSecrets,
        mut diagnostic: Diagnostic,
    ) -> Finding {
        let is_refusal = diagnostic.is_error() && matches!(diagnostic.rule, Rule::Server | Rule::Update);
        if is_refusal && let Some(file) = self.plan.schema_file_of(document) {
            diagnostic.help.push(format!(
                "its CRD was made from {file}, which may be older or newer than the cluster's"
            ));
        }
        let cause = self.causes.cause_of(document, &diagnostic, &secrets.rendered);
        secrets.redact(&mut diagnostic);
        let related = diagnostic.related.take().map(|related| RelatedLocation {
            location: self.locator.field_of(self.view.document(related.object), related.field),
            label: related.label,
        });
        let finding = self.locator.finding(document, diagnostic);
        Finding { cause: finding.cause.or(cause), related, ..finding }
    }
}
