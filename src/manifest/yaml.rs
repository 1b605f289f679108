//! Builds a tree from the events of one YAML document.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use libyaml_safer::{ErrorKind, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};

use super::limits::{Budget, VALUE_OVERHEAD};
use super::node::{Entries, Entry, Loss, Node, Shape, Span, SyntaxError, SyntaxTree};
use super::scalar;

type Parsed<T> = Result<T, SyntaxError>;

pub(super) fn parse(file: &str, mut range: Span, budget: &mut Budget) -> Parsed<SyntaxTree> {
    if file[range.clone()].starts_with('\u{feff}') {
        range.start += '\u{feff}'.len_utf8();
    }
    let text = &file[range.clone()];
    // kubectl adds a missing final line break, and without one the parser panics on a block scalar.
    let ending: &[u8] = if text.ends_with('\n') { b"" } else { b"\n" };
    let mut parser = Parser::new();
    // The parser decodes its whole input buffer at once, to four bytes a character, so the buffer is small.
    parser.set_input(BufReader::new(text.as_bytes().chain(ending)));
    let mut builder = Builder {
        parser,
        file,
        range: range.clone(),
        budget,
        anchors: HashMap::new(),
        losses: Vec::new(),
        flow_depth: 0,
        reached: range.start,
        size: Size::default(),
    };
    builder.document()
}

struct Builder<'a, R> {
    parser: Parser<R>,
    file: &'a str,
    range: Span,
    budget: &'a mut Budget,
    anchors: HashMap<String, (Node, Size)>,
    losses: Vec<Loss>,
    flow_depth: usize,
    /// The end of the last event.
    reached: usize,
    size: Size,
}

/// How large and deep a value is once its aliases are expanded.
#[derive(Default, Clone, Copy)]
struct Size {
    bytes: usize,
    depth: usize,
}

struct Event {
    data: EventData,
    span: Span,
}

