//! One document of the input, and where it came from.

use std::sync::Arc;

use super::object::Object;
use super::remark::Remark;
use super::source_file::SourceFile;
use super::split::Piece;

#[derive(Debug, Clone)]
pub(crate) struct Document {
    pub file: Arc<SourceFile>,
    pub(super) piece: Piece,
    /// Its index among the `items`, where the piece is a List.
    pub(super) item: Option<usize>,
    /// The offset of its first character.
    pub(super) start: usize,
    /// The Helm template that rendered it.
    pub template: Option<String>,
    pub content: Content,
    /// What reading it had to say.
    pub remarks: Vec<Remark>,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Object(Object),
    /// A mapping with neither `apiVersion` nor `kind`, as in a values file.
    Foreign,
    Unreadable,
}

impl Document {
    pub fn object(&self) -> Option<&Object> {
        match &self.content {
            Content::Object(object) => Some(object),
            Content::Foreign | Content::Unreadable => None,
        }
    }

    pub fn line(&self) -> usize {
        self.file.line_number(self.start)
    }
}
