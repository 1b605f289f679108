//! Finds the line of a field by parsing its document again, so that no spans stay in memory.

use std::sync::Arc;

use super::document::ParsedDocument;
use super::field_path::{FieldPath, PathStep};
use super::limits::Budget;
use super::location::{Location, Snippet};
use super::node::{Node, Span};
use super::object::Object;
use super::secret::MASK;
use super::source_file::SourceFile;
use super::span_set::SpanSet;
use super::split::{Segment, split};
use super::template::Template;
use super::visibility::Visibility;
use super::{secret, syntax_tree};

/// How much of a long line is shown on each side of the highlighted text.
const CONTEXT_BYTES: usize = 100;

/// Keeps the last segment parsed, because findings come in input order and a whole List is one segment.
#[derive(Default)]
pub(crate) struct Locator {
    last: Option<ParsedSegment>,
}

struct ParsedSegment {
    file: Arc<SourceFile>,
    segment: Segment,
    root: Option<Node>,
    exposure: Exposure,
}

/// How much of a segment a snippet may show.
enum Exposure {
    Whole,
    Partial(Visibility),
    /// The segment cannot be parsed, and may be part of a Secret.
    Nothing,
}

/// What a finding points at within its document.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Target {
    /// The last step of the path that the document has.
    Field(FieldPath),
    /// A line, counted from 1, of the string in a field. It is the field itself unless that is a `|` block.
    Line(FieldPath, usize),
    Span(Span),
}

impl Locator {
    pub fn in_document(&mut self, document: &ParsedDocument, target: &Target) -> Location {
        self.last
            .take_if(|last| !Arc::ptr_eq(&last.file, &document.file) || last.segment != document.segment);
        let parsed = self.last.get_or_insert_with(|| ParsedSegment::new(document));
        let span = match target {
            Target::Span(span) => span.clone(),
            Target::Line(path, line) => (parsed.line_span(document, path, *line))
                .or_else(|| parsed.span(document, path))
                .unwrap_or(document.start..document.start),
            Target::Field(path) => parsed.span(document, path).unwrap_or(document.start..document.start),
        };
        Location {
            file: document.file.name.clone(),
            position: Some(document.file.position(span.start)),
            snippet: snippet(&parsed.file, span, |range, out| parsed.show(range, out)),
        }
    }
}

/// Where `template` writes the field of `object`, whose parsed form is `value`. `None` if that is not certain.
pub(crate) fn locate_in_template(
    template: &Template,
    object: &Object,
    value: &serde_json::Value,
    path: &FieldPath,
) -> Option<Location> {
    let (file, span) = (&template.file, template.span(object, value, path)?);
    let show =
        |range: Span, out: &mut String| (!object.holds_secrets).then(|| out.push_str(&file.text[range]));
    Some(Location {
        file: file.name.clone(),
        position: Some(file.position(span.start)),
        snippet: snippet(file, span, show),
    })
}

/// The key of `path` in a values file. The caller decides whether the snippet may be shown.
pub(crate) fn locate_in_values(file: &SourceFile, path: &FieldPath) -> Option<Location> {
    let parse = |segment| syntax_tree::parse(&file.text, &segment, &mut Budget::default()).ok();
    let root = split(&file.text).into_iter().filter_map(parse).find(|tree| !tree.root.is_null())?.root;
    let (span, _) =
        path.steps().iter().try_fold((root.span.clone(), &root), |(_, node), step| match step {
            PathStep::Key(key) => node.entry(key).map(|entry| (entry.key.clone(), &entry.value)),
            PathStep::Index(index) => node.items()?.get(*index).map(|item| (item.span.clone(), item)),
        })?;
    let show = |range: Span, out: &mut String| file.text.get(range).map(|text| out.push_str(text));
    Some(Location {
        file: file.name.clone(),
        position: Some(file.position(span.start)),
        snippet: snippet(file, span, show),
    })
}

/// The line of `span`. `show` appends each part of it, masked where it must be.
fn snippet(file: &SourceFile, span: Span, show: impl Fn(Span, &mut String) -> Option<()>) -> Option<Snippet> {
    let line = file.line(span.start);
    let start = file.boundary(span.start.clamp(line.start, line.end));
    let end = file.boundary(span.end.min(start + CONTEXT_BYTES).clamp(start, line.end));
    let from = file.boundary(start.saturating_sub(CONTEXT_BYTES).max(line.start));
    let to = file.boundary((end + CONTEXT_BYTES).min(line.end));

    let mut text = String::from(if from > line.start { "…" } else { "" });
    show(from..start, &mut text)?;
    let highlight_start = text.len();
    show(start..end, &mut text)?;
    let highlight = highlight_start..text.len();
    show(end..to, &mut text)?;
    text.push_str(if to < line.end { "…" } else { "" });
    Some(Snippet { text, highlight })
}

