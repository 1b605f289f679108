//! The warnings that come with a response.

use serde_json::Value;

use super::random_text::RandomText;
use crate::manifest::FieldPath;
use crate::model::status::ServerWarning;

pub(crate) fn parse_warning(text: &str, object: &Value) -> ServerWarning {
    let field = text.split_once(": ").map(|(field, _)| field).filter(|field| !field.contains(' '));
    let path = field.map(|field| FieldPath::follow(field, object).0).unwrap_or_default();
    let is_from_policy = text.starts_with("Validation failed for ValidatingAdmissionPolicy");
    ServerWarning { text: RandomText::around(object).mask(text), path, is_from_policy }
}

/// A warning without the field that it starts with. A workload and its Pod spell that field differently.
pub(crate) fn without_field(warning: &str) -> &str {
    warning.split_once(": ").map_or(warning, |(_, words)| words)
}
