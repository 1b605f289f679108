//! One document of a file as it was parsed, and the problems that the parser found in it.

use std::sync::Arc;

use serde::Serialize;

use super::node::Span;
use super::object::Object;
use super::source_file::SourceFile;
use super::split::Segment;

#[derive(Debug, Clone)]
pub(crate) struct ParsedDocument {
    pub file: Arc<SourceFile>,
    pub(super) segment: Segment,
    /// The index among the `items`, if the segment is a List.
    pub(super) item: Option<usize>,
    /// The offset of the document's first character.
    pub(super) start: usize,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Object(Object),
    /// Well-formed YAML that is not meant for a cluster, such as a values file or a JSON patch.
    OtherYaml,
    Unreadable,
}

impl ParsedDocument {
    pub fn object(&self) -> Option<&Object> {
        match &self.content {
            Content::Object(object) => Some(object),
            Content::OtherYaml | Content::Unreadable => None,
        }
    }

    pub fn line(&self) -> usize {
        self.file.line_number(self.start)
    }

    /// The comment lines above the document.
    pub fn leading_comments(&self) -> impl Iterator<Item = &str> {
        let mut rest = &self.file.text[self.segment.range.clone()];
        // The first character decides, because the line after the comments may be a whole List in JSON.
        let lines = std::iter::from_fn(move || {
            let line =
                rest.starts_with(['#', '-', '\r', '\n']).then(|| rest.split_inclusive('\n').next())??;
            rest = &rest[line.len()..];
            Some(line.trim_end_matches(['\r', '\n']))
        });
        lines.filter(|line| line.starts_with('#'))
    }
}

/// Something that kubectl refuses or silently drops while it reads a file.
#[derive(Debug, Clone)]
pub(crate) struct ReadProblem {
    pub kind: ReadProblemKind,
    pub message: String,
    pub help: Option<&'static str>,
    pub span: Span,
}

/// These names are part of fingerprints, so they must not change.
#[derive(Debug, Clone, Serialize)]
pub(crate) enum ReadProblemKind {
    /// The text is not YAML or JSON, or is past a limit.
    Malformed,
    NotAnObject,
    MissingType,
    MalformedList,
    WrongType {
        field: &'static str,
    },
    DuplicateKey {
        key: String,
    },
    InvalidUtf8,
    DroppedText,
}

impl ReadProblem {
    pub(super) fn new(kind: ReadProblemKind, message: impl Into<String>, span: Span) -> Self {
        Self { kind, message: message.into(), help: None, span }
    }

    pub(super) fn with_help(self, help: Option<&'static str>) -> Self {
        Self { help, ..self }
    }
}
