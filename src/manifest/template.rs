//! Finds a field of a rendered object in its Helm template, which is no YAML and is read by its indentation.

use serde_json::Value;

use super::field_path::{FieldPath, PathStep};
use super::node::Span;
use super::object::Object;
use super::source_file::SourceFile;

#[derive(Debug)]
pub(crate) struct Template {
    pub(super) file: SourceFile,
    parts: Vec<Part>,
    /// The parts that stand for whole documents.
    documents: Vec<usize>,
}

/// A key or a list item.
#[derive(Debug, Default)]
struct Part {
    span: Span,
    /// What follows the key or the dash on its line.
    value: Span,
    is_item: bool,
    /// A `range` opens just above it.
    is_repeated: bool,
    children: Vec<usize>,
}

impl Template {
    pub fn new(file: SourceFile) -> Self {
        let (mut parts, mut documents) = (vec![Part::default()], vec![0]);
        // The parts that can still get children, each with how deep it is indented.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let (mut start, mut is_repeated, mut in_comment, mut has_metadata) = (0, false, false, false);
        for line in file.text.split_inclusive('\n') {
            // Two branches of an `if` need no separator between them.
            if line.starts_with("---")
                || (has_metadata && ["apiVersion:", "kind:"].iter().any(|key| line.starts_with(key)))
            {
                has_metadata = false;
                documents.push(parts.len());
                parts.push(Part::default());
                open.clear();
            }
            in_comment |= action_of(line).is_some_and(|action| action.starts_with("/*"));
            has_metadata |= !in_comment && line.starts_with("metadata:");
            for part in parts_of(if in_comment { "" } else { line.trim_end() }, start) {
                // A dash may stand right below its key.
                let depth = 2 * (part.span.start - start) + usize::from(part.is_item);
                open.truncate(open.partition_point(|(outer, _)| *outer < depth));
                let (parent, index) =
                    (open.last().map_or(documents[documents.len() - 1], |open| open.1), parts.len());
                parts[parent].children.push(index);
                parts.push(Part { is_repeated: std::mem::take(&mut is_repeated), ..part });
                open.push((depth, index));
            }
            is_repeated |= action_of(line).is_some_and(|action| action.starts_with("range "));
            in_comment &= !line.contains("*/");
            start += line.len();
        }
        Self { file, parts, documents }
    }

    /// The deepest step of `path` that can be told for sure, or else the object's `kind`.
    pub(super) fn span(&self, object: &Object, rendered: &Value, path: &FieldPath) -> Option<Span> {
        let (mut part, mut span) = self.document(object)?;
        let mut value = rendered;
        for step in path.steps() {
            let found = match step {
                PathStep::Key(key) => {
                    value.get(key).and_then(|value| Some((self.entry(part, key, value)?, value)))
                }
                PathStep::Index(index) => {
                    value.get(index).and_then(|item| Some((self.item(part, *index, value)?, item)))
                }
            };
            let Some(found) = found else { break };
            (part, value) = found;
            span = part.span.clone();
        }
        Some(span)
    }

    /// The document that spells out more of `object` than any other that can have made it, and its `kind`.
    fn document(&self, object: &Object) -> Option<(&Part, Span)> {
        let (kind, name) = (Value::from(object.kind.as_str()), Value::from(object.name.as_deref()));
        let fitting = self.documents.iter().map(|&index| &self.parts[index]).filter_map(|document| {
            let kind = self.entry(document, "kind", &kind)?;
            let names = self.named(document, "metadata").flat_map(|metadata| self.named(metadata, "name"));
            let fits: Vec<_> =
                names.map(|written| self.may_give(written, &name).then(|| self.spelt(written))).collect();
            let of_name = if fits.is_empty() { 0 } else { fits.into_iter().max()?? };
            Some(((self.spelt(kind), of_name), document, kind.span.clone()))
        });
        let fitting: Vec<_> = fitting.collect();
        let best = fitting.iter().map(|(spelt, ..)| *spelt).max()?;
        only(fitting.into_iter().filter(|(spelt, ..)| *spelt == best))
            .map(|(_, document, kind)| (document, kind))
    }

