//! Decides whether a source line shows the value that the server refused.

use serde_json::Value;

/// `value` is as the server writes it: JSON, or on older versions Go syntax for maps and structs.
pub(super) fn is_shown(value: &str, line: &str) -> bool {
    // A template action or a variable may contain the value's text by chance, as in `nindent 4`.
    let is_substituted = line.contains("{{") || line.contains("${");
    !is_substituted && serde_json::from_str(value).is_ok_and(|value| contains_value(line, &value))
}

fn contains_value(line: &str, value: &Value) -> bool {
    match value {
        Value::String(text) if text.is_empty() => line.contains("\"\"") || line.contains("''"),
        Value::String(text) => contains_word(line, text),
        Value::Array(items) if !items.is_empty() => items.iter().all(|item| contains_value(line, item)),
        Value::Object(map) if !map.is_empty() => {
            map.iter().all(|(key, item)| contains_word(line, key) && contains_value(line, item))
        }
        other => contains_word(line, &other.to_string()),
    }
}

/// `80` is not in `8080`, nor `shop` in `shop-v2`.
fn contains_word(line: &str, word: &str) -> bool {
    let is_boundary = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || "\"':,[]{}".contains(c));
    line.match_indices(word).any(|(start, _)| {
        is_boundary(line[..start].chars().next_back())
            && is_boundary(line[start + word.len()..].chars().next())
    })
}

#[cfg(test)]
mod tests {
    use super::is_shown;

    #[test]
    fn only_a_line_that_holds_the_whole_value_shows_it() {
        for (value, line, expected) in [
            (r#""a b""#, "team: 'a b'", true),
            ("30080", "- {port: 80, nodePort: 30080}", true),
            (r#"{"app":"shop"}"#, "labels: {app: shop}", true),
            (r#""""#, "name: ''", true),
            (r#""""#, "name:", false),
            (r#"{"app":"shop"}"#, "labels:", false),
            (r#"map[string]string{"app":"shop"}"#, "labels:", false),
            ("80", "port: 8080", false),
            (r#""Prod-shop""#, "name: shop", false),
            ("4", "{{- toYaml .Values.ports | nindent 4 }}", false),
            (r#""x""#, "name: ${x}", false),
        ] {
            assert_eq!(is_shown(value, line), expected, "{value} in {line}");
        }
    }
}
