//! Puts users' text into Markdown as code, where it cannot link or mention anyone.

use crate::report::printable::{escape_log_commands, one_line};

/// GitHub's parser miscounts runs of more than 80 backticks.
const MAX_BACKTICKS: usize = 16;

pub(super) fn code(text: &str) -> String {
    let (text, longest) = with_countable_backticks(&escape_log_commands(&one_line(text)));
    let (ticks, space) = ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// A bar ends a table cell even within code. Parsers disagree on one that follows two backslashes.
pub(super) fn code_in_cell(text: &str) -> String {
    code(text).replace("\\|", "\\ |").replace('|', "\\|")
}

pub(super) fn fenced(language: &str, lines: &str) -> String {
    let (lines, longest) = with_countable_backticks(lines.trim_end_matches('\n'));
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{lines}\n{fence}\n\n")
}

/// `summary` must not hold users' text.
pub(super) fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>\n\n", body.trim_end())
}

/// As many whole parts as `budget` holds, then the count of the rest.
pub(super) fn fit(mut parts: impl ExactSizeIterator<Item = String>, budget: usize, noun: &str) -> String {
    let mut text = String::new();
    while let Some(part) = parts.next() {
        if text.len() + part.len() > budget {
            return format!(
                "{text}\nNot shown, for lack of room: {} more of the {noun}.\n\n",
                parts.len() + 1
            );
        }
        text += &part;
    }
    text
}

/// The text with long runs of backticks broken up, and the length of the longest that is left.
fn with_countable_backticks(text: &str) -> (String, usize) {
    let run = "`".repeat(MAX_BACKTICKS);
    let text = text.replace(&run, &format!("{run} "));
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    (text, longest)
}