    fn entry<'a>(&'a self, parent: &'a Part, key: &'a str, value: &Value) -> Option<&'a Part> {
        only(self.named(parent, key).filter(|part| self.may_give(part, value)))
    }

    fn item<'a>(&'a self, parent: &'a Part, index: usize, list: &Value) -> Option<&'a Part> {
        let (item, length) = (&list[index], list.as_array()?.len());
        let written: Vec<_> = self.children(parent).filter(|part| part.is_item).collect();
        let fits = |part: &&Part| {
            let fits_field = |field: &Part| {
                item.get(self.text(&field.span)).is_none_or(|value| self.may_give(field, value))
            };
            self.may_give(part, item) && self.children(part).all(fits_field)
        };
        if written.len() == length && written.iter().all(|part| !part.is_repeated) {
            return Some(written[index]).filter(fits);
        }
        // Any other item may come from the values.
        let is_named = |part: &Part| self.named(part, "name").any(|name| self.literal(name).is_some());
        only(written.into_iter().filter(fits))
            .filter(|part| length == 1 || part.is_repeated || is_named(part))
    }

    /// False only where the template spells out another value.
    fn may_give(&self, part: &Part, value: &Value) -> bool {
        match (self.literal(part), value) {
            (Some(literal), Value::String(text)) => literal == text,
            (Some(literal), Value::Number(number)) => {
                literal.starts_with('0') || literal == number.to_string()
            }
            (None, Value::String(text)) => {
                let (start, end) = self.ends(part);
                text.starts_with(start) && text.ends_with(end)
            }
            _ => true,
        }
    }

    /// How many characters of its value the template spells out.
    fn spelt(&self, part: &Part) -> usize {
        let (start, end) = self.ends(part);
        self.literal(part).map_or(start.len() + end.len(), str::len)
    }

    /// The plain words before and after the actions of its value, such as `-headless`.
    fn ends(&self, part: &Part) -> (&str, &str) {
        let value = self.text(&part.value).trim_matches(['"', '\'']);
        let start = value.split_once("{{").map(|(start, _)| start).filter(|start| is_plain(start));
        let end = value.rsplit_once("}}").map(|(_, end)| end).filter(|end| is_plain(end));
        (start.unwrap_or_default(), end.unwrap_or_default())
    }

    /// Its value, if that is one plain word.
    fn literal(&self, part: &Part) -> Option<&str> {
        let word = self.text(&part.value).trim_matches(['"', '\'']);
        Some(word).filter(|word| !word.is_empty() && is_plain(word) && part.children.is_empty())
    }

    fn named<'a>(&'a self, parent: &'a Part, key: &'a str) -> impl Iterator<Item = &'a Part> {
        self.children(parent)
            .filter(move |part| !part.is_item && self.text(&part.span).trim_matches(['"', '\'']) == key)
    }

    fn children<'a>(&'a self, parent: &'a Part) -> impl Iterator<Item = &'a Part> {
        parent.children.iter().map(|&index| &self.parts[index])
    }

    fn text(&self, span: &Span) -> &str {
        &self.file.text[span.clone()]
    }
}

/// What follows the `{{` that opens a line.
fn action_of(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix("{{")?.trim_start_matches(['-', ' ']))
}

/// The dashes and the key that open a line, which starts at the offset `start`.
fn parts_of(line: &str, start: usize) -> Vec<Part> {
    let end = start + line.len();
    let (mut parts, mut rest) = (Vec::new(), line.trim_start());
    while let Some(after) = rest.strip_prefix("- ").or((rest == "-").then_some("")) {
        let value = end - after.trim_start().len()..end;
        parts.push(Part { span: end - rest.len()..end, value, is_item: true, ..Part::default() });
        rest = after.trim_start();
    }
    let entry = rest.split_once(": ").or_else(|| Some((rest.strip_suffix(':')?, "")));
    if let Some((key, value)) = entry.filter(|(key, _)| !key.starts_with(['#', '{', '['])) {
        let at = end - rest.len();
        parts.push(Part {
            span: at..at + key.len(),
            value: end - value.trim_start().len()..end,
            ..Part::default()
        });
    }
    parts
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
        let documents =
            crate::manifest::parse_file(SourceFile::decode("", RENDERED.into()), |_| false).documents;
        let object = documents[0].0.object().unwrap();
        let span = template.span(object, &object.value(), &FieldPath::follow(field, &object.value()).0)?;
        Some(template.file.line_number(span.start))
    }

    #[test]
    fn a_field_is_followed_only_as_far_as_is_sure() {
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
    fn documents_are_told_apart_by_what_they_spell_out() {
        let document = |kind: &str, name: &str| format!("kind: {kind}\nmetadata:\n  name: {name}\n");
        let [any, headless, near] =
            ["{{ .Name }}", "{{ .Name }}-headless", "sh{{ .Name }}"].map(|name| document("Service", name));
        assert_eq!(line_of(&format!("{headless}---\n{any}"), ""), Some(5));
        assert_eq!(line_of(&format!("{any}---\n{near}"), ""), Some(5));
        assert_eq!(line_of(&format!("{any}---\n{any}"), ""), None);
        assert_eq!(line_of(&format!("{}{{{{ else }}}}\n{any}", document("Pod", "a")), ""), Some(5));
        assert_eq!(line_of(&format!("{{{{/*\nkind: Service\n*/}}}}\n{any}"), ""), Some(4));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_a_line_of_its_own(rest in "(\n|\r\n| |\u{a0}|- |-|: |:|é|spec|env|name|\\{\\{ range |'){0,40}") {
            let template = format!("kind: Service\n{rest}");
            let line = line_of(&template, "spec.env[0].name");
            prop_assert!(line.is_none_or(|line| line <= template.lines().count()));
        }
    }
}
