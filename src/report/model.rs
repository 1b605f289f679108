//! What a check found, as data.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use strum::IntoStaticStr;

use super::content_types::Contents;
use super::unit::{CheckedUnit, UnitName};
use crate::model::{Checked, Checks, Finding, Identity, Operation, Severity, SkipReason, ToolVersion};
use crate::testenv::Origin;

/// The verdicts of one or more runs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// One for each target, destination cluster and Kubernetes version.
    pub runs: Vec<Run>,
    /// The targets that could not be checked. They are not in `runs`.
    pub failed_runs: Vec<FailedRun>,
    /// Each document of each run, in input order.
    pub documents: Vec<CheckedDocument>,
    /// Each chart, overlay, Kustomization and HelmRelease of each run.
    pub units: Vec<CheckedUnit>,
    /// In input order. One that holds on several versions is listed once.
    pub findings: Vec<Finding>,
    /// What the apply changes, if that was asked for.
    pub diff: Option<Vec<ObjectDiff>>,
    /// How many changed fields `diff` leaves out, such as checksums.
    pub hidden_changes: usize,
    /// The programs that rendered the inputs.
    pub tools: Vec<ToolVersion>,
    /// The names of [`Check::only`](crate::Check::only) that no deploy unit of a target has. Another target may have
    /// the unit, so they are an error only in a check without a target.
    pub unknown_units: Vec<String>,
    /// Those of [`Check::webhooks`](crate::Check::webhooks) that nothing names, as `NAMESPACE/SERVICE`, if the check has a `target`.
    pub unnamed_webhooks: Vec<String>,
    /// The objects, their images and the links between the deploy units.
    pub(crate) contents: Contents,
    /// How long it took.
    pub elapsed: Duration,
    /// The waivers that matched nothing, and those that did or might have, each as the identity of its
    /// `stale-waiver` finding. Another target may need a waiver that this one does not.
    pub(crate) unused_waivers: Vec<Identity>,
    pub(crate) needed_waivers: Vec<Identity>,
    /// The objects that the cluster holds after the apply, for the differential tests.
    #[cfg(test)]
    pub(crate) after_apply: Vec<crate::manifest::ObjectId>,
}

/// One set of inputs on one server.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// The name of the check, if it has one.
    pub target: Option<String>,
    /// The destination cluster, unless it is the one that the inputs themselves are applied to.
    pub cluster: Option<String>,
    /// The version that the server gave, such as `1.34.3`.
    pub kubernetes: String,
    /// Who built the server.
    pub origin: Origin,
    /// What a narrowed run, as under `--changed`, has not checked.
    pub left_out: LeftOut,
}

/// What is in the inputs and not in the report.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeftOut {
    /// The documents, not counting those of the deploy units that were never rendered.
    pub documents: usize,
    /// The deploy units.
    pub units: usize,
}

impl Run {
    /// Whether both check the same inputs, perhaps on different versions.
    pub(super) fn has_inputs_of(&self, other: &Self) -> bool {
        (&self.target, &self.cluster) == (&other.target, &other.cluster)
    }
}

/// A target for which there is no verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FailedRun {
    /// The name of the check, if it has one.
    pub target: Option<String>,
    /// The error.
    pub message: String,
    /// The file to show it at, in a format that needs one.
    pub file: Option<String>,
}

impl FailedRun {
    /// Lets a report of several checks name one that ended in an error.
    pub fn new(target: Option<String>, message: String) -> Self {
        Self { target, message, file: None }
    }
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
    /// Whether the cluster takes it.
    pub verdict: Verdict,
    /// The result of each check.
    pub checks: Checks,
    /// The deploy unit that applies it, unless it comes from a plain file.
    pub unit: Option<UnitName>,
    pub(crate) defaulted: Option<Arc<str>>,
}

/// Whether the cluster takes a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// The cluster takes it.
    Accepted,
    /// It has an error.
    Rejected,
    /// It was not checked; a note says why.
    Skipped,
}

/// What the apply does to one object.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectDiff {
    /// The index of its run.
    pub run: usize,
    /// The index of its document, unless the apply removes the object.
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
    /// The deploy unit that applies or applied it, unless it comes from a plain file.
    pub unit: Option<UnitName>,
    /// The whole object before, with Secret values masked and without hidden fields.
    pub old: Option<Value>,
    /// The same after the apply. It differs from `old` only by `changes`.
    pub new: Option<Value>,
}

/// What happens to an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum DiffAction {
    /// It is new.
    Create,
    /// It is changed in place.
    Update,
    /// It is deleted and created again.
    Recreate,
    /// It is in the base, but no longer in the inputs.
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

fn label(kind: &str, namespace: Option<&str>, name: Option<&str>) -> String {
    match (namespace, name) {
        (Some(namespace), Some(name)) => format!("{kind} {namespace}/{name}"),
        (None, Some(name)) => format!("{kind} {name}"),
        (_, None) => kind.to_owned(),
    }
}

impl CheckedDocument {
    /// The reason of the first check that did not run.
    pub(super) fn skip_reason(&self) -> Option<SkipReason> {
        self.checks.named().into_iter().find_map(|(_, checked)| match checked {
            Checked::NotChecked(reason) => Some(reason),
            _ => None,
        })
    }

    /// Such as `Deployment library/catalogue`.
    pub fn label(&self) -> String {
        label(self.kind.as_deref().unwrap_or("a document"), self.namespace.as_deref(), self.name.as_deref())
    }
}

impl ObjectDiff {
    /// Such as `Deployment library/catalogue`.
    pub fn label(&self) -> String {
        label(&self.kind, self.namespace.as_deref(), Some(&self.name))
    }
}

impl DiffAction {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Verdict {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Finding {
    pub(super) fn fails(&self, threshold: Severity) -> bool {
        self.severity >= threshold && self.waiver.is_none()
    }

    /// A waived finding counts as a note, since GitHub or GitLab would otherwise block a merge on it.
    pub(super) fn effective_severity(&self) -> Severity {
        if self.waiver.is_some() { Severity::Note } else { self.severity }
    }
}

impl Report {
    /// Whether a finding at or above `threshold` is not waived, or a run could not be checked.
    pub fn fails(&self, threshold: Severity) -> bool {
        !self.failed_runs.is_empty() || self.findings.iter().any(|finding| finding.fails(threshold))
    }

    /// The order for formats that show only the first findings.
    pub(super) fn most_severe_first(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.findings.iter().collect();
        findings.sort_by_key(|finding| (finding.waiver.is_some(), Reverse(finding.severity)));
        findings
    }

    /// The findings that hold for the run at `index`, including those listed under another version of its target.
    pub(super) fn findings_of_run(&self, index: usize) -> impl Iterator<Item = &Finding> {
        let run = &self.runs[index];
        self.findings.iter().filter(move |finding| {
            self.runs.get(finding.run).is_some_and(|first| first.has_inputs_of(run))
                && (finding.run == index || finding.kubernetes.contains(&run.kubernetes))
        })
    }

    /// Whether no earlier run checks the same inputs.
    pub(super) fn is_first_version(&self, run: usize) -> bool {
        !self.runs[..run].iter().any(|earlier| earlier.has_inputs_of(&self.runs[run]))
    }

    /// The document that `finding` is about.
    pub fn document_of(&self, finding: &Finding) -> Option<&CheckedDocument> {
        self.documents.get(finding.document?)
    }

    /// That document, and then the others that `finding` speaks for.
    pub(super) fn documents_of(&self, finding: &Finding) -> impl Iterator<Item = &CheckedDocument> {
        finding.document.iter().chain(&finding.other_documents).filter_map(|&index| self.documents.get(index))
    }
}
