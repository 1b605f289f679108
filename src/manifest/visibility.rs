//! Decides which text of a document with a Secret a snippet may show.

use super::node::{Node, Span};
use super::secret::{PUBLIC_FIELDS, is_copy, is_data_field, is_held_by};
use super::span_set::SpanSet;

/// The parts of a segment's text that may be shown. Anything not listed, such as a comment or
/// an overwritten value, is masked; `secret` wins where an alias puts a value in both.
pub(super) struct Visibility {
    pub public: SpanSet,
    pub secret: SpanSet,
}

/// The spans of a [`Visibility`] while they are collected.
#[derive(Default)]
struct Spans {
    public: Vec<Span>,
    secret: Vec<Span>,
}

impl Visibility {
    /// `None` if the segment holds no Secret.
    pub fn of(root: &Node, segment: &str) -> Option<Self> {
        let mut spans = Spans::default();
        let mut has_secret = false;
        let items = root.get("items").and_then(Node::items).unwrap_or_default();
        let objects = root.items().unwrap_or(items).iter().map(|item| (item, Some(root)));
        for (object, list) in objects.chain([(root, None)]) {
            let is_secret = is_held_by(object, list, segment);
            has_secret |= is_secret;
            for (name, entry) in object.entries().into_iter().flatten() {
                spans.public.push(entry.key.clone());
                if is_secret && !PUBLIC_FIELDS.contains(&&**name) {
                    spans.hide_values(&entry.value);
                } else if list.is_some() || &**name != "items" {
                    spans.show(&entry.value, is_secret);
                }
            }
        }
        has_secret.then(|| Self { public: SpanSet::new(spans.public), secret: SpanSet::new(spans.secret) })
    }
}

impl Spans {
    fn hide_values(&mut self, node: &Node) {
        let Some(entries) = node.entries() else { return self.secret.push(node.span.clone()) };
        for entry in entries.values() {
            // In `{password:hunter2}` the value is part of a key.
            if !entry.value.is_null() {
                self.public.push(entry.key.clone());
            }
            self.secret.push(entry.value.span.clone());
        }
    }

    fn show(&mut self, node: &Node, is_secret: bool) {
        if let Some(entries) = node.entries() {
            for (name, entry) in entries {
                self.public.push(entry.key.clone());
                // Wrong indentation may have put `data` under `metadata`.
                let is_misplaced = is_secret && is_data_field(name);
                if !is_misplaced && !is_copy(name, entry.value.text()) {
                    self.show(&entry.value, is_secret);
                }
            }
        } else if let Some(items) = node.items() {
            items.iter().for_each(|item| self.show(item, is_secret));
        } else {
            self.public.push(node.span.clone());
        }
    }
}