impl ParsedSegment {
    fn new(document: &ParsedDocument) -> Self {
        let (file, segment) = (document.file.clone(), document.segment.clone());
        let text = &file.text[segment.range.clone()];
        // The findings of an unreadable document already have spans, and it may be over a size limit.
        let is_unreadable = document.object().is_none() && document.item.is_none();
        let tree = (!is_unreadable)
            .then(|| syntax_tree::parse(&file.text, &segment, &mut Budget::default()).ok())
            .flatten();
        let lost_secret =
            tree.as_ref().is_some_and(|tree| !tree.losses.is_empty()) && secret::is_mentioned_in(text);
        let root = tree.map(|tree| tree.root);
        let exposure = match root.as_ref().and_then(|root| Visibility::of(root, text)) {
            Some(visibility) => Exposure::Partial(visibility),
            None if document.object().is_some_and(|object| secret::is_templated_in(object, text)) => {
                Exposure::Nothing
            }
            None if lost_secret || (document.object().is_none() && secret::may_be_in(text, &file)) => {
                Exposure::Nothing
            }
            None => Exposure::Whole,
        };
        Self { file, segment, root, exposure }
    }

    /// The text on one line of the `|` block at `path`.
    fn line_span(&self, document: &ParsedDocument, path: &FieldPath, line: usize) -> Option<Span> {
        let root = self.root.as_ref()?;
        let object = document.item.map_or(Some(root), |index| root.get("items")?.items()?.get(index))?;
        let block = path.steps().iter().try_fold(object, |node, step| match step {
            PathStep::Key(key) => node.get(key),
            PathStep::Index(index) => node.items()?.get(*index),
        })?;
        let text = self.file.text.get(block.span.clone()).filter(|text| text.starts_with('|'))?;
        let start = text.match_indices('\n').nth(line.checked_sub(1)?)?.0 + 1;
        let found = text[start..].lines().next()?;
        let end = block.span.start + start + found.len();
        Some(end - found.trim_start().len()..end)
    }

    /// The key of the deepest step that exists; for the whole document, its `kind`.
    fn span(&self, document: &ParsedDocument, path: &FieldPath) -> Option<Span> {
        let mut node = self.root.as_ref()?;
        if let Some(index) = document.item {
            node = node.get("items")?.items()?.get(index)?;
        }
        let mut span = node.entry("kind").map(|kind| kind.key.clone());
        for step in path.steps() {
            let found = match step {
                PathStep::Key(key) => node.entry(key).map(|entry| (&entry.key, &entry.value)),
                PathStep::Index(index) => {
                    node.items().and_then(|items| items.get(*index)).map(|item| (&item.span, item))
                }
            };
            let Some((place, child)) = found else { break };
            (span, node) = (Some(place.clone()), child);
        }
        span
    }

    /// Appends the text of `range`, with Secret values masked. `None` if nothing of it may be shown.
    fn show(&self, range: Span, out: &mut String) -> Option<()> {
        let text = &self.file.text[range.clone()];
        let visibility = match &self.exposure {
            Exposure::Nothing => return None,
            Exposure::Whole
                if self.segment.range.start <= range.start && range.end <= self.segment.range.end =>
            {
                out.push_str(text);
                return Some(());
            }
            // JSON documents can share a line, and the neighbour may be a Secret.
            Exposure::Whole => &Visibility {
                public: SpanSet::new(vec![self.segment.range.clone()]),
                secret: SpanSet::default(),
            },
            Exposure::Partial(visibility) => visibility,
        };
        let mut masking = false;
        for (offset, c) in text.char_indices() {
            let within = |spans: &SpanSet| spans.contains(range.start + offset);
            let is_punctuation = !masking && " \t-:,[]{}".contains(c);
            let closes = ",]}".contains(c);
            let visible =
                !within(&visibility.secret) && (within(&visibility.public) || is_punctuation || closes);
            if visible {
                out.push(c);
            } else if !masking && !out.ends_with(MASK) {
                out.push_str(MASK);
            }
            masking = !visible;
        }
        Some(())
    }
}
