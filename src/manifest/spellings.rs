//! The forms in which a server, a template or an error message may repeat a Secret value.

use base64::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// Values from this length on are masked wherever they turn up; shorter ones only as whole words.
pub(super) const DISTINCTIVE_LENGTH: usize = 8;

/// The characters that a template's `urlquery` escapes.
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// `text` as it is, and quoted, escaped or encoded.
pub(super) fn of(text: &str) -> Vec<String> {
    let quoted = Value::from(text).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    let by_go = escaped.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    let in_url = utf8_percent_encode(text, IN_QUERY).to_string();
    let whole = [
        text.trim(),
        escaped,
        &by_go,
        &BASE64_STANDARD.encode(text),
        &text.replace('\'', "''"),
        &in_url,
        &in_url.replace("%20", "+"),
    ];
    let mut spellings: Vec<_> = amid_base64(text).collect();
    spellings.extend(whole.into_iter().filter(|spelling| !spelling.is_empty()).map(str::to_owned));
    // A template indents or folds a value of several lines.
    let lines = text.lines().map(str::trim).filter(|line| line.len() >= DISTINCTIVE_LENGTH);
    spellings.extend(lines.filter(|line| *line != text).map(str::to_owned));
    spellings.extend(as_go_float(text).into_iter().flatten());
    spellings
}

/// Helm reads every number as a float, and prints a large one rounded, or as `1.234567e+06`.
fn as_go_float(text: &str) -> Option<[String; 2]> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && number.abs() >= 1e6)?;
    let spelt = format!("{number:e}");
    let (digits, exponent) = spelt.split_once('e')?;
    Some([format!("{digits}e+{exponent:0>2}"), number.to_string()])
}

/// The characters that `text` gives inside the base64 of a longer text, for each of the three alignments.
fn amid_base64(text: &str) -> impl Iterator<Item = String> {
    (0..3_usize).filter(|_| text.len() >= DISTINCTIVE_LENGTH).map(move |offset| {
        let encoded = BASE64_STANDARD.encode(" ".repeat(offset) + text);
        encoded[(offset * 4).div_ceil(3)..(offset + text.len()) * 4 / 3].to_owned()
    })
}

/// Where `text` has the words of `spelling` with any space between them, as YAML folds a long line.
pub(super) fn folded<'a>(
    spelling: &'a str,
    text: &'a str,
) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
    let parts = spelling.split_once(' ').filter(|(first, _)| !first.is_empty());
    parts.into_iter().flat_map(move |(first, others)| {
        text.match_indices(first).filter_map(move |(start, _)| {
            let mut words = others.split_whitespace();
            let rest = words
                .try_fold(&text[start + first.len()..], |rest, word| rest.trim_start().strip_prefix(word))?;
            Some(start..text.len() - rest.len())
        })
    })
}
