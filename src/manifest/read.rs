//! Turns a file into documents, refusing what kubectl refuses before it asks the server.

use std::sync::Arc;

use super::document::{Content, Document};
use super::limits::Budget;
use super::node::{Loss, Node, Span, Tree};
use super::object::Object;
use super::remark::Remark;
use super::source_file::SourceFile;
use super::split::{Piece, split};
use super::{accidents, secret};
use crate::finding::{Finding, Rule};

/// A file's documents, and the findings that belong to none of them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Reading {
    pub documents: Vec<Document>,
    pub findings: Vec<Finding>,
    /// What was not rendered, and so may hold anything.
    pub gaps: Vec<super::OwnerId>,
}

impl Reading {
    pub fn append(&mut self, mut other: Self) {
        self.documents.append(&mut other.documents);
        self.findings.append(&mut other.findings);
        self.gaps.append(&mut other.gaps);
    }
}

pub(crate) fn read(file: SourceFile) -> Reading {
    read_unless(file, |_| false)
}

/// Passes over the YAML documents whose text `is_unwanted`, without parsing them.
pub(crate) fn read_unless(file: SourceFile, is_unwanted: impl Fn(&str) -> bool) -> Reading {
    let file = Arc::new(file);
    let mut budget = Budget::default();
    let mut reading = Reading::default();
    for piece in split(&file.text).into_iter().filter(|piece| !is_unwanted(&file.text[piece.range.clone()])) {
        let reader = PieceReader { file: &file, piece: &piece };
        let (mut documents, losses) = reader.read(&mut budget);
        for (at, remark) in losses {
            let owner = documents.iter().rposition(|document| document.start <= at);
            match documents.get_mut(owner.unwrap_or_default()) {
                Some(document) => document.remarks.push(remark),
                None => {
                    let mut location = crate::finding::Location::whole_file(&file.name);
                    location.position = Some(file.position(at));
                    reading.findings.push(Finding::new(remark.rule, remark.message).at(location));
                }
            }
        }
        reading.documents.append(&mut documents);
    }
    reading
}

struct PieceReader<'a> {
    file: &'a Arc<SourceFile>,
    piece: &'a Piece,
}

impl PieceReader<'_> {
    fn text(&self) -> &str {
        &self.file.text[self.piece.range.clone()]
    }

    /// The piece's documents, and what kubectl would silently lose, by offset.
    fn read(&self, budget: &mut Budget) -> (Vec<Document>, Vec<(usize, Remark)>) {
        let tree = match Tree::parse(&self.file.text, self.piece, budget) {
            Ok(tree) => tree,
            Err(error) => {
                let line = &self.file.text[self.file.line(error.at)];
                let help = accidents::behind_syntax_error(&error.problem, line, self.text());
                let remark = syntax(error.problem, error.at..error.at).with_help(help);
                let start = self.piece.range.start;
                return (vec![self.document(start, None, Err(remark))], Vec::new());
            }
        };
        let mut losses: Vec<_> = tree.losses.iter().map(|loss| self.describe(loss)).collect();
        let replacement = self.file.first_replacement.filter(|at| self.piece.range.contains(at));
        losses.extend(replacement.map(|at| {
            let message = "the file is not valid UTF-8; kubectl turns such bytes into U+FFFD";
            (at, Remark::new(Rule::LostContent, message).at(at..at))
        }));
        (self.documents(&tree.root), losses)
    }

    fn documents(&self, root: &Node) -> Vec<Document> {
        if root.is_null() {
            return Vec::new();
        }
        let list = root.entry("items").filter(|_| name_of(root, "kind").is_some());
        let Some(list) = list else {
            let mut document = self.document(root.span.start, None, self.object(root, None));
            if is_foreign(root) {
                document.content = Content::Foreign;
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
        vec![self.document(root.span.start, None, Err(syntax(refusal, list.key.clone())))]
    }

    fn object(&self, node: &Node, list: Option<&Node>) -> Result<Object, Remark> {
        let start = node.span.start..node.span.start;
        if node.entries().is_none() {
            let message = format!("expected a Kubernetes object, found {}", node.type_name());
            return Err(syntax(message, start).with_help(accidents::behind_non_object(node)));
        }
        if let Some(items) = node.entry("items").filter(|items| items.value.items().is_some()) {
            let message = if list.is_some() { "a List cannot hold another List" } else { "kind is not set" };
            return Err(syntax(message, items.key.clone()));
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
                return Err(syntax(accidents::missing_type(unset, node), start));
            }
        };
        let metadata = node.entry("metadata").filter(|entry| !entry.value.is_null());
        if let Some(entry) = metadata.filter(|entry| entry.value.entries().is_none()) {
            let message = format!("metadata must be a mapping, not {}", entry.value.type_name());
            return Err(syntax(message, entry.key.clone()));
        }
        let identity = |key| metadata.map_or(Ok(None), |entry| string(&entry.value, key));
        let json = serde_json::to_string(node).map_err(|error| syntax(error.to_string(), start))?;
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

    fn document(&self, start: usize, item: Option<usize>, read: Result<Object, Remark>) -> Document {
        let (content, remarks) = match read {
            Ok(object) => (Content::Object(object), Vec::new()),
            Err(remark) => (Content::Unreadable, vec![remark]),
        };
        let is_preamble = |line: &&str| line.is_empty() || line.starts_with(['#', '-']);
        let mut preamble = self.text().lines().take_while(is_preamble);
        let template = preamble.find_map(|line| line.strip_prefix("# Source: "));
        Document {
            file: self.file.clone(),
            piece: self.piece.clone(),
            item,
            start,
            template: template.map(|template| template.trim().to_owned()),
            content,
            remarks,
            rendered: None,
        }
    }

    fn describe(&self, loss: &Loss) -> (usize, Remark) {
        match loss {
            Loss::DuplicateKey { name, first, again } => {
                let line = self.file.line_number(first.start);
                let message = format!("duplicate key {name:?}: its value on line {line} is dropped");
                let help = matches!(&**name, "apiVersion" | "kind")
                    .then_some("is a `---` missing between two objects?");
                (again.start, Remark::new(Rule::DuplicateKey, message).at(again.clone()).with_help(help))
            }
            Loss::Rest(at) => {
                let message = "the document ends before this line, and kubectl drops the rest \
                               up to the next `---`";
                (*at, Remark::new(Rule::LostContent, message).at(*at..*at))
            }
        }
    }
}

fn syntax(message: impl Into<String>, span: Span) -> Remark {
    Remark::new(Rule::Syntax, message).at(span)
}

fn is_foreign(node: &Node) -> bool {
    let names_type = |key: &str| ["kind", "apiversion"].contains(&key.to_lowercase().as_str());
    node.entries().is_some_and(|map| !map.is_empty() && !map.keys().any(|key| names_type(key)))
}

fn name_of<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.text().filter(|text| !text.is_empty())
}

/// A field that kubectl itself reads, and so insists is a string.
fn string(node: &Node, key: &str) -> Result<Option<String>, Remark> {
    match node.get(key) {
        Some(value) if value.text().is_none() && !value.is_null() => {
            let message = format!("{key}: expected string, got {}", value.type_name());
            Err(syntax(message, value.span.clone()).with_help(["put the value in quotes"]))
        }
        _ => Ok(name_of(node, key).map(str::to_owned)),
    }
}
