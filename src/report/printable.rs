//! Keeps users' text from acting on a terminal or on a CI log.

/// `text` as one harmless line: control characters are spelt out, and CI log commands are broken.
pub fn printable(text: &str) -> String {
    defuse(&spell_out_controls(text))
}

/// Tabs and line breaks too, and the marks that reverse the direction of text.
pub(super) fn spell_out_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match is_active(c) {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}

pub(super) fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// GitHub obeys a line that starts with `::` or holds `##[`; Azure, one that holds `##vso[`.
pub(super) fn defuse(line: &str) -> String {
    let line = line.replace("##[", "##\\[").replace("##vso[", "##vso\\[");
    if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line }
}

/// Pretty JSON that is as harmless in a log, and means the same.
pub(super) fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).unwrap_or_default();
    let mut safe = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        match c != '\n' && is_active(c) {
            true => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => safe.push(c),
        }
    }
    safe.replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b") + "\n"
}
