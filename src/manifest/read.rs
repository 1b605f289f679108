//! Turns a file into documents, refusing what kubectl refuses before it asks the server.

use std::sync::Arc;

use super::document::{Content, ParsedDocument, ReadProblem, ReadProblemKind};
use super::limits::Budget;
use super::location::Location;
use super::node::{Loss, Node};
use super::object::Object;
use super::source_file::SourceFile;
use super::split::{Segment, split};
use super::{secret, syntax_hints, syntax_tree};

#[derive(Default)]
pub(crate) struct ParsedFile {
    pub documents: Vec<(ParsedDocument, Vec<ReadProblem>)>,
    /// The problems in parts of the file that hold no document.
    pub problems: Vec<(Location, ReadProblem)>,
}

/// Leaves out the YAML documents whose text `is_unwanted`, without parsing them.
pub(crate) fn parse_file(file: SourceFile, is_unwanted: impl Fn(&str) -> bool) -> ParsedFile {
    let file = Arc::new(file);
    let mut budget = Budget::default();
    let mut parsed = ParsedFile::default();
    for segment in
        split(&file.text).into_iter().filter(|segment| !is_unwanted(&file.text[segment.range.clone()]))
    {
        let (mut documents, losses) = SegmentReader { file: &file, segment: &segment }.read(&mut budget);
        for problem in losses {
            let at = problem.span.start;
            let following = documents.partition_point(|(document, _)| document.start <= at);
            match documents.get_mut(following.saturating_sub(1)) {
                Some((_, problems)) => problems.push(problem),
                None => {
                    let location =
                        Location { position: Some(file.position(at)), ..Location::whole_file(&file.name) };
                    parsed.problems.push((location, problem));
                }
            }
        }
        parsed.documents.append(&mut documents);
    }
    parsed
}

type DocumentWithProblems = (ParsedDocument, Vec<ReadProblem>);

struct SegmentReader<'a> {
    file: &'a Arc<SourceFile>,
    segment: &'a Segment,
}

