//! Leaves out of a report what a narrowed run has not checked.

use std::collections::HashSet;

use super::model::{LeftOut, Report};
use super::unit::UnitName;
use crate::model::{DocumentSet, Focus, Inputs, Rule, UnitId, rendered_secrets};

impl Report {
    /// For the report of one run, whose documents and units are those of `desired`.
    pub(crate) fn narrow_to(&mut self, focus: &Focus, desired: &DocumentSet) {
        let mut kept = 0..;
        let positions: Vec<_> =
            focus.documents.iter().map(|is_kept| is_kept.then(|| kept.next()).flatten()).collect();
        // Gives a document its new index, and says whether it is kept.
        let renumber = |document: &mut Option<usize>| match *document {
            Some(index) => positions[index].map(|position| *document = Some(position)).is_some(),
            None => true,
        };
        self.findings.retain_mut(|finding| renumber(&mut finding.document));
        for finding in &mut self.findings {
            finding.other_documents =
                finding.other_documents.iter().filter_map(|&index| positions[index]).collect();
        }
        // The values of `--helm` belong to no document.
        self.findings.retain(|finding| {
            finding.rule != Rule::UnknownValue
                || finding.unit.as_ref().is_none_or(|id| focus.units.contains(id))
        });
        self.diff.iter_mut().for_each(|diffs| diffs.retain_mut(|diff| renumber(&mut diff.document)));

        let before = (self.documents.len(), self.units.len());
        let mut is_kept = focus.documents.iter();
        self.documents.retain(|_| is_kept.next() == Some(&true));
        let mut units = desired.units.iter().filter(|loaded| !loaded.is_elsewhere);
        self.units.retain(|_| units.next().is_some_and(|loaded| focus.units.contains(&loaded.unit.id)));
        let left_out =
            LeftOut { documents: before.0 - self.documents.len(), units: before.1 - self.units.len() };
        self.runs.iter_mut().for_each(|run| run.left_out = left_out);
    }

    /// Leaves out the removals by other units than `units`, and the findings on their objects of the base.
    pub(crate) fn keep_removals_of(&mut self, units: &HashSet<UnitId>, inputs: &Inputs) {
        let secrets = rendered_secrets(inputs.parts().into_iter().flatten());
        let names: HashSet<_> = units.iter().map(|id| UnitName::new(id, &secrets)).collect();
        let is_kept = |unit: &UnitName| names.contains(unit);
        self.findings.retain(|finding| {
            finding.document.is_some() || finding.unit.as_ref().is_none_or(|id| units.contains(id))
        });
        if let Some(diffs) = &mut self.diff {
            diffs.retain(|diff| diff.document.is_some() || diff.unit.as_ref().is_some_and(is_kept));
        }
    }
}
