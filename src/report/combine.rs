//! Makes one report of several.

use std::collections::{HashMap, HashSet};

use super::model::Report;
use crate::manifest::Location;
use crate::model::{Finding, Identity, Rule};

impl Report {
    /// Adds the runs of `other`, such as those of another target.
    pub fn append(&mut self, mut other: Self) {
        let (runs, documents) = (self.runs.len(), self.documents.len());
        let shift = |index: &mut Option<usize>| *index = index.map(|index| index + documents);
        other.documents.iter_mut().for_each(|document| document.run += runs);
        for finding in &mut other.findings {
            finding.run += runs;
            shift(&mut finding.document);
            finding.other_documents.iter_mut().for_each(|index| *index += documents);
        }
        for diff in other.diff.iter_mut().flatten() {
            diff.run += runs;
            shift(&mut diff.document);
        }
        other.units.iter_mut().for_each(|unit| unit.run += runs);
        self.units.append(&mut other.units);
        self.contents.append(other.contents, runs);
        self.tools.append(&mut other.tools);
        self.tools.sort();
        self.tools.dedup();
        self.runs.append(&mut other.runs);
        self.failed_runs.append(&mut other.failed_runs);
        self.documents.append(&mut other.documents);
        self.findings.append(&mut other.findings);
        if let Some(mut diff) = other.diff {
            self.diff.get_or_insert_default().append(&mut diff);
        }
        #[cfg(test)]
        self.after_apply.append(&mut other.after_apply);
        self.unknown_units.append(&mut other.unknown_units);
        self.unnamed_webhooks.append(&mut other.unnamed_webhooks);
        self.hidden_changes += other.hidden_changes;
        self.elapsed += other.elapsed;
        self.unused_waivers.append(&mut other.unused_waivers);
        self.needed_waivers.append(&mut other.needed_waivers);
        self.merge_stale_waivers();
    }

    /// Reports a waiver of several targets once, and as unused only if all were checked and none needs it.
    fn merge_stale_waivers(&mut self) {
        let needed = if self.failed_runs.is_empty() { &self.needed_waivers } else { &self.unused_waivers };
        let mut left_out: HashSet<_> = needed.iter().cloned().collect();
        self.findings
            .retain(|finding| finding.rule != Rule::StaleWaiver || left_out.insert(finding.identity.clone()));
    }

    /// Joins the reports of one input on several versions, listing what they share once.
    pub(crate) fn across_versions(reports: Vec<Self>) -> Self {
        let mut all = Self::default();
        let mut earlier: HashMap<CrossVersionKey, Vec<usize>> = HashMap::new();
        let mut positions = Vec::new();
        for mut report in reports {
            // Two names may mean one version, as in `1.34,1.34.3`.
            if report.runs.iter().all(|run| all.runs.contains(run)) {
                continue;
            }
            let mut unshared = Vec::new();
            for finding in std::mem::take(&mut report.findings) {
                let equal = earlier.get(&CrossVersionKey::of(&finding, &report)).into_iter().flatten();
                match equal
                    .copied()
                    .find(|&index| all.findings[index].kubernetes.last() != finding.kubernetes.last())
                {
                    Some(index) => all.findings[index].kubernetes.extend(finding.kubernetes),
                    None => unshared.push(finding),
                }
            }
            for (offset, finding) in unshared.iter().enumerate() {
                earlier
                    .entry(CrossVersionKey::of(finding, &report))
                    .or_default()
                    .push(all.findings.len() + offset);
                positions.push(finding.document);
            }
            report.findings = unshared;
            if let (Some(diff), Some(known)) = (&mut report.diff, &all.diff) {
                diff.retain(|new| {
                    let mut known =
                        known.iter().filter(|old| all.runs[old.run].has_inputs_of(&report.runs[new.run]));
                    !known.any(|old| {
                        (&old.kind, &old.namespace, &old.name, old.action, &old.changes)
                            == (&new.kind, &new.namespace, &new.name, new.action, &new.changes)
                    })
                });
            }
            report.hidden_changes = report.hidden_changes.saturating_sub(all.hidden_changes);
            all.append(report);
        }
        if all.runs.iter().any(|run| run.kubernetes != all.runs[0].kubernetes) {
            let mut placed: Vec<_> = positions.into_iter().zip(std::mem::take(&mut all.findings)).collect();
            placed.sort_by_key(|(document, _)| document.unwrap_or(usize::MAX));
            all.findings = placed.into_iter().map(|(_, finding)| finding).collect();
        }
        all
    }
}

/// What a finding has in common with the same finding on another version.
#[derive(PartialEq, Eq, Hash)]
struct CrossVersionKey {
    cluster: Option<String>,
    rule: Rule,
    location: Option<Location>,
    /// The objects of one template share a location.
    object: Option<(Option<String>, Option<String>)>,
    is_waived: bool,
    text: String,
}

impl CrossVersionKey {
    fn of(finding: &Finding, report: &Report) -> Self {
        Self {
            cluster: report.runs.get(finding.run).and_then(|run| run.cluster.clone()),
            rule: finding.rule,
            location: finding.location.clone(),
            object: report
                .document_of(finding)
                .map(|document| (document.kind.clone(), document.name.clone())),
            is_waived: finding.waiver.is_some(),
            text: match &finding.identity {
                Identity::Server { across_versions, .. } => across_versions.clone(),
                Identity::Own { .. } => finding.message.clone(),
            },
        }
    }
}