impl SegmentReader<'_> {
    fn text(&self) -> &str {
        &self.file.text[self.segment.range.clone()]
    }

    /// The segment's documents, and what kubectl would silently drop from them.
    fn read(&self, budget: &mut Budget) -> (Vec<DocumentWithProblems>, Vec<ReadProblem>) {
        let tree = match syntax_tree::parse(&self.file.text, self.segment, budget) {
            Ok(tree) => tree,
            Err(error) => {
                let line = &self.file.text[self.file.line(error.at)];
                let help = syntax_hints::behind_syntax_error(&error.problem, line, self.text());
                let problem = ReadProblem::new(ReadProblemKind::Malformed, error.problem, error.at..error.at)
                    .with_help(help);
                let start = self.segment.range.start;
                return (vec![self.document(start, None, Err(problem))], Vec::new());
            }
        };
        let mut losses: Vec<_> = tree.losses.iter().map(|loss| self.describe(loss)).collect();
        let replacement = self.file.first_replacement.filter(|at| self.segment.range.contains(at));
        losses.extend(replacement.map(|at| {
            let message = "the file is not valid UTF-8; kubectl turns such bytes into U+FFFD";
            ReadProblem::new(ReadProblemKind::InvalidUtf8, message, at..at)
        }));
        (self.documents(&tree.root), losses)
    }

    fn documents(&self, root: &Node) -> Vec<DocumentWithProblems> {
        if root.is_null() {
            return Vec::new();
        }
        let list = root.entry("items").filter(|_| name_of(root, "kind").is_some());
        let Some(list) = list else {
            let mut document = self.document(root.span.start, None, self.object(root, None));
            if is_other_yaml(root) {
                document.0.content = Content::OtherYaml;
            }
            return vec![document];
        };
        let refusal = match list.value.items() {
            _ if name_of(root, "apiVersion").is_none() => "apiVersion is not set".to_owned(),
            None => format!("items must be a list, not {}", list.value.type_name()),
            Some(items) => {
                let document = |(index, item): (usize, &Node)| {
                    self.document(item.span.start, Some(index), self.object(item, Some(root)))
                };
                return items.iter().enumerate().map(document).collect();
            }
        };
        vec![self.document(
            root.span.start,
            None,
            Err(ReadProblem::new(ReadProblemKind::MalformedList, refusal, list.key.clone())),
        )]
    }

    fn object(&self, node: &Node, list: Option<&Node>) -> Result<Object, ReadProblem> {
        let start = node.span.start..node.span.start;
        if node.entries().is_none() {
            let message = format!("expected a Kubernetes object, found {}", node.type_name());
            return Err(ReadProblem::new(ReadProblemKind::NotAnObject, message, start)
                .with_help(syntax_hints::behind_non_object(node)));
        }
        if let Some(items) = node.entry("items").filter(|items| items.value.items().is_some()) {
            let message = if list.is_some() { "a List cannot hold another List" } else { "kind is not set" };
            return Err(ReadProblem::new(ReadProblemKind::MalformedList, message, items.key.clone()));
        }
        let (api_version, kind) = match (string(node, "apiVersion")?, string(node, "kind")?, list) {
            (Some(api_version), Some(kind), _) => (api_version, kind),
            (None, None, Some(list)) if name_of(list, "kind") != Some("List") => {
                let kind = name_of(list, "kind").unwrap_or_default();
                let api_version = name_of(list, "apiVersion").unwrap_or_default();
                (api_version.to_owned(), kind.strip_suffix("List").unwrap_or(kind).to_owned())
            }
            (api_version, kind, _) => {
                let unset = match (api_version, kind) {
                    (None, None) => "apiVersion and kind are not set",
                    (None, _) => "apiVersion is not set",
                    _ => "kind is not set",
                };
                return Err(ReadProblem::new(
                    ReadProblemKind::MissingType,
                    syntax_hints::missing_type(unset, node),
                    start,
                ));
            }
        };
        let metadata = node.entry("metadata").filter(|entry| !entry.value.is_null());
        if let Some(entry) = metadata.filter(|entry| entry.value.entries().is_none()) {
            let message = format!("metadata must be a mapping, not {}", entry.value.type_name());
            return Err(ReadProblem::new(
                ReadProblemKind::WrongType { field: "metadata" },
                message,
                entry.key.clone(),
            ));
        }
        let identity = |key| metadata.map_or(Ok(None), |entry| string(&entry.value, key));
        let json = serde_json::to_string(node)
            .map_err(|error| ReadProblem::new(ReadProblemKind::Malformed, error.to_string(), start))?;
        Ok(Object {
            name: identity("name")?,
            generate_name: identity("generateName")?,
            namespace: identity("namespace")?,
            holds_secrets: secret::is_held_by(node, list, self.text()),
            json: json.into(),
            api_version,
            kind,
        })
    }

    fn document(
        &self,
        start: usize,
        item: Option<usize>,
        read: Result<Object, ReadProblem>,
    ) -> DocumentWithProblems {
        let (content, problems) = match read {
            Ok(object) => (Content::Object(object), Vec::new()),
            Err(problem) => (Content::Unreadable, vec![problem]),
        };
        (
            ParsedDocument { file: self.file.clone(), segment: self.segment.clone(), item, start, content },
            problems,
        )
    }

    fn describe(&self, loss: &Loss) -> ReadProblem {
        match loss {
            Loss::DuplicateKey { name, first, again } => {
                let line = self.file.line_number(first.start);
                let message = format!("duplicate key {name:?}: its value on line {line} is dropped");
                let help = matches!(&**name, "apiVersion" | "kind")
                    .then_some("is a `---` missing between two objects?");
                ReadProblem::new(
                    ReadProblemKind::DuplicateKey { key: name.to_string() },
                    message,
                    again.clone(),
                )
                .with_help(help)
            }
            Loss::Rest(at) => {
                let message = "the document ends before this line, and kubectl drops the rest \
                               up to the next `---`";
                ReadProblem::new(ReadProblemKind::DroppedText, message, *at..*at)
            }
        }
    }
}

/// Whether it is a mapping without `kind` and `apiVersion`, or a list of those, as a JSON patch is.
fn is_other_yaml(node: &Node) -> bool {
    let names_type = |key: &str| ["kind", "apiversion"].contains(&key.to_lowercase().as_str());
    let is_untyped = |node: &Node| {
        node.entries().is_some_and(|map| !map.is_empty() && !map.keys().any(|key| names_type(key)))
    };
    is_untyped(node) || node.items().is_some_and(|items| !items.is_empty() && items.iter().all(is_untyped))
}

fn name_of<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.text().filter(|text| !text.is_empty())
}

/// A field that kubectl itself reads, and so insists is a string.
fn string(node: &Node, key: &'static str) -> Result<Option<String>, ReadProblem> {
    match node.get(key) {
        Some(value) if value.text().is_none() && !value.is_null() => {
            let message = format!("{key}: expected string, got {}", value.type_name());
            Err(ReadProblem::new(ReadProblemKind::WrongType { field: key }, message, value.span.clone())
                .with_help(Some("put the value in quotes")))
        }
        _ => Ok(name_of(node, key).map(str::to_owned)),
    }
}
