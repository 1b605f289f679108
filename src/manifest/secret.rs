//! Keeps Secret values out of everything that is shown.

use base64::prelude::*;
use serde_json::Value;

use super::document::Document;
use super::node::{Node, Span};

pub(crate) const MASK: &str = "***";
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The fields of a Secret that hold no values. Any other may be a misspelt `data`.
const PUBLIC_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];

/// Values from this length on are masked wherever they turn up; shorter ones only as whole words.
const DISTINCTIVE_LENGTH: usize = 8;

fn is_secret_kind(kind: &str) -> bool {
    let kind = kind.strip_suffix("List").unwrap_or(kind);
    kind.len() <= 8 && strsim::damerau_levenshtein(&kind.to_lowercase(), "secret") <= 1
}

/// The word after each `kind` in text that may not parse.
pub(super) fn declared_kinds(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("ind").filter_map(|(at, _)| {
        let after = text[at + 3..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':')?;
        let word = after.trim_start_matches(['"', '\'', ' ', '\t', '\r', '\n']);
        let word = word.split(|c: char| !c.is_ascii_alphanumeric()).next()?;
        text[..at].ends_with(['k', 'K']).then_some(word)
    })
}

pub(super) fn is_mentioned_in(text: &str) -> bool {
    text.contains("stringData") || declared_kinds(text).any(is_secret_kind)
}

/// Whether `piece`, which is no object, may be a Secret or be cut off from one in `file`.
pub(super) fn may_be_in(piece: &str, file: &str) -> bool {
    let has_kind = declared_kinds(piece).next().is_some();
    let is_whole = has_kind && piece.contains("metadata");
    is_mentioned_in(if is_whole { piece } else { file })
        || (!has_kind && piece.replace("metadata", "").contains("data"))
}

/// Tools such as kubectl and kapp keep a copy of the whole object in an annotation.
fn is_copy(name: &str, text: Option<&str>) -> bool {
    name == LAST_APPLIED
        || text.is_some_and(|text| text.contains("\"data\"") || text.contains("\"stringData\""))
}

/// Whether `object` is a Secret, a misspelt one, or what a missing `---` left of one.
pub(super) fn is_held_by(object: &Node, list: Option<&Node>, piece: &str) -> bool {
    let kind = object.get("kind").or_else(|| list?.get("kind")).and_then(Node::text);
    let swallowed = || {
        let is_top_level = |line: &&str| line.starts_with("kind");
        list.is_none() && piece.lines().filter(is_top_level).any(is_mentioned_in)
    };
    let has_data = object.get("data").is_some();
    kind.map_or(has_data, is_secret_kind)
        || object.get("stringData").is_some()
        || (has_data && (kind == Some("List") || swallowed()))
}

/// The parts of a piece's text that may be shown. Anything not listed, such as a comment or
/// an overwritten value, is masked; `secret` wins where an alias puts a value in both.
#[derive(Default)]
pub(super) struct Visibility {
    pub public: Vec<Span>,
    pub secret: Vec<Span>,
}

impl Visibility {
    /// `None` if the piece holds no Secret.
    pub fn of(root: &Node, piece: &str) -> Option<Self> {
        let mut visibility = Self::default();
        let mut any = false;
        let items = root.get("items").and_then(Node::items).unwrap_or_default();
        let objects = root.items().unwrap_or(items).iter().map(|item| (item, Some(root)));
        for (object, list) in objects.chain([(root, None)]) {
            let is_secret = is_held_by(object, list, piece);
            any |= is_secret;
            for (name, entry) in object.entries().into_iter().flatten() {
                visibility.public.push(entry.key.clone());
                if is_secret && !PUBLIC_FIELDS.contains(&&**name) {
                    visibility.hide_values(&entry.value);
                } else if list.is_some() || &**name != "items" {
                    visibility.show(&entry.value, is_secret);
                }
            }
        }
        any.then_some(visibility)
    }

    fn hide_values(&mut self, node: &Node) {
        let Some(entries) = node.entries() else { return self.secret.push(node.span.clone()) };
        for entry in entries.values() {
            // In `{password:hunter2}` the value is part of a key.
            if !entry.value.is_null() {
                self.public.push(entry.key.clone());
            }
            self.secret.push(entry.value.span.clone());
        }
    }

    fn show(&mut self, node: &Node, is_secret: bool) {
        if let Some(entries) = node.entries() {
            for (name, entry) in entries {
                self.public.push(entry.key.clone());
                // `data` may have slipped under `metadata`.
                let is_misplaced =
                    is_secret && ["data", "stringdata"].contains(&name.to_lowercase().as_str());
                if !is_misplaced && !is_copy(name, entry.value.text()) {
                    self.show(&entry.value, is_secret);
                }
            }
        } else if let Some(items) = node.items() {
            items.iter().for_each(|item| self.show(item, is_secret));
        } else {
            self.public.push(node.span.clone());
        }
    }
}

/// Replaces the values of a Secret that the server returned.
pub(crate) fn mask_values(secret: &mut Value) {
    // The mask in `data` is base64, so that the result is still a valid Secret.
    for (field, mask) in [("data", BASE64_STANDARD.encode(MASK)), ("stringData", MASK.to_owned())] {
        let values = secret.get_mut(field).and_then(Value::as_object_mut);
        values.into_iter().flat_map(|map| map.values_mut()).for_each(|value| *value = mask.as_str().into());
    }
    let annotations = secret.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
    for (_, copy) in annotations.into_iter().flatten().filter(|(name, value)| is_copy(name, value.as_str())) {
        *copy = MASK.into();
    }
}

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

    /// The Secret values that renderers put in any of `documents`.
    pub fn of_rendered(documents: &[Document]) -> Self {
        let mut all = Self::default();
        documents.iter().filter_map(Document::secrets).for_each(|secrets| all.absorb(secrets));
        all
    }

    pub fn absorb(&mut self, other: &Self) {
        self.spellings.extend_from_slice(&other.spellings);
        self.spellings.sort();
        self.spellings.dedup();
    }

    pub fn learn_secrets_in(&mut self, documents: &[Document]) {
        let secrets = documents.iter().filter_map(Document::object).filter(|object| object.holds_secrets);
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
        let mut value: Value = super::parse_json(json.as_bytes()).unwrap_or_default();
        self.redact_value(&mut value);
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
            let spellings = [text.trim(), escaped, &BASE64_STANDARD.encode(text)];
            self.spellings.extend(spellings.into_iter().filter(|s| !s.is_empty()).map(str::to_owned));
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
