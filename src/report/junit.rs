//! JUnit XML: a suite for each run, and a case for each document.

use std::collections::HashMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::RenderOptions;
use super::model::{CheckedDocument, Report, Run, Verdict};
use super::printable::{one_line, printable};
use crate::model::Finding;

pub(super) fn render(report: &Report, options: RenderOptions) -> String {
    let mut junit = quick_junit::Report::new("dryrun");
    junit.set_time(report.elapsed);
    for (index, run) in report.runs.iter().enumerate() {
        let target = run.target.as_ref().map(|target| format!("{target} on ")).unwrap_or_default();
        let mut suite = TestSuite::new(printable(&format!("{target}{}", run.server())));
        suite.add_test_cases(cases(report, index, run).iter().map(|case| case.to_junit(report, options)));
        junit.add_test_suite(suite);
    }
    // Jenkins's schema has no such attribute on the root, and its xUnit plugin enforces that.
    let skipped = format!(" skipped=\"{}\"", junit.skipped);
    junit.to_string().unwrap_or_default().replacen(&skipped, "", 1)
}

struct Case<'a> {
    file: &'a str,
    name: String,
    verdict: Option<Verdict>,
    findings: Vec<&'a Finding>,
}

/// The same in each version's copy of a document.
fn key(document: &CheckedDocument) -> (&str, usize, Option<&str>, Option<&str>) {
    (&document.file, document.line, document.kind.as_deref(), document.name.as_deref())
}

fn cases<'a>(report: &'a Report, index: usize, run: &Run) -> Vec<Case<'a>> {
    let mut cases = Vec::new();
    let (mut own, mut copies) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for (number, document) in
        report.documents.iter().enumerate().filter(|(_, document)| document.run == index)
    {
        own.insert(number, cases.len());
        copies.entry(key(document)).or_default().push((document, cases.len()));
        let (name, verdict) = (document.label(), Some(document.verdict));
        cases.push(Case { file: &document.file, name, verdict, findings: Vec::new() });
    }
    let copy_of = |document: &CheckedDocument| {
        let copies = copies.get(&key(document))?;
        let copy = copies.iter().find(|(copy, _)| copy.namespace == document.namespace).or(copies.first())?;
        Some(copy.1)
    };
    let holds = |finding: &&Finding| {
        report.runs.get(finding.run).is_some_and(|first| first.target == run.target)
            && (finding.run == index || finding.kubernetes.contains(&run.kubernetes))
    };
    for finding in report.findings.iter().filter(holds) {
        let case = finding.document.and_then(|number| own.get(&number).copied());
        match case.or_else(|| copy_of(report.document_of(finding)?)) {
            Some(case) => cases[case].findings.push(finding),
            None => cases.push(Case {
                file: finding.location.as_ref().map_or("dryrun", |location| &location.file),
                name: finding.rule.to_string(),
                verdict: None,
                findings: vec![finding],
            }),
        }
    }
    number_namesakes(&mut cases);
    cases
}

/// Readers keep one case of each name.
fn number_namesakes(cases: &mut [Case]) {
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
        let (mut status, cause) = match (failures.first(), self.verdict) {
            (Some(first), _) => (TestCaseStatus::non_success(NonSuccessKind::Failure), Some(first)),
            (None, Some(Verdict::Skipped)) => (TestCaseStatus::skipped(), others.first()),
            (None, _) => (TestCaseStatus::success(), None),
        };
        if let Some(cause) = cause {
            status.set_type(cause.rule.name()).set_message(printable(&one_line(&cause.message)));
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
        let place = finding.place().map(|place| format!(" at {place}")).unwrap_or_default();
        let heading = format!("{}[{}]{place}", finding.severity, finding.rule);
        let lines = [heading].into_iter().chain(report.explanation(finding));
        lines.map(|line| printable(&line) + "\n").collect::<String>()
    };
    findings.iter().map(describe).collect::<Vec<_>>().join("\n")
}
