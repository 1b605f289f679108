//! Counts what was checked, and what was not.

use super::model::{Report, Verdict};
use super::unit::CheckedUnit;
use crate::model::{Checked, Finding, Severity};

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
    /// The accepted documents with a check that did not run.
    pub partly_checked: usize,
    /// All deploy units.
    pub units: usize,
    /// The deploy units that were not rendered, for example because their source could not be fetched.
    pub units_not_rendered: usize,
    /// The deploy units that failed to render.
    pub units_failed: usize,
    /// The targets that could not be checked.
    pub failed_runs: usize,
    /// The findings that are errors, waived or not.
    pub errors: usize,
    /// The findings that are warnings, waived or not.
    pub warnings: usize,
    /// The findings that do not fail the run whatever their severity.
    pub waived: usize,
}

impl Summary {
    /// Counts only deploy units.
    pub(super) fn of_units<'a>(units: impl Iterator<Item = &'a CheckedUnit>) -> Self {
        let mut counts = Self::default();
        for unit in units {
            counts.units += 1;
            counts.units_not_rendered += usize::from(matches!(unit.rendered, Checked::NotChecked(_)));
            counts.units_failed += usize::from(unit.rendered == Checked::Failed);
        }
        counts
    }

    /// Whether a document, a check or a deploy unit was left out.
    pub(super) fn has_gaps(&self) -> bool {
        self.skipped + self.partly_checked + self.units_not_rendered + self.units_failed > 0
    }
}

impl Report {
    /// The counts over all runs.
    pub fn summary(&self) -> Summary {
        let findings =
            |wanted: fn(&Finding) -> bool| self.findings.iter().filter(|finding| wanted(finding)).count();
        Summary {
            failed_runs: self.failed_runs.len(),
            errors: findings(|finding| finding.severity == Severity::Error),
            warnings: findings(|finding| finding.severity == Severity::Warning),
            waived: findings(|finding| finding.waiver.is_some()),
            ..self.coverage(|_| true)
        }
    }

    /// Counts the documents and deploy units of the runs whose index `in_run` accepts.
    pub(super) fn coverage(&self, in_run: impl Fn(usize) -> bool) -> Summary {
        let mut counts = Summary::of_units(self.units.iter().filter(|unit| in_run(unit.run)));
        for document in self.documents.iter().filter(|document| in_run(document.run)) {
            counts.documents += 1;
            match document.verdict {
                Verdict::Accepted => {
                    counts.accepted += 1;
                    counts.partly_checked += usize::from(document.skip_reason().is_some());
                }
                Verdict::Rejected => counts.rejected += 1,
                Verdict::Skipped => counts.skipped += 1,
            }
        }
        counts
    }
}
