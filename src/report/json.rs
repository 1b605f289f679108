//! The report for programs. Fields may be added, never changed, so the types are its own.

use serde::Serialize;
use serde_json::Value;

use super::model::{CheckedDocument, ObjectDiff, Report};
use super::printable;
use crate::model::{Finding, Waiver};

#[derive(Serialize)]
struct JsonReport<'a> {
    version: u32,
    runs: Vec<JsonRun<'a>>,
    summary: JsonSummary,
    documents: Vec<JsonDocument<'a>>,
    findings: Vec<JsonFinding<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<Vec<JsonDiff<'a>>>,
}

#[derive(Serialize)]
struct JsonRun<'a> {
    target: Option<&'a str>,
    kubernetes: &'a str,
    origin: String,
}

#[derive(Serialize)]
struct JsonSummary {
    documents: usize,
    accepted: usize,
    rejected: usize,
    skipped: usize,
    errors: usize,
    warnings: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonDocument<'a> {
    run: usize,
    file: &'a str,
    line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    template: Option<&'a str>,
    api_version: Option<&'a str>,
    kind: Option<&'a str>,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    operation: &'static str,
    verdict: &'static str,
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    run: usize,
    document: Option<usize>,
    rule: &'static str,
    severity: &'static str,
    field: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
    message: String,
    kubernetes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    waived: Option<&'static str>,
}

#[derive(Serialize)]
struct JsonDiff<'a> {
    run: usize,
    document: Option<usize>,
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
    action: &'static str,
    changes: Vec<JsonChange<'a>>,
}

#[derive(Serialize)]
struct JsonChange<'a> {
    field: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    old: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<&'a Value>,
}

pub(super) fn render(report: &Report) -> String {
    let super::Summary { documents, accepted, rejected, skipped, errors, warnings, .. } = report.summary();
    let runs = report.runs.iter().map(|run| JsonRun {
        target: run.target.as_deref(),
        kubernetes: &run.kubernetes,
        origin: run.origin.to_string(),
    });
    printable::json(&JsonReport {
        version: 1,
        runs: runs.collect(),
        summary: JsonSummary { documents, accepted, rejected, skipped, errors, warnings },
        documents: report.documents.iter().map(document).collect(),
        findings: report.findings.iter().map(finding).collect(),
        diff: report.diff.as_ref().map(|diffs| diffs.iter().map(diff).collect()),
    })
}

fn document(document: &CheckedDocument) -> JsonDocument<'_> {
    JsonDocument {
        run: document.run,
        file: &document.file,
        line: document.line,
        template: document.template.as_deref(),
        api_version: document.api_version.as_deref(),
        kind: document.kind.as_deref(),
        namespace: document.namespace.as_deref(),
        name: document.name.as_deref(),
        operation: document.operation.name(),
        verdict: document.verdict.name(),
    }
}

fn finding(finding: &Finding) -> JsonFinding<'_> {
    let position = finding.location.as_ref().and_then(|location| location.position);
    JsonFinding {
        run: finding.run,
        document: finding.document,
        rule: finding.rule.name(),
        severity: finding.severity.name(),
        field: finding.field.as_deref(),
        file: finding.location.as_ref().map(|location| location.file.as_str()),
        line: position.map(|position| position.line),
        column: position.map(|position| position.column),
        message: finding.full_message(),
        kubernetes: &finding.kubernetes,
        waived: finding.waiver.map(|waiver| match waiver {
            Waiver::InBase => "in-base",
            Waiver::Allowed => "allowed",
        }),
    }
}

fn diff(diff: &ObjectDiff) -> JsonDiff<'_> {
    let changes = diff.changes.iter().map(|change| JsonChange {
        field: &change.field,
        old: change.old.as_ref(),
        new: change.new.as_ref(),
    });
    JsonDiff {
        run: diff.run,
        document: diff.document,
        kind: &diff.kind,
        namespace: diff.namespace.as_deref(),
        name: &diff.name,
        action: diff.action.name(),
        changes: changes.collect(),
    }
}
