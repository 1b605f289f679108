//! The diff as several formats show it: by deploy unit, and as lines.

use std::time::Duration;

use indexmap::IndexMap;
use similar::TextDiff;

use crate::manifest::{MASK, to_yaml};
use crate::report::model::{DiffAction, ObjectDiff, Report, Run};
use crate::report::unit::UnitName;

/// The changed objects of one deploy unit, or of the plain files, in one target and cluster.
pub(super) struct UnitDiff<'a> {
    pub run: Option<&'a Run>,
    pub unit: Option<&'a UnitName>,
    pub objects: Vec<&'a ObjectDiff>,
    /// Set for what changes differently on a further Kubernetes version.
    kubernetes: Option<&'a str>,
}

impl<'a> UnitDiff<'a> {
    /// In input order. The plain files of a run come first, since they have no heading.
    pub fn all(report: &'a Report) -> Vec<Self> {
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        for diff in report.diff.iter().flatten() {
            groups.entry((diff.run, diff.unit.as_ref())).or_default().push(diff);
        }
        groups.sort_by_cached_key(|(run, unit), _| (*run, unit.is_some()));
        let unit_diff = |((index, unit), objects)| {
            let run: Option<&Run> = report.runs.get(index);
            let further = run.filter(|_| !report.is_first_version(index));
            Self { run, unit, objects, kubernetes: further.map(|run| run.kubernetes.as_str()) }
        };
        groups.into_iter().map(unit_diff).collect()
    }

    /// Such as `HelmRelease shop/till in target production`. `quote` formats users' text.
    pub fn heading(&self, quote: impl Fn(&str) -> String) -> Option<String> {
        let parts = [
            self.unit.map(|unit| quote(&unit.title())),
            self.run.and_then(|run| run.place(&quote)),
            self.kubernetes.map(|version| format!("on Kubernetes {}", quote(version))),
        ];
        parts.into_iter().flatten().reduce(|all, part| format!("{all} {part}"))
    }

    /// Such as `1 created, 2 updated`.
    pub fn counts(&self) -> String {
        let actions = [DiffAction::Create, DiffAction::Update, DiffAction::Recreate, DiffAction::Remove];
        let counts = actions.into_iter().filter_map(|action| {
            let count = self.objects.iter().filter(|object| object.action == action).count();
            (count > 0).then(|| format!("{count} {}d", action.name()))
        });
        counts.collect::<Vec<_>>().join(", ")
    }
}

pub(super) fn title(diffs: &[ObjectDiff]) -> String {
    match diffs.len() {
        0 => "No object changes".to_owned(),
        1 => "1 object changes".to_owned(),
        count => format!("{count} objects change"),
    }
}

pub(super) fn hidden_note(report: &Report) -> Option<String> {
    let count = match report.hidden_changes {
        0 => return None,
        1 => "1 changed field is".to_owned(),
        count => format!("{count} changed fields are"),
    };
    Some(format!(
        "{count} hidden: CRD descriptions, checksums, what differs on every rendering, and those of --diff-ignore."
    ))
}

/// After its time limit the comparison gives a coarser result.
pub(super) fn line_diff<'a>(old: &'a str, new: &'a str) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new)
}

impl ObjectDiff {
    /// The old and the new version as YAML. One that does not exist is empty.
    pub(super) fn texts(&self) -> [String; 2] {
        [&self.old, &self.new].map(|version| version.as_ref().map(to_yaml).unwrap_or_default())
    }

    /// A created object in full, or else each changed field followed by its old (`-`) and new (`+`) lines.
    pub(super) fn lines(&self) -> Vec<(char, String)> {
        if let (DiffAction::Create, Some(object)) = (self.action, &self.new) {
            return to_yaml(object).lines().map(|line| ('+', line.to_owned())).collect();
        }
        let mut lines = Vec::new();
        for change in &self.changes {
            lines.push((' ', change.field.clone()));
            let [old, new] = [&change.old, &change.new].map(|value| match value {
                Some(serde_json::Value::String(text)) if text.contains('\n') => text.clone(),
                Some(value) => to_yaml(value).trim_end_matches("...\n").to_owned(),
                None => String::new(),
            });
            if old == new {
                // The values differ, but only in what is masked.
                let masked = || old.lines().filter(|line| line.contains(MASK));
                for sign in ['-', '+'] {
                    lines.extend(masked().map(|line| (sign, format!("  | {line}"))));
                }
            }
            let diff = line_diff(&old, &new);
            for line in
                diff.grouped_ops(2).iter().flatten().flat_map(|operation| diff.iter_changes(operation))
            {
                let sign = match line.tag() {
                    similar::ChangeTag::Delete => '-',
                    similar::ChangeTag::Insert => '+',
                    similar::ChangeTag::Equal => ' ',
                };
                lines.push((sign, format!("  | {}", line.value().trim_end_matches('\n'))));
            }
        }
        lines
    }
}
