//! The decoded text of one input.

use std::ops::Range;

use super::location::Position;

const BLOCK_BYTES: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SourceFile {
    pub name: String,
    pub text: String,
    /// Where the first undecodable byte was replaced by U+FFFD.
    pub(super) first_replacement: Option<usize>,
    /// The line breaks before each block. An entry for each line could outweigh the text.
    breaks_before: Vec<usize>,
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
        let mut breaks_before = vec![0];
        for block in text.as_bytes().chunks(BLOCK_BYTES) {
            breaks_before.push(breaks_before[breaks_before.len() - 1] + count_breaks(block));
        }
        Self { name: name.into(), text, first_replacement, breaks_before }
    }

    pub fn line_number(&self, offset: usize) -> usize {
        let offset = offset.min(self.text.len());
        let block = offset / BLOCK_BYTES;
        self.breaks_before[block] + count_breaks(&self.text.as_bytes()[block * BLOCK_BYTES..offset]) + 1
    }

    /// The line around `offset`, without its line break.
    pub(super) fn line(&self, offset: usize) -> Range<usize> {
        let (before, after) = self.text.as_bytes().split_at(offset.min(self.text.len()));
        let start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        let end = before.len() + memchr::memchr(b'\n', after).unwrap_or(after.len());
        start..start + self.text[start..end].trim_end_matches('\r').len()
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

fn count_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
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
