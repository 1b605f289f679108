//! Finds a name in code or in a message.

/// Whether `text` has `word`, other than as a part of a longer name.
pub(super) fn has(text: &str, word: &str) -> bool {
    let continues = |c: char| c.is_alphanumeric() || c == '_';
    !word.is_empty()
        && text.match_indices(word).any(|(at, _)| {
            !text[..at].ends_with(continues) && !text[at + word.len()..].starts_with(continues)
        })
}
