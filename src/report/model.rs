//! What a check found, as data.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::unit::{CheckedUnit, UnitName};
use crate::model::{Checks, Finding, Severity};
use crate::testenv::Origin;

/// The verdicts of one or more runs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// One for each target and Kubernetes version.
    pub runs: Vec<Run>,
    /// Each document of each run, in input order.
    pub documents: Vec<CheckedDocument>,
    /// Each chart, overlay, Kustomization and HelmRelease of each run.
    pub units: Vec<CheckedUnit>,
    /// In input order. One that holds on several versions is listed once.
    pub findings: Vec<Finding>,
    /// What the release changes, if that was asked for.
    pub diff: Option<Vec<ObjectDiff>>,
    /// How long it took.
    pub elapsed: Duration,
}

/// One set of inputs on one server.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// The name of the check, if it has one.
    pub target: Option<String>,
    /// The version that the server gave, such as `1.34.3`.
    pub kubernetes: String,
    /// Who built the server.
    pub origin: Origin,
}

/// One document and its verdict. One that cannot be read has no kind or name.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckedDocument {
    /// The index of its run.
    pub run: usize,
    /// The path as the user gave it, or `<stdin>`.
    pub file: String,
    /// Its first line.
    pub line: usize,
    /// The template that rendered it.
    pub template: Option<String>,
    /// Its `apiVersion`.
    pub api_version: Option<String>,
    /// Its `kind`.
    pub kind: Option<String>,
    /// The namespace that it goes to.
    pub namespace: Option<String>,
    /// Its `name`, or else its `generateName`.
    pub name: Option<String>,
    /// What applying it does.
    pub operation: Operation,
    /// What came of that.
    pub verdict: Verdict,
    /// The result of each check.
    pub checks: Checks,
    /// The deploy unit that applies it, unless it comes from a plain file.
    pub unit: Option<UnitName>,
    pub(crate) defaulted: Option<Arc<str>>,
}

/// What applying a document does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// The cluster does not hold the object.
    #[default]
    Create,
    /// The cluster's object is changed.
    Update,
    /// The cluster's object is deleted and created again.
    Recreate,
}

/// What came of a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// The cluster takes it.
    Accepted,
    /// It has an error.
    Rejected,
    /// It was not checked; a note says why.
    Skipped,
}

/// What the release does to one object.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectDiff {
    /// The index of its run.
    pub run: usize,
    /// The index of its document, unless the release removes it.
    pub document: Option<usize>,
    /// Its kind.
    pub kind: String,
    /// Its namespace.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
    /// What happens to it.
    pub action: DiffAction,
    /// The fields that change, where it exists before and after.
    pub changes: Vec<FieldChange>,
}

/// What happens to an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffAction {
    /// It is new.
    Create,
    /// It is changed in place.
    Update,
    /// It is deleted and created again.
    Recreate,
    /// It leaves the release.
    Remove,
}

/// One field that changes. Secret values are masked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldChange {
    /// Such as `spec.replicas`.
    pub field: String,
    /// Its value before, if it had one.
    pub old: Option<Value>,
    /// Its value after, if it has one.
    pub new: Option<Value>,
}

/// The counts of a report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// All documents.
    pub documents: usize,
    /// Those accepted.
    pub accepted: usize,
    /// Those rejected.
    pub rejected: usize,
    /// Those skipped.
    pub skipped: usize,
    /// The findings that are errors, waived or not.
    pub errors: usize,
    /// The findings that are warnings, waived or not.
    pub warnings: usize,
    /// The findings that do not fail the run whatever their severity.
    pub waived: usize,
}

impl Finding {
    pub(super) fn fails(&self, threshold: Severity) -> bool {
        self.severity >= threshold && self.waiver.is_none()
    }

    /// Its severity for a code host, which would otherwise block on a finding that is waived.
    pub(super) fn weight(&self) -> Severity {
        if self.waiver.is_some() { Severity::Note } else { self.severity }
    }
}

impl Report {
    /// Whether a finding at or above `threshold` stands.
    pub fn fails(&self, threshold: Severity) -> bool {
        self.findings.iter().any(|finding| finding.fails(threshold))
    }

    /// For formats that show only so many.
    pub(super) fn gravest_first(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.findings.iter().collect();
        findings.sort_by_key(|finding| (finding.waiver.is_some(), Reverse(finding.severity)));
        findings
    }

    /// The counts over all runs.
    pub fn summary(&self) -> Summary {
        let findings =
            |wanted: fn(&Finding) -> bool| self.findings.iter().filter(|finding| wanted(finding)).count();
        Summary {
            errors: findings(|finding| finding.severity == Severity::Error),
            warnings: findings(|finding| finding.severity == Severity::Warning),
            waived: findings(|finding| finding.waiver.is_some()),
            ..self.count_documents(|_| true)
        }
    }

    pub(super) fn count_documents(&self, in_run: impl Fn(usize) -> bool) -> Summary {
        let count = |verdict| {
            self.documents
                .iter()
                .filter(|document| in_run(document.run) && document.verdict == verdict)
                .count()
        };
        let (accepted, rejected, skipped) =
            (count(Verdict::Accepted), count(Verdict::Rejected), count(Verdict::Skipped));
        Summary {
            documents: accepted + rejected + skipped,
            accepted,
            rejected,
            skipped,
            ..Summary::default()
        }
    }

    /// The document that `finding` is about.
    pub fn document_of(&self, finding: &Finding) -> Option<&CheckedDocument> {
        self.documents.get(finding.document?)
    }
}
