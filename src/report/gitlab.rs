//! A GitLab Code Quality report.

use serde_json::{Value, json};

use super::fingerprint::Fingerprints;
use super::model::Report;
use super::place::Repository;
use super::printable;
use crate::model::{Finding, Severity};

pub(super) fn render(report: &Report) -> String {
    let repository = Repository::find();
    let mut fingerprints = Fingerprints::default();
    let issue = |finding: &Finding| {
        let place = repository.place_of(report, finding);
        json!({
            "type": "issue",
            "check_name": finding.rule.name(),
            "description": report.explanation(finding).join("; "),
            "categories": ["Bug Risk"],
            "severity": match finding.weight() {
                Severity::Error => "major",
                Severity::Warning => "minor",
                Severity::Note => "info",
            },
            "fingerprint": fingerprints.next(report, finding, &place),
            "location": {"path": place.file.name(), "lines": {"begin": place.position.map_or(1, |at| at.line)}},
        })
    };
    printable::json(&report.findings.iter().map(issue).collect::<Value>())
}
