//! The decoded text of one input.

use std::ops::Range;

use crate::finding::Position;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SourceFile {
    pub name: String,
    pub text: String,
    /// Where the first undecodable byte was replaced by U+FFFD.
    pub(super) first_replacement: Option<usize>,
    line_starts: Vec<usize>,
}

impl SourceFile {
    /// Decodes as kubectl does: UTF-16 by its byte order mark, otherwise lossy UTF-8.
    pub fn decode(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        let (text, first_replacement) = match bytes.as_slice() {
            [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
            [0xEF, 0xBB, 0xBF, rest @ ..] => utf8(rest.to_vec()),
            _ => utf8(bytes),
        };
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { name: name.into(), text, first_replacement, line_starts }
    }

    pub fn line_number(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The line around `offset`, without its line break.
    pub(super) fn line(&self, offset: usize) -> Range<usize> {
        let number = self.line_number(offset);
        let start = self.line_starts[number - 1];
        let end = self.line_starts.get(number).copied().unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len()
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        let before = &self.text[self.line(offset).start..self.boundary(offset)];
        Position { line: self.line_number(offset), column: before.chars().count() + 1 }
    }

    /// The last character boundary at or before `offset`.
    pub(super) fn boundary(&self, offset: usize) -> usize {
        self.text.floor_char_boundary(offset)
    }
}

fn utf8(bytes: Vec<u8>) -> (String, Option<usize>) {
    match String::from_utf8(bytes) {
        Ok(text) => (text, None),
        Err(error) => {
            let text = String::from_utf8_lossy(error.as_bytes()).into_owned();
            (text, Some(error.utf8_error().valid_up_to()))
        }
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, Option<usize>) {
    const LONE_SURROGATE: u16 = 0xDC00;
    let units = bytes.chunks(2).map(|pair| pair.try_into().map_or(LONE_SURROGATE, unit));
    let mut text = String::with_capacity(bytes.len() / 2);
    let mut first_replacement = None;
    for decoded in char::decode_utf16(units) {
        if decoded.is_err() {
            first_replacement.get_or_insert(text.len());
        }
        text.push(decoded.unwrap_or(char::REPLACEMENT_CHARACTER));
    }
    (text, first_replacement)
}
