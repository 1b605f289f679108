//! What a chart asks of a cluster and of the network, told from the text of its templates and schemas.

use std::collections::BTreeSet;

use super::chart::Chart;
use super::revision::REVISION;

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

    pub fn looks_up(&self) -> bool {
        !self.looked_up_kinds().is_empty()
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
