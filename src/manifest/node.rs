//! A parsed value that remembers where it was written.

use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::limits::Exceeded;

/// Bytes of the file's text.
pub(crate) type Span = Range<usize>;

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub span: Span,
    pub shape: Shape,
}

/// The content of a node. It is shared, so that an alias costs nothing until it is serialised.
#[derive(Debug, Clone)]
pub(super) enum Shape {
    Text(Rc<str>),
    Null,
    Bool(bool),
    Number(serde_json::Number),
    List(Rc<Vec<Node>>),
    Map(Rc<Entries>),
}

pub(super) type Entries = IndexMap<Rc<str>, Entry>;

#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub key: Span,
    pub value: Node,
}

/// One segment of a file, parsed, with the text that kubectl would silently drop from it.
pub(super) struct SyntaxTree {
    pub root: Node,
    pub losses: Vec<Loss>,
}

/// Text that is in the file but not in the parsed value.
pub(super) enum Loss {
    DuplicateKey {
        name: Rc<str>,
        first: Span,
        again: Span,
    },
    /// Everything from here to the end of the segment.
    Rest(usize),
}

pub(super) struct SyntaxError {
    pub at: usize,
    pub problem: String,
}

impl SyntaxError {
    pub fn new(at: usize, problem: impl Into<String>) -> Self {
        Self { at, problem: problem.into() }
    }

    pub fn over_limit(at: usize) -> impl Fn(Exceeded) -> Self {
        move |limit| Self::new(at, limit.to_string())
    }
}

impl Node {
    pub fn entries(&self) -> Option<&Entries> {
        match &self.shape {
            Shape::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Node]> {
        match &self.shape {
            Shape::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()?.get(key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.shape, Shape::Null)
    }

    pub fn type_name(&self) -> &'static str {
        match self.shape {
            Shape::Text(_) => "a string",
            Shape::Null => "null",
            Shape::Bool(_) => "a boolean",
            Shape::Number(_) => "a number",
            Shape::List(_) => "a list",
            Shape::Map(_) => "a mapping",
        }
    }
}

impl Serialize for Node {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.shape {
            Shape::Text(text) => serializer.serialize_str(text),
            Shape::Null => Value::Null.serialize(serializer),
            Shape::Bool(truth) => serializer.serialize_bool(*truth),
            Shape::Number(number) => number.serialize(serializer),
            Shape::List(items) => serializer.collect_seq(items.iter()),
            Shape::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(key, entry)| (&**key, &entry.value)))
            }
        }
    }
}
