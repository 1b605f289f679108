//! Builds a tree from JSON that serde_json has already found well formed.
//!
//! serde_json reports neither positions nor duplicate keys, so this walks the punctuation
//! and leaves the tokens to it.

use std::rc::Rc;

use super::limits::Budget;
use super::node::{Entries, Entry, Loss, Node, Shape, Span, SyntaxError, SyntaxTree};
use super::scalar;

pub(super) fn parse(file: &str, range: Span, budget: &mut Budget) -> Result<SyntaxTree, SyntaxError> {
    let text = &file[..range.end];
    let mut walker = Walker { text, at: range.start, budget, losses: Vec::new() };
    let root = walker.node(0)?;
    Ok(SyntaxTree { root, losses: walker.losses })
}

struct Walker<'a> {
    text: &'a str,
    at: usize,
    budget: &'a mut Budget,
    losses: Vec<Loss>,
}

impl Walker<'_> {
    /// Moves to the next token and returns its first byte.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.at = self.text.len() - rest.len();
        rest.bytes().next()
    }

    fn closes(&mut self) -> bool {
        let closes = matches!(self.peek(), Some(b']' | b'}') | None);
        self.at = (self.at + usize::from(closes)).min(self.text.len());
        closes
    }

    fn node(&mut self, depth: usize) -> Result<Node, SyntaxError> {
        let first = self.peek();
        let start = self.at;
        self.budget.spend_value(depth).map_err(SyntaxError::over_limit(start))?;
        let shape = match first {
            Some(b'{') => Shape::Map(Rc::new(self.entries(depth + 1)?)),
            Some(b'[') => {
                self.at += 1;
                let mut items = Vec::new();
                while !self.closes() {
                    items.push(self.node(depth + 1)?);
                }
                Shape::List(Rc::new(items))
            }
            Some(b'"') => Shape::Text(self.string()?),
            _ => self.word().map_err(|problem| SyntaxError::new(start, problem))?,
        };
        Ok(Node { span: start..self.at, shape })
    }

    fn entries(&mut self, depth: usize) -> Result<Entries, SyntaxError> {
        self.at += 1;
        let mut entries = Entries::new();
        while !self.closes() {
            let start = self.at;
            let name = self.string()?;
            let key = start..self.at;
            let entry = Entry { key: key.clone(), value: self.node(depth)? };
            if let Some(replaced) = entries.insert(name.clone(), entry) {
                self.losses.push(Loss::DuplicateKey { name, first: replaced.key, again: key });
            }
        }
        entries.shrink_to_fit();
        Ok(entries)
    }

    fn string(&mut self) -> Result<Rc<str>, SyntaxError> {
        let mut tokens = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let invalid = || SyntaxError::new(self.at, "the string holds half of a surrogate pair");
        let text: String = tokens.next().and_then(Result::ok).ok_or_else(invalid)?;
        self.at += tokens.byte_offset();
        Ok(text.into())
    }

    fn word(&mut self) -> Result<Shape, &'static str> {
        let rest = &self.text[self.at..];
        let length = rest.find([' ', '\t', '\r', '\n', ',', ']', '}']).unwrap_or(rest.len());
        self.at += length;
        match &rest[..length] {
            "null" => Ok(Shape::Null),
            "true" => Ok(Shape::Bool(true)),
            "false" => Ok(Shape::Bool(false)),
            digits => match digits.parse::<i64>() {
                Ok(integer) => Ok(Shape::Number(integer.into())),
                Err(_) => scalar::number(digits.parse().map_err(|_| "invalid number")?),
            },
        }
    }
}
