//! What dryrun has found, by the deploy unit that it would make fail.

use std::collections::{BTreeSet, HashMap};

use crate::manifest::{FieldPath, Target};
use crate::model::{
    Checked, ClusterView, Diagnostic, Document, Focus, ObjectResult, Rule, RuleFindings, Severity,
    StateIndex, UnitId,
};

#[derive(Default)]
pub(crate) struct Predictions {
    by_unit: HashMap<UnitId, Prediction>,
    /// Whether `--changed` or `--only` has left out some units, which may define others.
    pub(super) is_narrowed: bool,
}

#[derive(Default)]
pub(super) struct Prediction {
    /// Whether a run has reported the unit. If not, its documents were not sent.
    is_reported: bool,
    /// Whether an error or a warning involves it in any way, so that a failure on the cluster is no surprise.
    pub is_suspected: bool,
    /// The rules by which it should fail.
    pub errors: BTreeSet<Rule>,
    /// Its documents for which a check did not run.
    pub unchecked_documents: usize,
}

impl Predictions {
    /// Adds the run on one destination cluster. `--deny` and waivers come later, and change no prediction.
    pub fn record(&mut self, view: ClusterView, findings: &RuleFindings, focus: Option<&Focus>) {
        let desired = &view.inputs.desired;
        self.is_narrowed |= focus.is_some();
        for loaded in desired.units.iter().filter(|loaded| !loaded.is_elsewhere) {
            self.entry(&loaded.unit.id).is_reported |=
                focus.is_none_or(|focus| focus.units.contains(&loaded.unit.id));
        }
        for (document, result) in desired.documents.iter().zip(view.results) {
            result.diagnostics.iter().for_each(|found| self.add(view, document, found));
            let Some(prediction) = document.unit_id().map(|id| self.entry(id)) else { continue };
            let checks = result.checks.named().map(|(_, checked)| checked);
            // A finding that speaks for several documents is only on the first.
            prediction.is_suspected |= checks.contains(&Checked::Failed);
            prediction.errors.extend(lacks_crd(result).then_some(Rule::UnknownKind));
            prediction.unchecked_documents +=
                usize::from(checks.iter().any(|it| matches!(it, Checked::NotChecked(_))));
        }
        let on_desired =
            findings.on_desired.iter().map(|(index, found)| (StateIndex::Desired(*index), found));
        let on_live = findings.on_live.iter().map(|(index, found)| (StateIndex::Live(*index), found));
        on_desired.chain(on_live).for_each(|(index, found)| self.add(view, view.document(index), found));
        for finding in desired.findings.iter().chain(&findings.general) {
            finding.unit.iter().for_each(|unit| self.entry(unit).add(finding.rule, finding.severity));
        }
    }

    /// `None` for a unit that no run has reported.
    pub(super) fn of(&self, unit: &UnitId) -> Option<&Prediction> {
        self.by_unit.get(unit).filter(|prediction| prediction.is_reported)
    }

    fn entry(&mut self, unit: &UnitId) -> &mut Prediction {
        self.by_unit.entry(unit.clone()).or_default()
    }

    fn add(&mut self, view: ClusterView, document: &Document, found: &Diagnostic) {
        if found.severity == Severity::Note {
            return;
        }
        let defined = |document: &Document| document.object().and_then(UnitId::of);
        // A finding on a HelmRelease is about the release, unless it keeps the object itself from being applied.
        let failing = defined(document).filter(|_| !is_refusal_of_object(found));
        if let Some(unit) = failing.as_ref().or(document.unit_id()) {
            self.entry(unit).add(found.rule, found.severity);
        }
        let second = found.related.as_ref().map(|related| view.document(related.object));
        for document in second.into_iter().chain([document]) {
            for unit in document.unit_id().into_iter().chain(&defined(document)) {
                self.entry(unit).is_suspected = true;
            }
        }
    }
}

impl Prediction {
    fn add(&mut self, rule: Rule, severity: Severity) {
        self.is_suspected |= severity > Severity::Note;
        self.errors.extend((severity == Severity::Error).then_some(rule));
    }
}

/// The plan gives one error for all the documents of a kind that has no CRD, so theirs are the only results that are
/// rejected without being sent and without an error of their own.
fn lacks_crd(result: &ObjectResult) -> bool {
    result.checks.create == Checked::Failed
        && !result.was_sent
        && !result.diagnostics.iter().any(Diagnostic::is_error)
}

/// Whether the finding keeps its own object from being applied.
fn is_refusal_of_object(found: &Diagnostic) -> bool {
    match found.rule {
        Rule::Server | Rule::Update | Rule::Quota | Rule::Policy | Rule::Webhook => true,
        Rule::UnknownKind | Rule::RemovedApi | Rule::UndefinedVariable => true,
        Rule::Ownership | Rule::DualOwnership => true,
        // The rights that a release itself lacks are reported at its `serviceAccountName`.
        Rule::Forbidden => found.target == Target::Field(FieldPath::of("kind")),
        _ => false,
    }
}
