//! Finds known Secret values in text that the server or a renderer wrote.

use base64::prelude::*;
use serde_json::Value;

use super::field_path::FieldPath;
use super::object::{Object, parse_json};
use super::placeholder;
use super::secret::{self, LAST_APPLIED, MASK, PUBLIC_FIELDS};
use super::spellings::{self, DISTINCTIVE_LENGTH, folded};

/// The keys of a Secret, of a patch and of a generator whose values say nothing secret.
const STRUCTURAL_KEYS: [&str; 9] =
    ["apiVersion", "kind", "name", "namespace", "type", "immutable", "op", "path", "$patch"];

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

    /// Whether YAML text, which need not be valid, has a Secret in it.
    pub fn mentions_secret(text: &str) -> bool {
        secret::is_mentioned_in(text)
    }

    /// Learns all that may be a value in YAML text that need not be valid, such as a broken patch of a Secret.
    pub fn learn_yaml_text(&mut self, text: &str) {
        let mut data_indent = None;
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            // Below `data` and `stringData`, even a key called `name` has a secret value.
            let indent = line.len() - line.trim_start().len();
            data_indent.take_if(|opened| indent <= *opened);
            let mut has_data_key = false;
            for entry in line.split([',', '{', '}', '[', ']']) {
                let entry = entry.trim().trim_start_matches("- ");
                let pair = entry.split_once(": ").or_else(|| entry.split_once("\":"));
                let (key, value) =
                    pair.or_else(|| Some((entry.strip_suffix(':')?, ""))).unwrap_or(("", entry));
                let [key, value] = [key, value].map(|text| text.trim_matches([' ', '"', '\'']));
                has_data_key |= ["data", "stringData"].contains(&key);
                let is_public = data_indent.is_none() && !has_data_key && STRUCTURAL_KEYS.contains(&key);
                if !is_public && value.contains(char::is_alphanumeric) {
                    self.learn(value);
                }
            }
            data_indent = data_indent.or(has_data_key.then_some(indent));
        }
    }

    /// Also knows the distinctive words of each value, since a parser's error may quote only a part of one.
    pub fn with_fragments(&self) -> Self {
        let is_prose = |word: &str| word.chars().skip(1).all(char::is_lowercase);
        let fragments = self.spellings.iter().flat_map(|spelling| {
            let words = spelling.split(|c: char| !c.is_alphanumeric());
            let may_be_prose =
                spelling.contains([' ', '/']) || spelling.contains("%20") || spelling.contains('+');
            words.filter(move |word| match is_prose(word) {
                true => word.len() >= if may_be_prose { 12 } else { DISTINCTIVE_LENGTH },
                false => word.len() >= 4,
            })
        });
        let mut all = Self { spellings: fragments.map(str::to_owned).collect() };
        all.absorb(self);
        all
    }

    /// Forgets settings such as `1` and `true`, which many Secrets hold and which would mask parts of a version.
    pub fn without_common_words(mut self) -> Self {
        self.spellings
            .retain(|spelling| spelling.len() > 3 && !["true", "false"].contains(&spelling.as_str()));
        self
    }

    /// Learns the values in lines of `NAME=VALUE`, and whole lines that have no `=`.
    pub fn learn_assignments(&mut self, text: &str) {
        for line in text.lines() {
            // The `=` at the end of a line of base64 is padding.
            let pair = line.trim_end_matches('=').contains('=').then(|| line.split_once('=')).flatten();
            self.learn(pair.map_or(line.trim_end_matches('='), |(_, value)| value));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.redact(text) != text
    }

    /// Masks the known values at any depth. A number of up to three digits is too common to be masked.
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

    /// Learns the keys that include their value because a space is missing, as in `{password:hunter2}`.
    pub fn learn_swallowed(&mut self, secret: &Value) {
        let entries =
            ["data", "stringData"].into_iter().filter_map(|field| secret[field].as_object()).flatten();
        entries
            .filter(|(key, value)| value.is_null() && !secret::is_valid_key(key))
            .for_each(|(key, _)| self.learn(key));
    }

    /// Redacts only between quotes. A mask in the server's own words would reveal that the password is that word.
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
        // A placeholder hides nothing, and must stay recognisable. The text around it may be secret.
        if placeholder::is_in(value) {
            let known = placeholder::replace(value, "\0");
            let parts = known.split('\0').map(|part| part.trim_matches(|c: char| !c.is_alphanumeric()));
            return parts.for_each(|part| self.learn(part));
        }
        let decoded = BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        for text in decoded.as_deref().into_iter().chain([value]) {
            self.spellings.extend(spellings::of(text));
        }
    }

    pub fn redact(&self, text: &str) -> String {
        self.redact_except(text, &[])
    }

    /// Leaves the `public` texts as they are, even if a short secret value is a word of one.
    pub fn redact_except(&self, text: &str, public: &[String]) -> String {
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
                // In quoted text, a line break before the value is written `\n`.
                let follows_escape = ["\\n", "\\t"].iter().any(|escape| text[..start].ends_with(escape));
                let is_word =
                    (follows_escape || !text[..start].ends_with(joined)) && !text[end..].starts_with(joined);
                if is_word || spelling.len() >= DISTINCTIVE_LENGTH {
                    hidden[start..end].fill(true);
                }
            }
        }
        for (start, found) in public.iter().flat_map(|public| text.match_indices(public.as_str())) {
            hidden[start..start + found.len()].fill(false);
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
