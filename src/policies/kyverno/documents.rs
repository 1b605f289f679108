//! The form of the documents that `kyverno apply` reads.

use serde_json::{Value, json};

/// The rule that proves that a classic policy was loaded.
pub(super) const MARKER_RULE: &str = "dryrun-marker";
/// The kind of the object that only the marker rule is for.
pub(super) const MARKER_KIND: &str = "DryrunMarker";
pub(super) const MARKER_NAME: &str = "dryrun-marker";

/// A policy or an exception without its status and most of its metadata.
pub(super) fn outline(written: &Value, namespace: Option<&str>) -> Value {
    let mut metadata = json!({"name": written["metadata"]["name"]});
    namespace.into_iter().for_each(|namespace| metadata["namespace"] = namespace.into());
    json!({"apiVersion": written["apiVersion"], "kind": written["kind"], "metadata": metadata, "spec": written["spec"]})
}

/// JSON documents that a YAML reader takes too. It refuses some characters that JSON need not escape.
pub(super) fn yaml_stream<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    let mut stream = String::new();
    for value in values {
        for character in value.to_string().chars() {
            match character {
                '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    stream += &format!("\\u{:04x}", u32::from(character))
                }
                _ => stream.push(character),
            }
        }
        stream += "\n---\n";
    }
    stream
}
