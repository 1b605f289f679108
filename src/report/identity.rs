//! What makes two findings the same, when lines move and servers reword.

use super::model::Report;
use crate::model::{Finding, Identity, IdentityScope, SkipReason};

impl Report {
    /// Text that stays the same while the fault does, wherever its document moves.
    pub(crate) fn identity_of(&self, finding: &Finding) -> String {
        let document = self.document_of(finding).filter(|document| document.kind.is_some());
        let subject = match document {
            Some(document) => document.label(),
            None => finding
                .location
                .as_ref()
                .and_then(|location| Some(location.snippet.as_ref()?.text.trim().to_owned()))
                .unwrap_or_default(),
        };
        let (rule, reason) = (finding.rule, finding.reason.map(SkipReason::name).unwrap_or_default());
        // Code hosts have stored digests of these texts, so their form must not change.
        match &finding.identity {
            Identity::Server { text, .. } => format!("{rule}\n{subject}\n{}", without_indices(text)),
            Identity::Own { about, scope } => {
                let about = about.as_deref().unwrap_or_default();
                let field = without_indices(finding.field.as_deref().unwrap_or_default());
                match scope {
                    IdentityScope::Document => format!("{rule}\n{reason}\n{about}\n{subject}\n{field}"),
                    IdentityScope::Group => format!("{rule}\n{reason}\n{about}"),
                }
            }
        }
    }
}

fn without_indices(text: &str) -> String {
    let mut parts = text.split('[');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        text + "[" + if rest.starts_with(']') { rest } else { part }
    })
}
