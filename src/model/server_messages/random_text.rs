//! The parts of a message that differ from run to run.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::phrases::pattern;
use crate::manifest::text;

/// Hides what differs between two runs, which would make each finding look new.
pub(super) struct RandomText<'a> {
    object: &'a Value,
    written: std::cell::OnceCell<String>,
    generated_name: Option<Regex>,
}

impl<'a> RandomText<'a> {
    /// The server cuts `generateName` to 58 bytes, and adds five characters:
    /// <https://github.com/kubernetes/apiserver/blob/master/pkg/storage/names/generate.go>
    pub(super) fn around(object: &'a Value) -> Self {
        let prefix = object["metadata"]["generateName"]
            .as_str()
            .filter(|prefix| !prefix.is_empty() && text(&object["metadata"]["name"]).is_empty());
        let generated_name = prefix.map(|prefix| {
            let quoted = Value::from(&prefix[..prefix.floor_char_boundary(58)]).to_string();
            pattern(&format!(
                "({})[bcdfghjklmnpqrstvwxz2456789]{{5}}(?-u:\\b)",
                regex::escape(&quoted[1..quoted.len() - 1])
            ))
        });
        Self { object, written: std::cell::OnceCell::new(), generated_name }
    }

    pub(super) fn mask(&self, message: &str) -> String {
        // A uid, a Go pointer in the struct dumps of 1.33 and earlier, and the time of creation.
        static RANDOM: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|(\(0x[0-9a-f]{6,16}\))|time\.Date\(2[0-9]{3}, [^)]*\)|2[0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,18}Z",
            )
        });
        let unless_written = |found: &Captures, mask: String| match self
            .written
            .get_or_init(|| self.object.to_string())
            .contains(&found[0])
        {
            true => found[0].to_owned(),
            false => mask,
        };
        let message = RANDOM.replace_all(message, |found: &Captures| {
            let mask = if found.get(1).is_some() {
                "<uid>"
            } else if found.get(2).is_some() {
                "(<address>)"
            } else {
                "<time>"
            };
            unless_written(found, mask.to_owned())
        });
        match &self.generated_name {
            Some(name) => name
                .replace_all(&message, |found: &Captures| {
                    unless_written(found, format!("{}?????", &found[1]))
                })
                .into_owned(),
            None => message.into_owned(),
        }
    }
}
