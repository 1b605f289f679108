//! What a YAML scalar means to kubectl: YAML 1.1 without dates and base 60.

use std::rc::Rc;

use base64::prelude::*;

use super::node::Shape;

const CORE_TAGS: &str = "tag:yaml.org,2002:";
const NOT_FINITE: &str = "infinity and NaN cannot be sent as JSON; quote the value if it is text";

enum Plain {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text,
}

fn classify(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Plain::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Plain::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Plain::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Plain::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Plain::Float(f64::NEG_INFINITY),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits)).unwrap_or(Plain::Text)
        }
        _ => Plain::Text,
    }
}

fn integer(text: &str) -> Option<Plain> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    let value = i128::from(magnitude) * if text.starts_with('-') { -1 } else { 1 };
    match i64::try_from(value) {
        Ok(value) => Some(Plain::Int(value)),
        Err(_) => (text == unsigned).then_some(Plain::Float(magnitude as f64)),
    }
}

/// Rust also parses `inf` and `nan`, and overflows to infinity; Go leaves all three as text.
fn float(text: &str) -> Option<Plain> {
    text.parse().ok().filter(|value: &f64| value.is_finite()).map(Plain::Float)
}

/// Whole floats become integers, as they do when kubectl converts YAML to JSON.
pub(super) fn number(value: f64) -> Result<Shape, &'static str> {
    if value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
        return Ok(Shape::Number((value as i64).into()));
    }
    serde_json::Number::from_f64(value).map(Shape::Number).ok_or(NOT_FINITE)
}

/// The value of a scalar that is unquoted and untagged.
pub(super) fn plain(text: &str) -> Result<Shape, &'static str> {
    Ok(match classify(text) {
        Plain::Null => Shape::Null,
        Plain::Bool(truth) => Shape::Bool(truth),
        Plain::Int(value) => Shape::Number(value.into()),
        Plain::Float(value) => number(value)?,
        Plain::Text => Shape::Text(text.into()),
    })
}

pub(super) fn tagged(tag: &str, text: &str) -> Result<Shape, &'static str> {
    let fits = match (tag.strip_prefix(CORE_TAGS), classify(text)) {
        (Some("binary"), _) => return binary(text),
        (Some("null"), found) => matches!(found, Plain::Null),
        (Some("bool"), found) => matches!(found, Plain::Bool(_)),
        (Some("int"), found) => matches!(found, Plain::Int(_)),
        (Some("float"), found) => matches!(found, Plain::Int(_) | Plain::Float(_)),
        _ => return Ok(Shape::Text(text.into())),
    };
    if fits { plain(text) } else { Err("the value does not fit its tag") }
}

pub(super) fn is_merge_tag(tag: &str) -> bool {
    tag.strip_prefix(CORE_TAGS) == Some("merge")
}

fn binary(text: &str) -> Result<Shape, &'static str> {
    let bytes = BASE64_STANDARD.decode(text.replace(['\n', '\r'], ""));
    let bytes = bytes.map_err(|_| "the !!binary value is not base64")?;
    Ok(Shape::Text(String::from_utf8_lossy(&bytes).into()))
}

/// JSON keys are strings, so kubectl resolves a key and prints it again.
pub(super) fn key(shape: &Shape) -> Result<Rc<str>, &'static str> {
    Ok(match shape {
        Shape::Text(text) => text.clone(),
        Shape::Bool(truth) => truth.to_string().into(),
        Shape::Number(number) if number.is_f64() => {
            float_key(number.as_f64().unwrap_or_default() as f32).into()
        }
        Shape::Number(number) => number.to_string().into(),
        Shape::Null => return Err("a key cannot be null"),
        Shape::List(_) | Shape::Map(_) => return Err("a key cannot be a list or a mapping"),
    })
}

/// Go's shortest `%g`.
fn float_key(value: f32) -> String {
    let scientific = format!("{value:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => {
            format!("{digits}e{exponent:+03}")
        }
        _ => value.to_string(),
    }
}

/// Whether `text` would be read back as something else if written without quotes.
pub(super) fn needs_quotes(text: &str) -> bool {
    !matches!(classify(text), Plain::Text) || text == "<<"
}
