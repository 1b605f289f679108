//! Makes a chart render as its second revision.

use super::chart::Chart;
use super::files::{Files, part_of};

pub(super) const REVISION: &str = ".Release.Revision";

impl Chart {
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
}
