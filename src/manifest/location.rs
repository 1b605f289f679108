//! Places in the input, as reports show them.

use std::ops::Range;

/// A place in the input.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The path as the user gave it, or `<stdin>`.
    pub file: String,
    /// Where in the file, unless the whole file is meant.
    pub position: Option<Position>,
    /// The line itself, unless it may hold a Secret value.
    pub snippet: Option<Snippet>,
}

impl Location {
    pub(crate) fn whole_file(file: impl Into<String>) -> Self {
        Self { file: file.into(), position: None, snippet: None }
    }
}

/// A line and a column, both counted from 1; the column is in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

/// One line of input, shortened if long and with Secret values masked.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Snippet {
    /// The text.
    pub text: String,
    /// The bytes of `text` that the finding is about.
    pub highlight: Range<usize>,
}
