//! Finds the line of a Helm template that writes a field of a rendered object.

use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::Value;

use super::field_path::{FieldPath, PathStep};
use super::node::Span;
use super::object::Object;
use super::source_file::SourceFile;
use super::template_outline::{Element, ElementId, TemplateOutline};

/// Each candidate costs time for every finding. With more than this, a finding points at the parent instead.
const MAX_CANDIDATES: usize = 500;

#[derive(Debug)]
pub(crate) struct Template {
    pub(super) file: SourceFile,
    outline: TemplateOutline,
    documents: OnceLock<NameIndex>,
    /// The items of each list, by the list's element.
    lists: OnceLock<HashMap<ElementId, NameIndex>>,
}

/// The text of a template that writes one field.
pub(crate) struct TemplateField<'a> {
    /// How many steps of the rendered field's path the template spells out.
    pub depth: usize,
    /// What follows the key on its line.
    pub value: &'a str,
    /// The lines of actions below the key, and a `with` just above it.
    pub actions: String,
}

/// Documents or list items, by the name that the template writes for them.
#[derive(Debug, Default)]
struct NameIndex {
    by_literal_name: HashMap<String, Vec<ElementId>>,
    /// The elements with a computed name, or with none.
    others: Vec<ElementId>,
}

impl Template {
    pub fn new(file: SourceFile) -> Self {
        Self {
            outline: TemplateOutline::new(&file.text),
            file,
            documents: OnceLock::new(),
            lists: OnceLock::new(),
        }
    }

    /// The deepest step of `path` whose line is certain, or else the object's `kind`.
    pub(super) fn span(&self, object: &Object, rendered: &Value, path: &FieldPath) -> Option<Span> {
        self.follow(object, rendered, path).map(|(_, span, _)| span)
    }