impl<R: BufRead> Builder<'_, R> {
    fn document(&mut self) -> Parsed<SyntaxTree> {
        self.next()?;
        let start = self.next()?;
        if start.data == EventData::StreamEnd {
            let root = Node { span: start.span, shape: Shape::Null };
            return Ok(SyntaxTree { root, losses: Vec::new() });
        }
        let first = self.next()?;
        let root = self.node(first, 0)?;
        let end = self.next()?;
        // kubectl reads one document of each segment and never looks at what follows it.
        if let Some(rest) = self.first_content(end.span.end) {
            self.losses.push(Loss::Rest(rest));
        }
        Ok(SyntaxTree { root, losses: std::mem::take(&mut self.losses) })
    }

    fn first_content(&self, mut offset: usize) -> Option<usize> {
        for line in self.file[offset..self.range.end].split_inclusive('\n') {
            let content = line.trim_start();
            if !matches!(content.trim_end(), "" | "...") && !content.starts_with('#') {
                return Some(offset + line.len() - content.len());
            }
            offset += line.len();
        }
        None
    }

    fn next(&mut self) -> Parsed<Event> {
        // The parser panics on a few malformed tags, such as `[!a, b]`, that kubectl refuses too.
        let parsed = catch_unwind(AssertUnwindSafe(|| self.parser.parse())).map_err(|_| {
            let tag = self.file[self.reached..self.range.end].find('!').unwrap_or_default();
            SyntaxError::new(self.reached + tag, "malformed tag; a value that starts with ! must be quoted")
        })?;
        let event = parsed.map_err(|error| self.explain(&error))?;
        self.reached = self.offset(event.end_mark.index);
        let span = self.offset(event.start_mark.index)..self.offset(event.end_mark.index);
        Ok(Event { data: event.data, span })
    }

    fn offset(&self, index: u64) -> usize {
        self.file.floor_char_boundary((self.range.start + index as usize).min(self.range.end))
    }

    fn explain(&self, error: &libyaml_safer::Error) -> SyntaxError {
        let problem = match error.context() {
            Some(context) => format!("{} {context}", error.problem()),
            None => error.problem().to_owned(),
        };
        if error.kind() == ErrorKind::Reader {
            let at = self.file[self.range.clone()].find(is_forbidden).unwrap_or_default();
            return SyntaxError::new(self.range.start + at, problem);
        }
        let noticed = error.problem_mark().map_or(self.range.start, |at| self.offset(at.index));
        // An unclosed quote or bracket, or a key without a colon, is only noticed further down.
        let opened_earlier = noticed == self.range.end
            || error.problem().contains("expected ':'")
            || error.problem().contains("unexpected document indicator");
        let opened = error.context_mark().filter(|_| opened_earlier);
        let at = opened.map_or(noticed, |mark| self.offset(mark.index));
        let last_content = self.range.start + self.file[self.range.clone()].trim_end().len();
        SyntaxError::new(if at == self.range.end { last_content } else { at }, problem)
    }

    fn node(&mut self, event: Event, depth: usize) -> Parsed<Node> {
        let Event { data, mut span } = event;
        self.budget.spend_value(depth).map_err(SyntaxError::over_limit(span.start))?;
        let outer = std::mem::replace(&mut self.size, Size { bytes: VALUE_OVERHEAD, depth: 0 });
        let (anchor, shape) = match data {
            EventData::Alias { anchor } => {
                let node = self.alias(&anchor, span.start, depth)?;
                span = node.span;
                (None, node.shape)
            }
            EventData::Scalar { anchor, tag, value, style, .. } => {
                self.size.bytes += value.len();
                (anchor, self.scalar(tag.as_deref(), &value, style, &span)?)
            }
            EventData::SequenceStart { anchor, style, .. } => {
                let flow = usize::from(style == SequenceStyle::Flow);
                self.flow_depth += flow;
                let items = self.items(&mut span, depth + 1)?;
                self.flow_depth -= flow;
                (anchor, Shape::List(Rc::new(items)))
            }
            EventData::MappingStart { anchor, style, .. } => {
                let flow = usize::from(style == MappingStyle::Flow);
                self.flow_depth += flow;
                let entries = self.entries(&mut span, depth + 1)?;
                self.flow_depth -= flow;
                (anchor, Shape::Map(Rc::new(entries)))
            }
            _ => return Err(SyntaxError::new(span.start, "expected a value")),
        };
        let node = Node { span, shape };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (node.clone(), self.size));
        }
        self.size =
            Size { bytes: outer.bytes + self.size.bytes, depth: outer.depth.max(self.size.depth + 1) };
        Ok(node)
    }

    fn alias(&mut self, anchor: &str, at: usize, depth: usize) -> Parsed<Node> {
        // The name is left out, because an unquoted password may start with `*`.
        let unknown = || SyntaxError::new(at, "the alias names no earlier anchor of this document");
        let (node, size) = self.anchors.get(anchor).cloned().ok_or_else(unknown)?;
        self.budget.spend_alias(size.bytes).map_err(SyntaxError::over_limit(at))?;
        self.budget.spend_value(depth + size.depth).map_err(SyntaxError::over_limit(at))?;
        self.size = size;
        Ok(node)
    }

    fn scalar(&self, tag: Option<&str>, text: &str, style: ScalarStyle, span: &Span) -> Parsed<Shape> {
        let resolved = match (self.refused_by_kubectl(style, span), tag) {
            (Some(problem), _) => Err(problem),
            (None, Some(tag)) => scalar::tagged(tag, text),
            (None, None) if style == ScalarStyle::Plain => scalar::plain(text),
            (None, None) => Ok(Shape::Text(text.into())),
        };
        resolved.map_err(|problem| SyntaxError::new(span.start, problem))
    }

    /// kubectl's parser descends from an older libyaml, which is stricter in two places.
    fn refused_by_kubectl(&self, style: ScalarStyle, span: &Span) -> Option<&'static str> {
        let written = &self.file[span.clone()];
        match style {
            ScalarStyle::Plain if self.flow_depth > 0 && written.contains('?') => {
                Some("a value with `?` must be quoted inside [ ] or { }")
            }
            ScalarStyle::DoubleQuoted
                if written.contains("\\/") && written.replace("\\\\", "").contains("\\/") =>
            {
                Some("found unknown escape character: `\\/` is JSON, not YAML")
            }
            _ => None,
        }
    }

    fn items(&mut self, span: &mut Span, depth: usize) -> Parsed<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            let event = self.next()?;
            if event.data == EventData::SequenceEnd {
                span.end = event.span.end;
                return Ok(items);
            }
            items.push(self.node(event, depth)?);
        }
    }

    fn entries(&mut self, span: &mut Span, depth: usize) -> Parsed<Entries> {
        let mut entries = Entries::new();
        // Overriding a merged key is the point of merging, so only written keys are duplicates.
        let mut written: Option<HashMap<Rc<str>, Span>> = None;
        loop {
            let event = self.next()?;
            if event.data == EventData::MappingEnd {
                span.end = event.span.end;
                entries.shrink_to_fit();
                return Ok(entries);
            }
            let merges = is_merge_key(&event.data);
            let key_span = event.span.clone();
            let key = self.node(event, depth)?;
            let name = scalar::key(&key.shape).map_err(|why| SyntaxError::new(key_span.start, why))?;
            let event = self.next()?;
            let value = self.node(event, depth)?;
            if merges {
                let keys = entries.iter().map(|(name, entry)| (name.clone(), entry.key.clone()));
                written.get_or_insert_with(|| keys.collect());
                merge(&mut entries, &value, key_span.start)?;
                continue;
            }
            let replaced = entries.insert(name.clone(), Entry { key: key_span.clone(), value });
            let first = match &mut written {
                Some(written) => written.insert(name.clone(), key_span.clone()),
                None => replaced.map(|entry| entry.key),
            };
            if let Some(first) = first {
                self.losses.push(Loss::DuplicateKey { name, first, again: key_span });
            }
        }
    }
}

fn is_merge_key(event: &EventData) -> bool {
    let EventData::Scalar { value, tag, style, .. } = event else { return false };
    value == "<<" && tag.as_deref().map_or(*style == ScalarStyle::Plain, scalar::is_merge_tag)
}

/// A merge overwrites the keys before it, against the YAML spec; in a list the earlier map wins.
fn merge(entries: &mut Entries, value: &Node, at: usize) -> Parsed<()> {
    for source in value.items().unwrap_or(std::slice::from_ref(value)).iter().rev() {
        let not_a_map = || SyntaxError::new(at, "`<<` merges only a mapping or a list of mappings");
        let merged = source.entries().ok_or_else(not_a_map)?;
        entries.extend(merged.iter().map(|(name, entry)| (name.clone(), entry.clone())));
    }
    Ok(())
}

fn is_forbidden(c: char) -> bool {
    let allowed_control = matches!(c, '\t' | '\n' | '\r' | '\u{85}');
    (c.is_control() && !allowed_control) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
