//! Tells the findings that the base already had from the new ones.

use std::collections::HashMap;

use super::model::Report;
use crate::model::Waiver;

pub(crate) fn waive_known_findings(report: &mut Report, base: &Report) {
    let mut known: HashMap<_, usize> = HashMap::new();
    for finding in &base.findings {
        *known.entry((finding.severity, base.identity_of(finding))).or_default() += 1;
    }
    let identities: Vec<_> = report.findings.iter().map(|finding| report.identity_of(finding)).collect();
    for (finding, identity) in report.findings.iter_mut().zip(identities) {
        if let Some(left) = known.get_mut(&(finding.severity, identity)).filter(|left| **left > 0) {
            *left -= 1;
            finding.waiver = Some(Waiver::InBase);
        }
    }
}
