//! What a chart asks of a cluster, told from the text of its templates.

use std::collections::BTreeSet;

use super::Chart;
use super::files::{Files, part_of};

const REVISION: &str = ".Release.Revision";

impl Chart {
    /// Whether it may render differently once another release has brought `group`.
    pub(super) fn may_ask_for(&self, group: &str) -> bool {
        let is_computed = self.templates.split("APIVersions.Has ").skip(1).any(|call| !call.starts_with('"'));
        self.templates.contains("APIVersions")
            && (is_computed || self.templates.contains(&format!("\"{group}/")))
            && !self.templates.contains(&format!("group: {group}"))
    }

    pub(super) fn tells_upgrades_apart(&self) -> bool {
        [".IsUpgrade", ".IsInstall", REVISION].iter().any(|word| self.templates.contains(word))
    }

    /// `helm template` always renders revision 1, and Jobs are often named for the revision.
    pub(super) fn files_of_next_revision(&self) -> Files {
        let advance = |text: &str| {
            let mut advanced = String::new();
            for part in text.split_inclusive(REVISION) {
                let before = part.trim_end_matches(|c: char| c.is_alphanumeric() || "_.$".contains(c));
                match part.ends_with(REVISION) && !before.ends_with(')') {
                    true => advanced.push_str(&format!("{before}(add1 {})", &part[before.len()..])),
                    false => advanced.push_str(part),
                }
            }
            advanced
        };
        let mut files = self.files.clone();
        for (_, bytes) in files.iter_mut().filter(|(path, _)| part_of(path) == Some("templates")) {
            if let Ok(text) = std::str::from_utf8(bytes) {
                *bytes = advance(text).into();
            }
        }
        files
    }

    /// The kinds that it names in calls of `lookup`. One that is computed is taken for a Secret or a ConfigMap.
    pub(super) fn looked_up_kinds(&self) -> BTreeSet<&str> {
        let calls = self.templates.match_indices("lookup ").map(|(at, _)| &self.templates[at..]);
        let arguments = calls.filter_map(|call| call.split_whitespace().nth(2));
        arguments
            .flat_map(|kind| {
                kind.strip_prefix('"')
                    .map_or(vec!["Secret", "ConfigMap"], |kind| vec![kind.trim_end_matches('"')])
            })
            .collect()
    }

    /// Whether Helm would use the network to check its values.
    pub(super) fn has_remote_schema(&self) -> bool {
        let schemas = self.files.iter().filter(|(path, _)| path.ends_with("values.schema.json"));
        schemas.map(|(_, bytes)| String::from_utf8_lossy(bytes)).any(|text| {
            let has_remote_id = text.split("\"$id\"").skip(1).any(|rest| target(rest).starts_with("http"));
            text.split("\"$ref\"")
                .skip(1)
                .map(target)
                .any(|to| to.starts_with("http") || (has_remote_id && !to.starts_with('#')))
        })
    }
}

fn target(after_key: &str) -> &str {
    after_key.trim_start_matches([':', '"', ' ', '\t', '\r', '\n'])
}