    /// What the template writes for the deepest step of `path` whose line is certain.
    pub fn field(&self, object: &Object, rendered: &Value, path: &FieldPath) -> Option<TemplateField<'_>> {
        let (element, span, depth) = self.follow(object, rendered, path).filter(|(.., depth)| *depth > 0)?;
        let (text, line) = (&self.file.text, self.file.line(span.start));
        let is_action = |line: &&str| line.trim_start().starts_with("{{");
        let indentation = |line: &str| line.len() - line.trim_start().len();
        // A list may have the indentation of its key.
        let is_inside = |other: &&str| {
            let own = span.start - line.start;
            let is_own_item = indentation(other) == own && other.trim_start().starts_with("- ");
            other.trim().is_empty() || is_action(other) || indentation(other) > own || is_own_item
        };
        let above = text[..line.start].lines().rev().take_while(is_action);
        let below = text[line.end..].lines().take_while(is_inside).filter(is_action);
        let actions = above.filter(|line| line.contains("with ")).chain(below).collect();
        Some(TemplateField { depth, value: &text[self.element(element).value.clone()], actions })
    }

    /// The element and the span of the deepest certain step of `path`, and the number of steps that lead there.
    fn follow(
        &self,
        object: &Object,
        rendered: &Value,
        path: &FieldPath,
    ) -> Option<(ElementId, Span, usize)> {
        let (mut element, mut span) = self.document(object)?;
        let (mut value, mut depth) = (rendered, 0);
        for step in path.steps() {
            let found = match step {
                PathStep::Key(key) => {
                    value.get(key).and_then(|value| Some((self.entry(element, key, value)?, value)))
                }
                PathStep::Index(index) => {
                    value.get(index).and_then(|item| Some((self.item(element, *index, value)?, item)))
                }
            };
            let Some(found) = found else { break };
            (element, value) = found;
            (span, depth) = (self.element(element).span.clone(), depth + 1);
        }
        Some((element, span, depth))
    }

    /// The document that can have rendered `object` and has the most of its kind and name as literal text,
    /// with the span of its `kind`.
    fn document(&self, object: &Object) -> Option<(ElementId, Span)> {
        let (kind, name) = (Value::from(object.kind.as_str()), Value::from(object.name.as_deref()));
        let names_of = |document| -> Vec<ElementId> {
            let metadata = self.keys(document, "metadata").iter();
            metadata.flat_map(|&metadata| self.keys(metadata, "name")).copied().collect()
        };
        let index = self.documents.get_or_init(|| self.index_by_name(&self.outline.documents, names_of));
        let fitting = index.candidates(&name, &self.outline.documents)?.filter_map(|document| {
            let kind = self.entry(document, "kind", &kind)?;
            let score = |written| self.may_render(written, &name).then(|| self.literal_length(written));
            let name_score = names_of(document).into_iter().map(score).max().unwrap_or(Some(0))?;
            Some(((self.literal_length(kind), name_score), document, kind))
        });
        let fitting: Vec<_> = fitting.collect();
        let best = fitting.iter().map(|(score, ..)| *score).max()?;
        let (_, document, kind) = only(fitting.into_iter().filter(|(score, ..)| *score == best))?;
        Some((document, self.element(kind).span.clone()))
    }

    fn entry(&self, parent: ElementId, key: &str, value: &Value) -> Option<ElementId> {
        let candidates = Some(self.keys(parent, key)).filter(|keys| keys.len() <= MAX_CANDIDATES)?;
        only(candidates.iter().copied().filter(|&written| self.may_render(written, value)))
    }

    fn item(&self, parent: ElementId, index: usize, list: &Value) -> Option<ElementId> {
        let (item, length) = (&list[index], list.as_array()?.len());
        let Element { items, has_repeated_item, .. } = self.element(parent);
        let fits = |&written: &ElementId| {
            let fits_key = |(key, fields): (&String, &Vec<ElementId>)| {
                item.get(key).is_none_or(|value| fields.iter().all(|&field| self.may_render(field, value)))
            };
            self.may_render(written, item) && self.element(written).keys.iter().all(fits_key)
        };
        if items.len() == length && !has_repeated_item {
            return Some(items[index]).filter(fits);
        }
        let found = only(self.lists().get(&parent)?.candidates(&item["name"], items)?.filter(fits))?;
        // Without a literal name, a similar item may come from the chart's values instead.
        let has_literal_name = self.keys(found, "name").iter().any(|&name| self.literal(name).is_some());
        (length == 1 || self.element(found).is_repeated || has_literal_name).then_some(found)
    }

    fn lists(&self) -> &HashMap<ElementId, NameIndex> {
        self.lists.get_or_init(|| {
            let lists = self.outline.elements.iter().enumerate().filter(|(_, list)| !list.items.is_empty());
            let names_of = |item| self.keys(item, "name").to_vec();
            lists.map(|(id, list)| (id, self.index_by_name(&list.items, names_of))).collect()
        })
    }

    fn index_by_name(
        &self,
        elements: &[ElementId],
        names_of: impl Fn(ElementId) -> Vec<ElementId>,
    ) -> NameIndex {
        let mut index = NameIndex::default();
        for &element in elements {
            match only(names_of(element).into_iter()).and_then(|name| self.literal(name)) {
                Some(name) => index.by_literal_name.entry(name.to_owned()).or_default().push(element),
                None => index.others.push(element),
            }
        }
        index
    }

    /// False only where the template's literal text rules `value` out.
    fn may_render(&self, element: ElementId, value: &Value) -> bool {
        match (self.literal(element), value) {
            (Some(literal), Value::String(text)) => literal == text,
            // A leading zero makes an octal number, which is rendered in decimal.
            (Some(literal), Value::Number(number)) => {
                literal.starts_with('0') || literal == number.to_string()
            }
            (None, Value::String(text)) => {
                let (prefix, suffix) = self.prefix_and_suffix(element);
                text.starts_with(prefix) && text.ends_with(suffix)
            }
            _ => true,
        }
    }

    /// How much of the element's value is literal text.
    fn literal_length(&self, element: ElementId) -> usize {
        let (prefix, suffix) = self.prefix_and_suffix(element);
        self.literal(element).map_or(prefix.len() + suffix.len(), str::len)
    }

    /// The literal text before and after the actions of the element's value, such as `-headless`.
    fn prefix_and_suffix(&self, element: ElementId) -> (&str, &str) {
        let value = self.unquoted_value(element);
        let prefix = value.split_once("{{").map(|(prefix, _)| prefix).filter(|prefix| is_plain(prefix));
        let suffix = value.rsplit_once("}}").map(|(_, suffix)| suffix).filter(|suffix| is_plain(suffix));
        (prefix.unwrap_or_default(), suffix.unwrap_or_default())
    }

    /// The element's value, if that is one plain word.
    fn literal(&self, element: ElementId) -> Option<&str> {
        let Element { keys, items, .. } = self.element(element);
        Some(self.unquoted_value(element))
            .filter(|word| !word.is_empty() && is_plain(word) && keys.is_empty() && items.is_empty())
    }

    fn unquoted_value(&self, element: ElementId) -> &str {
        self.file.text[self.element(element).value.clone()].trim_matches(['"', '\''])
    }

    fn keys(&self, parent: ElementId, key: &str) -> &[ElementId] {
        self.element(parent).keys.get(key).map_or(&[], Vec::as_slice)
    }

    fn element(&self, id: ElementId) -> &Element {
        &self.outline.elements[id]
    }
}

