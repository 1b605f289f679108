//! Names by which a code host knows a finding again in a later commit.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::model::Report;
use super::place::{File, Place};
use crate::model::Finding;

#[derive(Default)]
pub(super) struct Fingerprints {
    seen: HashMap<String, usize>,
}

impl Fingerprints {
    /// Holds no line number. Equal findings are numbered, since GitLab shows one of each fingerprint.
    pub fn next(&mut self, report: &Report, finding: &Finding, place: &Place) -> String {
        let target = report.runs.get(finding.run).and_then(|run| run.target.as_deref()).unwrap_or_default();
        // Other names hold a commit or a temporary folder.
        let file = if let File::InRepository(path) = &place.file { path } else { "" };
        let identity = format!("{target}\0{file}\0{}", report.identity_of(finding));
        let occurrence = self.seen.entry(identity.clone()).or_default();
        *occurrence += 1;
        hex::encode(&Sha256::digest(format!("{identity}\0{occurrence}"))[..16])
    }
}
