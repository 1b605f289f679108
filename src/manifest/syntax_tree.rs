//! Parses one segment of a file, as YAML or as JSON.

use super::limits::Budget;
use super::node::{SyntaxError, SyntaxTree};
use super::split::{Segment, Syntax};
use super::{json, yaml};

pub(super) fn parse(text: &str, segment: &Segment, budget: &mut Budget) -> Result<SyntaxTree, SyntaxError> {
    budget.start_document();
    match &segment.syntax {
        Syntax::Yaml => yaml::parse(text, segment.range.clone(), budget),
        Syntax::Json => json::parse(text, segment.range.clone(), budget),
        Syntax::Broken { at, problem } => Err(SyntaxError::new(*at, problem)),
    }
}