impl NameIndex {
    /// Those of `all` that can have the rendered `name`. `None` if they are too many to try.
    fn candidates<'a>(
        &'a self,
        name: &Value,
        all: &'a [ElementId],
    ) -> Option<impl Iterator<Item = ElementId> + use<'a>> {
        let (named, others): (&[ElementId], &[ElementId]) = match name.as_str() {
            Some(name) => (self.by_literal_name.get(name).map_or(&[], Vec::as_slice), &self.others),
            None => (&[], all),
        };
        (named.len() + others.len() <= MAX_CANDIDATES).then(|| named.iter().chain(others).copied())
    }
}

fn is_plain(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "-_./:@".contains(c))
}

fn only<T>(mut candidates: impl Iterator<Item = T>) -> Option<T> {
    candidates.next().filter(|_| candidates.next().is_none())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::testing::{documents, seeded};
    use super::*;

    const TEMPLATE: &str = "\
kind: Service
metadata:
  name: other
---
{{- if .Values.enabled }}
kind: {{ .Values.kind }}
metadata:
  name: {{ .Release.Name }}
spec:
  {{- if .Values.public }}
  type: LoadBalancer
  {{- else }}
  type: ClusterIP
  {{- end }}
  ports:
  {{- range .Values.ports }}
  - name: {{ .name }}
    port: {{ .port }}
  {{- end }}
  selector:
    {{- toYaml .Values.labels | nindent 4 }}
  containers:
    - name: {{ .Chart.Name }}
      image: {{ .Values.image }}
    {{- toYaml .Values.sidecars | nindent 4 }}
  env:
    - name: A
      value: {{ .Values.a }}
    - name: B
      value: {{ .Values.b }}
    {{- toYaml .Values.env | nindent 4 }}
{{- end }}
";

    const RENDERED: &str = "{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {type: ClusterIP, \
        ports: [{name: a, port: 1}, {name: b, port: 2}], selector: {a: b}, containers: [{name: a, image: a}, {name: b, image: b}], \
        env: [{name: A, value: a}, {name: B, value: b}, {name: C, value: c}]}}";

    fn line_of(template: &str, field: &str) -> Option<usize> {
        let template = Template::new(SourceFile::decode("", template.into()));
        let documents = documents(RENDERED);
        let object = documents[0].object().unwrap();
        let span = template.span(object, &object.value(), &FieldPath::follow(field, &object.value()).0)?;
        Some(template.file.line_number(span.start))
    }

    #[test]
    fn a_field_is_followed_only_as_far_as_its_line_is_certain() {
        let cases = [
            ("", 6),
            ("metadata.name", 8),
            ("spec.type", 13),
            ("spec.ports[1].port", 18),
            ("spec.selector.a", 20),
            ("spec.containers[1].image", 22),
            ("spec.env[1].value", 30),
            ("spec.env[2].value", 26),
        ];
        for (field, line) in cases {
            assert_eq!(line_of(TEMPLATE, field), Some(line), "{field}");
        }
        assert_eq!(line_of("{{ include \"common.all\" . }}", "spec.type"), None);
    }

    #[test]
    fn documents_are_told_apart_by_their_literal_text() {
        let document = |kind: &str, name: &str| format!("kind: {kind}\nmetadata:\n  name: {name}\n");
        let [any, headless, near] =
            ["{{ .Name }}", "{{ .Name }}-headless", "sh{{ .Name }}"].map(|name| document("Service", name));
        assert_eq!(line_of(&format!("{headless}---\n{any}"), ""), Some(5));
        assert_eq!(line_of(&format!("{any}---\n{near}"), ""), Some(5));
        assert_eq!(line_of(&format!("{any}---\n{any}"), ""), None);
        assert_eq!(line_of(&format!("{}{{{{ else }}}}\n{any}", document("Pod", "a")), ""), Some(5));
        assert_eq!(line_of(&format!("{{{{/*\nkind: Service\n*/}}}}\n{any}"), ""), Some(4));
    }

    #[test]
    fn literal_names_are_found_among_any_number_of_documents_and_items() {
        let count = 2 * MAX_CANDIDATES;
        let documents: String =
            (0..count).map(|n| format!("kind: Service\nmetadata:\n  name: n{n}\n---\n")).collect();
        let items: String = (0..count).map(|n| format!("  - name: N{n}\n")).collect();
        let template =
            format!("{documents}kind: Service\nmetadata:\n  name: shop\nspec:\n  env:\n{items}  - name: B\n");
        assert_eq!(line_of(&template, "spec.env[1]"), Some(template.lines().count()));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_line_is_inside_the_template_whatever_its_text(rest in "(\n|\r\n| |\u{a0}|- |-|: |:|é|spec|env|name|\\{\\{ range |'){0,40}") {
            let template = format!("kind: Service\n{rest}");
            let line = line_of(&template, "spec.env[0].name");
            prop_assert!(line.is_none_or(|line| line <= template.lines().count()));
        }
    }
}
