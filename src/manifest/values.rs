//! YAML that is not a Kubernetes object, such as values and kustomization files.

use serde_json::Value;

use super::limits::Budget;
use super::source_file::SourceFile;
use super::split::split;
use super::syntax_tree;

/// The documents that are not empty.
pub(crate) fn parse_values(bytes: Vec<u8>) -> Result<Vec<Value>, String> {
    let (file, mut budget) = (SourceFile::decode("", bytes), Budget::default());
    let mut values = Vec::new();
    for segment in split(&file.text) {
        let tree = syntax_tree::parse(&file.text, &segment, &mut budget)
            .map_err(|error| format!("line {}: {}", file.line_number(error.at), error.problem))?;
        values.extend(
            Some(serde_json::to_value(&tree.root).map_err(|error| error.to_string())?)
                .filter(|value| !value.is_null()),
        );
    }
    Ok(values)
}

/// The first document, which must be a mapping if there is one.
pub(crate) fn parse_mapping(bytes: Vec<u8>) -> Result<Value, String> {
    let first = parse_values(bytes)?.into_iter().next().unwrap_or_else(|| Value::Object(Default::default()));
    Some(first).filter(Value::is_object).ok_or_else(|| "expected a mapping".to_owned())
}
