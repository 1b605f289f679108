//! Cuts a file into segments as kubectl does, before any YAML is parsed.

use std::ops::Range;

use serde::de::IgnoredAny;

/// The text between two `---` lines, or one JSON value. It holds one document, or a List of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Segment {
    pub range: Range<usize>,
    pub syntax: Syntax,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Syntax {
    Yaml,
    /// One JSON value, known to be well formed.
    Json,
    /// Text that kubectl refuses while splitting.
    Broken {
        at: usize,
        problem: String,
    },
}

pub(super) fn split(text: &str) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut start = 0;
    if text.trim_start().starts_with('{') {
        start = split_json(text, &mut segments);
    }
    split_yaml(text, start, &mut segments);
    segments
}

/// Returns where YAML takes over: kubectl falls back to it unless two JSON values came first.
fn split_json(text: &str, segments: &mut Vec<Segment>) -> usize {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut start = 0;
    while let Some(value) = values.next() {
        let syntax = match value {
            Ok(_) => Syntax::Json,
            Err(_) if segments.len() <= 1 => return start,
            Err(error) => broken_json(text, &error),
        };
        let end = if syntax == Syntax::Json { values.byte_offset() } else { text.len() };
        segments.push(Segment { range: start..end, syntax });
        start = end;
        if end == text.len() {
            break;
        }
    }
    text.len()
}

fn broken_json(text: &str, error: &serde_json::Error) -> Syntax {
    let lines_before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let at = lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let message = error.to_string();
    let problem = message.split(" at line ").next().unwrap_or_default();
    Syntax::Broken { at: at.min(text.len() - 1), problem: format!("invalid JSON: {problem}") }
}

fn split_yaml(text: &str, mut start: usize, segments: &mut Vec<Segment>) {
    let mut syntax = Syntax::Yaml;
    let from = start;
    let dashes = memchr::memmem::find_iter(&text.as_bytes()[from..], "---").map(|at| from + at);
    for at in dashes.filter(|&at| at == from || text.as_bytes()[at - 1] == b'\n') {
        let line_end = text[at..].find('\n').map_or(text.len(), |length| at + length + 1);
        let rest = text[at + 3..line_end].trim();
        // A separator with nothing before it stays in the segment, where the YAML parser reads it.
        if at > start {
            let syntax = std::mem::replace(&mut syntax, Syntax::Yaml);
            segments.push(Segment { range: start..at, syntax });
            start = line_end;
        }
        if !rest.is_empty() && !rest.starts_with('#') {
            let problem = "invalid document separator: only a comment may follow `---`".to_owned();
            syntax = Syntax::Broken { at, problem };
            start = at;
        }
    }
    if start < text.len() {
        segments.push(Segment { range: start..text.len(), syntax });
    }
}
