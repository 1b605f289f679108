//! The keys and list items of a Helm template. A template is not YAML, so it is read by its indentation.

use std::collections::HashMap;

use super::node::Span;

/// An index into [`TemplateOutline::elements`].
pub(super) type ElementId = usize;

#[derive(Debug)]
pub(super) struct TemplateOutline {
    pub elements: Vec<Element>,
    /// The elements that stand for whole documents.
    pub documents: Vec<ElementId>,
}

/// A key, a list item or a whole document.
#[derive(Debug, Default)]
pub(super) struct Element {
    pub span: Span,
    /// What follows the key or the dash on its line.
    pub value: Span,
    is_item: bool,
    /// A `range` action opens just above the element.
    pub is_repeated: bool,
    /// The keys below the element. The branches of an `if` can write one key several times.
    pub keys: HashMap<String, Vec<ElementId>>,
    /// The list items below the element.
    pub items: Vec<ElementId>,
    pub has_repeated_item: bool,
}

impl TemplateOutline {
    pub fn new(text: &str) -> Self {
        let mut outline = Self { elements: vec![Element::default()], documents: vec![0] };
        // The elements that can still get children, each with its indentation.
        let mut open: Vec<(usize, ElementId)> = Vec::new();
        let (mut start, mut is_repeated, mut in_comment, mut has_metadata) = (0, false, false, false);
        for line in text.split_inclusive('\n') {
            // Two documents in the branches of an `if` need no separator between them.
            if line.starts_with("---")
                || (has_metadata && ["apiVersion:", "kind:"].iter().any(|key| line.starts_with(key)))
            {
                has_metadata = false;
                outline.documents.push(outline.elements.len());
                outline.elements.push(Element::default());
                open.clear();
            }
            in_comment |= action_of(line).is_some_and(|action| action.starts_with("/*"));
            has_metadata |= !in_comment && line.starts_with("metadata:");
            for mut element in elements_of(if in_comment { "" } else { line.trim_end() }, start) {
                // A dash may have the same indentation as its parent key.
                let depth = 2 * (element.span.start - start) + usize::from(element.is_item);
                open.truncate(open.partition_point(|(outer, _)| *outer < depth));
                let parent =
                    open.last().map_or(outline.documents[outline.documents.len() - 1], |open| open.1);
                element.is_repeated = std::mem::take(&mut is_repeated);
                open.push((depth, outline.add(parent, element, text)));
            }
            is_repeated |= action_of(line).is_some_and(|action| action.starts_with("range "));
            in_comment &= !line.contains("*/");
            start += line.len();
        }
        outline
    }

    fn add(&mut self, parent: ElementId, element: Element, text: &str) -> ElementId {
        let id = self.elements.len();
        let parent = &mut self.elements[parent];
        if element.is_item {
            parent.items.push(id);
            parent.has_repeated_item |= element.is_repeated;
        } else {
            let key = text[element.span.clone()].trim_matches(['"', '\'']);
            parent.keys.entry(key.to_owned()).or_default().push(id);
        }
        self.elements.push(element);
        id
    }
}

/// The text of each `{{ }}` of a template that is not a comment.
pub(crate) fn template_actions(text: &str) -> impl Iterator<Item = &str> {
    let actions = text.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
    actions.filter(|action| !action.trim_start_matches(['-', ' ']).starts_with("/*"))
}

/// What follows the `{{` that opens a line.
fn action_of(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix("{{")?.trim_start_matches(['-', ' ']))
}

/// The dashes and the key that open a line, which starts at the offset `start`.
fn elements_of(line: &str, start: usize) -> Vec<Element> {
    let end = start + line.len();
    let (mut elements, mut rest) = (Vec::new(), line.trim_start());
    while let Some(after) = rest.strip_prefix("- ").or((rest == "-").then_some("")) {
        let value = end - after.trim_start().len()..end;
        elements.push(Element { span: end - rest.len()..end, value, is_item: true, ..Element::default() });
        rest = after.trim_start();
    }
    let entry = rest.split_once(": ").or_else(|| Some((rest.strip_suffix(':')?, "")));
    if let Some((key, value)) = entry.filter(|(key, _)| !key.starts_with(['#', '{', '['])) {
        let at = end - rest.len();
        elements.push(Element {
            span: at..at + key.len(),
            value: end - value.trim_start().len()..end,
            ..Element::default()
        });
    }
    elements
}
