//! The decoded text of one input.

use std::ops::Range;
use std::sync::OnceLock;

use super::location::Position;

/// Lines and characters are counted once for each block of this size, and never from the start of a line.
const BLOCK_BYTES: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SourceFile {
    pub name: String,
    pub text: String,
    /// Where the first undecodable byte was replaced by U+FFFD.
    pub(super) first_replacement: Option<usize>,
    /// The line breaks before each block. An entry for each line could outweigh the text.
    breaks_before: Vec<usize>,
    /// The characters before each block, counted when the first column is needed.
    characters_before: OnceLock<Vec<usize>>,
    /// Remembers the result of a scan of the whole text, which every broken document needs.
    pub(super) mentions_secret: OnceLock<bool>,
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
        Self {
            name: name.into(),
            text,
            first_replacement,
            breaks_before,
            characters_before: OnceLock::new(),
            mentions_secret: OnceLock::new(),
        }
    }

    pub fn line_number(&self, offset: usize) -> usize {
        let offset = offset.min(self.text.len());
        let block = offset / BLOCK_BYTES;
        self.breaks_before[block] + count_breaks(&self.text.as_bytes()[block * BLOCK_BYTES..offset]) + 1
    }

    /// The line around `offset`, without its line break.
    pub(super) fn line(&self, offset: usize) -> Range<usize> {
        let breaks = self.line_number(offset) - 1;
        let start =
            breaks.checked_sub(1).and_then(|previous| self.nth_break(previous)).map_or(0, |at| at + 1);
        let end = self.nth_break(breaks).unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches('\r').len()
    }

    /// The offset of a line break, counted from 0.
    fn nth_break(&self, nth: usize) -> Option<usize> {
        let block = self.breaks_before.partition_point(|&before| before <= nth) - 1;
        let from_block = self.text.as_bytes().get(block * BLOCK_BYTES..)?;
        let within = memchr::memchr_iter(b'\n', from_block).nth(nth - self.breaks_before[block])?;
        Some(block * BLOCK_BYTES + within)
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        let before = self.characters_up_to(offset) - self.characters_up_to(self.line(offset).start);
        Position { line: self.line_number(offset), column: before + 1 }
    }

    fn characters_up_to(&self, offset: usize) -> usize {
        let count = |block: usize, end: usize| {
            self.text[self.boundary(block * BLOCK_BYTES)..self.boundary(end)].chars().count()
        };
        let before = self.characters_before.get_or_init(|| {
            let mut before = vec![0];
            for block in 0..self.text.len() / BLOCK_BYTES {
                before.push(before[block] + count(block, (block + 1) * BLOCK_BYTES));
            }
            before
        });
        let block = offset.min(self.text.len()) / BLOCK_BYTES;
        before[block] + count(block, offset)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_columns_are_right_across_blocks() {
        let (long, exact) = ("é→𝄞".repeat(1000), "x".repeat(BLOCK_BYTES - 1));
        for text in [String::new(), format!("{exact}\n"), format!("{exact}\n\na\r\n{long}\n{long}")] {
            let file = SourceFile::decode("", text.clone().into());
            let (mut line, mut column, mut start) = (1, 1, 0);
            let lines: Vec<_> = text.split('\n').map(|line| line.trim_end_matches('\r')).collect();
            for (offset, c) in text.char_indices().chain([(text.len(), ' ')]) {
                assert_eq!(file.position(offset), Position { line, column });
                assert_eq!(file.line(offset), start..start + lines[line - 1].len());
                (line, column, start) =
                    if c == '\n' { (line + 1, 1, offset + 1) } else { (line, column + 1, start) };
            }
        }
    }
}
