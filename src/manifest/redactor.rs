//! Finds known Secret values in text that the server or a renderer wrote.

use base64::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::field_path::FieldPath;
use super::object::{Object, parse_json};
use super::secret::{LAST_APPLIED, MASK, PUBLIC_FIELDS};

/// Values from this length on are masked wherever they turn up; shorter ones only as whole words.
const DISTINCTIVE_LENGTH: usize = 8;

/// What a template's `urlquery` escapes.
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Removes known values from text, in each spelling that the server may echo.
#[derive(Debug, Default, Clone)]
pub(crate) struct Redactor {
    spellings: Vec<String>,
}

impl Redactor {
    pub fn learn_secret(&mut self, secret: &Value) {
        for (field, value) in secret.as_object().into_iter().flatten() {
            if !PUBLIC_FIELDS.contains(&field.as_str()) {
                self.learn_leaves(value);
            }
        }
        self.learn_leaves(&secret["metadata"]["annotations"][LAST_APPLIED]);
    }

    pub fn absorb(&mut self, other: &Self) {
        self.spellings.extend_from_slice(&other.spellings);
        self.spellings.sort();
        self.spellings.dedup();
    }

    pub fn learn_secrets_in<'a>(&mut self, objects: impl Iterator<Item = &'a Object>) {
        let secrets = objects.filter(|object| object.holds_secrets);
        secrets.for_each(|secret| self.learn_secret(&secret.value()));
    }

    /// Lines of `NAME=VALUE`, or of values alone.
    pub fn learn_assignments(&mut self, text: &str) {
        text.lines().for_each(|line| self.learn(line.split_once('=').map_or(line, |(_, value)| value)));
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.redact(text) != text
    }

    /// A short number is too common to mean a Secret.
    pub fn redact_value(&self, value: &mut Value) {
        match value {
            _ if self.spellings.is_empty() => {}
            Value::Object(map) => {
                map.values_mut().for_each(|value| self.redact_value(value));
                *map = std::mem::take(map)
                    .into_iter()
                    .map(|(key, value)| {
                        (if key.len() < DISTINCTIVE_LENGTH { key } else { self.redact(&key) }, value)
                    })
                    .collect();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_value(item)),
            Value::String(text) => *text = self.redact(text),
            Value::Number(number) if number.to_string().len() > 3 && self.is_in(&number.to_string()) => {
                *value = MASK.into()
            }
            _ => {}
        }
    }

    pub fn redact_json(&self, json: std::sync::Arc<str>) -> std::sync::Arc<str> {
        if self.spellings.is_empty() {
            return json;
        }
        let mut value: Value = parse_json(json.as_bytes()).unwrap_or_default();
        // A Secret of Helm values may well hold the word `v1`.
        let kind = ["apiVersion", "kind"].map(|key| (FieldPath::of(key), value[key].clone()));
        self.redact_value(&mut value);
        kind.into_iter().for_each(|(path, word)| path.set(&mut value, word));
        value.to_string().into()
    }

    /// Learns the keys that have swallowed their value, as in `{password:hunter2}`.
    pub fn learn_swallowed(&mut self, secret: &Value) {
        let entries =
            ["data", "stringData"].into_iter().filter_map(|field| secret[field].as_object()).flatten();
        let is_odd = |key: &str| key.contains(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
        entries.filter(|(key, value)| value.is_null() && is_odd(key)).for_each(|(key, _)| self.learn(key));
    }

    /// Redacts only where the server quotes. A gap in its own words would tell that the password is `password`.
    pub fn redact_quoted(&self, text: &str) -> String {
        let (Some(first), Some(last)) = (text.find('"'), text.rfind('"')) else { return text.to_owned() };
        format!("{}{}{}", &text[..first], self.redact(&text[first..=last]), &text[last + 1..])
    }

    /// Learns the encoded values that other documents repeat, as after kustomize's `replacements`.
    pub fn learn_copied<'a>(&mut self, objects: impl Iterator<Item = &'a Object>) {
        let (secrets, others): (Vec<_>, Vec<_>) = objects.partition(|object| object.holds_secrets);
        for secret in secrets.iter().map(|secret| secret.value()) {
            let values =
                secret["data"].as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
            let is_copied = |value: &&str| {
                value.len() >= DISTINCTIVE_LENGTH && others.iter().any(|other| other.json.contains(value))
            };
            values.filter(is_copied).for_each(|value| self.learn(value));
        }
    }

    pub fn learn_leaves(&mut self, value: &Value) {
        match value {
            Value::Object(map) => map.values().for_each(|value| self.learn_leaves(value)),
            Value::Array(items) => items.iter().for_each(|item| self.learn_leaves(item)),
            Value::String(text) => self.learn(text),
            Value::Number(number) => self.learn(&number.to_string()),
            Value::Bool(_) | Value::Null => {}
        }
    }

    pub fn learn(&mut self, value: &str) {
        let decoded = BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        for text in decoded.as_deref().into_iter().chain([value]) {
            let quoted = Value::from(text).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            let by_go = escaped.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
            let in_url = utf8_percent_encode(text, IN_QUERY).to_string();
            let spellings = [
                text.trim(),
                escaped,
                &by_go,
                &BASE64_STANDARD.encode(text),
                &text.replace('\'', "''"),
                &in_url,
                &in_url.replace("%20", "+"),
            ];
            self.spellings.extend(amid_base64(text));
            self.spellings.extend(spellings.into_iter().filter(|s| !s.is_empty()).map(str::to_owned));
            // A template indents or folds a value of several lines.
            let lines = text.lines().map(str::trim).filter(|line| line.len() >= DISTINCTIVE_LENGTH);
            self.spellings.extend(lines.filter(|line| *line != text).map(str::to_owned));
            self.spellings.extend(as_go_float(text).into_iter().flatten());
        }
    }

    pub fn redact(&self, text: &str) -> String {
        let mut hidden = vec![false; text.len()];
        for spelling in &self.spellings {
            // A long value may be shown cut short.
            let head = &spelling[..spelling.floor_char_boundary(2 * DISTINCTIVE_LENGTH)];
            for (start, _) in text.match_indices(head).filter(|_| head.len() < spelling.len()) {
                let shown = text[start..]
                    .split_once('…')
                    .map(|(shown, _)| shown)
                    .filter(|shown| spelling.starts_with(shown));
                hidden[start..start + shown.map_or(0, str::len)].fill(true);
            }
            if spelling.len() >= DISTINCTIVE_LENGTH {
                folded(spelling, text).for_each(|found| hidden[found].fill(true));
            }
            for (start, _) in text.match_indices(spelling.as_str()) {
                let end = start + spelling.len();
                let joined = |c: char| c.is_alphanumeric() || "-_".contains(c);
                let is_word = !text[..start].ends_with(joined) && !text[end..].starts_with(joined);
                if is_word || spelling.len() >= DISTINCTIVE_LENGTH {
                    hidden[start..end].fill(true);
                }
            }
        }
        let mut redacted = String::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            if !hidden[at] {
                redacted.push(c);
            } else if at == 0 || !hidden[at - 1] {
                redacted.push_str(MASK);
            }
        }
        redacted
    }
}

/// Helm reads every number as a float, and prints a large one rounded, or as `1.234567e+06`.
fn as_go_float(text: &str) -> Option<[String; 2]> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && number.abs() >= 1e6)?;
    let spelt = format!("{number:e}");
    let (digits, exponent) = spelt.split_once('e')?;
    Some([format!("{digits}e+{exponent:0>2}"), number.to_string()])
}

/// The part of a longer base64 text that `text` alone decides, for each way that it can be aligned.
fn amid_base64(text: &str) -> impl Iterator<Item = String> {
    (0..3_usize).filter(|_| text.len() >= DISTINCTIVE_LENGTH).map(move |offset| {
        let encoded = BASE64_STANDARD.encode(" ".repeat(offset) + text);
        encoded[(offset * 4).div_ceil(3)..(offset + text.len()) * 4 / 3].to_owned()
    })
}

/// Where `text` has the words of `spelling` with any space between them, as YAML folds a long line.
fn folded<'a>(spelling: &'a str, text: &'a str) -> impl Iterator<Item = std::ops::Range<usize>> + 'a {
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
