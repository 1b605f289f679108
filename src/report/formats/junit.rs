//! JUnit XML: a suite for each run, and a case for each document.

use std::collections::HashMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::options::RenderOptions;
use crate::model::{Checked, Finding, Rule, SkipReason};
use crate::report::failure_policy::Selector;
use crate::report::model::{CheckedDocument, FailedRun, Report, Verdict};
use crate::report::printable::{one_line, printable};

pub(super) fn render(report: &Report, options: RenderOptions) -> String {
    let mut junit = quick_junit::Report::new("dryrun");
    junit.set_time(report.elapsed);
    for (index, run) in report.runs.iter().enumerate() {
        let target = run.label().map(|target| format!("{target} on ")).unwrap_or_default();
        let mut suite = TestSuite::new(printable(&format!("{target}{}", run.server())));
        suite.add_test_cases(cases(report, index).iter().map(|case| case.to_junit(report, options)));
        junit.add_test_suite(suite);
    }
    junit.add_test_suites(report.failed_runs.iter().map(failed_suite));
    // Jenkins's schema has no `skipped` attribute on the root, and its xUnit plugin enforces that.
    let skipped = format!(" skipped=\"{}\"", junit.skipped);
    junit.to_string().unwrap_or_default().replacen(&skipped, "", 1)
}

fn failed_suite(failed: &FailedRun) -> TestSuite {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status.set_message(printable(&one_line(&failed.sentence())));
    status.set_description(failed.message.lines().map(|line| printable(line) + "\n").collect::<String>());
    let mut case = TestCase::new("could not check", status);
    case.set_classname("dryrun");
    let mut suite = TestSuite::new(printable(&failed.label()));
    suite.add_test_case(case);
    suite
}

struct Case<'a> {
    file: &'a str,
    name: String,
    /// Why the case is skipped, unless a finding fails it.
    skipped: Option<SkipReason>,
    findings: Vec<&'a Finding>,
}

/// Identifies a document across Kubernetes versions, since each run has its own copy.
fn key(document: &CheckedDocument) -> (&str, usize, Option<&str>, Option<&str>) {
    (&document.file, document.line, document.kind.as_deref(), document.name.as_deref())
}

fn cases(report: &Report, index: usize) -> Vec<Case<'_>> {
    let mut cases = Vec::new();
    let (mut own, mut copies) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for (number, document) in
        report.documents.iter().enumerate().filter(|(_, document)| document.run == index)
    {
        own.insert(number, cases.len());
        copies.entry(key(document)).or_default().push((document, cases.len()));
        let skipped = document.skip_reason().filter(|_| document.verdict == Verdict::Skipped);
        cases.push(Case { file: &document.file, name: document.label(), skipped, findings: Vec::new() });
    }
    let copy_of = |document: &CheckedDocument| {
        let copies = copies.get(&key(document))?;
        let copy = copies.iter().find(|(copy, _)| copy.namespace == document.namespace).or(copies.first())?;
        Some(copy.1)
    };
    let case_of =
        |number: usize| own.get(&number).copied().or_else(|| copy_of(report.documents.get(number)?));
    for finding in report.findings_of_run(index) {
        // An error such as a missing CRD is reported once, and rejects every document that it speaks for.
        if finding.reason.is_none() {
            for case in finding.other_documents.iter().filter_map(|&number| case_of(number)) {
                cases[case].findings.push(finding);
            }
        }
        match finding.document.and_then(case_of) {
            Some(case) => cases[case].findings.push(finding),
            None => cases.push(Case {
                file: finding.location.as_ref().map_or("dryrun", |location| &location.file),
                name: finding.rule.to_string(),
                skipped: finding.reason,
                findings: vec![finding],
            }),
        }
    }
    for unit in report.units.iter().filter(|unit| unit.run == index) {
        if let Checked::NotChecked(reason) = unit.rendered {
            cases.push(Case {
                file: "dryrun",
                name: unit.name.label(),
                skipped: Some(reason),
                findings: Vec::new(),
            });
        }
    }
    number_duplicate_names(&mut cases);
    cases
}

/// Report viewers keep only one case of each name.
fn number_duplicate_names(cases: &mut [Case]) {
    let mut seen = HashMap::new();
    for case in cases {
        let count = seen.entry((case.file, case.name.clone())).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            case.name = format!("{} ({count})", case.name);
        }
    }
}

impl Case<'_> {
    fn to_junit(&self, report: &Report, options: RenderOptions) -> TestCase {
        let (failures, others): (Vec<&Finding>, Vec<_>) =
            self.findings.iter().partition(|finding| finding.fails(options.fail_on));
        let message = |finding: &Finding| printable(&one_line(&finding.message));
        let mut status = TestCaseStatus::success();
        if let Some(first) = failures.first() {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(first.rule.name()).set_message(message(first));
        } else if let Some(reason) = self.skipped {
            // One note can speak for many documents, so this one may have none of its own.
            let note = others.iter().find(|finding| finding.reason == Some(reason));
            let details = note.map(|note| format!(": {}", message(note))).unwrap_or_default();
            status = TestCaseStatus::skipped();
            status.set_type(Rule::NotChecked.name()).set_message(format!("{reason}{details}"));
        }
        if !failures.is_empty() {
            status.set_description(describe(report, &failures));
        }
        let mut case = TestCase::new(printable(&self.name), status);
        case.set_classname(printable(self.file));
        if !others.is_empty() {
            case.set_system_out(describe(report, &others));
        }
        case
    }
}

fn describe(report: &Report, findings: &[&Finding]) -> String {
    let describe = |finding: &&Finding| {
        let place = finding.file_and_position().map(|place| format!(" at {place}")).unwrap_or_default();
        let heading = format!("{}[{}]{place}", finding.severity, Selector::of(finding));
        let lines = [heading].into_iter().chain(report.explanation(finding));
        lines.map(|line| printable(&line) + "\n").collect::<String>()
    };
    findings.iter().map(describe).collect::<Vec<_>>().join("\n")
}
