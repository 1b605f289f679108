//! The accepted objects as the server returned them.

use serde_json::{Value, json};

use super::{Report, printable};
use crate::manifest::{parse_json, to_yaml};

impl Report {
    /// The accepted objects as a YAML stream, if [`Check::keep_defaulted`](crate::Check::keep_defaulted) was set.
    pub fn defaulted_yaml(&self) -> String {
        self.defaulted().map(|object| format!("---\n{}", to_yaml(&object))).collect()
    }

    /// The same as a JSON `List`.
    pub fn defaulted_json(&self) -> String {
        printable::json(
            &json!({"apiVersion": "v1", "kind": "List", "items": self.defaulted().collect::<Value>()}),
        )
    }

    /// Of several versions, only the first: the others would repeat each object.
    fn defaulted(&self) -> impl Iterator<Item = Value> {
        let is_first =
            |run: usize| !self.runs[..run].iter().any(|earlier| earlier.target == self.runs[run].target);
        let documents = self.documents.iter().filter(move |document| is_first(document.run));
        documents.filter_map(|document| parse_json(document.defaulted.as_ref()?.as_bytes()).ok())
    }
}
