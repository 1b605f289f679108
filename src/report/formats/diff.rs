//! The changes to one object as the lines of a diff.

use crate::report::model::ObjectDiff;

impl ObjectDiff {
    /// The changes as the lines of a diff: a field, then its old (`-`) and new (`+`) lines.
    pub(super) fn lines(&self) -> Vec<(char, String)> {
        let mut lines = Vec::new();
        for change in &self.changes {
            lines.push((' ', change.field.clone()));
            let [old, new] = [&change.old, &change.new].map(|value| match value {
                Some(serde_json::Value::String(text)) if text.contains('\n') => text.clone(),
                Some(value) => crate::manifest::to_yaml(value).trim_end_matches("...\n").to_owned(),
                None => String::new(),
            });
            if old == new {
                // The values differ, but both are masked Secret values.
                lines.extend(['-', '+'].map(|sign| (sign, format!("  | {}", old.trim_end()))));
            }
            let diff = similar::TextDiff::configure()
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(&old, &new);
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
