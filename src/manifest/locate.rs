//! Finds the line of a remark by parsing its document again, so that no spans stay in memory.

use std::sync::Arc;

use super::document::Document;
use super::field_path::{FieldPath, Step};
use super::limits::Budget;
use super::node::{Node, Span, Tree};
use super::remark::{Place, Remark};
use super::rendered::{self, Written};
use super::secret::{self, MASK, Visibility};
use super::source_file::SourceFile;
use super::split::Piece;
use super::template::Template;
use crate::finding::{Finding, Location, Rule, Snippet};

/// How much of a long line is shown on each side of the place.
const CONTEXT_BYTES: usize = 100;

/// Remembers the last piece, since remarks come in input order and a List is one piece.
#[derive(Default)]
pub(crate) struct Locator {
    last: Option<Parsed>,
}

struct Parsed {
    file: Arc<SourceFile>,
    piece: Piece,
    root: Option<Node>,
    exposure: Exposure,
}

enum Exposure {
    Whole,
    Partial(Visibility),
    /// It cannot be read, and may be part of a Secret.
    Nothing,
}

impl Locator {
    pub fn finding(&mut self, document: &Document, mut remark: Remark) -> Finding {
        let Some(rendered) = &document.rendered else { return self.in_text(document, remark) };
        if remark.rule == Rule::DuplicateKey {
            remark.help.push("that is a line of the rendered text".to_owned());
        }
        let mut finding = match &rendered.written {
            Written::InFile => remark.about_file(""),
            Written::InTemplate(template) => in_template(template, document, remark),
            Written::Elsewhere(request) => self.finding(request, remark.pointing_at(FieldPath::default())),
            Written::As(written) => {
                let traced = match (&remark.place, document.object(), written.object()) {
                    (Place::Path(path), Some(ours), Some(theirs)) => {
                        rendered::trace(path, &ours.value(), &theirs.value())
                    }
                    _ => Some(FieldPath::default()),
                };
                let help = traced
                    .is_none()
                    .then_some("this file does not set that value; a patch or an overlay does");
                self.in_text(written, remark.pointing_at(traced.unwrap_or_default()).with_help(help))
            }
        };
        if let Some(location) = &mut finding.location {
            location.file.clone_from(&document.file.name);
        }
        finding
    }

    fn in_text(&mut self, document: &Document, remark: Remark) -> Finding {
        self.last.take_if(|last| !Arc::ptr_eq(&last.file, &document.file) || last.piece != document.piece);
        let parsed = self.last.get_or_insert_with(|| Parsed::new(document));
        let span = match &remark.place {
            Place::Span(span) => span.clone(),
            Place::Path(path) => parsed.span(document, path).unwrap_or(document.start..document.start),
        };
        let location = Location {
            file: document.file.name.clone(),
            position: Some(document.file.position(span.start)),
            snippet: snippet(&parsed.file, span, |range, out| parsed.show(range, out)),
        };
        let finding = Finding::new(remark.rule, remark.message).at(location);
        Finding { severity: remark.severity, field: remark.field, help: remark.help, ..finding }
    }
}

fn in_template(template: &Template, document: &Document, remark: Remark) -> Finding {
    let span = match (&remark.place, document.object()) {
        (Place::Path(path), Some(object)) => template.span(object, path),
        _ => None,
    };
    let Some(span) = span else { return remark.about_file("") };
    let file = &template.file;
    let is_public = document.object().is_some_and(|object| !object.holds_secrets);
    let as_it_is = |range: Span, out: &mut String| is_public.then(|| out.push_str(&file.text[range]));
    let position = Some(file.position(span.start));
    remark.about_file("").at(Location {
        file: String::new(),
        position,
        snippet: snippet(file, span, as_it_is),
    })
}

/// The line of `span`, each part of it as `show` lets it be seen.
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

impl Parsed {
    fn new(document: &Document) -> Self {
        let (file, piece) = (document.file.clone(), document.piece.clone());
        let text = &file.text[piece.range.clone()];
        // Its remarks have their spans already, and it may be what broke a limit.
        let is_unreadable = document.object().is_none() && document.item.is_none();
        let tree =
            (!is_unreadable).then(|| Tree::parse(&file.text, &piece, &mut Budget::default()).ok()).flatten();
        let lost_secret =
            tree.as_ref().is_some_and(|tree| !tree.losses.is_empty()) && secret::is_mentioned_in(text);
        let root = tree.map(|tree| tree.root);
        let exposure = match root.as_ref().and_then(|root| Visibility::of(root, text)) {
            Some(visibility) => Exposure::Partial(visibility),
            None if lost_secret || (document.object().is_none() && secret::may_be_in(text, &file.text)) => {
                Exposure::Nothing
            }
            None => Exposure::Whole,
        };
        Self { file, piece, root, exposure }
    }

    /// The key of the deepest step that exists; for the whole document, its `kind`.
    fn span(&self, document: &Document, path: &FieldPath) -> Option<Span> {
        let mut node = self.root.as_ref()?;
        if let Some(index) = document.item {
            node = node.get("items")?.items()?.get(index)?;
        }
        let mut span = node.entry("kind").map(|kind| kind.key.clone());
        for step in path.steps() {
            let found = match step {
                Step::Key(key) => node.entry(key).map(|entry| (&entry.key, &entry.value)),
                Step::Index(index) => {
                    node.items().and_then(|items| items.get(*index)).map(|item| (&item.span, item))
                }
            };
            let Some((place, child)) = found else { break };
            (span, node) = (Some(place.clone()), child);
        }
        span
    }

    fn show(&self, range: Span, out: &mut String) -> Option<()> {
        let text = &self.file.text[range.clone()];
        let visibility = match &self.exposure {
            Exposure::Nothing => return None,
            Exposure::Whole if self.piece.range.start <= range.start && range.end <= self.piece.range.end => {
                out.push_str(text);
                return Some(());
            }
            // JSON documents can share a line, and the neighbour may be a Secret.
            Exposure::Whole => &Visibility { public: vec![self.piece.range.clone()], secret: Vec::new() },
            Exposure::Partial(visibility) => visibility,
        };
        let nearby = |spans: &[Span]| -> Vec<Span> {
            spans.iter().filter(|span| span.start < range.end && range.start < span.end).cloned().collect()
        };
        let (public, secret) = (nearby(&visibility.public), nearby(&visibility.secret));
        let mut masking = false;
        for (offset, c) in text.char_indices() {
            let within = |spans: &[Span]| spans.iter().any(|span| span.contains(&(range.start + offset)));
            let is_punctuation = !masking && " \t-:,[]{}".contains(c);
            let closes = ",]}".contains(c);
            let visible = !within(&secret) && (within(&public) || is_punctuation || closes);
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
